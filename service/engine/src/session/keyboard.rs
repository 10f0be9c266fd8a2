//! Typing and pressing keys.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use touchline_proto::{
    Error, Reason, Result,
    v1::{FocusRequest, FocusResponse, PressRequest, PressResponse, TypeRequest, TypeResponse},
};

use super::{
    Session,
    call::{Attempt, Call, Setback, unchecked},
    resolve::blocked,
};
use crate::{
    driver::Landmark,
    input::{Caret, Delivery, Guard, Input},
    keys,
    model::{Field, NodeId, Obstacle},
    secrets::MASK,
    selector::Target,
    view::{clip, quote},
};

pub(super) const MAX_TYPED_CHARS: usize = 10_000;
const MAX_PRESSES: u32 = 1000;

/// A field's value for a message.
pub(super) fn shown(value: &str, secret: bool) -> String {
    quote(&clip(if secret && !value.is_empty() { MASK } else { value }, 200))
}

impl Session {
    pub async fn focus(&self, request: FocusRequest) -> Result<FocusResponse> {
        let target = Target::required(request.locator.as_ref())?;
        let call = self.call(&request.tab_id, request.timeout)?;
        let work = async {
            let field = call.retry_on(&target, || call.usable_field(&target)).await?;
            call.take_focus(&target, field.id).await.map(|()| String::new())
        };
        Ok(FocusResponse { outcome: call.act(request.observe, work).await? })
    }

    pub async fn press(&self, request: PressRequest) -> Result<PressResponse> {
        let target = Target::optional(request.locator.as_ref())?;
        if request.count > MAX_PRESSES {
            return Err(Error::invalid(format!("count is at most {MAX_PRESSES}")));
        }
        let strokes = vec![keys::chord(&request.key)?; request.count.max(1) as usize];
        let call = self.call(&request.tab_id, request.timeout)?;
        let work = async {
            let is_character = request.key.strip_prefix("Shift+").unwrap_or(&request.key).chars().count() == 1;
            let focused = async { call.surface.field(call.one_or(None, Landmark::Focused).await.ok()?).await.ok() };
            let field = match &target {
                Some(target) => Some(call.retry_on(target, || call.usable_field(target)).await?),
                None if is_character => focused.await,
                None => None,
            };
            let secrets = &self.journal().secrets;
            let secret = field.as_ref().filter(|it| is_character && (it.password || secrets.is_secret_field(it.id)));
            call.note_value(&request.key, secret.is_some());
            match target.as_ref().zip(field.as_ref()) {
                Some((target, field)) => call.send_keys(target, field.id, Caret::End, &strokes).await?,
                None => _ = call.send(&strokes.concat(), Guard::None).await?,
            }
            if let Some(field) = secret {
                secrets.learn_field(field.id);
                call.surface.field(field.id).await.iter().for_each(|after| call.note_secret(after, true));
            }
            Ok(String::new())
        };
        Ok(PressResponse { outcome: call.act(request.observe, work).await? })
    }

