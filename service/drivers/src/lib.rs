//! Touchline's back ends. Each gives the engine its primitives.

pub mod chromium;
mod json;
mod scratch;
mod script;

pub use scratch::Scratch;
