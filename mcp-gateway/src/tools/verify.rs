//! Judging pages: by assertions, and by their speed.

use schemars::JsonSchema;
use serde::Deserialize;
use touchline_sdk::{Error, Result, v1, verify::DEFAULT_REPORTS_DIR};

use super::Tool;
use crate::{
    connection::Files,
    context::Context,
    report::{self, Reply},
};

const SHOWN_ENTRIES: usize = 10;

/// Load a URL in new browsers (or in session) and retry JavaScript assertions until all are truthy. Writes a report.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Verify {
    url: String,
    assertions: Vec<String>,
    #[serde(default)]
    more_urls: Vec<String>,
    #[serde(default)]
    platforms: Vec<String>,
    screenshot: Option<bool>,
    #[serde(default, alias = "htmlDump")]
    html_dump: bool,
    overlay: Option<bool>,
    notify: Option<bool>,
}

impl Tool for Verify {
    async fn run(self, context: &Context) -> Result<Reply> {
        let plan = v1::VerificationPlan {
            urls: [vec![self.url], self.more_urls].concat(),
            assertions: self.assertions,
            screenshot: self.screenshot,
            html_dump: self.html_dump,
            overlay: self.overlay,
            platforms: self.platforms,
            ..plan(context, self.notify)?
        };
        let report = match context.session_name {
            Some(_) => context.open()?.session.verify(&plan).await?,
            None => context.connection.client().await?.verify(&plan).await?,
        };
        if report.passed { Ok(report.markdown.into()) } else { Err(failure(&report)) }
    }
}

/// What a plan takes from the gateway's own settings.
pub fn plan(context: &Context, notify: Option<bool>) -> Result<v1::VerificationPlan> {
    let gateway = &context.connection.gateway;
    let reports_dir = match gateway.files {
        Files::Nowhere => String::new(),
        _ => context.path(DEFAULT_REPORTS_DIR)?.display().to_string(),
    };
    Ok(v1::VerificationPlan {
        timeout: context.timeout(),
        browser: Some(v1::BrowserOptions { headless: gateway.headed.then_some(false), ..Default::default() }),
        // Over HTTP, this desktop is not the caller's.
        notify: notify.unwrap_or(true) && matches!(gateway.files, Files::Anywhere),
        reports_dir: Some(reports_dir),
        ..Default::default()
    })
}

/// Neither a client nor a batch must go on as if it had passed.
pub fn failure(report: &v1::VerificationReport) -> Error {
    Error::new(touchline_sdk::Reason::Timeout, &report.markdown)
}

/// Load times, paints, layout shift, slow resources and marks: of the page, or between start and stop.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Performance {
    action: Option<Action>,
    #[serde(default)]
    reload: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    Start,
    Stop,
    Insights,
}

impl Tool for Performance {
    async fn run(self, context: &Context) -> Result<Reply> {
        let report = match self.action {
            Some(Action::Start) => {
                let request = v1::StartPerformanceRequest {
                    reload: self.reload,
                    timeout: context.timeout(),
                    ..Default::default()
                };
                return context.call(request).await.map(|_| "recording".into());
            }
            _ if self.reload => return Err(Error::invalid("performance: reload goes with start")),
            Some(Action::Stop) => context.call(v1::StopPerformanceRequest::default()).await?.report,
            _ => context.call(v1::GetPerformanceRequest::default()).await?.report,
        };
        Ok(in_words(&report.unwrap_or_default()).into())
    }
}

fn in_words(report: &v1::PerformanceReport) -> String {
    let times = [
        ("first byte", report.first_byte_ms),
        ("FP", report.first_paint_ms),
        ("FCP", report.first_contentful_paint_ms),
        ("LCP", report.largest_contentful_paint_ms),
        ("DOM loaded", report.dom_content_loaded_ms),
        ("load", report.load_ms),
    ];
    let mut figures: Vec<_> =
        times.iter().filter_map(|(name, time)| Some(format!("{name} {:.0} ms", (*time)?))).collect();
    figures.extend(report.layout_shift.map(|shift| format!("layout shift {shift:.3}")));
    figures.push(format!("{} resources", report.resource_count));
    let absent = times
        .iter()
        .chain(&[("layout shift", report.layout_shift)])
        .filter(|(_, it)| it.is_none())
        .map(|it| it.0)
        .collect::<Vec<_>>();
    let list = |label: &str, entries: &[v1::TimelineEntry]| {
        let line = |entry: &v1::TimelineEntry| {
            let length =
                if entry.duration_ms > 0.0 { format!(" for {:.0} ms", entry.duration_ms) } else { String::new() };
            format!("{label} {} at {:.0} ms{length}", report::quote(&entry.name, 200), entry.start_ms)
        };
        let more = entries.len().checked_sub(SHOWN_ENTRIES + 1).map(|more| format!("… {} more", more + 1));
        report::lines(entries.iter().take(SHOWN_ENTRIES).map(line).chain(more))
    };
    report::lines([
        figures.join(", "),
        if absent.is_empty() { String::new() } else { format!("not measured: {}", absent.join(", ")) },
        report::lines(report.insights.iter().map(|insight| report::clip(insight, 300).into())),
        list("slow", &report.slow_resources),
        list("mark", &report.marks),
        list("measure", &report.measures),
    ])
}
