//! Pages of a list. A token is the key of the last item given, so it holds while the list grows and shrinks.

use crate::{Error, Result};

const DEFAULT_SIZE: usize = 100;
const MAX_SIZE: usize = 1000;

/// What a request's `page_size` and `page_token` ask for.
#[derive(Debug, Clone, Copy)]
pub struct Page {
    pub size: usize,
    /// The key of the last item given.
    pub after: Option<u64>,
}

impl Page {
    pub fn new(size: u32, token: &str) -> Result<Self> {
        let after = (!token.is_empty()).then(|| token.parse()).transpose();
        let after = after.map_err(|_| Error::invalid(format!("page_token {token:?} is not from an earlier page")))?;
        Ok(Self { size: if size == 0 { DEFAULT_SIZE } else { MAX_SIZE.min(size as usize) }, after })
    }

    /// This page of the items that follow `after`, and the token of the next.
    pub fn take<T>(self, rest: impl IntoIterator<Item = (u64, T)>) -> (Vec<T>, String) {
        let mut rest = rest.into_iter();
        let (keys, page): (Vec<_>, Vec<_>) = rest.by_ref().take(self.size).unzip();
        (page, rest.next().and(keys.last()).map(u64::to_string).unwrap_or_default())
    }
}

/// One page of `items`, whose keys rise, and the token of the next.
pub fn page<T>(items: impl IntoIterator<Item = (u64, T)>, size: u32, token: &str) -> Result<(Vec<T>, String)> {
    let page = Page::new(size, token)?;
    Ok(page.take(items.into_iter().filter(|(key, _)| Some(*key) > page.after)))
}
