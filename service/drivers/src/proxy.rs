//! Tells each kind of browser to make its connections through the service's proxy.

use serde_json::{Map, Value, json};

use crate::{relay::vendor_options, webdriver::Kind};

const LOOPBACK: [&str; 4] = ["localhost", "*.localhost", "127.0.0.0/8", "::1"];

/// A SOCKS 5 server on loopback.
#[derive(Debug, Clone, Copy)]
pub struct Proxy {
    pub port: u16,
    /// Otherwise loopback is reached directly, and WebRTC may use UDP.
    pub is_only_way: bool,
}

impl Proxy {
    /// Safari takes no proxy but the system's.
    pub fn binds(kind: Kind) -> bool {
        !matches!(kind, Kind::Safari)
    }

    pub(crate) fn chromium_flags(self) -> Vec<String> {
        let server = format!("--proxy-server=socks5://127.0.0.1:{}", self.port);
        // Unless told not to, Chromium goes directly to loopback and to link-local addresses.
        let bypass = "--proxy-bypass-list=<-loopback>";
        match self.is_only_way {
            // The headless shell and the full browser each read one of the two.
            true => ["force-webrtc", "webrtc"]
                .map(|start| format!("--{start}-ip-handling-policy=disable_non_proxied_udp"))
                .into_iter()
                .chain([server, bypass.into()])
                .collect(),
            false => vec![server, format!("{bypass};{}", LOOPBACK.join(";").replace("::1", "[::1]"))],
        }
    }

    pub(crate) fn impose(self, kind: Kind, wanted: &mut Map<String, Value>) {
        wanted.remove("proxy");
        let (group, own) = match kind {
            Kind::Safari => return,
            // WebKitGTK takes the capability's SOCKS proxy to be for socks: URLs alone.
            Kind::WebKit => {
                let direct = LOOPBACK.iter().filter(|_| !self.is_only_way).map(|host| format!("--ignore-host={host}"));
                ("args", direct.chain([format!("--proxy=socks5://127.0.0.1:{}", self.port)]).collect())
            }
            Kind::Chromium => ("args", self.chromium_flags().into()),
            Kind::Firefox => ("prefs", self.firefox_preferences()),
        };
        let Some(options) = wanted.entry(vendor_options(kind)).or_insert_with(|| json!({})).as_object_mut() else {
            return;
        };
        match (options.entry(group).or_insert(Value::Null), own) {
            (Value::Array(given), Value::Array(own)) => given.extend(own),
            (Value::Object(given), Value::Object(own)) => given.extend(own),
            (given, own) => *given = own,
        }
    }

    fn firefox_preferences(self) -> Value {
        json!({
            "network.proxy.type": 1,
            "network.proxy.socks": "127.0.0.1",
            "network.proxy.socks_port": self.port,
            "network.proxy.socks_version": 5,
            "network.proxy.socks5_remote_dns": true,
            "network.proxy.failover_direct": false,
            "network.proxy.allow_hijacking_localhost": self.is_only_way,
            "media.peerconnection.ice.proxy_only": self.is_only_way,
        })
    }
}
