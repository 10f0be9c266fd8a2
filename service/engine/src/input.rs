//! Input as a sequence of steps, after the W3C's actions. Every gesture compiles to these.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use touchline_proto::v1;

use crate::{
    keys::Key,
    model::{NodeId, Point},
};

#[derive(Debug, Clone, PartialEq)]
pub enum Input {
    Move(Point),
    /// `count` is 2 for the second press of a double click.
    Press {
        button: Button,
        count: u32,
    },
    Release {
        button: Button,
        count: u32,
    },
    Wheel(Point),
    KeyDown(Key),
    KeyUp(Key),
    /// Text that arrives whole, as from an input method.
    Text(String),
}

impl Input {
    /// Whether this starts one of the strokes that a keyboard guard counts.
    pub fn is_stroke(&self) -> bool {
        match self {
            Self::KeyDown(key) => key.modifier().is_none(),
            Self::Text(_) => true,
            _ => false,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Button {
    Left,
    Middle,
    Right,
}

impl From<v1::Button> for Button {
    fn from(button: v1::Button) -> Self {
        match button {
            v1::Button::Unspecified | v1::Button::Left => Self::Left,
            v1::Button::Middle => Self::Middle,
            v1::Button::Right => Self::Right,
        }
    }
}

/// One finger's touch: it comes down, holds, travels, rests and lifts.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Finger {
    pub from: Point,
    pub hold: Duration,
    pub to: Point,
    pub travel: Duration,
    /// A finger that rests before it lifts flings nothing.
    pub rest: Duration,
}

impl Finger {
    pub fn held(at: Point, hold: Duration) -> Self {
        Self { from: at, to: at, hold, ..Self::default() }
    }

    /// Travels `length` along `direction`, a unit step, with `middle` halfway.
    pub fn through(middle: Point, direction: Point, length: f64, travel: Duration) -> Self {
        let [from, to] = [-0.5, 0.5].map(|share| middle.moved(direction, length * share));
        Self { from, to, travel, ..Self::default() }
    }

    pub fn duration(&self) -> Duration {
        self.hold + self.travel + self.rest
    }
}

/// What a guard should expect.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Gesture {
    Click,
    MultiClick,
    Hover,
    Drag,
}

#[derive(Debug, Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Aim {
    /// From the top left corner. `None`: any point where the element can be hit.
    pub offset: Option<Point>,
    pub needs_enabled: bool,
    pub despite_motion: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Caret {
    Keep,
    /// After the content, unless the element has the focus already.
    End,
    SelectAll,
}

/// What watches input on its way.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Guard {
    None,
    /// The guard that aiming at this element, or focusing it, has armed.
    Target(NodeId),
    /// Only tells whether something was dropped.
    Drop,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Delivery {
    Landed,
    /// It went to another element and was swallowed, or reached none, so it may be sent again. The
    /// strokes, or clicks, before that did land.
    Swallowed {
        after_strokes: usize,
    },
    /// The press landed, and the target went or was covered before the release.
    PressedOnly,
    /// The press landed, but by the release the target had moved, or been rendered anew as this element. The next
    /// click on it completes this one.
    Slipped(NodeId),
    Dropped,
}
