//! `touchline serve`.

use std::{io::Read, path::PathBuf, time::Duration};

use anyhow::Result;
use tokio_util::sync::CancellationToken;
use touchline_engine::Access;
use touchline_sdk::token;
use touchline_trace::Limits;
use tracing::Level;

use super::DEFAULT_ADDRESS;
use crate::{config, layers, server};

#[cfg(unix)]
const PARENT_CHECK: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub struct Options {
    /// The address to listen on; port 0 picks a free one
    #[arg(long, value_name = "ADDR", default_value = DEFAULT_ADDRESS)]
    listen: String,
    /// Where the token, traces and named profiles are kept [default: TOUCHLINE_DATA_DIR, or the user's data folder]
    #[arg(long, value_name = "DIR")]
    data_dir: Option<PathBuf>,
    /// The pools of devices [default: TOUCHLINE_CONFIG, or touchline.toml in this folder or the data folder]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// How many sessions may be open at once, besides those on a pool's devices
    #[arg(long, value_name = "N", default_value_t = 64)]
    max_sessions: u16,
    /// How many browser contexts are kept ready for new sessions
    #[arg(long, value_name = "N", default_value_t = 1)]
    warm: u8,
    #[command(flatten)]
    limits: TraceLimits,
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

#[derive(clap::Args)]
pub struct TraceLimits {
    /// How many days traces are kept, unless they are pinned
    #[arg(long, value_name = "N", env = "TOUCHLINE_TRACE_DAYS", default_value_t = 14)]
    trace_days: u32,
    /// How many MiB of traces are kept, besides the pinned ones
    #[arg(long, value_name = "N", env = "TOUCHLINE_TRACE_MIB", default_value_t = 2048, value_parser = clap::value_parser!(u32).range(1..))]
    trace_mib: u32,
}

impl From<TraceLimits> for Limits {
    fn from(TraceLimits { trace_days, trace_mib }: TraceLimits) -> Self {
        Self { max_age: Duration::from_secs(86_400) * trace_days, max_bytes: u64::from(trace_mib) << 20 }
    }
}

pub async fn run(options: Options) -> Result<()> {
    let level = match (options.verbose, options.private) {
        (true, _) => Level::DEBUG,
        (_, true) => Level::WARN,
        _ => Level::INFO,
    };
    layers::log_to_stderr(level);
    let data_dir = options.data_dir.clone().map_or_else(touchline_sdk::data_dir, Ok)?;
    let config = config::Location::new(options.config, &data_dir);
    // A private service's browsers work whatever the file says, and its phones report the mistake.
    if !options.private {
        config.load()?;
    }
    let token = token::for_serving(&data_dir)?;
    if token::from_env().is_none() {
        tracing::info!("the token is in {}", data_dir.join(token::FILE).display());
    }
    let settings = server::Settings {
        listen: (!options.private).then_some(options.listen),
        access: if options.private && !options.restricted { Access::Private } else { Access::Shared },
        max_sessions: options.max_sessions.into(),
        warm: options.warm.into(),
        limits: options.limits.into(),
        data_dir,
        config,
        token,
    };
    server::run(settings, |address| println!("{address}"), stop_asked(options.private)?).await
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
