//! The W3C WebDriver protocol: servers, their sessions, and the browsers and web pages in those.

mod actions;
mod browsers;
pub(crate) mod classic;
mod driver;
mod fault;
mod keys;
mod remote;
mod rig;
mod server;

pub(crate) use self::{
    actions::{Hands, Motion, tap, touches},
    driver::{OPEN_TIME, RENT_TIME},
    remote::{Ask, Habits, Remote},
    rig::Rig,
    server::session_path,
};
pub use self::{
    browsers::Kind,
    driver::{Endpoint, Local, Rented},
    fault::Fault,
    keys::key_name,
    server::{Answer, Server},
};

/// An object with this key stands for an element.
pub const ELEMENT_KEY: &str = "element-6066-11e4-a52e-4f735466cecf";
