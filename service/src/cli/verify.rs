//! `touchline verify`. It asks the service at `TOUCHLINE_URL`, or else a private one on this user's data folder.

use std::{env, path::PathBuf, time::Duration};

use anyhow::{Context, Result, bail};
use touchline_sdk::{Client, login, to_wire, v1::*, verify::RUNNER};

use super::output::{print, table};

#[derive(clap::Args)]
#[command(after_help = "\
Example:
  touchline verify http://localhost:3000 --assert 'document.title == \"Shop\"' --platform chromium,firefox

It uses the service at TOUCHLINE_URL, or else a private one.
It exits with 0 if all passed, 1 if a check failed, and 2 if it could not begin or end.")]
pub struct Options {
    /// The pages, each http or https
    #[arg(value_name = "URL", required_unless_present = "history")]
    urls: Vec<String>,
    /// JavaScript that has to become truthy; 1 to 50
    #[arg(
        long = "assert",
        short,
        value_name = "EXPR",
        required_unless_present = "history",
        allow_hyphen_values = true
    )]
    assertions: Vec<String>,
    /// Such as chromium,firefox,webkit [default: chromium]
    #[arg(long, short, visible_alias = "browser", value_name = "NAME", value_delimiter = ',')]
    platform: Vec<String>,
    /// For loading each page and for its assertions, from 1 to 300
    #[arg(long, value_name = "SECONDS", default_value_t = 30.0)]
    timeout: f64,
    /// Take no screenshot
    #[arg(long)]
    no_screenshot: bool,
    /// Save each page's HTML
    #[arg(long)]
    html_dump: bool,
    /// Show the browsers' windows
    #[arg(long)]
    headed: bool,
    /// Show no banner in a window
    #[arg(long)]
    no_overlay: bool,
    /// Send no desktop notification; with CI set, none is sent anyway
    #[arg(long)]
    no_notify: bool,
    /// Start with this saved login
    #[arg(long, value_name = "FILE")]
    login: Option<PathBuf>,
    /// Where the report's folder is made [default: .claude-verifier-reports]
    #[arg(long, value_name = "DIR")]
    reports_dir: Option<String>,
    /// Also write JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<String>,
    /// How many browsers run at once [default: 4]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    parallel: Option<u32>,
    /// List earlier verifications, newest first, and verify nothing
    #[arg(long, conflicts_with_all = ["urls", "assertions"])]
    history: bool,
}

async fn plan(options: Options) -> Result<VerificationPlan> {
    let timeout = Duration::try_from_secs_f64(options.timeout).ok().context("timeout is between 1 and 300 seconds")?;
    let storage_state = match &options.login {
        Some(file) => Some(login::load(file).await?),
        None => None,
    };
    Ok(VerificationPlan {
        urls: options.urls,
        assertions: options.assertions,
        timeout: Some(to_wire(timeout)),
        screenshot: Some(!options.no_screenshot),
        html_dump: options.html_dump,
        overlay: Some(!options.no_overlay),
        platforms: options.platform,
        browser: Some(BrowserOptions {
            headless: options.headed.then_some(false),
            storage_state,
            ..Default::default()
        }),
        parallel: options.parallel.unwrap_or_default(),
        reports_dir: options.reports_dir,
        junit_path: options.junit.unwrap_or_default(),
        notify: !options.no_notify && env::var_os("CI").is_none(),
    })
}

async fn history(client: &Client) -> Result<bool> {
    let runs = client.call(ListRunsRequest { contains: RUNNER.into(), ..Default::default() }).await?.runs;
    let row = |run: &Run| {
        let time =
            run.start_time.map(|time| touchline_proto::Timestamp { nanos: 0, ..time }.to_string()).unwrap_or_default();
        let verdict = run.verdict().word().to_owned();
        [time, verdict, format!("{}/{}", run.passed_count, run.test_count), run.name.clone(), run.id.clone()]
    };
    print(&table(
        ["TIME", "VERDICT", "PASSED", "PAGE", "RUN"],
        runs.iter().filter(|run| run.runner == RUNNER).map(row),
    ))?;
    Ok(true)
}

/// Returns whether all passed.
pub async fn run(options: Options) -> Result<bool> {
    let stop = touchline_sdk::stop_signal()?;
    let program = Some(env::current_exe()?);
    let client = Client::connect_with(touchline_sdk::Options { program, ..touchline_sdk::Options::from_env() }).await?;
    let work = async {
        if options.history {
            return history(&client).await;
        }
        let report = client.verify(&plan(options).await?).await?;
        print(&report.markdown).map(|()| report.passed)
    };
    let outcome = tokio::select! {
        outcome = work => Some(outcome),
        _ = stop => None,
    };
    client.close().await;
    let Some(outcome) = outcome else { bail!("interrupted") };
    outcome
}
