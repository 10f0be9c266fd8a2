//! Verifies pages in several browsers at once, as one run in the trace store and one report on this machine.

mod desktop;
mod files;
mod junit;
mod markdown;

use std::{pin::pin, time::SystemTime};

use futures::{StreamExt, TryStreamExt, stream};
use tokio::time::Instant;
use touchline_proto::{Error, Reason, Result, mask_credentials, to_wire, v1::*, verify::tally};

pub use self::files::DEFAULT_REPORTS_DIR;
use crate::{Client, Session};

/// The runner that verifications have among the runs.
#[doc(hidden)]
pub const RUNNER: &str = "verify";
const DEFAULT_PARALLEL: usize = 4;
const MAX_CHECKS: usize = 1000;

/// A check with its evidence.
struct Finding {
    check: PageCheck,
    image: Vec<u8>,
    html: String,
}

fn request(plan: &VerificationPlan, url: &str) -> VerifyRequest {
    let VerificationPlan { assertions, timeout, screenshot, html_dump, overlay, .. } = plan.clone();
    VerifyRequest { url: url.to_owned(), assertions, timeout, screenshot, html_dump, overlay, ..Default::default() }
}

/// Refuses what is wrong with the URLs, the assertions or the timeout, before any browser is opened for them.
#[doc(hidden)]
pub fn check(plan: &VerificationPlan) -> Result<()> {
    if plan.urls.is_empty() || plan.urls.iter().any(|url| url.is_empty()) {
        return Err(Error::invalid("url is required"));
    }
    plan.urls.iter().try_for_each(|url| request(plan, url).check().map(drop))
}

/// Each URL on each platform. In an open session, its platform is the only one.
fn pairs(plan: &VerificationPlan, session: Option<&Session>) -> Result<Vec<(String, String)>> {
    check(plan)?;
    let mut platforms: Vec<_> = plan.platforms.iter().map(|platform| platform.trim().to_lowercase()).collect();
    match session {
        Some(_) if !platforms.is_empty() => {
            return Err(Error::invalid("a session has its own platform, so none can be named"));
        }
        Some(session) => platforms.push(session.info().platform.clone()),
        None if platforms.is_empty() => platforms.push("chromium".into()),
        None => {}
    }
    let mut pairs = Vec::new();
    for pair in
        plan.urls.iter().flat_map(|url| platforms.iter().map(|platform| (url.trim().to_owned(), platform.clone())))
    {
        if pairs.len() == MAX_CHECKS {
            return Err(Error::new(Reason::LimitExceeded, format!("a verification has at most {MAX_CHECKS} checks")));
        } else if !pairs.contains(&pair) {
            pairs.push(pair);
        }
    }
    Ok(pairs)
}

/// A URL's login and query may hold a secret, and a test's name is stored as it is.
fn public_part(url: &str) -> String {
    let url = url.split(['?', '#']).next().unwrap_or_default();
    let (scheme, rest) = url.split_once("://").unwrap_or_default();
    let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    format!("{scheme}://{}{path}", authority.rsplit('@').next().unwrap_or_default())
}

impl Client {
    /// A page that fails, or a browser that cannot be had, is a part of the report and no error.
    pub async fn verify(&self, plan: &VerificationPlan) -> Result<VerificationReport> {
        self.verify_in(None, plan).await
    }

