//! Whose token a request carries.

mod principal;
mod rate;

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
    time::{Duration, Instant},
};

use http::HeaderMap;
use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use touchline_proto::{Error, Reason, Result};
use touchline_sdk::token;

pub use self::principal::{Principal, Role};
use self::rate::Allowance;
use crate::{config::Token, farm::Farm};

/// Kubernetes replaces the files of a Secret without a sign.
const REREADING_PAUSE: Duration = Duration::from_millis(500);

pub struct Teams {
    own: (Fingerprint, Arc<Principal>),
    named: Mutex<HashMap<Fingerprint, Arc<Principal>>>,
    /// For a token that has none of its own.
    call_rate: Option<u32>,
    /// By the token's name.
    allowances: Mutex<HashMap<String, Allowance>>,
}

/// Tokens are compared by their hashes, so that the time which that takes tells nothing of them.
type Fingerprint = [u8; 32];

fn fingerprint(token: &str) -> Fingerprint {
    Sha256::digest(token).into()
}

impl Teams {
    pub fn new(own_token: &str, call_rate: Option<u32>) -> Self {
        let own = (fingerprint(own_token), Principal::service().into());
        Self { own, named: Mutex::default(), call_rate, allowances: Mutex::default() }
    }

    /// A shell that was set up as a team's client would otherwise start a service that gives that team every right.
    pub fn check_apart(&self, tokens: &[Token]) -> Result<()> {
        let is_own = |token: &&Token| token.secret.read().is_ok_and(|secret| fingerprint(&secret) == self.own.0);
        let Some(Token { principal, .. }) = tokens.iter().find(is_own) else { return Ok(()) };
        Err(Error::invalid(format!(
            "the token {} equals the service's own, which may do everything; start the service without that \
             TOUCHLINE_TOKEN, or give the team another",
            principal.name
        )))
    }

    /// Takes the configuration's tokens at once, and then for as long as the future is polled.
    pub fn follow(self: Arc<Self>, farm: Arc<Farm>) -> impl Future<Output = ()> {
        let mut known_problems = BTreeSet::new();
        let mut reread = move || {
            let problems = farm.config().map(|config| self.adopt(&config.tokens)).unwrap_or_default();
            problems.difference(&known_problems).for_each(|problem| tracing::warn!("{problem}"));
            known_problems = problems;
        };
        reread();
        async move {
            loop {
                tokio::time::sleep(REREADING_PAUSE).await;
                reread();
            }
        }
    }

    /// Gives the reasons why some were left out.
    fn adopt(&self, tokens: &[Token]) -> BTreeSet<String> {
        let read: Vec<_> = tokens.iter().map(|token| token.secret.read().map(|secret| fingerprint(&secret))).collect();
        let (mut named, mut problems) = (HashMap::new(), BTreeSet::new());
        for (Token { principal, .. }, own) in tokens.iter().zip(&read) {
            let why = match own {
                Err(why) => why,
                Ok(print) if *print == self.own.0 => "it is the service's own, which may do everything",
                Ok(_) if read.iter().filter(|other| *other == own).count() > 1 => "another has the same value",
                Ok(print) => {
                    named.insert(*print, Arc::new(principal.clone()));
                    continue;
                }
            };
            problems.insert(format!("the token {} was not taken: {why}", principal.name));
        }
        *self.named.lock() = named;
        problems
    }

    pub fn identify(&self, headers: &HeaderMap) -> Option<Arc<Principal>> {
        let shown = fingerprint(&token::presented(headers)?);
        if shown == self.own.0 { Some(self.own.1.clone()) } else { self.named.lock().get(&shown).cloned() }
    }

    /// Whether a token of that name is still taken.
    pub fn knows(&self, principal: &Principal) -> bool {
        principal.is_service() || self.named.lock().values().any(|known| known.name == principal.name)
    }

    pub fn count_call(&self, principal: &Principal) -> Result<()> {
        let Some(rate) = principal.call_rate.or(self.call_rate) else { return Ok(()) };
        if self.allowances.lock().entry(principal.name.clone()).or_default().spend(rate, Instant::now()) {
            return Ok(());
        }
        let setting = if principal.call_rate.is_some() { "calls_per_second" } else { "--calls-per-second" };
        let message = format!("{principal} may make {rate} calls a second ({setting}); slow down, and try again");
        Err(Error::new(Reason::LimitExceeded, message).with("limit", setting))
    }
}
