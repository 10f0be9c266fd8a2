//! `touchline serve`.

use std::{io::Read, path::PathBuf, time::Duration};

use anyhow::{Result, ensure};
use touchline_engine::{Access, bounds::Rule};
use touchline_sdk::token;
use touchline_trace::Limits;
use tracing::Level;

use super::DEFAULT_ADDRESS;
use crate::{
    cluster, config,
    farm::Capacity,
    server::{self, Sharing, Stop},
    telemetry::{LogFormat, Telemetry},
    tls,
};

#[cfg(unix)]
const PARENT_CHECK: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  touchline serve
  TOUCHLINE_TOKEN=... touchline serve --listen 0.0.0.0:7420 --allow-host touchline.internal --config farm.toml

Clients need its token: TOUCHLINE_TOKEN, or else one that it writes into the data folder, where local clients find it.")]
pub struct Options {
    /// The address to listen on; port 0 picks a free one
    #[arg(long, value_name = "ADDR", default_value = DEFAULT_ADDRESS)]
    listen: String,
    /// Where the token, traces and named profiles are kept [default: TOUCHLINE_DATA_DIR, or the user's data folder]
    #[arg(long, value_name = "DIR")]
    data_dir: Option<PathBuf>,
    /// The pools of devices, the tokens and the policies [default: TOUCHLINE_CONFIG, or touchline.toml in this folder or the data folder]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// How many sessions may be open at once, besides those on a pool's devices
    #[arg(long, value_name = "N", default_value_t = 64)]
    max_sessions: u16,
    /// How many requests may wait for room or for a device
    #[arg(long, value_name = "N", default_value_t = 1000)]
    max_queue: u16,
    /// How many calls a token may make in a second, unless it has a rate of its own
    #[arg(long, value_name = "N", default_value_t = 10_000, value_parser = clap::value_parser!(u32).range(1..))]
    calls_per_second: u32,
    /// How long sessions and runs get to end by themselves after SIGTERM
    #[arg(long, value_name = "N", env = "TOUCHLINE_GRACE_SECONDS", default_value_t = 20)]
    grace_seconds: u32,
    /// A name by which browsers and WebDriver clients may reach the service, besides localhost and addresses, such as a.internal,*.example.com
    #[arg(long, value_name = "NAME", env = "TOUCHLINE_ALLOW_HOST", value_delimiter = ',')]
    allow_host: Vec<Rule>,
    /// Also take requests from pages of this origin
    #[arg(long, value_name = "ORIGIN")]
    allow_origin: Vec<url::Url>,
    /// How many browser contexts are kept ready for new sessions
    #[arg(long, value_name = "N", default_value_t = 1)]
    warm: u8,
    #[command(flatten)]
    limits: TraceLimits,
    /// Log every call, and the names of the commands that it sends to its back end
    #[arg(long, short, env = "TOUCHLINE_VERBOSE", value_parser = clap::builder::FalseyValueParser::new())]
    verbose: bool,
    /// How the log is written to standard error
    #[arg(long, value_enum, value_name = "FORMAT", env = "TOUCHLINE_LOG_FORMAT", default_value_t)]
    log_format: LogFormat,
    /// Serve the parent process alone, on a local socket, until it exits or writes to standard input
    #[arg(long, hide = true, conflicts_with = "listen")]
    private: bool,
    /// With --private: refuse local files and programs, as a shared service does
    #[arg(long, hide = true, requires = "private")]
    restricted: bool,
    #[command(flatten)]
    tls: tls::Options,
    #[command(flatten)]
    cluster: cluster::Options,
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
    let cluster = options.cluster.settings()?;
    ensure!(cluster.is_none() || token::from_env().is_some(), "all replicas need the same token, in TOUCHLINE_TOKEN");
    let telemetry = Telemetry::start(level, options.log_format, cluster.as_ref().map(|it| &*it.replica))?;
    let data_dir = options.data_dir.clone().map_or_else(touchline_sdk::data_dir, Ok)?;
    let config = config::Location::new(options.config, &data_dir);
    let token = token::for_serving(&data_dir)?;
    if token::from_env().is_none() {
        tracing::info!("the token is in {}", data_dir.join(token::FILE).display());
    }
    let settings = server::Settings {
        listen: (!options.private).then_some(options.listen),
        access: if options.private && !options.restricted { Access::Private } else { Access::Shared },
        capacity: Capacity { seats: options.max_sessions.into(), queue: options.max_queue.into() },
        warm: options.warm.into(),
        limits: options.limits.into(),
        sharing: Sharing {
            call_rate: (!options.private).then_some(options.calls_per_second),
            hosts: options.allow_host,
            origins: options.allow_origin.into_iter().map(String::from).collect(),
            tls: options.tls,
            cluster,
        },
        data_dir,
        config,
        token,
    };
    let stop = on_signals(Duration::from_secs(if options.private { 0 } else { options.grace_seconds.into() }))?;
    if options.private {
        follow_parent(&stop);
    }
    let outcome = server::run(settings, telemetry.metrics.clone(), |address| println!("{address}"), stop).await;
    telemetry.finish().await;
    outcome
}

/// SIGTERM gives sessions the `grace` time. Ctrl-C, or a second signal, gives them none.
pub fn on_signals(grace: Duration) -> Result<Stop> {
    let (stop, signalled) = (Stop::default(), touchline_sdk::stop_signal()?);
    let Stop { gently, now } = stop.clone();
    tokio::spawn(async move {
        if signalled.await == touchline_sdk::Signal::Terminate
            && !grace.is_zero()
            && let Ok(again) = touchline_sdk::stop_signal()
        {
            tracing::info!("draining: sessions have {grace:?} to end, unless another signal comes");
            gently.cancel();
            let _ = tokio::time::timeout(grace, again).await;
        }
        now.cancel();
    });
    Ok(stop)
}

fn follow_parent(stop: &Stop) {
    let orphaned = stop.now.clone();
    // Not tokio's stdin, whose read would keep the process from exiting on a signal.
    std::thread::spawn(move || {
        let _ = std::io::stdin().read_exact(&mut [0]);
        orphaned.cancel();
    });
    // A child that the parent forked keeps the pipe open.
    #[cfg(unix)]
    {
        let (orphaned, parent) = (stop.now.clone(), std::os::unix::process::parent_id());
        tokio::spawn(async move {
            while std::os::unix::process::parent_id() == parent {
                tokio::time::sleep(PARENT_CHECK).await;
            }
            orphaned.cancel();
        });
    }
}
