//! One open session: how long it lives, and how it gives back what it holds.

use std::{ops::Deref, sync::Arc, time::Duration};

use futures::future::OptionFuture;
use parking_lot::Mutex;
use tokio::{
    sync::SetOnce,
    time::{Instant, sleep_until},
};
use touchline_drivers::webdriver::Server;
use touchline_engine::Session;
use touchline_proto::{Error, Result, v1};

use crate::{
    farm::{Grant, Held, Parting},
    recorder::Recorder,
};

/// What a session takes from others while it lasts.
pub enum Share {
    Seat(Grant),
    Phone(Box<Held>),
}

impl Share {
    pub fn phone(&self) -> Option<&Held> {
        match self {
            Self::Seat(_) => None,
            Self::Phone(held) => Some(held),
        }
    }
}

pub struct Entry {
    /// As it was opened.
    pub info: v1::Session,
    pub(super) number: u64,
    pub(super) lifetime: Duration,
    pub session: Arc<Session>,
    pub recorder: Arc<Recorder>,
    /// Set for a phone.
    pub server: Option<Server>,
    pub(super) usage: Mutex<Usage>,
    /// Set when a caller closes the session: whether it is to be detached from, if the caller has said.
    pub(super) closing: Mutex<Option<Option<bool>>>,
    /// Set once all that the session held is free: whether an Appium session was left open.
    pub(super) freed: SetOnce<bool>,
}

pub struct Usage {
    running_calls: usize,
    expiry: Instant,
}

impl Usage {
    pub fn idle_for(lifetime: Duration) -> Self {
        Self { running_calls: 0, expiry: Instant::now() + lifetime }
    }
}

/// A session for the length of one call, during which it does not expire.
pub struct Lease(Arc<Entry>);

impl Deref for Lease {
    type Target = Entry;

    fn deref(&self) -> &Entry {
        &self.0
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let mut usage = self.usage.lock();
        *usage = Usage { running_calls: usage.running_calls - 1, expiry: Instant::now() + self.lifetime };
    }
}

impl Entry {
    pub fn describe(&self) -> v1::Session {
        v1::Session { url: self.session.url(), ..self.info.clone() }
    }

    pub(super) fn lease(self: &Arc<Self>) -> Result<Lease> {
        self.session.ensure_open()?;
        self.usage.lock().running_calls += 1;
        Ok(Lease(self.clone()))
    }

    /// Returns whether an Appium session was left open.
    pub async fn close(&self, detach: Option<bool>) -> bool {
        *self.closing.lock() = Some(detach);
        self.end("the session was closed").await
    }

    /// The freeing goes on even if the caller stops waiting.
    pub(super) async fn end(&self, cause: &str) -> bool {
        // The last snapshot needs the page.
        self.recorder.settle().await;
        self.session.end(cause);
        *self.freed.wait().await
    }

    /// Waits for the session to end in any way, and returns the cause.
    pub(super) async fn ended(&self, share: &Share) -> Error {
        tokio::select! {
            _ = self.session.ended() => {}
            Some(cause) = OptionFuture::from(share.phone().map(Held::forfeited)) => self.session.end(&cause),
            () = self.expired() => self.session.end(&format!("the session expired after {:?} with no call", self.lifetime)),
        }
        self.session.ended().await
    }

    async fn expired(&self) {
        loop {
            let expiry = match *self.usage.lock() {
                Usage { running_calls: 0, expiry } => expiry,
                _ => Instant::now() + self.lifetime,
            };
            if expiry <= Instant::now() {
                return;
            }
            sleep_until(expiry).await;
        }
    }

    /// Returns whether an Appium session was left open.
    pub(super) async fn free(&self, share: Share) -> bool {
        let give_back = async {
            self.session.close().await;
            let closing = *self.closing.lock();
            match share {
                Share::Seat(_seat) => false,
                Share::Phone(held) => {
                    let parting = closing.map(|detach| detach.map_or(held.usual_parting(), Parting::asked));
                    held.release(parting).await
                }
            }
        };
        tokio::join!(give_back, self.recorder.finish()).0
    }
}
