//! What drivers search for.

use std::fmt;

use serde::Serialize;
use touchline_proto::{Result, v1};

use crate::{
    input::{Aim, Gesture},
    model::NodeId,
    pattern,
    view::quote,
};

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Query {
    Css(String),
    Xpath(String),
    Role(RoleQuery),
    Label(TextMatch),
    Text(TextMatch),
    TaggedText {
        css: String,
        text: TextMatch,
    },
    Placeholder(TextMatch),
    TestId(String),
    /// Elements that were found before, to be filtered.
    Among(Vec<NodeId>),
    /// One of a platform's own strategies, such as `-ios class chain`.
    Native {
        strategy: &'static str,
        value: String,
    },
}

impl Query {
    /// The text that is sought by OCR, and whether a part is enough.
    pub fn pixels(&self) -> Option<(&str, bool)> {
        match self {
            Self::Native { strategy: strategy @ ("ocr" | "ocr part"), value } => Some((value, *strategy != "ocr")),
            _ => None,
        }
    }

    /// The words that a near match would resemble.
    pub(crate) fn words(&self) -> &str {
        match self {
            Self::Css(text) | Self::Xpath(text) | Self::TestId(text) | Self::Native { value: text, .. } => text,
            Self::Label(text) | Self::Text(text) | Self::TaggedText { text, .. } | Self::Placeholder(text) => {
                &text.text
            }
            Self::Role(query) => query.name.as_ref().map_or("", |name| &name.text),
            Self::Among(_) => "",
        }
    }

    /// `text="Save"` is tried as written, and then as `text=Save`.
    pub(crate) fn unquoted(&self) -> Option<Self> {
        let mut query = self.clone();
        let text = match &mut query {
            Self::Label(text) | Self::Text(text) | Self::TaggedText { text, .. } | Self::Placeholder(text) => {
                &mut text.text
            }
            Self::TestId(text) | Self::Native { strategy: "ocr" | "ocr part", value: text } => text,
            _ => return None,
        };
        let (inner, rest) = crate::selector::quoted(text)?;
        (rest.is_empty() && !inner.is_empty()).then(|| *text = inner)?;
        Some(query)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct RoleQuery {
    pub role: String,
    pub name: Option<TextMatch>,
    pub checked: Option<bool>,
    pub disabled: Option<bool>,
    pub expanded: Option<bool>,
    pub pressed: Option<bool>,
    pub selected: Option<bool>,
    pub level: Option<u32>,
}

impl From<&v1::RoleQuery> for RoleQuery {
    fn from(query: &v1::RoleQuery) -> Self {
        let v1::RoleQuery { checked, disabled, expanded, pressed, selected, level, .. } = *query;
        let name = query.name.as_ref().map(TextMatch::from);
        Self { role: query.role.clone(), name, checked, disabled, expanded, pressed, selected, level }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TextMatch {
    pub text: String,
    pub partial: bool,
    pub ignore_case: bool,
    pub regex: bool,
    pub multiline: bool,
    pub dot_all: bool,
}

impl From<&v1::TextMatch> for TextMatch {
    fn from(wanted: &v1::TextMatch) -> Self {
        let v1::TextMatch { partial, ignore_case, regex, multiline, dot_all, .. } = *wanted;
        Self { text: wanted.text.clone(), partial, ignore_case, regex, multiline, dot_all }
    }
}

impl TextMatch {
    /// With white space normalized.
    pub fn matches(&self, candidate: &str) -> Result<bool> {
        let wanted = Self { text: if self.regex { self.text.clone() } else { normalize(&self.text) }, ..*self };
        match self.regex && self.multiline {
            true => wanted.matches_verbatim(&candidate.lines().map(normalize).collect::<Vec<_>>().join("\n")),
            false => wanted.matches_verbatim(&normalize(candidate)),
        }
    }

    /// As JavaScript writes them.
    pub(crate) fn flags(&self) -> String {
        let flags = [(self.ignore_case, 'i'), (self.multiline, 'm'), (self.dot_all, 's')];
        flags.into_iter().filter_map(|(is_set, letter)| is_set.then_some(letter)).collect()
    }

    pub fn matches_verbatim(&self, candidate: &str) -> Result<bool> {
        if self.regex {
            return pattern::is_found(self, candidate);
        }
        let fold = |text: &str| if self.ignore_case { text.to_lowercase() } else { text.to_owned() };
        let (candidate, wanted) = (fold(candidate), fold(&self.text));
        Ok(if self.partial { candidate.contains(&wanted) } else { candidate == wanted })
    }
}

impl fmt::Display for TextMatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.regex {
            true => write!(f, "/{}/{}", self.text, self.flags()),
            false => f.write_str(&quote(&self.text)),
        }
    }
}

pub fn normalize(text: &str) -> String {
    text.replace(['\u{ad}', '\u{200b}'], "").split_whitespace().collect::<Vec<_>>().join(" ")
}

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Search {
    pub query: Query,
    /// Only inside these elements, and the frames in them. `None`: everywhere.
    pub within: Option<Vec<NodeId>>,
    pub has_text: Option<TextMatch>,
    /// Only matches that contain one of these.
    pub containing: Option<Vec<NodeId>>,
    /// A frame that does not answer is waited for, and not left out.
    #[serde(skip)]
    pub thorough: bool,
    /// Roles also match behind a modal dialog.
    pub despite_modal: bool,
    pub probe: Probe,
}

/// What the engine will ask next if there is only one match. A driver may answer it along with the search, to save
/// round trips, and may as well ignore it.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Probe {
    pub field: bool,
    pub description: bool,
    /// The arguments of `Surface::read`.
    pub reading: Option<(String, bool)>,
    /// The arguments of `Surface::aim`.
    pub aim: Option<(Aim, Gesture)>,
    /// With `field`: `Surface::focus` with all of its text selected, if it would take any line of text.
    pub select: bool,
}

impl From<Query> for Search {
    fn from(query: Query) -> Self {
        Self {
            query,
            within: None,
            has_text: None,
            containing: None,
            thorough: false,
            despite_modal: false,
            probe: Probe::default(),
        }
    }
}
