//! Pages of a list. A token is the key of the last item given, so it holds while the list grows and shrinks.

use touchline_proto::{Error, Result};

const DEFAULT_SIZE: usize = 100;
const MAX_SIZE: usize = 1000;

/// One page of `items`, whose keys rise, and the token of the next.
pub fn page<T>(items: impl IntoIterator<Item = (u64, T)>, size: u32, token: &str) -> Result<(Vec<T>, String)> {
    let after = (!token.is_empty()).then(|| token.parse::<u64>()).transpose();
    let after = after.map_err(|_| Error::invalid(format!("page_token {token:?} is not from an earlier page")))?;
    let size = if size == 0 { DEFAULT_SIZE } else { MAX_SIZE.min(size as usize) };
    let mut rest = items.into_iter().filter(|(key, _)| Some(*key) > after);
    let (keys, page): (Vec<_>, Vec<_>) = rest.by_ref().take(size).unzip();
    let next = rest.next().and(keys.last()).map(u64::to_string).unwrap_or_default();
    Ok((page, next))
}
