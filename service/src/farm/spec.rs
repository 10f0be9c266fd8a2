//! What a device is, and what a request wants of one.

use std::{collections::HashMap, fmt};

use touchline_drivers::{
    appium::{Capabilities, Os, Wish},
    webdriver::Server,
};
use touchline_engine::secrets::Secrets;
use touchline_proto::v1::MobileOptions;

use super::locks::Key;
use crate::config::{Discovery, Listed, Pool};

#[derive(Debug, Clone, PartialEq)]
pub struct Spec {
    /// Empty outside the pools.
    pub pool: String,
    pub server: Server,
    /// Unique in its pool: the id, or a name for a slot.
    pub name: String,
    /// Empty when the server chooses the device.
    pub id: String,
    pub os: Os,
    pub version: String,
    pub model: String,
    pub tags: Vec<String>,
    pub capabilities: Capabilities,
    pub drain: bool,
    /// `None` when only the server can tell whether two sessions would meet.
    pub key: Option<Key>,
    /// Grid matches a request against its own description of the slot, to which nothing may be added.
    is_described_by_server: bool,
}

/// What discovery found, completed and overridden by what the file says of the same id.
fn merged(found: &Listed, listed: &Listed) -> Listed {
    let either = |listed: &String, found: &String| if listed.is_empty() { found.clone() } else { listed.clone() };
    Listed {
        os: listed.os.or(found.os),
        version: either(&listed.version, &found.version),
        model: either(&listed.model, &found.model),
        capabilities: found.capabilities.clone().into_iter().chain(listed.capabilities.clone()).collect(),
        ..listed.clone()
    }
}

fn slot_name(os: Os, device: &Listed) -> String {
    let kind = format!("{} {}", if device.model.is_empty() { os.name() } else { &device.model }, device.version);
    kind.split_whitespace().collect::<Vec<_>>().join("-").to_lowercase()
}

/// A server on another machine may be a grid, which keeps such sessions apart by itself.
fn any_device(server: &Server, os: Os) -> Option<Key> {
    server.is_local().then(|| Key::new(server, &format!("any {}", os.name())))
}

impl Spec {
    /// The key of the sessions that may land on this device without naming it.
    pub fn kin(&self) -> Option<Key> {
        any_device(&self.server, self.os).filter(|kin| !self.id.is_empty() && self.key.as_ref() != Some(kin))
    }

    /// Each with its place in `found`.
    pub fn of_pool(pool: &Pool, found: &[Listed]) -> Vec<(Self, Option<usize>)> {
        let is_same = |a: &Listed, b: &Listed| !a.id.is_empty() && a.id == b.id;
        let listed = pool.devices.iter().map(|listed| match found.iter().position(|found| is_same(found, listed)) {
            Some(place) => (merged(&found[place], listed), Some(place)),
            None => (listed.clone(), None),
        });
        let unlisted =
            found.iter().zip(0..).filter(|(found, _)| !pool.devices.iter().any(|listed| is_same(found, listed)));
        let mut slots = HashMap::<String, u32>::new();
        let spec = |(device, place): (Listed, Option<usize>)| {
            let os = device.os?;
            let (name, key) = if device.id.is_empty() {
                let kind = slot_name(os, &device);
                let name = format!("{kind}#{}", slots.entry(kind.clone()).and_modify(|n| *n += 1).or_insert(1));
                (name.clone(), Key::new(&pool.server, &format!("{} {name}", pool.name)))
            } else {
                (device.id.clone(), Key::new(&pool.server, &device.id))
            };
            let spec = Self {
                pool: pool.name.clone(),
                server: pool.server.clone(),
                name,
                id: device.id,
                os,
                version: device.version,
                model: device.model,
                tags: [pool.tags.clone(), device.tags].concat(),
                capabilities: pool.capabilities.clone().into_iter().chain(device.capabilities).collect(),
                drain: device.drain,
                key: Some(key),
                is_described_by_server: place.is_some() && pool.discovery == Some(Discovery::Grid),
            };
            Some((spec, place))
        };
        listed.chain(unlisted.map(|(found, place)| (found.clone(), Some(place)))).filter_map(spec).collect()
    }

    /// A device outside the pools.
    pub fn direct(server: Server, wish: &Wish) -> Self {
        // Left to itself, Appium takes the first Android device, or the simulator of that name.
        let name = match wish.os {
            _ if !wish.device_id.is_empty() => wish.device_id.clone(),
            Os::Android => "the first Android device".to_owned(),
            Os::Ios => format!("the simulator {} {}", wish.device_name, wish.version).trim_end().to_owned(),
        };
        Self {
            key: if wish.device_id.is_empty() { any_device(&server, wish.os) } else { Some(Key::new(&server, &name)) },
            pool: String::new(),
            server,
            name,
            id: wish.device_id.clone(),
            os: wish.os,
            version: wish.version.clone(),
            model: wish.device_name.clone(),
            tags: Vec::new(),
            capabilities: Capabilities::new(),
            drain: false,
            is_described_by_server: false,
        }
    }

