//! A relayed session's WebSockets.

use touchline_proto::{Error, Reason, Result};

use super::Relay;
use crate::wire::{Socket, dial};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Channel {
    Bidi,
    DevTools,
}

impl Channel {
    pub const ALL: [Self; 2] = [Self::Bidi, Self::DevTools];

    /// The one that has its URL.
    pub fn capability(self) -> &'static str {
        ["webSocketUrl", "se:cdp"][self as usize]
    }

    /// Within a session, as Selenium Grid has it.
    pub fn path(self) -> &'static str {
        ["se/bidi", "se/cdp"][self as usize]
    }
}

impl Relay {
    pub async fn dial(&self, channel: Channel) -> Result<Socket> {
        let name = channel.capability();
        let url = self.capabilities[name].as_str();
        let url = url.ok_or_else(|| Error::new(Reason::Unsupported, format!("this session has no {name}")))?;
        let unreachable = |error| Error::new(Reason::Unavailable, format!("the browser's socket is shut: {error}"));
        dial(url).await.map_err(unreachable)
    }
}
