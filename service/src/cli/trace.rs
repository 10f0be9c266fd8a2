//! `touchline trace`. It asks the service at `TOUCHLINE_URL`, or else a private one on this user's data folder.

use std::{
    path::{Path, PathBuf},
    pin::pin,
    time::{Duration, SystemTime},
};

use anyhow::{Result, anyhow};
use futures::TryStreamExt;
use touchline_engine::Access;
use touchline_proto::{Timestamp, clip};
use touchline_sdk::{Client, token, v1::*};
use tracing::Level;

use super::{
    output::{print, printable, warn_of_missing},
    serve::{TraceLimits, on_signals},
};
use crate::{
    dashboard,
    farm::Capacity,
    server,
    telemetry::{LogFormat, Telemetry},
};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  touchline trace list checkout
  touchline trace show trace.zip
  touchline trace export ID test_checkout.py
  touchline trace compare passed.zip failed.zip")]
pub struct Options {
    /// A running service [default: none; read this user's data folder]
    #[arg(long, env = "TOUCHLINE_URL", global = true)]
    url: Option<String>,
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List traces, newest first
    List {
        /// Only those whose name, platform or verdict contains this
        contains: Option<String>,
        /// How many
        #[arg(long, short = 'n', value_name = "N", default_value_t = 30)]
        limit: usize,
    },
    /// Open the dashboard in a browser
    Show {
        /// A trace's id, or a zip to import [default: the list of runs]
        trace: Option<String>,
        /// Only print the address
        #[arg(long)]
        no_open: bool,
        /// With no running service, the address to serve the dashboard on
        #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:0")]
        listen: String,
        #[command(flatten)]
        limits: TraceLimits,
    },
    /// Write a trace as a file
    Export {
        /// A trace's id, or a zip
        trace: String,
        /// Its ending chooses the format: .zip, .har, .webm, .md, .py or .mjs [default: print the transcript]
        file: Option<PathBuf>,
        /// Replace the file if it exists
        #[arg(long)]
        overwrite: bool,
    },
    /// Say where two traces differ; the exit status is 1 if they do
    Compare {
        /// A trace's id, or a zip
        left: String,
        /// Another
        right: String,
    },
    /// Store a zip, and print its trace's id
    Import {
        /// As `export` writes it
        zip: PathBuf,
    },
}

/// Returns whether all is well.
pub async fn run(Options { url, command }: Options) -> Result<bool> {
    let url = url.map(|url| url.trim().to_owned()).filter(|url| !url.is_empty());
    let options = touchline_sdk::Options {
        url: url.clone(),
        program: std::env::current_exe().ok(),
        ..touchline_sdk::Options::from_env()
    };
    let mut traces = Traces { client: Client::connect_with(options).await?, imported: Vec::new() };
    let outcome = match command {
        Command::List { contains, limit } => traces.list(contains.unwrap_or_default(), limit).await.map(|()| true),
        Command::Export { file: Some(file), overwrite: false, .. } if file.exists() => {
            Err(anyhow!("{} exists; add --overwrite to replace it", file.display()))
        }
        Command::Export { trace, file, .. } => traces.export(&trace, file.as_deref()).await.map(|()| true),
        Command::Compare { left, right } => traces.compare([&left, &right]).await,
        Command::Import { zip } => print(&format!("{}\n", traces.client.import_trace(&zip).await?.id)).map(|()| true),
        Command::Show { trace, no_open, listen, limits } => {
            let page = match trace {
                Some(trace) => format!("traces/{}", traces.id_of(&trace).await?),
                None => "runs".to_owned(),
            };
            traces.client.close().await;
            return show(url.as_deref(), traces.client.token(), &page, !no_open, listen, limits).await.map(|()| true);
        }
    };
    for trace_id in traces.imported {
        let _ = traces.client.call(DeleteTraceRequest { trace_id }).await;
    }
    traces.client.close().await;
    outcome
}

async fn show(
    url: Option<&str>,
    token: Option<&str>,
    page: &str,
    opens: bool,
    listen: String,
    limits: TraceLimits,
) -> Result<()> {
    let announce = |url: &str, token| {
        let link = dashboard::link(url, page, token);
        println!("{link}");
        if opens && open::that_detached(&link).is_err() {
            eprintln!("No browser could be started; open that address yourself.");
        }
    };
    if let Some(url) = url {
        announce(url, token);
        return Ok(());
    }
    let telemetry = Telemetry::start(Level::WARN, LogFormat::Text, None)?;
    let token = token::generate();
    let (data_dir, limits) = (touchline_sdk::data_dir()?, limits.into());
    let settings = server::Settings {
        listen: Some(listen),
        data_dir,
        config: Default::default(),
        token: token.clone(),
        access: Access::Shared,
        capacity: Capacity { seats: 0, queue: 0 },
        sharing: Default::default(),
        warm: 0,
        limits,
    };
    let announce = |url: &str| {
        announce(url, Some(&token));
        eprintln!("Press Ctrl-C to stop serving the dashboard.");
    };
    server::run(settings, telemetry.metrics, announce, on_signals(Duration::ZERO)?).await
}

