//! Elements by the selectors that found them.

use std::collections::HashMap;

use serde_json::Value;
use touchline_drivers::webdriver::ELEMENT_KEY;
use touchline_engine::quote;
use touchline_proto::clip;

const REFERENCE_KEYS: [&str; 4] = [ELEMENT_KEY, "shadow-6066-11e4-a52e-4f735466cecf", "sharedId", "ELEMENT"];
const MAX_NAMES: usize = 10_000;
const MAX_NAME_CHARS: usize = 300;

#[derive(Default)]
pub struct Names {
    recent: HashMap<String, String>,
    /// They are forgotten when `recent` has filled up again.
    older: HashMap<String, String>,
}

impl Names {
    pub fn learn(&mut self, ids: &[&str], name: &str) {
        let name = clip(name, MAX_NAME_CHARS);
        for (id, place) in ids.iter().zip(1..) {
            if self.recent.len() >= MAX_NAMES {
                self.older = std::mem::take(&mut self.recent);
            }
            let name = if ids.len() > 1 { format!("{name} ({place} of {})", ids.len()) } else { name.to_string() };
            self.recent.insert((*id).to_owned(), name);
        }
    }

    pub fn known(&self, id: &str) -> Option<&String> {
        self.recent.get(id).or_else(|| self.older.get(id))
    }

    pub fn of(&self, id: &str) -> String {
        self.known(id).cloned().unwrap_or_else(|| "an element from a script".into())
    }

    /// `strategy` is the classic protocol's or BiDi's.
    pub fn for_search(&self, strategy: &str, value: &str, parent: Option<&str>) -> String {
        let own = match strategy {
            "css selector" | "css" => shortened(value).unwrap_or_else(|| value.to_owned()),
            "xpath" | "tag name" => value.to_owned(),
            "link text" => format!("link {}", quote(value)),
            "partial link text" => format!("link with {}", quote(value)),
            "innerText" => format!("text {}", quote(value)),
            _ => format!("{} {}", strategy.trim_start_matches('-'), quote(value)),
        };
        parent.and_then(|id| self.known(id)).map_or_else(|| own.clone(), |parent| format!("{own} in {parent}"))
    }
}

/// Clients write a search by id as `[id="x"]`.
fn shortened(css: &str) -> Option<String> {
    let id = css.trim_start_matches('*').strip_prefix("[id=\"")?.strip_suffix("\"]")?;
    id.chars().all(|c| c.is_alphanumeric() || "-_".contains(c)).then(|| format!("#{id}"))
}

pub fn element_id(reference: &Value) -> Option<&str> {
    REFERENCE_KEYS.iter().find_map(|key| reference[key].as_str())
}

/// Of one reference, or of a list of them.
pub fn element_ids(found: &Value) -> Vec<&str> {
    found.as_array().map_or(std::slice::from_ref(found), Vec::as_slice).iter().filter_map(element_id).collect()
}
