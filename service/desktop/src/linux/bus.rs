//! The accessibility bus, its apps, and calls to their objects.

use std::{collections::HashMap, sync::Arc, time::Duration};

use parking_lot::Mutex;
use serde::{Serialize, de::DeserializeOwned};
use tokio::{
    sync::{OnceCell, Semaphore},
    time::timeout,
};
use touchline_proto::{Error, Reason, Result};
use zbus::{Connection, DynamicType, OwnedObjectPath, OwnedVariant, Type, Variant, connection::Builder};

use super::variable;
use crate::Change;

pub(super) const ACCESSIBLE: &str = "org.a11y.atspi.Accessible";
pub(super) const COMPONENT: &str = "org.a11y.atspi.Component";
pub(super) const VALUE: &str = "org.a11y.atspi.Value";
const APPLICATION: &str = "org.a11y.atspi.Application";
const PROPERTIES: &str = "org.freedesktop.DBus.Properties";
const ROOT: &str = "/org/a11y/atspi/accessible/root";
/// The bus and its registry start when they are first asked for.
const START_TIME: Duration = Duration::from_secs(10);
/// Enough to keep an app busy, and little for a frozen one to catch up on.
const MAX_CALLS_UNDER_WAY: usize = 128;

/// A bus name and a path.
pub(super) type Reference = (String, OwnedObjectPath);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Toolkit {
    Gtk4,
    Qt,
    /// GTK 3, and all that share its bridge.
    Other,
}

/// Their numbers in AT-SPI.
#[derive(Clone, Copy)]
pub(super) enum State {
    Active = 1,
    Checked = 4,
    Editable = 7,
    Expandable = 9,
    Expanded = 10,
    Focused = 12,
    Modal = 16,
    Multiline = 17,
    Pressed = 20,
    Selected = 23,
    Sensitive = 24,
    Showing = 25,
    Visible = 30,
    ManagesDescendants = 31,
    Indeterminate = 32,
    ReadOnly = 43,
}

pub(super) struct States(Vec<u32>);

impl States {
    pub fn have(&self, state: State) -> bool {
        self.0.get(state as usize / 32).is_some_and(|word| word >> (state as usize % 32) & 1 == 1)
    }
}

struct Line {
    connection: Connection,
    turns: Semaphore,
}

#[derive(Clone)]
pub(super) struct Object {
    line: Arc<Line>,
    pub reference: Reference,
}

#[derive(Clone)]
pub(super) struct App {
    pub root: Object,
    pub toolkit: Toolkit,
}

impl Object {
    fn new(connection: &Connection, name: &str, path: &'static str) -> Self {
        let line = Arc::new(Line { connection: connection.clone(), turns: Semaphore::new(MAX_CALLS_UNDER_WAY) });
        Self { line, reference: (name.to_owned(), zbus::ObjectPath::from_static_str_unchecked(path).into()) }
    }

    pub fn beside(&self, reference: Reference) -> Self {
        Self { line: self.line.clone(), reference }
    }

    async fn try_call<T: DeserializeOwned + Type>(
        &self,
        interface: &str,
        method: &str,
        arguments: impl Serialize + DynamicType,
    ) -> zbus::Result<T> {
        let ((name, path), _turn) = (&self.reference, self.line.turns.acquire().await);
        self.line
            .connection
            .call_method(Some(&**name), path, Some(interface), method, &arguments)
            .await?
            .body()
            .deserialize()
    }

    /// `None` if it has gone, or does not have that.
    pub async fn call<T: DeserializeOwned + Type>(
        &self,
        interface: &str,
        method: &str,
        arguments: impl Serialize + DynamicType,
    ) -> Option<T> {
        self.try_call(interface, method, arguments).await.ok()
    }

    /// One at a time: asking for all at once crashes Qt 5.
    pub async fn property<T: TryFrom<OwnedVariant>>(&self, interface: &str, name: &str) -> Option<T> {
        self.call::<OwnedVariant>(PROPERTIES, "Get", (interface, name)).await?.try_into().ok()
    }

    pub async fn states(&self) -> Option<States> {
        self.call(ACCESSIBLE, "GetState", ()).await.map(States)
    }

