//! Loads a page, tries assertions on it until all hold at once, and gathers the evidence.

use std::time::Duration;

use futures::future::try_join_all;
use tokio::time::{Instant, sleep, timeout_at};
use touchline_proto::{
    Error, ProtoDuration, Reason, Result, to_wire,
    v1::{
        AssertionResult, ConsoleLevel, NavigateRequest, ReadRequest, ScreenshotRequest, VerifyRequest, VerifyResponse,
        navigate_request::To, screenshot_request::Area,
    },
    verify::tally,
};

use super::{Session, call::Call, expect::is_bad_syntax, step};
use crate::{driver::Script, url, view::clip};

const PAUSE: Duration = Duration::from_millis(50);
const BANNER_TIME: Duration = Duration::from_millis(1500);
const SILENT: &str = "it gave no result in time";
/// For the screenshot of a page that may never answer again.
const SILENT_PAGE_TIME: Duration = Duration::from_secs(5);
const MAX_ERROR_CHARS: usize = 500;
const MAX_REMARKS: usize = 5;

enum Finding {
    Holds,
    /// With why not.
    NotYet(String),
    Never(String),
}

/// A function is called, since by itself it would always be truthy.
fn judging(assertion: &str) -> String {
    let expression = assertion.trim().trim_end_matches(';');
    format!(
        "async () => {{ const $given = ({expression}\n), $value = await (typeof $given === 'function' ? $given() : $given); return $value ? true : [`${{$value}}`] }}"
    )
}

impl Session {
    pub async fn verify(&self, request: VerifyRequest) -> Result<VerifyResponse> {
        let (deadline, tab_id) = (Instant::now() + request.check()?, request.tab_id.clone());
        let left = || Some(to_wire(deadline.saturating_duration_since(Instant::now())));
        self.browser()?;
        let first_message = self.journal().records().console.back().map_or(0, |(_, last)| last.id + 1);
        let mut response = VerifyResponse::default();
        let judged = async {
            if !request.url.is_empty() {
                response.status = self.load(&request, left()).await?;
            }
            let call = self.patient_call(&tab_id, left(), Duration::ZERO)?;
            response.assertions = self.until_ended(call.judge(&request.assertions)).await?;
            Ok(call)
        };
        let call = judged.await.inspect_err(|error: &Error| self.backend.show_verdict(false, &error.message))?;
        let failed: Vec<_> = response.assertions.iter().filter(|result| !result.passed).collect();
        let (passed, headline) = (failed.is_empty(), tally(failed.len(), response.assertions.len(), "assertion"));
        let causes = failed.iter().map(|result| format!("\n{}: {}", clip(&result.expression, 200), result.error));
        let summary = [headline.clone()].into_iter().chain(causes).collect::<String>();
        step::note(|notes| {
            notes.detail = format!("{} {headline}", self.journal().mask_url(&request.url)).trim().to_owned();
            notes.failure = (!passed).then(|| Error::new(Reason::Timeout, &summary));
        });
        let mask = |url: &str| self.journal().secrets.mask_payload(url);
        (response.passed, response.summary, response.url) = (passed, summary, mask(&call.page()?.url()));
        if response.status >= 400 {
            response.remarks.push(format!("the page came with the status {}", response.status));
        }
        if self.destination(&request.url).is_ok_and(|asked| mask(&asked) != response.url) {
            response.remarks.push(format!("the page ended up at {}", clip(&response.url, MAX_ERROR_CHARS)));
        }
        self.gather_evidence(&request, first_message, &mut response).await;

        self.backend.show_verdict(passed, &response.summary);
        if request.overlay != Some(false) && self.has("headed") {
            // It is only a courtesy.
            let _ = self.bounded(call.show_banner(&format!("Touchline: {headline}"), passed)).await;
        }
        Ok(response)
    }

    /// Gives the page's status. To navigate, a download is a success.
    async fn load(&self, request: &VerifyRequest, timeout: Option<ProtoDuration>) -> Result<u32> {
        let showing = || self.surface(&request.tab_id).ok()?.page().map(|page| (page.shown().document, page.url()));
        let (before, to) = (showing(), self.destination(&request.url)?);
        let stays = before.as_ref().is_some_and(|(_, from)| url::is_within_document(from, &to));
        let (tab_id, to) = (request.tab_id.clone(), Some(To::Url(to)));
        let status = self.navigate(NavigateRequest { tab_id, to, timeout, ..Default::default() }).await?.status;
        if !stays && showing().zip(before).is_some_and(|(now, before)| now.0 == before.0) {
            let message = format!("{} gave no page; it may be a download", self.journal().mask_url(&request.url));
            return Err(Error::new(Reason::NavigationFailed, message));
        }
        Ok(status)
    }

