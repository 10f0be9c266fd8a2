//! The table of tools. A tool is the type of its arguments, with its description as the doc comment.

pub mod apps;
mod batch;
mod browser;
mod desktop;
mod device;
pub mod fields;
mod files;
pub mod gestures;
pub mod logs;
mod looking;
pub mod pages;
mod sessions;
pub mod touch;
mod trace;
pub mod verify;

use std::sync::Arc;

use futures::future::BoxFuture;
use rmcp::model::{JsonObject, ToolAnnotations};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de::DeserializeOwned};
use serde_json::{Value, json};
use touchline_sdk::{Error, Result};

use crate::{connection::Connection, context::Context, report::Reply, schema};

#[derive(Clone, Copy, PartialEq)]
pub enum Effect {
    Reads,
    /// It changes what is shown, and loses nothing.
    Harmless,
    Destructive,
}

impl Effect {
    pub fn annotations(self) -> ToolAnnotations {
        match self {
            Self::Reads => ToolAnnotations::new().read_only(true),
            effect => ToolAnnotations::new().destructive(effect == Self::Destructive),
        }
    }
}

trait Tool: DeserializeOwned + JsonSchema + Send + 'static {
    fn run(self, context: &Context) -> impl Future<Output = Result<Reply>> + Send;
}

type Work = Box<dyn FnOnce(Context) -> BoxFuture<'static, Result<Reply>> + Send>;

struct Entry {
    name: &'static str,
    effect: Effect,
    /// It takes `timeout_ms`.
    waits: bool,
    schema: fn() -> (JsonObject, String),
    parse: fn(JsonObject) -> Result<Work, String>,
}

const fn entry<T: Tool>(name: &'static str, effect: Effect, waits: bool) -> Entry {
    Entry { name, effect, waits, schema: schema::of::<T>, parse: parse::<T> }
}

const WAITS: bool = true;
const AT_ONCE: bool = false;

static TOOLS: &[Entry] = &[
    entry::<sessions::OpenSession>("open_session", Effect::Harmless, WAITS),
    entry::<sessions::CloseSession>("close_session", Effect::Destructive, AT_ONCE),
    entry::<sessions::ListSessions>("list_sessions", Effect::Reads, AT_ONCE),
    entry::<pages::Navigate>("navigate", Effect::Destructive, WAITS),
    entry::<pages::Tabs>("tabs", Effect::Destructive, WAITS),
    entry::<looking::Snapshot>("snapshot", Effect::Reads, WAITS),
    entry::<looking::Read>("read", Effect::Reads, WAITS),
    entry::<looking::Screenshot>("screenshot", Effect::Reads, WAITS),
    entry::<gestures::Click>("click", Effect::Destructive, WAITS),
    entry::<gestures::Hover>("hover", Effect::Harmless, WAITS),
    entry::<gestures::Drag>("drag", Effect::Destructive, WAITS),
    entry::<gestures::Scroll>("scroll", Effect::Harmless, WAITS),
    entry::<fields::Fill>("fill", Effect::Destructive, WAITS),
    entry::<fields::FillForm>("fill_form", Effect::Destructive, WAITS),
    entry::<gestures::Type>("type", Effect::Destructive, WAITS),
    entry::<gestures::Press>("press", Effect::Destructive, WAITS),
    entry::<fields::Select>("select", Effect::Destructive, WAITS),
    entry::<fields::Check>("check", Effect::Destructive, WAITS),
    entry::<files::Upload>("upload", Effect::Destructive, WAITS),
    entry::<pages::Dialog>("dialog", Effect::Destructive, WAITS),
    entry::<looking::Wait>("wait", Effect::Harmless, WAITS),
    entry::<pages::Evaluate>("evaluate", Effect::Destructive, WAITS),
    entry::<verify::Verify>("verify", Effect::Destructive, WAITS),
    entry::<verify::Performance>("performance", Effect::Harmless, AT_ONCE),
    entry::<batch::Batch>("batch", Effect::Destructive, WAITS),
    entry::<logs::Console>("console", Effect::Reads, AT_ONCE),
    entry::<logs::Network>("network", Effect::Reads, AT_ONCE),
    entry::<files::Save>("save", Effect::Destructive, WAITS),
    entry::<trace::Trace>("trace", Effect::Destructive, AT_ONCE),
    entry::<browser::Storage>("storage", Effect::Destructive, AT_ONCE),
    entry::<browser::Mock>("mock", Effect::Harmless, AT_ONCE),
    entry::<browser::Emulate>("emulate", Effect::Harmless, AT_ONCE),
    entry::<browser::ResizeWindow>("resize_window", Effect::Harmless, AT_ONCE),
];

