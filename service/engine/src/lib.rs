//! What Touchline does on every platform: selectors, waiting, snapshots, refs, diffs and gestures.
//!
//! A [`Session`] answers the API's requests with the primitives of a [`driver`]. It knows no transport and no back end.

pub mod bounds;
pub mod driver;
mod emulation;
pub mod input;
pub mod journal;
pub mod keys;
pub mod model;
mod pattern;
pub mod query;
pub mod route;
pub mod secrets;
mod selector;
mod session;
pub mod url;
mod view;

pub use selector::in_words;
pub use session::{Access, Notes, PORTRAIT_TIME, Picture, Secrecy, Session, StagedFile, Step};
pub use view::{plain_line, quote};

/// A fixed seed and no files, so that property tests give the same answer everywhere.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(7420), failure_persistence: None, ..Config::default() }
}
