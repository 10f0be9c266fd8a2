//! The `touchline` program: the service, and the commands that look after it.

mod cli;
mod cluster;
mod config;
mod dashboard;
mod egress;
mod farm;
mod grpc;
mod hub;
mod layers;
mod probes;
mod recorder;
mod registry;
mod runs;
mod server;
mod teams;
mod telemetry;
mod tls;
mod visit;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

const EXAMPLES: &str = "\
Examples:
  touchline doctor        see what is installed
  touchline trace show    open the dashboard
  touchline serve         share browsers and phones on port 7420

The SDKs and touchline-mcp start a service of their own, unless TOUCHLINE_URL names one.";

#[derive(Parser)]
#[command(name = "touchline", version, about, after_help = EXAMPLES)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the service
    Serve(Box<cli::serve::Options>),
    /// List a running service's sessions, or close one
    Sessions(cli::sessions::Options),
    /// List a running service's devices and queue, or drain a device
    Devices(cli::devices::Options),
    /// List, show, export or compare traces
    Trace(cli::trace::Options),
    /// Check pages with JavaScript assertions, in one or more browsers
    Verify(cli::verify::Options),
    /// Write or package the browser extension
    #[command(subcommand)]
    Extension(cli::extension::Command),
    /// Work with touchline.toml
    #[command(subcommand)]
    Config(cli::config::Command),
    /// Say what is installed, what is missing, and how to get it
    Doctor,
    /// Print a script that completes these commands in a shell
    #[command(after_help = "Example:\n  source <(touchline completions bash)")]
    Completions { shell: clap_complete::Shell },
}

#[tokio::main]
async fn main() -> ExitCode {
    let mut failure = ExitCode::FAILURE;
    let outcome = match Arguments::parse().command {
        Command::Serve(options) => cli::serve::run(*options).await,
        Command::Sessions(options) => cli::sessions::run(options).await,
        Command::Trace(options) => match cli::trace::run(options).await {
            Ok(false) => return ExitCode::FAILURE,
            other => other.map(drop),
        },
        Command::Verify(options) => match cli::verify::run(options).await {
            Ok(false) => return ExitCode::FAILURE,
            other => other.map(drop).inspect_err(|_| failure = ExitCode::from(2)),
        },
        Command::Devices(options) => cli::devices::run(options).await,
        Command::Extension(command) => cli::extension::run(command),
        Command::Config(command) => cli::config::run(command),
        Command::Doctor => cli::doctor::run().await,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "touchline", &mut script);
            cli::output::print(&String::from_utf8_lossy(&script))
        }
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("touchline: {error:#}");
            failure
        }
    }
}

/// A fixed seed and no files, so that property tests give the same answer everywhere.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(7420), failure_persistence: None, ..Config::default() }
}
