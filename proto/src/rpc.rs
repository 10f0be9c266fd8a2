//! What a client needs to know of a request to send it. The build implements these for every RPC.

use prost::{Message, Name};

use crate::{ProtoDuration, v1};

pub trait Rpc: Message + Send + 'static {
    type Response: Message + Name + Default + Send + 'static;
    const PATH: &str;

    /// How long the service is asked to wait.
    fn timeout(&self) -> Option<ProtoDuration>;
}

pub trait Unary: Rpc {}

pub trait ServerStreaming: Rpc {}

pub trait InSession: Rpc {
    fn session_id(&mut self) -> &mut String;
}

include!(concat!(env!("OUT_DIR"), "/requests.rs"));
