//! Elements with their markup, and the selectors that find them.

use std::{collections::VecDeque, sync::Arc};

use futures::future::join_all;
use touchline_proto::{
    Error, MASK, Result, clip,
    paging::Page,
    v1::{self, Element, ElementSelectors, ListSelectorsRequest, ListSelectorsResponse},
};

use super::{Session, call::Call};
use crate::{
    model::{Description, Markup, Node, NodeId, Place, Rect},
    selector::Target,
};

const MAX_MARKUP_CHARS: usize = 2000;
const KEPT_LISTINGS: usize = 4;

/// An element gets its ref only once its page is asked for.
type Listing = Arc<[(Description, v1::Markup, ElementSelectors)]>;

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
        let elements = entries.into_iter().map(|(description, markup, rest)| ElementSelectors {
            element: Some(Element { markup: Some(markup.clone()), ..self.element(description, None) }),
            ..rest.clone()
        });
        Ok(ListSelectorsResponse { elements: elements.collect(), next_page_token })
    }

    async fn new_listing(&self, request: &ListSelectorsRequest) -> Result<Listing> {
        let target = Target::optional(request.locator.as_ref())?;
        let call = self.call(&request.tab_id, request.timeout)?;
        let attempt = || async {
            let root = call.root(target.as_ref()).await?;
            let nodes = match call.surface.native() {
                Some(_) => call.outline(root, request.containers).await?.nodes,
                None => call.controls(root).await?,
            };
            let (ids, rests): (Vec<_>, Vec<_>) = nested(&nodes, request.viewport_only).unzip();
            let (mut described, markups, selectors) =
                tokio::try_join!(call.surface.describe(&ids, false), call.markups(&ids), call.surface.selectors(&ids))?;
            join_all(described.iter_mut().flatten().map(|description| call.place_on_surface(description))).await;
            let entries = described.into_iter().zip(markups).zip(rests.into_iter().zip(selectors));
            let entries = entries.filter_map(|((description, markup), (rest, mut selectors))| {
                selectors.retain(|it| self.journal().secrets.mask(&*it.selector) == it.selector);
                Some((description?, markup, ElementSelectors { selectors, ..rest }))
            });
            Ok(entries.collect())
        };
        call.run(call.retry_on_any(target.as_ref(), attempt)).await
    }
}

/// The nodes that are listed, each with its depth among them.
fn nested(nodes: &[Node], viewport_only: bool) -> impl Iterator<Item = (NodeId, ElementSelectors)> {
    let mut open: Vec<u16> = Vec::new();
    nodes.iter().filter_map(move |node| {
        open.truncate(open.partition_point(|depth| *depth < node.depth));
        let (depth, in_viewport) = (open.len() as u32, node.place != Place::OffScreen);
        let id = node.id.filter(|_| in_viewport || !viewport_only)?;
        open.push(node.depth);
        Some((id, ElementSelectors { depth, in_viewport, ..Default::default() }))
    })
}

impl Call<'_> {
    /// A page's lines, with a `root` first even if it is no control.
    async fn controls(&self, root: Option<NodeId>) -> Result<Vec<Node>> {
        let whole = self.tree().await?.nodes;
        let Some(root) = root else { return Ok(whole) };
        let mut nodes = self.subtree(Some(root), false).await?.nodes;
        if nodes.first().is_none_or(|first| first.id != Some(root)) {
            let mut own = self.description(root).await?;
            self.place_on_surface(&mut own).await;
            let screen = Rect { x: 0.0, y: 0.0, ..self.surface.viewport().await?.visible };
            let place = if screen.overlap(own.bounds).is_some() { Place::Screen } else { Place::OffScreen };
            nodes.iter_mut().for_each(|node| node.depth += 1);
            nodes.insert(0, Node { id: Some(root), depth: 0, place, ..own.node });
        }
        Ok(nodes)
    }

    pub async fn markups(&self, ids: &[NodeId]) -> Result<Vec<v1::Markup>> {
        let secrets = &self.session.journal().secrets;
        let masked = |(id, markup): (&NodeId, Markup)| {
            let is_secret = markup.password || secrets.is_secret_field(*id);
            let shown = |text: &str, is_content: bool| match is_secret && is_content && !text.is_empty() {
                true => MASK.to_owned(),
                false => clip(&secrets.mask_payload(text), MAX_MARKUP_CHARS).into_owned(),
            };
            let attribute = |(name, value): &(String, String)| {
                (name.clone(), shown(value, Markup::VALUE_ATTRIBUTES.contains(&&**name)))
            };
            v1::Markup {
                attributes: markup.attributes.iter().map(attribute).collect(),
                text: shown(&markup.text, true),
                value: markup.value.map(|value| shown(&value, true)),
                tag: markup.tag,
            }
        };
        Ok(ids.iter().zip(self.surface.markup(ids).await?).map(masked).collect())
    }
}
