//! The Rust client of Touchline.
//!
//! ```no_run
//! use touchline_sdk::{Client, v1};
//!
//! # async fn example() -> touchline_sdk::Result<()> {
//! let client = Client::connect().await?;
//! let page = client.open(v1::CreateSessionRequest::default()).await?;
//! let to = Some(v1::navigate_request::To::Url("localhost:3000".into()));
//! page.call(v1::NavigateRequest { to, ..Default::default() }).await?;
//! page.call(v1::ClickRequest { position: Some("text=Sign in".into()), ..Default::default() }).await?;
//! page.close().await
//! # }
//! ```
//!
//! Messages, options and enums grow. Build them with `..Default::default()`, and match them with a `_` arm. What this
//! documentation hides is for Touchline's own programs, and may change.

mod address;
mod appium;
mod apps;
#[doc(hidden)]
pub mod bridge;
mod client;
mod files;
pub mod login;
mod private;
#[doc(hidden)]
pub mod rerun;
mod session;
mod tls;
#[doc(hidden)]
pub mod token;
mod trace_context;
pub mod verify;

use std::{env, path::PathBuf};

#[doc(hidden)]
pub use appium::AppiumAddress;
pub use client::{Client, Options};
#[doc(hidden)]
pub use files::{decode_text, write_file};
pub use session::Session;
pub use tls::Tls;
pub use touchline_proto::{Error, Reason, Result, to_wire, v1};
pub use trace_context::TraceContext;

/// Where the token, traces and named profiles are kept: `TOUCHLINE_DATA_DIR`, or the user's folder for application data.
pub fn data_dir() -> Result<PathBuf> {
    let named = env::var_os("TOUCHLINE_DATA_DIR").filter(|folder| !folder.is_empty()).map(PathBuf::from);
    named
        .or_else(|| Some(directories::BaseDirs::new()?.data_local_dir().join("touchline")))
        .ok_or_else(|| Error::invalid("this user has no home folder; set TOUCHLINE_DATA_DIR"))
}

#[doc(hidden)]
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Signal {
    Interrupt,
    Terminate,
}

/// Resolves on Ctrl-C or SIGTERM, so that a program can close its sessions first.
#[doc(hidden)]
pub fn stop_signal() -> std::io::Result<impl Future<Output = Signal>> {
    #[cfg(unix)]
    {
        use tokio::signal::unix::{SignalKind, signal};
        let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
        Ok(async move {
            tokio::select! {
                _ = interrupt.recv() => Signal::Interrupt,
                _ = terminate.recv() => Signal::Terminate,
            }
        })
    }
    #[cfg(not(unix))]
    Ok(futures::FutureExt::map(tokio::signal::ctrl_c(), |_| Signal::Interrupt))
}
