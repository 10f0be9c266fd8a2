//! Touchline's back ends. Each gives the engine its primitives.

pub mod appdebugkit;
pub mod appium;
mod bidi;
pub mod chromium;
mod clicks;
mod console;
pub mod desktop;
pub mod extension;
pub mod https;
pub mod json;
mod news;
mod picture;
mod process;
mod proxy;
pub mod relay;
mod scratch;
mod script;
mod tab;
mod tabs;
mod telemetry;
mod tree;
pub mod webdriver;
mod wire;
mod xvfb;

use std::time::Duration;

use tokio::{sync::watch, time::timeout};
use touchline_proto::{
    Error, Reason, Result,
    v1::{BrowserOptions, Size},
};

pub use self::{proxy::Proxy, scratch::Scratch, telemetry::pass_on_trace};

/// Of a browser that nobody sees.
const DEFAULT_VIEWPORT: Size = Size { width: 1280, height: 720 };
/// A response's body has to fit one gRPC message.
const MAX_BODY_BYTES: usize = 32 << 20;

fn is_headless(options: &BrowserOptions) -> bool {
    options.headless.unwrap_or(options.display.is_empty())
}

async fn ready_within<T>(time: Duration, opening: impl Future<Output = Result<T>>) -> Result<T> {
    let silent = |_| Error::new(Reason::Unavailable, format!("the browser was not ready within {time:?}"));
    timeout(time, opening).await.map_err(silent)?
}

/// Waits until `look` finds something in a watched value.
async fn watch_until<V, T>(watched: &watch::Sender<V>, mut look: impl FnMut(&V) -> Option<T>) -> T {
    let mut changes = watched.subscribe();
    loop {
        if let Some(found) = look(&changes.borrow_and_update()) {
            return found;
        }
        // The sender is borrowed, so it cannot have gone.
        let _ = changes.changed().await;
    }
}

/// Refuses the options about starting a browser that are set, but not among those `taken`.
fn refuse_options(platform: &str, options: &BrowserOptions, taken: &[&str]) -> Result<()> {
    let set = [
        ("headless", options.headless == Some(true)),
        ("display", !options.display.is_empty()),
        ("executable", !options.executable.is_empty()),
        ("args", !options.args.is_empty()),
        ("profile", !options.profile.is_empty()),
        ("attach_url", !options.attach_url.is_empty()),
    ];
    match set.iter().find(|(name, is_set)| *is_set && !taken.contains(name)) {
        Some((name, _)) => Err(Error::new(Reason::Unsupported, format!("{platform} does not take the option {name}"))),
        None => Ok(()),
    }
}

/// A fixed seed and no files, so that property tests give the same answer everywhere.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(7420), failure_persistence: None, ..Config::default() }
}
