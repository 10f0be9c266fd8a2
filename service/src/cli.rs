//! One module for each command.

pub mod doctor;
pub mod serve;
pub mod sessions;
pub mod trace;

const DEFAULT_ADDRESS: &str = "127.0.0.1:7420";
