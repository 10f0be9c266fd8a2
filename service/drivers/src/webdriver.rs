//! The W3C WebDriver protocol: a server, one of its sessions, and a web page in that.

mod actions;
mod evaluate;
mod fault;
mod page;
mod remote;
mod server;

pub(crate) use self::{
    actions::{tap, touches},
    page::WebPage,
    remote::{Ask, Remote},
};
pub use self::{fault::Fault, server::Server};