struct Traces {
    client: Client,
    /// The traces of zips that were given in place of ids.
    imported: Vec<String>,
}

impl Traces {
    async fn id_of(&mut self, id_or_zip: &str) -> Result<String> {
        if id_or_zip.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-') && !Path::new(id_or_zip).is_file()
        {
            let request = GetTraceRequest { trace_id: id_or_zip.to_owned(), ..GetTraceRequest::default() };
            return Ok(self.client.call(request).await?.trace.unwrap_or_default().id);
        }
        let id = self.client.import_trace(Path::new(id_or_zip)).await?.id;
        self.imported.push(id.clone());
        Ok(id)
    }

    async fn list(&self, contains: String, limit: usize) -> Result<()> {
        let (mut request, mut traces) = (ListTracesRequest { contains, ..ListTracesRequest::default() }, Vec::new());
        loop {
            let page = self.client.call(request.clone()).await?;
            warn_of_missing(&page.unreachable_replicas);
            traces.extend(page.traces);
            if traces.len() >= limit || page.next_page_token.is_empty() {
                break;
            }
            request.page_token = page.next_page_token;
        }
        let row = |cells: [&str; 6]| {
            let [id, began, took, platform, outcome, name] = cells.map(printable);
            format!("{id:<12}  {began:<20}  {took:>8}  {platform:<10}  {outcome:<11}  {name}\n")
        };
        let rows = traces.iter().take(limit).map(|trace| {
            let began = Timestamp { nanos: 0, ..trace.start_time.unwrap_or(SystemTime::UNIX_EPOCH.into()) }.to_string();
            let took = trace.duration.and_then(|time| Duration::try_from(time).ok()).unwrap_or_default();
            let name = format!("{}{}", clip(&trace.name, 100), if trace.pinned { " (pinned)" } else { "" });
            row([
                &trace.id,
                &began,
                &format!("{:.1}s", took.as_secs_f64()),
                &trace.platforms.join(","),
                trace.verdict().word(),
                &name,
            ])
        });
        print(&(row(["ID", "STARTED", "TOOK", "PLATFORM", "VERDICT", "NAME"]) + &rows.collect::<String>()))
    }

    async fn export(&mut self, trace: &str, file: Option<&Path>) -> Result<()> {
        let unknown = || anyhow!("the file's name must end in .zip, .har, .webm, .md, .py or .mjs");
        let format = file.map_or(Some(TraceFormat::Markdown), TraceFormat::of_path).ok_or_else(unknown)?.into();
        let request =
            ExportTraceRequest { trace_id: self.id_of(trace).await?, format, ..ExportTraceRequest::default() };
        if let Some(file) = file {
            return Ok(self.client.save_trace(request, file).await?);
        }
        let transcript = pin!(self.client.stream(request).await?).map_ok(|message| message.chunk).try_concat().await?;
        print(&String::from_utf8_lossy(&transcript))
    }

    /// Returns whether they are the same.
    async fn compare(&mut self, [left, right]: [&str; 2]) -> Result<bool> {
        let request =
            CompareTracesRequest { left_trace_id: self.id_of(left).await?, right_trace_id: self.id_of(right).await? };
        let steps = self.client.call(request).await?.steps;
        let Some(first) = steps.iter().position(|step| !step.differences.is_empty()) else {
            return print(&format!("The traces do not differ in any step of {}.\n", steps.len())).map(|()| true);
        };
        let mut text = format!("- {left}\n+ {right}\nThey first differ in step {} of {}.\n", first + 1, steps.len());
        for (number, step) in (1..).zip(&steps).filter(|(_, step)| !step.differences.is_empty()) {
            let action = step.left.as_ref().or(step.right.as_ref()).map(Action::in_words).unwrap_or_default();
            text += &format!("\n{number}. {}\n", printable(&action));
            for difference in &step.differences {
                text +=
                    &format!("   {}\n", difference.aspect().as_str_name().trim_start_matches("ASPECT_").to_lowercase());
                for (sign, lines) in [('-', &difference.left), ('+', &difference.right)] {
                    text.extend(lines.lines().map(|line| format!("     {sign} {}\n", printable(line))));
                }
            }
        }
        print(&text).map(|()| false)
    }
}
