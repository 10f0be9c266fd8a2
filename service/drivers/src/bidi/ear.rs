//! Listens to a session that another program drives, and writes its console, requests and dialogs into a journal.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
    time::Duration,
};

use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::time::timeout;
use touchline_engine::journal::{Journal, RequestHandle};
use touchline_proto::{Result, v1::event::Kind};

use super::{
    Link,
    network::{Hop, exchange, failure, headers, hop},
    values,
};
use crate::{
    json::Fields,
    wire::{Listener, ROOT},
};

/// The browser would wait for the end of a body that may have none.
const BODY_TIME: Duration = Duration::from_secs(1);

pub(crate) struct Ear {
    link: Link,
    journal: Arc<Journal>,
    tab_id: &'static str,
    /// The journal's id for each request that is under way.
    requests: Mutex<HashMap<Hop, u64>>,
}

impl Ear {
    /// Unless it `subscribes`, it hears what the session's other sockets have subscribed to.
    pub async fn open(
        url: &str,
        journal: Arc<Journal>,
        tab_id: &'static str,
        subscribes: bool,
        keeps_bodies: bool,
    ) -> Result<Arc<Self>> {
        let ear = Arc::new(Self { link: Link::connect(url).await?, journal, tab_id, requests: Mutex::default() });
        ear.link.0.listen(ROOT, Arc::downgrade(&ear) as Weak<dyn Listener>);
        if subscribes {
            let events = ["log", "network", "browsingContext.userPromptOpened"];
            ear.link.send("session.subscribe", json!({ "events": events })).await?;
        }
        if keeps_bodies {
            ear.link.keep_bodies().await;
        }
        Ok(ear)
    }

    pub async fn response_body(&self, request: &RequestHandle) -> Option<Vec<u8>> {
        timeout(BODY_TIME, self.link.body("response", &request.id)).await.ok()?
    }

    fn on_network_event(self: Arc<Self>, event: &str, params: &Value) {
        let hop = hop(params);
        let number = self.requests.lock().get(&hop).copied();
        let response = &params["response"];
        match (event, number) {
            ("beforeRequestSent", None) => {
                let Some(number) = exchange(self.tab_id, params).map(|it| self.journal.request_started(it)) else {
                    return;
                };
                self.requests.lock().insert(hop.clone(), number);
                if params["request"].number("bodySize") > 0.0 {
                    tokio::spawn(async move {
                        self.journal.request_sent(number, self.link.body("request", &hop.0).await.unwrap_or_default());
                    });
                }
            }
            ("responseCompleted" | "fetchError", Some(number)) => {
                self.requests.lock().remove(&hop);
                if response.is_object() {
                    self.journal.request_answered(number, response.number("status") as u32, headers(response));
                }
                self.journal.request_ended(number, &failure(params));
            }
            _ => {}
        }
    }
}

impl Listener for Ear {
    fn on_event(self: Arc<Self>, _: &str, method: &str, params: &Value) {
        let record = |kind| self.journal.record(self.tab_id, kind);
        match method.split_once('.').unwrap_or_default() {
            ("log", _) => values::message(params).into_iter().for_each(|message| record(Kind::Console(message))),
            ("browsingContext", "userPromptOpened") => record(Kind::Dialog(values::dialog(params))),
            ("network", event) => self.on_network_event(event, params),
            _ => {}
        }
    }
}

impl Drop for Ear {
    fn drop(&mut self) {
        self.link.0.close();
    }
}