    pub async fn change(&self, change: Change) -> bool {
        match change {
            Change::Focus => self.call(COMPONENT, "GrabFocus", ()).await == Some(true),
            Change::Text(text) => {
                self.call("org.a11y.atspi.EditableText", "SetTextContents", (text,)).await == Some(true)
            }
            Change::Number(number) => {
                self.call::<()>(PROPERTIES, "Set", (VALUE, "CurrentValue", Variant::from(number))).await.is_some()
            }
        }
    }
}

pub(super) struct Bus {
    /// The address of a private display's session bus.
    private: Option<String>,
    /// Whether our environment speaks of this display.
    is_own_display: bool,
    connection: OnceCell<Connection>,
    /// By bus name, which is never used again.
    apps: Mutex<HashMap<String, (u32, Option<App>)>>,
}

fn unavailable(cause: impl std::fmt::Display) -> Error {
    let advice = "install at-spi2-core and start the desktop in a D-Bus session (dbus-run-session), or go by ocr= and coordinates";
    Error::new(Reason::Unavailable, format!("there is no accessibility bus ({cause}); {advice}"))
}

impl Bus {
    pub fn new(private: Option<String>, is_own_display: bool) -> Self {
        Self { private, is_own_display, connection: OnceCell::new(), apps: Mutex::default() }
    }

    /// `announced` gives the address that the display has, if any.
    pub async fn connection(&self, announced: impl Future<Output = Result<String>>) -> Result<&Connection> {
        let connect = async {
            let named = variable("AT_SPI_BUS_ADDRESS").filter(|_| self.is_own_display);
            let known = named.or(Some(announced.await?).filter(|address| !address.is_empty()));
            if let Some(address) = known
                && let Ok(connection) = Builder::address(&*address).build().await
            {
                return Ok(connection);
            }
            let session = match &self.private {
                Some(address) => Builder::address(&**address),
                None if self.is_own_display => Builder::session(),
                None => return Err(unavailable("the display names none")),
            };
            let launcher = Object::new(&session.build().await.map_err(unavailable)?, "org.a11y.Bus", "/org/a11y/bus");
            let address: String = launcher.try_call("org.a11y.Bus", "GetAddress", ()).await.map_err(unavailable)?;
            Builder::address(&*address).build().await.map_err(unavailable)
        };
        self.connection
            .get_or_try_init(|| async {
                timeout(START_TIME, connect).await.map_err(|_| unavailable("it does not answer"))?
            })
            .await
    }

    /// Only the bus is asked whose each app is, so no other app can hold this up.
    pub async fn app(&self, bus: &Connection, pid: u32) -> Result<Option<App>> {
        let registry = Object::new(bus, "org.a11y.atspi.Registry", ROOT);
        let daemon = Object::new(bus, "org.freedesktop.DBus", "/org/freedesktop/DBus");
        let listed: Vec<Reference> = registry.try_call(ACCESSIBLE, "GetChildren", ()).await.map_err(unavailable)?;
        self.apps.lock().retain(|name, _| listed.iter().any(|(other, _)| other == name));
        for (name, _) in listed {
            let known = self.apps.lock().get(&name).cloned();
            let (owner, mut app) = match known {
                Some(known) => known,
                None => (
                    daemon.call("org.freedesktop.DBus", "GetConnectionUnixProcessID", (&*name,)).await.unwrap_or(0),
                    None,
                ),
            };
            if owner == pid && app.is_none() {
                app = Some(App::join(bus, &name).await);
            }
            self.apps.lock().insert(name, (owner, app.clone()));
            if owner == pid {
                return Ok(app);
            }
        }
        Ok(None)
    }
}

impl App {
    async fn join(bus: &Connection, name: &str) -> Self {
        let root = Object::new(bus, name, ROOT);
        let told = async |property| root.property::<String>(APPLICATION, property).await.unwrap_or_default();
        let toolkit = match &*told("ToolkitName").await.to_lowercase() {
            "gtk" if !told("Version").await.starts_with(['2', '3']) => Toolkit::Gtk4,
            "qt" => Toolkit::Qt,
            _ => Toolkit::Other,
        };
        Self { root, toolkit }
    }
}
