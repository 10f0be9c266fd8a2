//! `--compat`: the tools of other MCP servers. Each mode is a table of names, and of the calls that they stand for.

mod actions;
mod chrome;
mod native_devtools;
mod safari;
mod sessions;
mod webdriverio;

use std::sync::Arc;

use futures::{FutureExt, future::BoxFuture};
use rmcp::model::{JsonObject, Tool};
use schemars::JsonSchema;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::json;
use touchline_sdk::{Error, Result};

use crate::{
    connection::Connection,
    context::Context,
    report::Reply,
    schema,
    tools::{Effect, Listed, read_arguments},
};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Mode {
    /// webdriverio-mcp: browsers and phones
    Webdriverio,
    /// mcp-chrome-webdriver: the chrome_* tools
    Chrome,
    /// native-devtools-mcp: desktop apps
    NativeDevtools,
    /// claude-verifier-safari: verify_safari and its browser tools
    Safari,
}

type Handler = dyn FnOnce(Context, JsonObject) -> Result<BoxFuture<'static, Result<Reply>>, String> + Send;

struct Entry {
    name: &'static str,
    effect: Effect,
    description: &'static str,
    schema: fn() -> (JsonObject, String),
    handler: Box<Handler>,
}

fn tool<A, F>(name: &'static str, effect: Effect, description: &'static str, run: fn(Context, A) -> F) -> Entry
where
    A: DeserializeOwned + JsonSchema + 'static,
    F: Future<Output = Result<Reply>> + Send + 'static,
{
    let handler = Box::new(move |context, arguments| Ok(run(context, read_arguments(arguments)?).boxed()));
    Entry { name, effect, description, schema: schema::of::<A>, handler }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Nothing {}

impl Mode {
    fn table(self, with_app: bool) -> Vec<Entry> {
        match self {
            Self::Webdriverio => webdriverio::table(),
            Self::Chrome => chrome::table(),
            Self::NativeDevtools => native_devtools::table(with_app),
            Self::Safari => safari::table(),
        }
    }

    /// The tools that open a session.
    pub fn openers(self) -> &'static str {
        match self {
            Self::Webdriverio => "start_browser or start_app_session",
            Self::Chrome => "chrome_launch or chrome_connect",
            Self::NativeDevtools => "app_connect",
            Self::Safari => "navigate",
        }
    }

    pub fn list(self, listed: Listed) -> Vec<Tool> {
        let describe = |entry: Entry| {
            let (mut schema, _) = (entry.schema)();
            schema.entry("properties").or_insert_with(|| json!({}));
            Tool::new(entry.name, entry.description, schema).annotate(entry.effect.annotations())
        };
        self.table(listed.app).into_iter().map(describe).collect()
    }

    pub async fn call(self, connection: Arc<Connection>, name: &str, mut arguments: JsonObject) -> Result<Reply> {
        let entry = self.table(true).into_iter().find(|entry| entry.name == name);
        let entry = entry.ok_or_else(|| Error::invalid(format!("there is no tool {name:?}")))?;
        arguments.retain(|_, value| !value.is_null());
        let context = Context { connection, session_name: None, timeout_ms: None, in_batch: false };
        (entry.handler)(context, arguments).map_err(|why| Error::invalid(format!("{name}: {why}")))?.await
    }
}
