//! `touchline-mcp`: turns MCP tool calls into gRPC calls, and their answers into text. It holds no automation logic.

mod connection;
mod context;
mod http;
mod modes;
mod registration;
mod report;
mod schema;
mod server;
mod tools;

use std::{io::Write, path::PathBuf, process::ExitCode, sync::Arc};

use anyhow::{Context, Result, ensure};
use clap::{CommandFactory, Parser, ValueEnum};
use rmcp::ServiceExt;

use crate::{
    connection::{Connection, Files, Gateway, Offer},
    modes::Mode,
    server::Server,
};

const EXAMPLES: &str = "\
Examples:
  touchline-mcp setup                       register it with Claude Code
  touchline-mcp setup desktop -- --headed   with Claude Desktop, and show the browser
  touchline-mcp --http 127.0.0.1:7421       serve over HTTP
  touchline-mcp --compat chrome             stand in for another server

With no command it serves MCP on stdio. It uses the service at TOUCHLINE_URL, or else starts a private one.";

#[derive(Parser)]
#[command(name = "touchline-mcp", version, about, after_help = EXAMPLES, args_conflicts_with_subcommands = true)]
struct Arguments {
    /// Serve Streamable HTTP at ADDR/mcp instead of stdio; clients need TOUCHLINE_TOKEN, or the token that it makes
    #[arg(long, value_name = "ADDR")]
    http: Option<String>,
    /// With --http: also accept requests from pages of this origin
    #[arg(long, value_name = "ORIGIN", requires = "http")]
    allow_origin: Vec<String>,
    /// Keep the files that tools read and write inside DIR [default: anywhere on stdio, nowhere over HTTP]
    #[arg(long, value_name = "DIR")]
    files: Option<PathBuf>,
    /// Show browsers' windows, unless a session asks otherwise
    #[arg(long)]
    headed: bool,
    /// Which tools to list; by default those for phones and desktops are added when one opens
    #[arg(long, value_enum, default_value = "default")]
    tools: ToolSet,
    /// Offer the tools of another MCP server in place of our own, so that its prompts run unchanged
    #[arg(long, value_enum, value_name = "NAME", conflicts_with = "tools")]
    compat: Option<Mode>,
    /// With --compat safari: the platform that stands in for Safari, such as chromium, firefox or webkit
    #[arg(long, value_name = "PLATFORM", requires = "compat")]
    browser: Option<String>,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Register this program with Claude
    Setup {
        #[arg(value_enum, default_value = "code")]
        client: registration::Client,
        /// The options that Claude starts it with, such as -- --headed
        #[arg(last = true)]
        options: Vec<String>,
    },
    /// Take it out of Claude's configuration again
    Uninstall {
        /// [default: both]
        #[arg(value_enum)]
        client: Option<registration::Client>,
    },
    /// Print a script that completes these flags in a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Clone, ValueEnum)]
enum ToolSet {
    Default,
    All,
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let outcome =
        tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(Into::into).and_then(|runtime| {
            let outcome = runtime.block_on(run(arguments));
            // A read of standard input may still be blocking a thread.
            runtime.shutdown_background();
            outcome
        });
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("touchline-mcp: {error:#}");
            ExitCode::FAILURE
        }
    }
}

async fn run(arguments: Arguments) -> Result<()> {
    match arguments.command {
        Some(Command::Setup { client, options }) => {
            Arguments::try_parse_from([String::new()].iter().chain(&options))
                .context("the gateway would not start with these options")?;
            return registration::setup(client, options);
        }
        Some(Command::Uninstall { client }) => return registration::uninstall(client),
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "touchline-mcp", &mut script);
            return Ok(std::io::stdout().write_all(&script)?);
        }
        None => {}
    }
    let is_remote = arguments.http.is_some();
    let files = match &arguments.files {
        Some(folder) => Files::Within(folder.canonicalize().with_context(|| format!("--files {}", folder.display()))?),
        None if is_remote => Files::Nowhere,
        None => Files::Anywhere,
    };
    let options = touchline_sdk::Options { restricted: is_remote, ..touchline_sdk::Options::from_env() };
    ensure!(arguments.browser.is_none() || arguments.compat == Some(Mode::Safari), "--browser is for --compat safari");
    let offer = Offer {
        mode: arguments.compat,
        all_tools: matches!(arguments.tools, ToolSet::All),
        browser: arguments.browser,
    };
    let gateway = Arc::new(Gateway::new(options, files, arguments.headed, offer));
    let stop = touchline_sdk::stop_signal()?;
    // It outlives the transport, so that its sessions are closed before the program ends.
    let connection = Arc::new(Connection::new(gateway.clone()));
    let serve = async {
        match &arguments.http {
            Some(address) => http::serve(gateway.clone(), address, &arguments.allow_origin).await,
            None => {
                let server = Server { connection: connection.clone(), over_http: false };
                server.serve(rmcp::transport::stdio()).await?.waiting().await?;
                Ok(())
            }
        }
    };
    let outcome = tokio::select! {
        outcome = serve => outcome,
        _ = stop => Ok(()),
    };
    gateway.shut_down().await;
    outcome
}
