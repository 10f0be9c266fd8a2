//! What a client needs to know of a request to send it. The build implements these for every RPC.

use prost::{Message, Name};

use crate::{ProtoDuration, v1};

/// The RPC's `MethodTraits`, and its name.
#[derive(Debug, Clone, Copy)]
pub struct Traits {
    pub name: &'static str,
    pub title: &'static str,
    pub input: bool,
    pub unrecorded: bool,
}

pub trait Rpc: Message + Name + Send + 'static {
    type Response: Message + Name + Default + Send + 'static;
    const PATH: &str;
    const TRAITS: Traits;

    /// How long the service is asked to wait.
    fn timeout(&self) -> Option<ProtoDuration>;
}

pub trait Unary: Rpc {}

pub trait ServerStreaming: Rpc {}

pub trait InSession: Rpc {
    fn session_id(&mut self) -> &mut String;
}

include!(concat!(env!("OUT_DIR"), "/requests.rs"));
