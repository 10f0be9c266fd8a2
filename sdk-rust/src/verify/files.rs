//! A report's folder: `report.json`, `report.md`, `log.txt` and each check's evidence.

use std::{
    io,
    path::{Path, PathBuf},
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use futures::stream;
use serde_json::{Value, json};
use touchline_proto::{
    Result, Timestamp,
    v1::{PageCheck, VerificationPlan, VerificationReport},
};

use super::{Finding, desktop, junit, seconds};
use crate::{files::file_error, write_file};

pub const DEFAULT_REPORTS_DIR: &str = ".claude-verifier-reports";
const LOG: &str = "log.txt";

/// Such as `2031-04-09T10:30:00.000Z`.
fn timestamp(time: SystemTime) -> String {
    let since = time.duration_since(UNIX_EPOCH).unwrap_or_default();
    let whole = Timestamp::from(UNIX_EPOCH + Duration::from_secs(since.as_secs())).to_string();
    format!("{}.{:03}Z", whole.trim_end_matches('Z'), since.subsec_millis())
}

async fn write(path: &Path, content: impl Into<Vec<u8>>) -> Result<()> {
    write_file(path, stream::iter([Ok(content.into())])).await
}

/// A report's own, which goes again if nothing is written into it.
pub(super) struct Folder(pub PathBuf);

impl Drop for Folder {
    fn drop(&mut self) {
        let _ = std::fs::remove_dir(&self.0);
    }
}

/// It comes first, so that a bad place is known before any browser starts.
pub(super) async fn prepare(plan: &VerificationPlan, began: SystemTime) -> Result<Option<Folder>> {
    if let Some(junit) = given(&plan.junit_path).map(Path::new) {
        write(junit, []).await?;
        // If this run breaks off, CI must not find the results of the one before.
        tokio::fs::remove_file(junit).await.map_err(|error| file_error("replace", junit, error))?;
    }
    let parent = Path::new(plan.reports_dir.as_deref().unwrap_or(DEFAULT_REPORTS_DIR));
    if parent.as_os_str().is_empty() {
        return Ok(None);
    }
    let unmade = |error| file_error("make a folder in", parent, error);
    tokio::fs::create_dir_all(parent).await.map_err(unmade)?;
    let mut time = began;
    loop {
        let folder = std::path::absolute(parent.join(timestamp(time).replace([':', '.'], "-"))).map_err(unmade)?;
        match tokio::fs::create_dir(&folder).await {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => time += Duration::from_millis(1),
            made => return made.map(|()| Some(Folder(folder))).map_err(unmade),
        }
    }
}

/// `number` is given when there are several checks, and each has a folder of its own.
pub(super) async fn keep(folder: Option<&Path>, number: Option<String>, finding: Finding) -> Result<PageCheck> {
    let Finding { mut check, image, html } = finding;
    let Some(folder) = folder else { return Ok(check) };
    let platform = check.platform.replace(|c: char| !c.is_alphanumeric(), "-");
    let prefix = number.map(|number| format!("{number}-{platform}/")).unwrap_or_default();
    for (path, name, content) in
        [(&mut check.screenshot_path, "screenshot.png", image), (&mut check.html_path, "page.html", html.into())]
    {
        if !content.is_empty() {
            *path = format!("{prefix}{name}");
            write(&folder.join(&*path), content).await?;
        }
    }
    Ok(check)
}

fn given(text: &str) -> Option<&str> {
    Some(text).filter(|text| !text.is_empty())
}

fn status(passed: bool) -> &'static str {
    if passed { "success" } else { "failure" }
}

fn assertions(check: &PageCheck) -> impl Iterator<Item = Value> {
    check
        .assertions
        .iter()
        .map(|it| json!({ "expression": it.expression, "passed": it.passed, "error": given(&it.error) }))
}

/// Safari has the names that the reports of claude-verifier-safari give it.
fn target(check: &PageCheck) -> &str {
    match &*check.platform {
        "safari" => "safari-webdriver",
        "extension" if check.backend.starts_with("Safari/") => "safari-extension",
        other => other,
    }
}

async fn as_json(report: &VerificationReport, began: SystemTime) -> Value {
    let checks = &report.checks;
    let mut targets: Vec<&str> = Vec::new();
    for check in checks {
        targets.extend(Some(target(check)).filter(|target| !targets.contains(target)));
    }
    let each = |check: &PageCheck| {
        json!({
            "url": check.url, "platform": check.platform, "browser": given(&check.backend), "status": status(check.passed),
            "error": given(&check.error), "assertions": assertions(check).collect::<Value>(), "remarks": check.remarks,
            "seconds": seconds(check), "screenshot": given(&check.screenshot_path), "html_dump": given(&check.html_path),
            "trace_id": given(&check.trace_id),
        })
    };
    let macos = if cfg!(target_os = "macos") { desktop::output("sw_vers", &["-productVersion"]).await } else { None };
    json!({
        "target": targets.join(","),
        "timestamp": timestamp(began),
        "status": status(report.passed),
        "summary": report.summary,
        "assertions": checks.iter().flat_map(assertions).collect::<Value>(),
        "artifacts": {
            "screenshots": checks.iter().filter_map(|check| given(&check.screenshot_path)).collect::<Value>(),
            "html_dump": checks.iter().find_map(|check| given(&check.html_path)),
            "logs": LOG,
        },
        "metadata": {
            "url": checks.first().map(|check| &check.url),
            "git_sha": desktop::output("git", &["rev-parse", "--short", "HEAD"]).await,
            "safari_version": checks.iter().find_map(|check| check.backend.strip_prefix("Safari/")?.split(' ').next()),
            "macos_version": macos,
            "run_id": report.run_id,
        },
        "checks": checks.iter().map(each).collect::<Value>(),
    })
}

fn log(report: &VerificationReport) -> String {
    let mut lines = Vec::new();
    for check in &report.checks {
        lines.push(format!("{} on {} {} ({:.1} s)", check.url, check.platform, check.backend, seconds(check)));
        lines.extend(given(&check.error).map(|error| format!("ERROR {error}")));
        lines.extend(check.assertions.iter().map(|it| match it.passed {
            true => format!("PASS {}", it.expression),
            false => format!("FAIL {}: {}", it.expression, it.error),
        }));
        lines.extend(check.remarks.iter().map(|remark| format!("NOTE {remark}")));
    }
    lines.iter().chain([&report.summary]).map(|line| line.replace(char::is_control, " ") + "\n").collect()
}

pub(super) async fn write_report(report: &VerificationReport, began: SystemTime, junit_path: &str) -> Result<()> {
    if let Some(folder) = given(&report.folder).map(Path::new) {
        write(&folder.join("report.json"), format!("{:#}\n", as_json(report, began).await)).await?;
        write(&folder.join("report.md"), &*report.markdown).await?;
        write(&folder.join(LOG), log(report)).await?;
    }
    match given(junit_path) {
        Some(path) => write(Path::new(path), junit::write(report)).await,
        None => Ok(()),
    }
}
