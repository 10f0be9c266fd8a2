//! Chromium and its relatives, over the DevTools protocol.
//!
//! Sessions with default options are contexts of one shared browser, which keeps a few ready. Any other session has a
//! browser of its own.

mod browser;
mod cdp;
mod console;
mod context;
mod documents;
mod emulation;
mod evaluate;
mod events;
mod executable;
mod input;
mod network;
mod page;
mod process;
mod screencast;
mod storage;
mod tab;
mod watched;

use std::{
    fs::{self, File},
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use async_trait::async_trait;
use tokio::{sync::Mutex, time::timeout};
use touchline_engine::driver::{Backend, Driver};
use touchline_proto::{
    Error, Reason, Result,
    v1::{BrowserOptions, CreateSessionRequest},
};

pub use self::executable::{INSTALL_COMMAND, find_executable};
use self::{
    browser::{Browser, Role},
    context::Context,
    process::Launch,
};
pub(crate) use self::{cdp::socket_url, executable::installed, process::lacks_sandbox, watched::Watched};
use crate::{Proxy, Scratch, is_headless, ready_within};

const OPEN_TIME: Duration = Duration::from_secs(30);
/// A session's first steps should not share the processor with the next one's preparation, which waits for a lull.
const LULL: Duration = Duration::from_millis(50);
const LONGEST_REFILL_DELAY: Duration = Duration::from_millis(300);

pub struct Chromium {
    scratch: Arc<Scratch>,
    /// Where named profiles are kept.
    profiles: PathBuf,
    /// How many unused contexts are kept ready.
    warm: usize,
    proxy: Option<Proxy>,
    pool: Arc<Mutex<Pool>>,
}

#[derive(Default)]
struct Pool {
    browser: Option<Arc<Browser>>,
    ready: Vec<Arc<Context>>,
    filling: usize,
}

impl Chromium {
    pub fn new(scratch: Arc<Scratch>, profiles: PathBuf, warm: usize, proxy: Option<Proxy>) -> Self {
        Self { scratch, profiles, warm, proxy, pool: Arc::default() }
    }

    fn flags(&self, asked: &[String]) -> Vec<String> {
        asked.iter().cloned().chain(self.proxy.into_iter().flat_map(Proxy::chromium_flags)).collect()
    }

    async fn open_context(&self, options: &BrowserOptions) -> Result<Arc<Context>> {
        if !options.attach_url.is_empty() {
            if !(options.profile.is_empty() && options.executable.is_empty() && options.args.is_empty()) {
                return Err(Error::invalid(
                    "attach_url names a running browser, so it takes no profile, executable or args",
                ));
            }
            return Context::adopt(Browser::attach(&options.attach_url, Role::Driver).await?, &self.scratch).await;
        }
        let headless = is_headless(options);
        if headless && options.profile.is_empty() && options.executable.is_empty() && options.args.is_empty() {
            return self.shared_context().await;
        }
        let profile = (!options.profile.is_empty()).then(|| self.lock_profile(&options.profile)).transpose()?;
        let has_profile = profile.is_some();
        let executable = find_executable(&options.executable, headless && !has_profile)?;
        let launch =
            Launch { executable, args: self.flags(&options.args), headless, display: options.display.clone(), profile };
        let browser = Browser::launch(launch, &self.scratch, false).await?;
        if has_profile {
            Context::adopt(browser, &self.scratch).await
        } else {
            Context::create(browser, &self.scratch).await
        }
    }

    async fn shared_context(&self) -> Result<Arc<Context>> {
        let mut pool = self.pool.lock().await;
        if let Some(browser) = &pool.browser {
            browser.close_if_hung().await;
        }
        let browser = match pool.browser.clone().filter(|browser| browser.is_alive()) {
            Some(browser) => browser,
            None => {
                let (executable, args) = (find_executable("", true)?, self.flags(&[]));
                let launch = Launch { executable, args, headless: true, ..Launch::default() };
                pool.browser.insert(Browser::launch(launch, &self.scratch, true).await?).clone()
            }
        };
        let spoilt: Vec<_> = pool.ready.extract_if(.., |context| !context.is_usable()).collect();
        for context in spoilt {
            context.close().await;
        }
        let ready = pool.ready.pop();
        while pool.ready.len() + pool.filling < self.warm {
            pool.filling += 1;
            tokio::spawn(refill(self.pool.clone(), browser.clone(), self.scratch.clone()));
        }
        drop(pool);
        match ready {
            Some(context) => Ok(context),
            None => Context::create(browser, &self.scratch).await,
        }
    }

    /// The profile's folder, and the lock that keeps other sessions and services out of it.
    fn lock_profile(&self, profile: &str) -> Result<(PathBuf, File)> {
        let is_name =
            |name: &str| !name.starts_with('.') && name.chars().all(|c| c.is_alphanumeric() || "-_. ".contains(c));
        let folder = match profile {
            path if path.contains(['/', '\\']) => PathBuf::from(path),
            name if is_name(name) => self.profiles.join(name),
            _ => return Err(Error::invalid(format!("the profile {profile:?} is neither a folder nor a plain name"))),
        };
        let unusable = |error| Error::invalid(format!("the profile {profile:?} cannot be opened: {error}"));
        let mut builder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(&folder).map_err(unusable)?;
        let lock = File::create(folder.join("touchline-profile.lock")).map_err(unusable)?;
        lock.try_lock()
            .map_err(|_| Error::new(Reason::NoCapacity, format!("another session is using the profile {profile:?}")))?;
        Ok((folder, lock))
    }
}

async fn refill(pool: Arc<Mutex<Pool>>, browser: Arc<Browser>, scratch: Arc<Scratch>) {
    let prepare = async {
        let _ = timeout(LONGEST_REFILL_DELAY, browser.cdp.lull(LULL)).await;
        timeout(OPEN_TIME, Context::create(browser.clone(), &scratch)).await
    };
    let context = tokio::select! {
        context = prepare => context.ok().and_then(Result::ok),
        () = browser.cdp.closed() => None,
    };
    let mut pool = pool.lock().await;
    pool.filling -= 1;
    pool.ready.extend(context);
}

#[async_trait]
impl Driver for Chromium {
    fn platform(&self) -> &str {
        "chromium"
    }

    fn is_proxied(&self) -> bool {
        self.proxy.is_some()
    }

    async fn open(&self, request: &CreateSessionRequest) -> Result<Arc<dyn Backend>> {
        let options = request.browser.clone().unwrap_or_default();
        let context = ready_within(OPEN_TIME, self.open_context(&options)).await?;
        match ready_within(OPEN_TIME, context.configure(&options)).await {
            Ok(()) => Ok(context),
            Err(error) => {
                context.close().await;
                Err(error)
            }
        }
    }

    async fn shut_down(&self) {
        let browser = self.pool.lock().await.browser.take();
        if let Some(browser) = browser {
            browser.close().await;
        }
    }
}
