//! What becomes of a dialog that is open when a command comes.
//!
//! Left to itself, a browser would close one at our screenshot too, and with BiDi on as soon as it opens.

use serde_json::{Map, Value, json};

pub(super) const CAPABILITY: &str = "unhandledPromptBehavior";
const DEFAULT: &str = "dismiss and notify";

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Handling {
    accepts: bool,
    /// The command fails. Otherwise it goes on.
    pub notifies: bool,
}

impl Handling {
    pub fn path(self) -> &'static str {
        if self.accepts { "alert/accept" } else { "alert/dismiss" }
    }
}

/// A browser's handling of dialogs, which we have taken over.
pub(super) struct Takeover {
    /// For the capabilities that the client is told.
    pub asked: Value,
    /// `None` if the client wants them left open.
    pub handling: Option<Handling>,
}

/// Has the browser leave dialogs open. `None` if the client has BiDi, or a handler for each kind of dialog.
pub(super) fn take_over(wanted: &mut Map<String, Value>, adds_bidi: bool) -> Option<Takeover> {
    let asked = wanted.get(CAPABILITY).cloned().unwrap_or(DEFAULT.into());
    let words = asked.as_str().filter(|_| wanted.get("webSocketUrl") != Some(&Value::Bool(true)))?;
    let (verb, notifies) = words.strip_suffix(" and notify").map_or((words, false), |verb| (verb, true));
    let handling = match (verb, notifies) {
        ("ignore", false) => None,
        ("accept" | "dismiss", _) => Some(Handling { accepts: verb == "accept", notifies }),
        // The driver has the words for that mistake.
        _ => return None,
    };
    // Without BiDi, a page is always left without a question.
    let ignoring = if adds_bidi { json!({ "default": "ignore", "beforeUnload": "accept" }) } else { "ignore".into() };
    wanted.insert(CAPABILITY.into(), ignoring);
    wanted.extend(adds_bidi.then(|| ("webSocketUrl".into(), true.into())));
    Some(Takeover { asked, handling })
}
