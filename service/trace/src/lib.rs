//! Traces: how they are recorded and kept, and what can be made of them.
//!
//! A [`Recording`] writes one trace into a [`Store`]. A [`Timeline`] is a trace that has been read back, to be exported
//! or compared. Everything but a recording's own methods blocks on the disk.

mod archive;
mod blobs;
mod codegen;
mod compare;
mod export;
mod fault;
mod index;
mod journal;
mod nodes;
mod recording;
pub mod retention;
mod store;
mod timeline;

pub use codegen::format_locator;
pub use compare::compare;
pub use index::Runs;
pub use journal::Cursor;
pub use recording::{Mask, Recording};
pub use store::{Limits, Store};
pub use timeline::Timeline;

/// The version of the journal and of the zip. It rises only when an older reader would misread them.
pub const FORMAT: u32 = 1;

/// A fixed seed and no files, so that property tests give the same answer everywhere.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(7420), failure_persistence: None, ..Config::default() }
}
