//! A form is filled by one call for each field, so that a trace has each as a step with its own secrecy.

use touchline_proto::{
    Error, Result,
    v1::{Caller, CheckRequest, FillFormRequest, FillFormResponse, FillRequest, Observe, Outcome, form_field::Content},
};

use crate::registry::Lease;

const MAX_FIELDS: usize = 100;

pub(super) async fn fill(lease: &Lease, request: FillFormRequest, caller: Caller) -> Result<FillFormResponse> {
    let FillFormRequest { tab_id, timeout, observe, fields, .. } = request;
    let count = fields.len();
    if !(1..=MAX_FIELDS).contains(&count) {
        return Err(Error::invalid(format!("fields has 1 to {MAX_FIELDS} entries, not {count}")));
    }
    if let Some(place) = fields.iter().position(|field| field.locator.is_none() || field.content.is_none()) {
        return Err(Error::invalid(format!("field {} needs a locator, and a value or checked", place + 1)));
    }
    let (mut notes, mut changes) = (Vec::new(), None);
    for (number, field) in (1..).zip(fields) {
        let (tab_id, caller, locator) = (tab_id.clone(), caller.clone(), field.locator);
        let observe = observe.map(|observe| Observe { wait_only: observe.wait_only || number < count, ..observe });
        let outcome = match field.content {
            Some(Content::Value(value)) => {
                let fill = FillRequest {
                    tab_id,
                    timeout,
                    observe,
                    locator,
                    value,
                    secret: field.secret,
                    ..Default::default()
                };
                lease.recorder.call(fill, caller, |it| lease.session.fill(it)).await.map(|done| done.outcome)
            }
            content => {
                let checked = Some(content == Some(Content::Checked(true)));
                let check = CheckRequest { tab_id, timeout, observe, locator, checked, ..Default::default() };
                lease.recorder.call(check, caller, |it| lease.session.check(it)).await.map(|done| done.outcome)
            }
        };
        let placed = |error: Error| {
            let before = if number > 1 { "; those before it are set" } else { "" };
            let message = format!("field {number} of {count}{before}: {}", error.message);
            Error { message, input_sent: error.input_sent || number > 1, ..error }
        };
        let outcome = outcome.map_err(placed)?.unwrap_or_default();
        notes.extend((!outcome.note.is_empty()).then(|| format!("field {number}: {}", outcome.note)));
        changes = outcome.changes;
    }
    Ok(FillFormResponse { outcome: Some(Outcome { note: notes.join("; "), changes }) })
}
