//! Shorthands for building locators and positions.

use crate::v1::{Locator, Point, Position, Space, TextMatch, locator::By, position::At};

impl From<By> for Locator {
    fn from(by: By) -> Self {
        Self { by: Some(by), ..Self::default() }
    }
}

impl From<&str> for Locator {
    fn from(selector: &str) -> Self {
        By::Selector(selector.to_owned()).into()
    }
}

impl Locator {
    /// The ref that it names, as `e12`. Selectors also take one with the wrapping that a snapshot gives it.
    pub fn reference(&self) -> Option<&str> {
        let Some(By::Selector(selector)) = &self.by else { return None };
        bare_ref(selector.trim())
    }
}

/// `e12` from `e12`, `ref=e12` or `[ref=e12]`.
pub fn bare_ref(text: &str) -> Option<&str> {
    let bare = text.strip_prefix("[ref=").and_then(|rest| rest.strip_suffix(']'));
    let bare = bare.or(text.strip_prefix("ref=")).unwrap_or(text);
    let digits = bare.strip_prefix('e')?;
    (!digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit())).then_some(bare)
}

impl From<Locator> for Position {
    fn from(locator: Locator) -> Self {
        Self { at: Some(At::Locator(locator)), ..Self::default() }
    }
}

impl From<&str> for Position {
    fn from(selector: &str) -> Self {
        Locator::from(selector).into()
    }
}

impl Position {
    pub fn point(x: f64, y: f64, space: Space) -> Self {
        Self { at: Some(At::Point(Point { x, y })), space: space.into(), ..Self::default() }
    }
}

impl TextMatch {
    /// Matches the whole text, by case.
    pub fn exact(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// Matches a part of the text, by case.
    pub fn part(text: impl Into<String>) -> Self {
        Self { partial: true, ..Self::exact(text) }
    }
}
