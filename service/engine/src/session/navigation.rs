//! Loading pages, answering their dialogs, and running script in them.

use parking_lot::Mutex;
use tokio::time::{Instant, timeout_at};
use touchline_proto::{
    Error, Reason, Result,
    v1::{
        AnswerDialogRequest, AnswerDialogResponse, Dialog, EvaluateRequest, EvaluateResponse, History, NavigateRequest,
        NavigateResponse, Outcome, navigate_request::To,
    },
};

use super::{
    Session,
    call::{LONG_WAIT, Setback},
};
use crate::{
    driver::{Destination, Landmark, Script},
    selector::Target,
    url,
};

/// With its argument.
const MAX_SCRIPT_BYTES: usize = 16 << 20;

impl Session {
    pub(super) fn destination(&self, typed: &str) -> Result<String> {
        url::destination(typed, self.bounds.as_deref())
    }

    /// Behind the service's proxy, a browser does not learn why a connection failed.
    fn with_true_cause(&self, error: Error, to: &Destination, since: Instant) -> Error {
        let Some(bounds) = self.bounds.as_ref().filter(|_| error.reason == Reason::NavigationFailed) else {
            return error;
        };
        let documents = self.exchanges(|it| it.request.resource_type == "document");
        let redirected = documents.into_iter().rev().filter(|(began, _)| *began >= since).map(|(_, it)| it.request.url);
        let asked = if let Destination::Url(url) = to { Some(url.clone()) } else { None };
        match redirected.chain(asked).find_map(|url| bounds.failure_at(&url)) {
            Some(cause) => Error { reason: cause.reason, message: cause.message, ..error },
            None => error,
        }
    }

    pub async fn navigate(&self, request: NavigateRequest) -> Result<NavigateResponse> {
        let to = match &request.to {
            Some(To::Url(typed)) => Destination::Url(self.destination(typed)?),
            Some(To::History(step @ 1..)) => Destination::History(History::try_from(*step).unwrap_or_default()),
            _ => return Err(Error::invalid("navigate needs a url or a history step")),
        };
        if request.tab_id.is_empty() && self.backend.surfaces().is_empty() {
            self.bounded(self.browser()?.open_tab()).await?;
        }
        let mut call = self.patient_call(&request.tab_id, request.timeout, LONG_WAIT)?;
        call.loads_a_page = true;
        let page = call.page()?;
        let status = Mutex::new(0);
        let work = async {
            call.note_input(1);
            let began = Instant::now();
            let Ok(loaded) = timeout_at(call.deadline(), page.navigate(&to, request.wait_until())).await else {
                let url = self.journal().secrets.mask_payload(&page.awaited_url().unwrap_or_else(|| page.url()));
                let cause = call.surface.recover().await.map(|cause| format!(": {cause}")).unwrap_or_default();
                page.stop_loading().await;
                return Err(Error::new(
                    Reason::Timeout,
                    format!("{url} did not finish loading within {:?}{cause}", call.wait()),
                ));
            };
            *status.lock() = loaded.map_err(|error| self.with_true_cause(error, &to, began))?;
            Ok(String::new())
        };
        let outcome = call.act(request.observe, work).await?;
        let tab = Some(self.describe_tab(&*call.surface).await);
        Ok(NavigateResponse { outcome, tab, status: status.into_inner() })
    }

    pub async fn answer_dialog(&self, request: AnswerDialogRequest) -> Result<AnswerDialogResponse> {
        if let Some(device) = self.backend.device() {
            return self.answer_alert(device, request).await;
        }
        let call = self.call(&request.tab_id, request.timeout)?;
        call.note_value("", false);
        let page = call.page()?;
        let answered = Mutex::new(None);
        let work = async {
            if !self.has("dialogs") {
                page.answer_dialog(request.accept, request.text.as_deref()).await?;
                let answer = if request.accept { "accepted" } else { "dismissed" };
                return Ok(format!(
                    "a dialog cannot be held open here, so the next one will be {answer}; now do what opens it"
                ));
            }
            let none = || Setback::Wait(Error::new(Reason::NotFound, "no dialog is open"));
            let dialog = call.retry(|| async { page.dialog().ok_or_else(none) }).await?;
            call.note_input(1);
            page.answer_dialog(request.accept, request.text.as_deref()).await?;
            let mask = |text: String| self.journal().secrets.mask(text).into_owned();
            *answered.lock() =
                Some(Dialog { message: mask(dialog.message), default_text: mask(dialog.default_text), ..dialog });
            Ok(String::new())
        };
        let outcome = call.observed(request.observe, work).await?;
        Ok(AnswerDialogResponse { outcome, dialog: answered.into_inner() })
    }

    pub async fn evaluate(&self, request: EvaluateRequest) -> Result<EvaluateResponse> {
        if request.script.trim().is_empty() {
            return Err(Error::invalid("script is required"));
        }
        if request.script.len() + request.argument_json.len() > MAX_SCRIPT_BYTES {
            let message = format!("a script with its argument may have {} MiB", MAX_SCRIPT_BYTES >> 20);
            return Err(Error::new(Reason::LimitExceeded, message));
        }
        let target = Target::optional(request.locator.as_ref())?;
        let argument =
            (!request.argument_json.is_empty()).then(|| serde_json::from_str(&request.argument_json)).transpose();
        let argument = argument.map_err(|error| Error::invalid(format!("argument_json is not JSON: {error}")))?;
        let call = self.patient_call(&request.tab_id, request.timeout, LONG_WAIT)?;
        call.note_value("", false);
        let json = Mutex::new(String::new());
        let work = async {
            let finder = self.call(call.surface.id(), request.timeout)?;
            let element = match &target {
                Some(target) => Some(finder.retry_on(target, || finder.one(target)).await?),
                None => None,
            };
            // The script runs once, so a document that is being replaced is waited out first.
            if element.is_none() && call.page()?.awaited_url().is_some() {
                call.retry(|| call.one_or(None, Landmark::Root)).await?;
            }
            let value =
                call.page()?.evaluate(Script { source: &request.script, element, argument: argument.as_ref() }).await;
            *json.lock() = value
                .map_err(|error| match error.reason {
                    Reason::StaleRef => {
                        Error::new(Reason::ScriptError, "the document went away before the script gave its result")
                    }
                    _ => error,
                })?
                .to_string();
            Ok(String::new())
        };
        let outcome = match request.observe {
            Some(_) => call.observed(request.observe, work).await?,
            None => call.run(work).await.map(|_| Some(Outcome::default()))?,
        };
        Ok(EvaluateResponse { outcome, json: json.into_inner() })
    }
}