    /// Those that choose this device, and its own. `ports` numbers its set of ports on the server's machine.
    pub fn capabilities_for(&self, wish: &Wish, ports: Option<u16>) -> Capabilities {
        let mut all = Capabilities::new();
        let is_chosen_by_id = self.os == Os::Android && !self.id.is_empty() && !self.pool.is_empty();
        let or_asked = |own: &String, asked: &String| match own.is_empty() && self.id.is_empty() {
            true => asked.clone(),
            false => own.clone(),
        };
        let mut choosing = vec![("appium:udid", self.id.clone())];
        if !self.is_described_by_server && !is_chosen_by_id {
            choosing.push(("appium:platformVersion", or_asked(&self.version, &wish.version)));
            choosing.push(("appium:deviceName", or_asked(&self.model, &wish.device_name)));
        }
        all.extend(
            choosing.into_iter().filter(|(_, value)| !value.is_empty()).map(|(name, it)| (name.into(), it.into())),
        );
        let first_ports = self.os.either(
            [("appium:systemPort", 8200), ("appium:webviewDevtoolsPort", 10_900)],
            [("appium:wdaLocalPort", 8100), ("appium:mjpegServerPort", 9100)],
        );
        all.extend(ports.iter().flat_map(|set| first_ports.map(|(name, first)| (name.into(), (first + set).into()))));
        all.extend(self.capabilities.clone());
        all
    }

    pub fn teach_credentials(&self, wish: &Wish, secrets: &Secrets) {
        let all = wish.capabilities(&self.capabilities, Some("")).unwrap_or_default();
        Wish::credentials(&all).into_iter().chain(self.server.password()).for_each(|secret| secrets.learn(secret));
    }

    /// A slot that does not say its model or version passes the request's on to the server.
    fn is_open_to_any(&self, own: &str) -> bool {
        own.is_empty() && self.id.is_empty() && !self.is_described_by_server
    }

    /// Such as `android 14 Pixel 8 tagged fast`.
    pub fn kind(&self) -> String {
        let Self { os, version, model, tags, .. } = self.clone();
        Criteria { os, id: String::new(), name: model, version, tags, pool: String::new() }.to_string()
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Criteria {
    pub os: Os,
    pub id: String,
    /// A model or an id.
    pub name: String,
    pub version: String,
    pub tags: Vec<String>,
    pub pool: String,
}

/// adb writes a model's spaces as underscores.
fn is_same_name(a: &str, b: &str) -> bool {
    let plain = |name: &str| name.trim().replace('_', " ").to_lowercase();
    plain(a) == plain(b)
}

/// 17 takes 17.4, and 14.0 takes 14.
fn is_version(wanted: &str, own: &str) -> bool {
    !own.is_empty() && wanted.split('.').zip(own.split('.').chain(std::iter::repeat("0"))).all(|(a, b)| a == b)
}

impl Criteria {
    pub fn new(wish: &Wish, options: &MobileOptions) -> Self {
        let (id, name, version) = (wish.device_id.clone(), wish.device_name.clone(), wish.version.clone());
        Self { os: wish.os, id, name, version, tags: options.tags.clone(), pool: options.pool.clone() }
    }

    pub fn only(spec: &Spec) -> Self {
        let (name, version, tags) = Default::default();
        Self { os: spec.os, id: spec.name.clone(), name, version, tags, pool: spec.pool.clone() }
    }

    pub fn are_met_by(&self, spec: &Spec) -> bool {
        let Self { os, id, name, version, tags, pool } = self;
        let is_named = || [&spec.model, &spec.name].iter().any(|own| is_same_name(own, name));
        *os == spec.os
            && (pool.is_empty() || *pool == spec.pool)
            && (id.is_empty() || id.eq_ignore_ascii_case(&spec.name))
            // With an id, Appium ignores the name, so people give any.
            && (name.is_empty() || !id.is_empty() || spec.is_open_to_any(&spec.model) || is_named())
            && (version.is_empty() || spec.is_open_to_any(&spec.version) || is_version(version, &spec.version))
            && tags.iter().all(|tag| spec.tags.iter().any(|own| is_same_name(own, tag)))
    }
}

impl fmt::Display for Criteria {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.os.name())?;
        let tags = self.tags.join(" and ");
        let parts =
            [("", &self.version), ("", &self.name), ("", &self.id), ("tagged ", &tags), ("in pool ", &self.pool)];
        parts.iter().filter(|(_, part)| !part.is_empty()).try_for_each(|(lead, part)| write!(f, " {lead}{part}"))
    }
}
