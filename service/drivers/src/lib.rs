//! Touchline's back ends. Each gives the engine its primitives.

pub mod appium;
pub mod chromium;
mod json;
mod picture;
mod scratch;
mod script;
mod tree;
pub mod webdriver;

pub use scratch::Scratch;

/// A fixed seed and no files, so that property tests give the same answer everywhere.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(7420), failure_persistence: None, ..Config::default() }
}
