//! Keys on a phone. Text is handed to its field whole, and only the other keys are pressed.

use touchline_engine::{
    input::{Caret, Guard, Input},
    model::{NodeId, Obstacle, Readiness},
};
use touchline_proto::Result;

use super::{
    keys,
    native::{Handle, NativeHost},
};
use crate::tree::{Screen, Stroke, strokes};

/// Where the next keys go.
pub(super) struct Cursor {
    node: NodeId,
    field: Handle,
    has_focus: bool,
    selects_all: bool,
}

impl NativeHost {
    pub async fn place_cursor(&self, screen: &Screen, place: usize, caret: Caret) -> Result<Readiness<()>> {
        let node = screen.ids[place];
        match &screen.elements[place] {
            element if element.takes_text() => {
                let field = self.handle(screen, place).await?;
                let selects_all = caret == Caret::SelectAll;
                *self.cursor.lock() = Some(Cursor { node, field, has_focus: element.focused, selects_all });
                Ok(Ok(()))
            }
            // Giving it the focus would take a tap, and that would act on it.
            element if element.value.is_none() => Ok(Err(Obstacle::Unfocusable)),
            _ => Ok(Ok(())),
        }
    }

    pub async fn type_keys(&self, inputs: &[Input], guard: Guard) -> Result<()> {
        let cursor = self.cursor.lock().take().filter(|cursor| guard == Guard::Target(cursor.node));
        let field = cursor.as_ref().map(|cursor| cursor.field.as_str());
        let mut unfocused = field.filter(|_| cursor.as_ref().is_some_and(|cursor| !cursor.has_focus));
        let mut strokes = strokes(inputs);
        if cursor.as_ref().is_some_and(|cursor| cursor.selects_all) {
            // The field is cleared instead.
            strokes.retain(|it| !matches!(it, Stroke::Key(key, _) if matches!(&*key.name, "Delete" | "Backspace")));
        }
        for stroke in &strokes {
            if let Stroke::Key(key, held) = stroke {
                keys::press(self.link.os, key, held)?;
            }
        }
        let mut is_cleared = false;
        if let Some(cursor) = cursor.as_ref().filter(|cursor| cursor.selects_all) {
            is_cleared = true;
            self.clear(&cursor.field).await?;
        }
        for stroke in &strokes {
            match stroke {
                Stroke::Text(text) => self.write(field, std::mem::take(&mut is_cleared), text).await?,
                Stroke::Key(key, held) => self.press(unfocused.take(), key, held).await?,
            }
        }
        Ok(())
    }
}
