//! Keys for a platform that takes text whole.

use touchline_engine::{
    input::Input,
    keys::{Key, Modifier},
};

pub(crate) enum Stroke<'i> {
    Text(String),
    Key(&'i Key, Vec<Modifier>),
}

pub(crate) fn strokes(inputs: &[Input]) -> Vec<Stroke<'_>> {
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