    async fn verify_in(&self, session: Option<&Session>, plan: &VerificationPlan) -> Result<VerificationReport> {
        let (pairs, began) = (pairs(plan, session)?, SystemTime::now());
        let known = self.call(GetServiceInfoRequest {}).await?.platforms;
        if let Some((_, other)) = pairs.iter().find(|(_, platform)| !known.contains(platform)) {
            return Err(Error::invalid(format!(
                "there is no platform {other:?}; the service has {}",
                known.join(", ")
            )));
        }
        let folder = files::prepare(plan, began).await?;
        let run_id = uuid::Uuid::new_v4().to_string();
        let (id, name, runner) = (run_id.clone(), public_part(&pairs[0].0), RUNNER.into());
        let run = Run { id, name, runner, retention: Retention::On.into(), ..Run::default() };
        // The run is under way for as long as this is held.
        let mut membership = pin!(self.stream(JoinRunRequest { run: Some(run) }).await?);
        membership.try_next().await?;
        let test = |(number, (url, platform)): (usize, &(String, String))| Test {
            id: number.to_string(),
            name: format!("{} on {platform}", public_part(url)),
            ..Test::default()
        };
        let tests: Vec<_> = (1..).zip(&pairs).map(test).collect();
        self.call(ReportTestsRequest { run_id: run_id.clone(), tests: tests.clone() }).await?;

        let parallel = if session.is_some() {
            1
        } else if plan.parallel == 0 {
            DEFAULT_PARALLEL
        } else {
            plan.parallel as usize
        };
        let (count, folder) = (pairs.len(), folder.as_ref().map(|folder| &*folder.0));
        let one = |(test, (url, platform)): (Test, (String, String))| {
            let number = (count > 1).then(|| test.id.clone());
            let attempt = Attempt { run_id: run_id.clone(), test: Some(test), ..Attempt::default() };
            async move { files::keep(folder, number, self.attempt(attempt, session, plan, url, platform).await?).await }
        };
        let work = stream::iter(tests.into_iter().zip(pairs).map(one).collect::<Vec<_>>()).buffered(parallel);
        let checks: Vec<PageCheck> = tokio::select! {
            checks = work.try_collect() => checks?,
            Ok(Some(JoinRunResponse { stop: true, .. })) = membership.try_next() => {
                return Err(Error::new(Reason::Unavailable, "the verification was stopped from the dashboard"));
            }
        };

        let mut report = VerificationReport {
            passed: checks.iter().all(|check| check.passed),
            summary: summary(&checks),
            folder: folder.map(|folder| folder.display().to_string()).unwrap_or_default(),
            run_id,
            checks,
            ..VerificationReport::default()
        };
        report.markdown = markdown::write(&report);
        files::write_report(&report, began, &plan.junit_path).await?;
        if plan.notify {
            desktop::notify(&report.summary).await;
        }
        Ok(report)
    }

    async fn attempt(
        &self,
        mut attempt: Attempt,
        session: Option<&Session>,
        plan: &VerificationPlan,
        url: String,
        platform: String,
    ) -> Result<Finding> {
        let began = Instant::now();
        let (wanted, mut check) =
            (request(plan, &url), PageCheck { url: mask_credentials(&url), platform, ..PageCheck::default() });
        // A session that was open before keeps its own trace.
        let client =
            self.as_caller(Caller { attempt: session.is_none().then(|| attempt.clone()), ..Caller::default() });
        let opening = CreateSessionRequest {
            platform: check.platform.clone(),
            browser: plan.browser.clone(),
            ..Default::default()
        };
        let mut own = None;
        let verified = async {
            let page = match session {
                Some(session) => session,
                None => own.insert(client.open(opening).await?),
            };
            check.backend.clone_from(&page.info().backend);
            client.call(page.address(wanted)).await
        };
        let response = verified.await.unwrap_or_else(|error| {
            check.error = format!("{}: {}", error.reason.name(), error.message);
            VerifyResponse { summary: check.error.clone(), ..VerifyResponse::default() }
        });
        check.duration = Some(to_wire(began.elapsed()));
        (check.passed, check.assertions, check.remarks) = (response.passed, response.assertions, response.remarks);

        attempt.set_verdict(if check.passed { Verdict::Passed } else { Verdict::Failed });
        (attempt.duration, attempt.error) =
            (check.duration, if check.passed { String::new() } else { response.summary });
        let reported = self.call(ReportAttemptRequest { attempt: Some(attempt), ..Default::default() }).await?;
        check.trace_id = reported.trace.unwrap_or_default().id;
        if let Some(own) = own {
            // One that cannot be closed ends with its lifetime.
            let _ = own.close().await;
        }
        Ok(Finding { check, image: response.image, html: response.html })
    }
}

impl Session {
    /// As [`Client::verify`], but one page after the other in this session, with its logins.
    pub async fn verify(&self, plan: &VerificationPlan) -> Result<VerificationReport> {
        self.client.verify_in(Some(self), plan).await
    }
}

fn summary(checks: &[PageCheck]) -> String {
    match checks {
        [only] if !only.error.is_empty() => "The page could not be checked".into(),
        [only] => tally(only.assertions.iter().filter(|it| !it.passed).count(), only.assertions.len(), "assertion"),
        _ => tally(checks.iter().filter(|check| !check.passed).count(), checks.len(), "check"),
    }
}

fn seconds(check: &PageCheck) -> f64 {
    check.duration.and_then(|time| std::time::Duration::try_from(time).ok()).unwrap_or_default().as_secs_f64()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_has_neither_login_nor_query() {
        assert_eq!(public_part("https://ada:p@ss@shop.example/a@b?token=1#x"), "https://shop.example/a@b");
    }
}
