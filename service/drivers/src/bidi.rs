//! WebDriver BiDi, which Firefox and some remote browsers speak. The extension speaks a part of it.

mod context;
mod documents;
mod downloads;
mod ear;
mod emulation;
mod events;
mod network;
mod page;
mod storage;
mod tab;
mod values;

use std::time::Duration;

use futures::future::try_join_all;
use serde_json::{Value, json};
use touchline_proto::{Error, Reason, Result};

pub(crate) use self::{
    context::{Context, Peer, Tenancy},
    ear::Ear,
};
use crate::{
    MAX_BODY_BYTES,
    wire::{Connection, Dialect, ROOT, Transport, target_gone},
};

const PORTABLE: &str = include_str!("../../page/dist/portable.js");
const HOOK: &str = include_str!("../../page/dist/portable-hook.js");
const SANDBOX: &str = "touchline";
const CONNECT_TIME: Duration = Duration::from_secs(10);

const BIDI: Dialect = Dialect { name: "bidi", refusal, ended_session: |_, _| None };

fn refusal(code: &Value, message: &str) -> Error {
    const GONE: [&str; 5] =
        ["destroyed", "discarded", "no longer available", "Cannot find context", "navigated or closed"];
    let reason = match code.as_str().unwrap_or_default() {
        "no such frame" | "no such node" | "no such handle" | "no such element" => return target_gone(),
        "unknown error" if GONE.iter().any(|sign| message.contains(sign)) => return target_gone(),
        "invalid argument" | "move target out of bounds" => Reason::InvalidArgument,
        "unsupported operation" | "unknown command" => Reason::Unsupported,
        "no such alert" | "no such history entry" => Reason::NotFound,
        _ => Reason::Internal,
    };
    Error::new(reason, message)
}

/// A connection to a browser, or to the extension.
#[derive(Clone)]
pub(crate) struct Link(pub Connection);

impl Link {
    pub fn new(transport: Transport) -> Self {
        Self(Connection::new(transport, BIDI))
    }

    /// To a WebDriver session's socket.
    async fn connect(url: &str) -> Result<Self> {
        let unreachable = |cause: &dyn std::fmt::Display| {
            Error::new(Reason::Unavailable, format!("the browser's BiDi socket cannot be reached: {cause}"))
        };
        let connected = tokio::time::timeout(CONNECT_TIME, Transport::web_socket(url)).await;
        Ok(Self::new(connected.map_err(|error| unreachable(&error))?.map_err(|error| unreachable(&error))?))
    }

    /// Connects, and has each new document run the page script.
    pub async fn open(url: &str) -> Result<Self> {
        let link = Self::connect(url).await?;
        let preload = |script: Value| link.send("script.addPreloadScript", script);
        let (isolated, hook) = scripts();
        let modules = ["browsingContext", "log", "network", "script"];
        let needed = [preload(isolated), preload(hook), link.send("session.subscribe", json!({ "events": modules }))];
        if let Err(error) = try_join_all(needed).await {
            link.0.close();
            return Err(error);
        }
        link.keep_bodies().await;
        Ok(link)
    }

    /// Older browsers keep none.
    async fn keep_bodies(&self) {
        for kind in ["response", "request"] {
            let collector = json!({ "dataTypes": [kind], "maxEncodedDataSize": MAX_BODY_BYTES });
            let _ = self.send("network.addDataCollector", collector).await;
        }
    }

    /// Sends a command at once. Its reply may be awaited, or dropped.
    pub fn send(&self, method: &str, params: Value) -> impl Future<Output = Result<Value>> + Send + use<> {
        self.0.send(ROOT, method, params)
    }
}

/// The page script and its hook, as preload scripts.
fn scripts() -> (Value, Value) {
    let isolated = json!({
        "functionDeclaration": format!("(sendNews) => {{ if (!globalThis.touchline?.call) {{ {PORTABLE}\n }} }}"),
        "arguments": [{ "type": "channel", "value": { "channel": SANDBOX } }],
        "sandbox": SANDBOX,
    });
    (isolated, json!({ "functionDeclaration": format!("() => {{ {HOOK}\n }}") }))
}
