//! The service through its public API, with real browsers. One binary keeps the build short.
#![cfg(unix)]
#![allow(clippy::unwrap_used)]

mod browsers;
mod cli;
mod elements;
mod faults;
mod network;
mod pages;
mod protocol;
mod rig;
mod sessions;
mod site;
mod steps;
