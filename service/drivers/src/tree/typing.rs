//! Keys on a phone. Text is handed to its field whole, and only the other keys are pressed.

use touchline_engine::{
    input::{Caret, Guard, Input},
    keys::{Key, Modifier},
    model::{NodeId, Obstacle, Readiness},
};
use touchline_proto::Result;

use super::{Handle, Host, TreeSurface};

/// Where the next keys go.
pub(super) struct Cursor {
    node: NodeId,
    field: Handle,
    has_focus: bool,
    selects_all: bool,
}

enum Stroke<'i> {
    Text(String),
    Key(&'i Key, Vec<Modifier>),
}

fn strokes(inputs: &[Input]) -> Vec<Stroke<'_>> {
    let (mut strokes, mut held) = (Vec::new(), Vec::new());
    for input in inputs {
        let text = match input {
            Input::Text(text) => text.clone(),
            Input::KeyDown(key) => match (key.modifier(), key.text) {
                (Some(modifier), _) => {
                    held.push(modifier);
                    continue;
                }
                (_, Some(c)) if !c.is_control() && held.iter().all(|held| *held == Modifier::Shift) => c.into(),
                _ => {
                    strokes.push(Stroke::Key(key, held.clone()));
                    continue;
                }
            },
            Input::KeyUp(key) => {
                held.retain(|held| Some(*held) != key.modifier());
                continue;
            }
            _ => continue,
        };
        match strokes.last_mut() {
            Some(Stroke::Text(before)) => *before += &text,
            _ => strokes.push(Stroke::Text(text)),
        }
    }
    strokes
}

impl<H: Host> TreeSurface<H> {
    pub(super) async fn place_cursor(&self, node: NodeId, caret: Caret) -> Result<Readiness<()>> {
        if let Err(obstacle) = self.approach(node).await? {
            return Ok(Err(obstacle));
        }
        let screen = self.screen().await?;
        let place = screen.place(node)?;
        match &screen.elements[place] {
            element if element.takes_text() => {
                let field = self.host.handle(&screen, place).await?;
                let selects_all = caret == Caret::SelectAll;
                *self.caret.lock() = Some(Cursor { node, field, has_focus: element.focused, selects_all });
                Ok(Ok(()))
            }
            // Giving it the focus would take a tap, and that would act on it.
            element if element.value.is_none() => Ok(Err(Obstacle::Unfocusable)),
            _ => Ok(Ok(())),
        }
    }

    pub(super) async fn type_keys(&self, inputs: &[Input], guard: Guard) -> Result<()> {
        let cursor = self.caret.lock().take().filter(|cursor| guard == Guard::Target(cursor.node));
        let field = cursor.as_ref().map(|cursor| cursor.field.as_str());
        let mut unfocused = field.filter(|_| cursor.as_ref().is_some_and(|cursor| !cursor.has_focus));
        let mut strokes = strokes(inputs);
        if cursor.as_ref().is_some_and(|cursor| cursor.selects_all) {
            // The field is cleared instead.
            strokes.retain(|it| !matches!(it, Stroke::Key(key, _) if matches!(&*key.name, "Delete" | "Backspace")));
        }
        for stroke in &strokes {
            if let Stroke::Key(key, held) = stroke {
                self.host.check_key(key, held)?;
            }
        }
        self.input(async {
            let mut is_cleared = false;
            if let Some(cursor) = cursor.as_ref().filter(|cursor| cursor.selects_all) {
                is_cleared = true;
                self.host.clear(&cursor.field).await?;
            }
            for stroke in &strokes {
                match stroke {
                    Stroke::Text(text) => self.host.write(field, std::mem::take(&mut is_cleared), text).await?,
                    Stroke::Key(key, held) => self.host.press(unfocused.take(), key, held).await?,
                }
            }
            Ok(())
        })
        .await
    }
}
