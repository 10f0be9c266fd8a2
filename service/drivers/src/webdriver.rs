//! The W3C WebDriver protocol: servers, their sessions, and the browsers and web pages in those.

mod actions;
mod browsers;
pub(crate) mod classic;
mod driver;
mod fault;
mod remote;
mod rig;
mod server;

pub(crate) use self::{
    actions::{Hands, Motion, tap, touches},
    remote::{Ask, Habits, Remote},
};
pub use self::{
    browsers::Kind,
    driver::{Endpoint, Local, Rented},
    fault::Fault,
    server::Server,
};
