//! Native elements with the selectors that find them.

use std::{collections::VecDeque, sync::Arc};

use touchline_proto::{
    Error, Result,
    paging::Page,
    v1::{ElementSelectors, ListSelectorsRequest, ListSelectorsResponse, Selector},
};

use super::Session;
use crate::{
    model::{Description, Place},
    selector::Target,
};

const KEPT_LISTINGS: usize = 4;

type Listing = Arc<[(Description, Vec<Selector>)]>;

/// The latest lists that took more than a page. Later pages come from here: a look for each would be slow, and could
/// find another screen.
#[derive(Default)]
pub(super) struct Listings {
    /// Each with the key of its first element. No two elements of a session share a key.
    kept: VecDeque<(u64, Listing)>,
    next_key: u64,
}

impl Listings {
    fn keep(&mut self, listing: Listing) -> u64 {
        let first_key = self.next_key;
        self.next_key += listing.len() as u64;
        self.kept.push_front((first_key, listing));
        self.kept.truncate(KEPT_LISTINGS);
        first_key
    }

    fn holding(&self, key: u64) -> Result<(u64, Listing)> {
        let found = self.kept.iter().find(|(first, listing)| (*first..first + listing.len() as u64).contains(&key));
        found.cloned().ok_or_else(|| Error::invalid("that page's list is no longer kept; list the selectors again"))
    }
}

impl Session {
    pub async fn list_selectors(&self, request: ListSelectorsRequest) -> Result<ListSelectorsResponse> {
        let page = Page::new(request.page_size, &request.page_token)?;
        let (first_key, listing) = match page.after {
            Some(key) => self.state.lock().listings.holding(key)?,
            None => match self.new_listing(&request).await? {
                long if long.len() > page.size => (self.state.lock().listings.keep(long.clone()), long),
                short => (0, short),
            },
        };
        let given = page.after.map_or(0, |key| key + 1 - first_key);
        let (entries, next_page_token) = page.take((first_key..).zip(listing.iter()).skip(given as usize));
        let secrets = &self.journal().secrets;
        let elements = entries.into_iter().map(|(description, selectors)| ElementSelectors {
            element: Some(self.element(description, None)),
            selectors: selectors.iter().filter(|it| secrets.mask(&*it.selector) == it.selector).cloned().collect(),
        });
        Ok(ListSelectorsResponse { elements: elements.collect(), next_page_token })
    }

    async fn new_listing(&self, request: &ListSelectorsRequest) -> Result<Listing> {
        let target = Target::optional(request.locator.as_ref())?;
        let call = self.call(&request.tab_id, request.timeout)?;
        let native = call.native()?;
        let attempt = || async {
            let nodes = call.outline(call.root(target.as_ref()).await?, request.containers).await?.nodes;
            let wanted = nodes.iter().filter(|node| !request.viewport_only || node.place != Place::OffScreen);
            let ids: Vec<_> = wanted.filter_map(|node| node.id).collect();
            let described = call.surface.describe(&ids, false).await?;
            let entries = described.into_iter().zip(native.selectors(&ids).await?);
            Ok(entries.filter_map(|(description, selectors)| Some((description?, selectors))).collect())
        };
        call.run(call.retry_on_any(target.as_ref(), attempt)).await
    }
}
