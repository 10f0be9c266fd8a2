//! `touchline serve`: wires the drivers, the registry and the layers to a socket.

use std::{io::Read, path::PathBuf, sync::Arc, time::Duration};

use anyhow::{Context, Result};
use futures::FutureExt;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use tonic::transport::{Server, server::TcpIncoming};
use touchline_drivers::{Scratch, chromium::Chromium};
use touchline_engine::Access;
use touchline_sdk::token;
use tracing::Level;

use super::DEFAULT_ADDRESS;
use crate::{grpc, layers, registry::Registry};

/// How long clients get to read their last answers.
const DRAIN_TIME: Duration = Duration::from_millis(500);
#[cfg(unix)]
const PARENT_CHECK: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub struct Options {
    /// The address to listen on; port 0 picks a free one
    #[arg(long, value_name = "ADDR", default_value = DEFAULT_ADDRESS)]
    listen: String,
    /// Where the token and named profiles are kept [default: TOUCHLINE_DATA_DIR, or the user's data folder]
    #[arg(long, value_name = "DIR")]
    data_dir: Option<PathBuf>,
    /// How many sessions may be open at once
    #[arg(long, value_name = "N", default_value_t = 64)]
    max_sessions: u16,
    /// How many browser contexts are kept ready for new sessions
    #[arg(long, value_name = "N", default_value_t = 1)]
    warm: u8,
    /// Log every call, and the names of the commands that it sends to its back end
    #[arg(long, short, env = "TOUCHLINE_VERBOSE", value_parser = clap::builder::FalseyValueParser::new())]
    verbose: bool,
    /// Serve the parent process alone, on a local socket, until it exits or writes to standard input
    #[arg(long, hide = true, conflicts_with = "listen")]
    private: bool,
    /// With --private: refuse local files and programs, as a shared service does
    #[arg(long, hide = true, requires = "private")]
    restricted: bool,
}

pub async fn run(options: Options) -> Result<()> {
    let level = match (options.verbose, options.private) {
        (true, _) => Level::DEBUG,
        (_, true) => Level::WARN,
        _ => Level::INFO,
    };
    layers::log_to_stderr(level);
    let data_dir = options.data_dir.clone().map_or_else(touchline_sdk::data_dir, Ok)?;
    let token = token::for_serving(&data_dir)?;
    let scratch = Arc::new(Scratch::create().context("cannot make a temporary folder")?);
    let chromium = Chromium::new(scratch.clone(), data_dir.join("profiles"), options.warm.into());
    let access = if options.private && !options.restricted { Access::Private } else { Access::Shared };
    let registry = Arc::new(Registry::new(vec![Box::new(chromium)], access, options.max_sessions.into()));

    let stop_asked = stop_asked(options.private)?;
    let stopped = CancellationToken::new();
    let router = Server::builder().layer(layers::stack(token)).add_routes(grpc::routes(registry.clone()).await?);
    let mut serving = match options.private {
        #[cfg(unix)]
        true => {
            let path = scratch.path().join("grpc");
            let listener = tokio::net::UnixListener::bind(&path)
                .with_context(|| format!("cannot listen on {}", path.display()))?;
            println!("{}", path.display());
            router
                .serve_with_incoming_shutdown(
                    tokio_stream::wrappers::UnixListenerStream::new(listener),
                    stopped.cancelled(),
                )
                .boxed()
        }
        _ => {
            let address = if options.private { "127.0.0.1:0" } else { &options.listen };
            let listener = TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))?;
            if token::from_env().is_none() {
                tracing::info!("the token is in {}", data_dir.join(token::FILE).display());
            }
            println!("http://{}", listener.local_addr()?);
            router
                .serve_with_incoming_shutdown(TcpIncoming::from(listener).with_nodelay(Some(true)), stopped.cancelled())
                .boxed()
        }
    };
    let served = tokio::select! {
        served = &mut serving => served,
        () = stop_asked => {
            stopped.cancel();
            tokio::join!(registry.shut_down(), tokio::time::timeout(DRAIN_TIME, serving)).1.unwrap_or(Ok(()))
        }
    };
    registry.shut_down().await;
    // Tasks that are still winding down may hold the folder.
    let _ = std::fs::remove_dir_all(scratch.path());
    served.context("the server failed")
}

fn stop_asked(private: bool) -> Result<impl Future<Output = ()>> {
    let orphaned = CancellationToken::new();
    if private {
        let told = orphaned.clone();
        // Not tokio's stdin, whose read would keep the process from exiting on a signal.
        std::thread::spawn(move || {
            let _ = std::io::stdin().read_exact(&mut [0]);
            told.cancel();
        });
        // A child that the parent forked keeps the pipe open.
        #[cfg(unix)]
        {
            let (orphaned, parent) = (orphaned.clone(), std::os::unix::process::parent_id());
            tokio::spawn(async move {
                while std::os::unix::process::parent_id() == parent {
                    tokio::time::sleep(PARENT_CHECK).await;
                }
                orphaned.cancel();
            });
        }
    }
    let signalled = touchline_sdk::stop_signal()?;
    Ok(async move { _ = orphaned.run_until_cancelled(signalled).await })
}
