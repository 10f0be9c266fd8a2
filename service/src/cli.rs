//! One module for each command, and two that they share.

pub mod config;
pub mod devices;
pub mod doctor;
pub mod extension;
pub mod output;
pub mod serve;
mod service;
pub mod sessions;
pub mod trace;
pub mod verify;

const DEFAULT_ADDRESS: &str = "127.0.0.1:7420";
