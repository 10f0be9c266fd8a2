//! A phone that an Appium client drives.

use std::{
    collections::VecDeque,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use async_trait::async_trait;
use futures::stream::BoxStream;
use parking_lot::Mutex;
use serde_json::{Value, json};
use touchline_engine::{
    driver::{Lookout, Portrait, Surface, lacking},
    journal::Journal,
};
use touchline_proto::Result;

use super::{NATIVE, Phone, capability};
use crate::{
    json::Fields,
    relay::{Command, Upstream, Watcher},
    webdriver::{Answer, Ask},
};

/// As many as Appium itself keeps.
const MAX_OWED_ENTRIES: usize = 10_000;

pub(crate) struct WatchedPhone {
    phone: Arc<Phone>,
    /// We never switch contexts, as the client would notice.
    is_native: AtomicBool,
    /// Appium gives each entry of the log once, so the client is owed those that we took.
    owed: Arc<Mutex<VecDeque<Value>>>,
}

impl WatchedPhone {
    pub fn new(phone: Arc<Phone>) -> Self {
        let starts_in_web =
            !phone.told(&["browserName"]).is_empty() || capability(&phone.capabilities, "autoWebview") == true;
        Self { is_native: (!starts_in_web).into(), phone, owed: Arc::default() }
    }

    fn repay(&self, answer: &mut Answer) {
        let Ok(Value::Array(fresh)) = answer.value() else { return };
        self.phone.logs.record(&fresh);
        let entries: Vec<_> = self.owed.lock().drain(..).chain(fresh).collect();
        answer.body = json!({ "value": entries }).to_string().into();
    }
}

#[async_trait]
impl Lookout for WatchedPhone {
    fn tab_id(&self) -> String {
        self.phone.native.id().to_owned()
    }

    fn url(&self) -> String {
        String::new()
    }

    fn film(&self) -> BoxStream<'static, Vec<u8>> {
        self.phone.link.film()
    }

    async fn takes_password(&self, element: &str) -> Option<bool> {
        let (name, wanted) = match self.is_native.load(Relaxed) {
            true => self.phone.link.os.either(("password", "true"), ("type", "XCUIElementTypeSecureTextField")),
            false => ("type", "password"),
        };
        let answer = self.phone.link.remote.send(Ask::get(format!("element/{element}/attribute/{name}"))).await.ok()?;
        Some(answer == true || answer.as_str().is_some_and(|it| it.eq_ignore_ascii_case(wanted)))
    }

    async fn portray(&self, _: Option<&str>) -> Result<Portrait> {
        if !self.is_native.load(Relaxed) {
            return Err(lacking("snapshots of a webview"));
        }
        self.phone.native.expire();
        self.phone.native.portray(None, &[]).await
    }
}

#[async_trait]
impl Watcher for WatchedPhone {
    fn journal(&self) -> &Journal {
        &self.phone.link.journal
    }

    async fn overhear(&self, _: &Upstream, command: &Command, answer: &mut Answer) {
        self.phone.link.remote.note_use();
        if command.posts("context") {
            self.is_native.store(matches!(command.parameters.text("name"), NATIVE | ""), Relaxed);
        } else if (command.posts("se/log") || command.posts("log"))
            && command.parameters.text("type") == self.phone.logs.kind()
        {
            self.repay(answer);
        }
    }

    async fn catch_up(&self) {
        if !self.is_native.load(Relaxed) {
            return;
        }
        let (logs, owed) = (self.phone.logs.clone(), self.owed.clone());
        // It has to outlive a caller who gives up.
        let fetch = tokio::spawn(async move {
            let taken = logs.take().await.unwrap_or_default();
            let mut owed = owed.lock();
            owed.extend(taken);
            let excess = owed.len().saturating_sub(MAX_OWED_ENTRIES);
            owed.drain(..excess);
        });
        let _ = fetch.await;
    }
}
