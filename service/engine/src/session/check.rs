//! Checking boxes, radio buttons and switches.

use touchline_proto::{
    Error, Reason, Result,
    v1::{CheckRequest, CheckResponse},
};

use super::{
    Session,
    call::{Call, Setback, unchecked},
};
use crate::{
    model::{Field, FieldKind, Node},
    selector::Target,
    view::is_same,
};

impl Session {
    pub async fn check(&self, request: CheckRequest) -> Result<CheckResponse> {
        let target = &Target::required(request.locator.as_ref())?;
        let wanted = request.checked.unwrap_or(true);
        let word = |checked| match checked {
            Some(true) => "checked",
            Some(false) => "unchecked",
            None => "mixed",
        };
        let call = self.call(&request.tab_id, request.timeout)?;
        let toggle = || async {
            let field = call.field(target, false).await?;
            let seen = call.description(field.id).await?.node;
            match field.kind {
                FieldKind::Checkbox | FieldKind::Radio if field.checked == Some(wanted) => return Ok(None),
                FieldKind::Radio if !wanted => {
                    return Err(Error::invalid("a radio button is unchecked by checking another").into());
                }
                FieldKind::Checkbox | FieldKind::Radio => _ = call.click(target, field.id).await?,
                _ => return Err(call.wrong_kind(target, field.id, "a checkbox, radio button or switch").await),
            }
            Ok(Some((field, seen)))
        };
        let changed = async |before: &Field, seen: &Node| {
            let after = call.box_again(target, before, seen).await.map_err(Setback::Fail)?;
            let message = format!("{target} was clicked, but is still {}", word(before.checked));
            if after.checked == before.checked {
                Err(Setback::Wait(Error::new(Reason::NoEffect, message)))
            } else {
                Ok(after.checked)
            }
        };
        let work = async {
            // From mixed, the first click may lead the other way.
            for round in 0..2 {
                let Some((before, seen)) = call.retry_on(target, toggle).await? else {
                    return Ok(if round == 0 {
                        format!("it was {} already", word(Some(wanted)))
                    } else {
                        String::new()
                    });
                };
                match call.retry(|| changed(&before, &seen)).await {
                    Ok(checked) if checked != Some(wanted) => {}
                    Ok(_) if request.observe.is_some() && call.is_taken_back(&before, &seen).await => {
                        let message = format!("the page set {target} back to {}", word(before.checked));
                        return Err(Error::new(Reason::NoEffect, message));
                    }
                    other => return unchecked(other.map(|_| String::new())),
                }
            }
            Err(Error::new(Reason::NoEffect, format!("two clicks did not leave {target} {}", word(Some(wanted)))))
        };
        Ok(CheckResponse { outcome: call.act(request.observe, work).await? })
    }
}

impl Call<'_> {
    /// A box after its click. Rows shift when one is ticked off, so only its own re-rendering can stand in for it.
    async fn box_again(&self, target: &Target, before: &Field, seen: &Node) -> Result<Field> {
        let after = self.field_again(before.id, target).await?;
        if after.id == before.id || is_same(seen, &self.description(after.id).await?.node) {
            return Ok(after);
        }
        Err(Error::new(Reason::StaleRef, "the element was removed"))
    }

    /// A list may have reused the box for another row, whose state says nothing about this one.
    async fn is_taken_back(&self, before: &Field, seen: &Node) -> bool {
        self.settled_field(before.id).await.is_some_and(|later| later.checked == before.checked)
            && self.description(before.id).await.is_ok_and(|now| is_same(seen, &now.node))
    }
}