    async fn gather_evidence(&self, request: &VerifyRequest, first_message: u64, response: &mut VerifyResponse) {
        let tab_id = || request.tab_id.clone();
        let is_silent = response.assertions.iter().any(|result| result.error == SILENT);
        let timeout = is_silent.then(|| to_wire(SILENT_PAGE_TIME));
        if request.screenshot != Some(false) {
            let whole =
                ScreenshotRequest { tab_id: tab_id(), area: Some(Area::FullPage(true)), timeout, ..Default::default() };
            match self.screenshot(whole).await {
                Ok(shot) => (response.image, response.mime_type) = (shot.image, shot.mime_type),
                Err(error) => response.remarks.push(format!("there is no screenshot: {}", error.message)),
            }
        }
        if request.html_dump {
            match self.markup(&tab_id()).await {
                Ok(html) => response.html = html,
                Err(error) => response.remarks.push(format!("there is no HTML: {}", error.message)),
            }
        }
        self.catch_up().await;
        let records = self.journal().records();
        let errors =
            records.console.iter().filter(|(_, it)| it.id >= first_message && it.level() == ConsoleLevel::Error);
        response.remarks.extend(errors.take(MAX_REMARKS).map(|(_, message)| {
            let text = self.journal().secrets.mask(&message.text);
            format!("console error: {}", clip(text.lines().next().unwrap_or_default(), MAX_ERROR_CHARS))
        }));
    }

    async fn markup(&self, tab_id: &str) -> Result<String> {
        let root = touchline_proto::v1::Locator { nth: Some(0), .."xpath=/*".into() };
        let request = ReadRequest { tab_id: tab_id.to_owned(), locator: Some(root), html: true, ..Default::default() };
        Ok(format!("<!doctype html>\n{}", self.read(request).await?.html))
    }
}

impl Call<'_> {
    /// One that held a moment ago may not hold now, so they pass only in the same round.
    async fn judge(&self, assertions: &[String]) -> Result<Vec<AssertionResult>> {
        self.page()?.catch_up().await;
        let findings = loop {
            let waited = try_join_all(assertions.iter().map(|assertion| self.pursue(assertion))).await?;
            if assertions.len() == 1 {
                break waited;
            }
            let again = |(assertion, finding): (_, Finding)| async move {
                if matches!(finding, Finding::Holds) { self.try_once(assertion).await } else { Ok(finding) }
            };
            let confirmed =
                try_join_all(assertions.iter().map(String::as_str).zip(waited).map(again).collect::<Vec<_>>()).await?;
            if Instant::now() >= self.deadline() || !confirmed.iter().any(|it| matches!(it, Finding::NotYet(_))) {
                break confirmed;
            }
        };
        // They may have been tried on a page that was about to leave.
        let page = self.page()?;
        page.catch_up().await;
        if page.shown().is_error_page {
            let url = self.session.journal().mask_url(&page.url());
            return Err(Error::new(Reason::NavigationFailed, format!("the browser shows its error page for {url}")));
        }
        let secrets = &self.session.journal().secrets;
        let result = |(assertion, finding): (&String, Finding)| AssertionResult {
            expression: secrets.mask(assertion).into_owned(),
            passed: matches!(finding, Finding::Holds),
            error: match finding {
                Finding::Holds => String::new(),
                Finding::NotYet(why) | Finding::Never(why) => clip(&secrets.mask(why), MAX_ERROR_CHARS).into_owned(),
            },
        };
        Ok(assertions.iter().zip(findings).map(result).collect())
    }

    async fn pursue(&self, assertion: &str) -> Result<Finding> {
        loop {
            match self.try_once(assertion).await? {
                Finding::NotYet(_) if Instant::now() + PAUSE < self.deadline() => sleep(PAUSE).await,
                last @ Finding::NotYet(_) => {
                    tokio::time::sleep_until(self.deadline()).await;
                    return Ok(last);
                }
                finding => return Ok(finding),
            }
        }
    }

    async fn try_once(&self, assertion: &str) -> Result<Finding> {
        let (source, limit) = (judging(assertion), self.deadline().max(Instant::now()) + self.surface.answer_time());
        let Ok(answer) =
            timeout_at(limit, self.page()?.evaluate(Script { source: &source, element: None, argument: None })).await
        else {
            let cause = self.surface.recover().await.unwrap_or(SILENT);
            return Ok(Finding::Never(cause.to_owned()));
        };
        Ok(match answer {
            Ok(value) if value == true => Finding::Holds,
            Ok(value) => {
                Finding::NotYet(format!("it is {}", value[0].as_str().filter(|it| !it.is_empty()).unwrap_or("\"\"")))
            }
            Err(error) => match error.reason {
                Reason::ScriptError if is_bad_syntax(&error.message) => Finding::Never(error.message),
                Reason::ScriptError | Reason::StaleRef => Finding::NotYet(error.message),
                Reason::DialogOpen => Finding::Never(error.message),
                _ => return Err(error),
            },
        })
    }

    /// It comes after all evidence has been taken, and has gone before the call ends.
    async fn show_banner(&self, text: &str, passed: bool) -> Result<()> {
        let instruments = self.instruments()?;
        instruments.show_banner(Some((text, passed))).await?;
        sleep(BANNER_TIME).await;
        instruments.show_banner(None).await
    }
}
