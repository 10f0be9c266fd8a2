//! The `touchline` program: the service, and the commands that look after it.

mod cli;
mod dashboard;
mod grpc;
mod layers;
mod recorder;
mod registry;
mod runs;
mod server;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

#[derive(Parser)]
#[command(name = "touchline", version, about)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the service
    Serve(cli::serve::Options),
    /// List a running service's sessions, or close one
    Sessions(cli::sessions::Options),
    /// List, show, export or compare traces
    Trace(cli::trace::Options),
    /// Say what is installed, what is missing, and how to get it
    Doctor,
}

#[tokio::main]
async fn main() -> ExitCode {
    let outcome = match Arguments::parse().command {
        Command::Serve(options) => cli::serve::run(options).await,
        Command::Sessions(options) => cli::sessions::run(options).await,
        Command::Trace(options) => match cli::trace::run(options).await {
            Ok(false) => return ExitCode::FAILURE,
            other => other.map(drop),
        },
        Command::Doctor => cli::doctor::run().await,
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("touchline: {error:#}");
            ExitCode::FAILURE
        }
    }
}
