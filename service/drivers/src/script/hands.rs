//! Sends input by the browser's protocol as far as that reaches, and by the page script beyond.

use serde_json::{Value, json};
use touchline_engine::{
    driver::Surface,
    input::Input,
    keys::{Key, Modifier},
    model::{DocumentId, NodeId},
};
use touchline_proto::{Error, Reason, Result};

use super::{Host, InputReach, ScriptSurface};

/// WebDriver takes the characters of this range for the names of keys.
const RESERVED: std::ops::RangeInclusive<char> = '\u{e000}'..='\u{e0ff}';

/// Input that has opened a dialog, or closed its tab or document, has had its effect. Any that was to follow has not.
pub(crate) fn unless_last(sent: Result<()>, rest: &[Input]) -> Result<()> {
    let is_last = rest.iter().all(|input| matches!(input, Input::KeyUp(_) | Input::Release { .. }));
    match sent {
        Err(error) if is_last && matches!(error.reason, Reason::DialogOpen | Reason::TabClosed | Reason::StaleRef) => {
            Ok(())
        }
        sent => sent,
    }
}

/// Keys that are out of reach become text.
fn within(reach: InputReach, inputs: &[Input]) -> Result<Vec<Input>> {
    let text_of = |key: &Key| {
        key.text.filter(|text| RESERVED.contains(text) || (reach == InputReach::UsKeys && key.code.is_empty()))
    };
    let pressed = || inputs.iter().filter_map(|input| if let Input::KeyDown(key) = input { Some(key) } else { None });
    let is_chord = pressed().any(|key| key.modifier().is_some_and(|modifier| modifier != Modifier::Shift));
    if let Some(text) = pressed().find_map(text_of).filter(|_| is_chord) {
        let message = format!("this browser's driver has no key {text:?} to press with a modifier; chromium has it");
        return Err(Error::new(Reason::Unsupported, message));
    }
    let reachable = |input: &Input| match input {
        Input::KeyDown(key) => Some(text_of(key).map_or_else(|| input.clone(), |text| Input::Text(text.into()))),
        Input::KeyUp(key) if text_of(key).is_some() => None,
        _ => Some(input.clone()),
    };
    Ok(inputs.iter().filter_map(reachable).collect())
}

fn key_step(kind: &str, key: &Key) -> Value {
    let Key { name, code, key_code, text, shifted } = key;
    json!({ "kind": kind, "key": name, "code": code, "keyCode": key_code, "text": text, "shifted": shifted })
}

impl<H: Host> ScriptSurface<H> {
    pub(super) async fn dispatch(&self, inputs: &[Input]) -> Result<()> {
        let reach = self.host.input_reach();
        if reach == InputReach::All {
            return self.host.dispatch(inputs, None).await;
        }
        let inputs = within(reach, inputs)?;
        // Each stroke goes by itself, so that it is known which of them a dialog has come between.
        let belong_together = |a: &Input, b: &Input| match (a, b) {
            _ if reach == InputReach::Nothing => false,
            (Input::Text(_), _) | (_, Input::Text(_)) => false,
            _ => !matches!((a, b), (Input::KeyUp(_), Input::KeyDown(_))),
        };
        let mut rest = &inputs[..];
        for piece in inputs.chunk_by(belong_together) {
            rest = &rest[piece.len()..];
            let sent = match piece {
                [Input::Text(text)] => self.call(self.keyboard_document().await?, "insertText", json!([text])).await,
                [input] if reach == InputReach::Nothing => self.synthesize(input).await,
                _ if piece.iter().all(|input| matches!(input, Input::KeyDown(_) | Input::KeyUp(_))) => {
                    let document = self.keyboard_document().await?;
                    self.host.dispatch(piece, self.top().is_ok_and(|top| top != document).then_some(document)).await
                }
                _ if reach == InputReach::Keys => self.point_into_frames(piece).await,
                _ => self.host.dispatch(piece, None).await,
            };
            if sent.is_err() {
                return unless_last(sent, rest);
            }
        }
        Ok(())
    }

    /// WebKit lets no script move the focus in a cross-origin frame until that has had input. Returns whether it sent any.
    pub(super) async fn wake(&self, node: NodeId) -> Result<bool> {
        if !self.is_foreign(node) || self.host.input_reach() != InputReach::UsKeys {
            return Ok(false);
        }
        let shift = Key::parse("Shift")?;
        self.host
            .dispatch(&[Input::KeyDown(shift.clone()), Input::KeyUp(shift)], Some(node.document()))
            .await
            .map(|()| true)
    }

    async fn point_into_frames(&self, inputs: &[Input]) -> Result<()> {
        let documents = self.host.documents()?;
        if !documents.iter().any(|document| document.foreign) {
            return self.host.dispatch(inputs, None).await;
        }
        let mut routed = Vec::new();
        for mut input in inputs.iter().cloned() {
            if let Input::Move(point) = &mut input {
                let (document, inner, _) = self.hit(*point).await?;
                (*self.pointer.lock(), *point) = (Some(document), inner);
            }
            routed.push((self.pointer.lock().filter(|id| documents.iter().any(|it| it.id == *id)), input));
        }
        for run in routed.chunk_by(|a, b| a.0 == b.0) {
            self.host.dispatch(&run.iter().map(|(_, input)| input.clone()).collect::<Vec<_>>(), run[0].0).await?;
        }
        Ok(())
    }

    async fn keyboard_document(&self) -> Result<DocumentId> {
        match self.host.documents()?[..] {
            [only] => Ok(only.id),
            _ => Ok(self.focus_in_frames().await?.0),
        }
    }

    async fn synthesize(&self, input: &Input) -> Result<()> {
        let under_pointer = || self.pointer.lock().map_or_else(|| self.top(), Ok);
        let click = |kind: &str, button: u8, count: u32| json!({ "kind": kind, "button": button, "count": count });
        let (document, step) = match input {
            Input::Move(point) => {
                let (document, point, _) = self.hit(*point).await?;
                *self.pointer.lock() = Some(document);
                (document, json!({ "kind": "move", "point": point }))
            }
            Input::Press { button, count } => (under_pointer()?, click("press", *button as u8, *count)),
            Input::Release { button, count } => (under_pointer()?, click("release", *button as u8, *count)),
            Input::Wheel(by) => (under_pointer()?, json!({ "kind": "wheel", "by": by })),
            Input::KeyDown(key) => (self.keyboard_document().await?, key_step("keyDown", key)),
            Input::KeyUp(key) => (self.keyboard_document().await?, key_step("keyUp", key)),
            Input::Text(_) => return Ok(()),
        };
        self.call(document, "synthesize", json!([step])).await
    }
}