/// They can always be called, but are listed only once they are of use.
static PHONE_TOOLS: &[Entry] = &[
    entry::<touch::LongPress>("long_press", Effect::Destructive, WAITS),
    entry::<touch::Swipe>("swipe", Effect::Destructive, WAITS),
    entry::<touch::Pinch>("pinch", Effect::Harmless, WAITS),
    entry::<apps::App>("app", Effect::Destructive, WAITS),
    entry::<apps::Contexts>("context", Effect::Harmless, WAITS),
    entry::<device::Device>("device", Effect::Destructive, WAITS),
    entry::<device::ListDevices>("list_devices", Effect::Reads, AT_ONCE),
];

static DESKTOP_TOOLS: &[Entry] = &[
    entry::<desktop::Windows>("windows", Effect::Destructive, WAITS),
    entry::<desktop::Launch>("launch", Effect::Destructive, WAITS),
    entry::<desktop::Quit>("quit", Effect::Destructive, WAITS),
    entry::<desktop::FindText>("find_text", Effect::Reads, WAITS),
];

/// For both phones and desktops.
static NATIVE_TOOLS: &[Entry] = &[entry::<apps::Selectors>("selectors", Effect::Reads, WAITS)];

/// Which kinds of session, besides browsers, the tools are listed for.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Listed {
    pub phones: bool,
    pub desktops: bool,
    /// An app with AppDebugKit is connected, in a mode that has tools for it.
    pub app: bool,
}

impl Listed {
    pub const ALL: Self = Self { phones: true, desktops: true, app: false };

    fn entries(self) -> impl Iterator<Item = &'static Entry> {
        let sets = [
            (TOOLS, true),
            (PHONE_TOOLS, self.phones),
            (DESKTOP_TOOLS, self.desktops),
            (NATIVE_TOOLS, self.phones || self.desktops),
        ];
        sets.into_iter().filter(|(_, is_listed)| *is_listed).flat_map(|(set, _)| set)
    }
}

pub fn list(listed: Listed) -> Vec<rmcp::model::Tool> {
    let describe = |entry: &Entry| {
        let (mut schema, description) = (entry.schema)();
        let properties = schema.entry("properties").or_insert_with(|| json!({}));
        // An argument that only a desktop takes is marked in its tool's schema.
        let is_listed = |argument: &mut Value| {
            argument.as_object_mut().and_then(|it| it.shift_remove("desktop")).is_none() || listed.desktops
        };
        properties.as_object_mut().into_iter().for_each(|all| all.retain(|_, argument| is_listed(argument)));
        properties["session"] = json!({ "type": "string" });
        if entry.waits {
            properties["timeout_ms"] = json!({ "type": "integer" });
        }
        rmcp::model::Tool::new(entry.name, description, schema).annotate(entry.effect.annotations())
    };
    listed.entries().map(describe).collect()
}

/// A call whose arguments have been checked.
pub struct Prepared {
    session_name: Option<String>,
    timeout_ms: Option<u64>,
    work: Work,
}

impl Prepared {
    pub async fn run(self, connection: Arc<Connection>) -> Result<Reply> {
        (self.work)(Context {
            connection,
            session_name: self.session_name,
            timeout_ms: self.timeout_ms,
            in_batch: false,
        })
        .await
    }
}

pub fn prepare(name: &str, mut arguments: JsonObject) -> Result<Prepared> {
    let entry = Listed::ALL
        .entries()
        .find(|entry| entry.name == name)
        .ok_or_else(|| Error::invalid(format!("there is no tool {name:?}")))?;
    arguments.retain(|_, value| !value.is_null());
    let session_name =
        arguments.remove("session").map(|name| name.as_str().map(str::to_owned).ok_or("session is a string"));
    let timeout_ms =
        arguments.remove("timeout_ms").map(|time| time.as_u64().ok_or("timeout_ms is a whole number, 0 or more"));
    let prepared = || {
        Ok(Prepared {
            session_name: session_name.transpose()?,
            timeout_ms: timeout_ms.transpose()?,
            work: (entry.parse)(arguments)?,
        })
    };
    prepared().map_err(|why: String| Error::invalid(format!("{name}: {why}")))
}

/// The error names the argument that is wrong.
pub fn read_arguments<T: DeserializeOwned>(arguments: JsonObject) -> Result<T, String> {
    serde_path_to_error::deserialize(Value::Object(arguments)).map_err(|error| error.to_string())
}

fn parse<T: Tool>(arguments: JsonObject) -> Result<Work, String> {
    let tool: T = read_arguments(arguments)?;
    Ok(Box::new(|context| Box::pin(async move { tool.run(&context).await })))
}

/// Text, which models also send as a bare number.
#[derive(JsonSchema)]
#[schemars(transparent, description = "")]
pub struct Text(pub String);

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::String(text) => Ok(Self(text)),
            Value::Number(number) => Ok(Self(number.to_string())),
            _ => Err(serde::de::Error::custom("expected a string")),
        }
    }
}