    pub async fn r#type(&self, request: TypeRequest) -> Result<TypeResponse> {
        let named = Target::optional(request.locator.as_ref())?;
        if request.text.chars().count() > MAX_TYPED_CHARS {
            let message = format!("at most {MAX_TYPED_CHARS} characters are typed at once; fill takes more");
            return Err(Error::new(Reason::LimitExceeded, message));
        }
        let target = named.clone().unwrap_or_else(Target::focused);
        let call = self.call(&request.tab_id, request.timeout)?;
        let find = || async {
            let field = match &named {
                Some(target) => call.usable_field(target).await?,
                None => call.surface.field(call.one_or(None, Landmark::Focused).await?).await?,
            };
            if field.read_only { Err(blocked(&target, Obstacle::ReadOnly)) } else { Ok(field) }
        };
        let work = async {
            let before = call.retry_on_any(named.as_ref(), find).await?;
            let secret = call.admit_secret(&target, &before, &request.text, request.secret)?;
            let strokes = keys::strokes(&request.text);
            if named.is_none() && !before.kind.takes_text() {
                call.send(&strokes.concat(), Guard::None).await?;
                return Ok(format!("no text field has the focus; the keys went to the {}", call.subject()));
            }
            call.send_keys(&target, before.id, Caret::End, &strokes).await?;
            // Enter and Tab may rightly empty the field, or leave it.
            if !before.kind.takes_text() || before.concealed || request.text.contains(['\n', '\r', '\t']) {
                return Ok(String::new());
            }
            unchecked(call.field_again(before.id, &target).await.and_then(|after| {
                call.note_secret(&after, secret);
                // Typing over a selection may rightly give the same text.
                if after.value == before.value && after.value != request.text && !request.text.is_empty() {
                    let message = format!("{target} ignored the keys, and still holds {}", shown(&after.value, secret));
                    Err(Error::new(Reason::NoEffect, message))
                } else if after.dotted
                    || after.value.replace('\u{a0}', " ").contains(&request.text.replace('\u{a0}', " "))
                {
                    Ok(String::new())
                } else {
                    Ok(format!("the field now holds {}", shown(&after.value, secret)))
                }
            }))
        };
        Ok(TypeResponse { outcome: call.act(request.observe, work).await? })
    }
}

impl Call<'_> {
    /// Whether `text` is a secret. If it is, it is masked from now on, and kept from frames that were not named.
    pub fn admit_secret(&self, target: &Target, field: &Field, text: &str, marked: bool) -> Result<bool> {
        self.note_value(text, marked || field.password);
        if !marked && !field.password {
            return Ok(false);
        }
        self.session.journal().secrets.learn(text);
        self.session.journal().secrets.learn_field(field.id);
        if self.surface.is_foreign(field.id) && !target.names_its_frame() {
            let message =
                format!("{target} is in a cross-origin frame; to give it a secret, use its ref or name the frame");
            return Err(Error::new(Reason::PermissionDenied, message));
        }
        Ok(true)
    }

    /// The page may have written a secret in another form.
    pub fn note_secret(&self, field: &Field, secret: bool) {
        if secret {
            self.session.journal().secrets.learn(&field.value);
        }
    }

    /// Sends each stroke once, taking the focus back whenever the page steals it.
    pub async fn send_keys(&self, target: &Target, id: NodeId, caret: Caret, strokes: &[Vec<Input>]) -> Result<()> {
        let landed = AtomicUsize::new(0);
        self.retry(|| async {
            let sent = landed.load(Relaxed);
            let id = self.focus(target, id, if sent == 0 { caret } else { Caret::End }).await?;
            let inputs = strokes[sent.min(strokes.len())..].concat();
            let Delivery::Swallowed { after_strokes } = self.send(&inputs, Guard::Target(id)).await? else {
                return Ok(());
            };
            landed.fetch_add(after_strokes, Relaxed);
            Err(Setback::Busy(Error::new(Reason::NotActionable, format!("{target} keeps losing the focus"))))
        })
        .await
    }

    /// For a control that is set and not typed into. It also waits for a modal dialog in front of it to go.
    pub async fn take_focus(&self, target: &Target, id: NodeId) -> Result<()> {
        self.retry(|| self.focus(target, id, Caret::Keep)).await.map(drop)
    }

    /// Focuses the element, or the one that has replaced it.
    async fn focus(&self, target: &Target, id: NodeId, caret: Caret) -> Attempt<NodeId> {
        let (id, focused) = match self.surface.focus(id, caret).await {
            Err(gone) if gone.reason == Reason::StaleRef => {
                let id = self.usable_field(target).await?.id;
                (id, self.surface.focus(id, caret).await?)
            }
            focused => (id, focused?),
        };
        focused.map(|()| id).map_err(|obstacle| blocked(target, obstacle))
    }
}
