//! A surface made of a UI tree, which its [`Host`] gives whole. Searching, aiming and reading are done on a copy.

mod aim;
mod element;
mod identity;
mod naming;
mod outline;
mod portrait;
mod reach;
mod screen;
mod scroll;
mod search;
mod selectors;
mod sight;
mod strokes;

use std::time::Duration;

use async_trait::async_trait;
use futures::stream::BoxStream;
use touchline_engine::{
    driver::{Capture, Landmark, Native, Page, Pointer, Portrait, Scrolled, Surface},
    input::{Aim, Caret, Delivery, Finger, Gesture, Guard, Input},
    model::{Description, DocumentId, Field, Found, Markup, NodeId, Point, Readiness, Reading, Rect, Tree, Viewport},
    query::{Query, Search},
};
use touchline_proto::{
    Error, Reason, Result,
    v1::{Locator, Selector},
};

pub(crate) use self::{
    element::{DOT, Element, Layer, Source},
    outline::Detail,
    screen::Screen,
    search::no_such_selectors,
    strokes::{Stroke, strokes},
};
use crate::picture::Frame;

/// Elements are named by their places in a screen.
#[async_trait]
pub(crate) trait Host: Send + Sync {
    const POINTER: Pointer;

    fn id(&self) -> &str;
    fn answer_time(&self) -> Duration;
    fn new_document(&self) -> DocumentId;
    /// The slow call, which everything else is built to spare.
    async fn source(&self) -> Result<Source>;
    /// Before a search. Returns whether the source has to be fetched again for it.
    async fn prepare(&self, _query: &Query) -> Result<bool> {
        Ok(false)
    }
    /// Before input at a point. Returns whether the source has to be fetched again to tell what is there.
    async fn attend(&self, _point: Point) -> Result<bool> {
        Ok(false)
    }
    /// Runs one of the platform's own searches. `STALE_REF` if a match is not in the screen.
    async fn search(&self, screen: &Screen, strategy: &str, value: &str) -> Result<Vec<usize>>;
    fn selectors(&self, screen: &Screen, places: &[usize]) -> Vec<Vec<Selector>> {
        selectors::portable(screen, places)
    }
    /// For a platform that has XPath.
    fn xpath(&self, _screen: &Screen, _place: usize) -> String {
        String::new()
    }
    /// For a screen that marks no element as focused.
    async fn focused(&self, _screen: &Screen) -> Result<Option<usize>> {
        Ok(None)
    }

    /// The last word on whether input at that point gets to the element, where the tree sees nothing in the way.
    async fn admit(&self, screen: &Screen, place: usize, point: Point) -> Result<Readiness<()>>;
    /// The element is on screen. The keys that its guard is named with go to it.
    async fn focus(&self, screen: &Screen, place: usize, caret: Caret) -> Result<Readiness<()>>;
    async fn perform(&self, inputs: &[Input], guard: Guard) -> Result<()>;
    fn release(&self);
    /// Returns the value as the platform writes it.
    async fn set_value(&self, screen: &Screen, place: usize, value: &str) -> Result<String>;
    /// Scrolls a list where there is no finger. `at` is a point of it that nothing covers.
    async fn roll(&self, _screen: &Screen, _list: usize, _at: Point, _by: Point) -> Result<Readiness<()>> {
        Err(Error::new(Reason::Unsupported, "this platform has no wheel"))
    }
    async fn touch(&self, _fingers: &[Finger]) -> Result<()> {
        Err(Error::new(Reason::Unsupported, "this platform has no touch screen"))
    }
    /// Where a keyboard may be that is not in the tree.
    async fn keyboard(&self, _screen: &Screen) -> Result<Option<Rect>> {
        Ok(None)
    }
    async fn hide_keyboard(&self) -> Result<()> {
        Ok(())
    }

    async fn viewport(&self) -> Result<Viewport>;
    async fn capture(&self, capture: Capture) -> Result<Vec<u8>>;
    /// A new frame, which the film gets too.
    async fn frame(&self) -> Result<Frame>;
    fn film(&self) -> BoxStream<'static, Vec<u8>>;
}

pub(crate) struct TreeSurface<H> {
    pub host: H,
    sight: sight::Sight,
}

impl<H: Host> TreeSurface<H> {
    pub fn new(host: H) -> Self {
        Self { host, sight: sight::Sight::default() }
    }

    async fn with<T>(&self, node: NodeId, look: impl FnOnce(&Screen, usize) -> T) -> Result<T> {
        let screen = self.screen().await?;
        Ok(look(&screen, screen.place(node)?))
    }

    async fn lines(&self, root: Option<NodeId>, detail: outline::Detail) -> Result<Tree> {
        let screen = self.screen().await?;
        Ok(screen.tree(root.map(|root| screen.place(root)).transpose()?, detail))
    }
}

#[async_trait]
impl<H: Host> Surface for TreeSurface<H> {
    fn id(&self) -> &str {
        self.host.id()
    }

    fn page(&self) -> Option<&dyn Page> {
        None
    }

    fn native(&self) -> Option<&dyn Native> {
        Some(self)
    }

    fn answer_time(&self) -> Duration {
        self.host.answer_time()
    }

    fn expire(&self) {
        self.sight.expire();
    }

    async fn find(&self, search: &Search) -> Result<Found> {
        self.search(search).await
    }

    async fn landmark(&self, landmark: Landmark) -> Result<Option<NodeId>> {
        if let Landmark::At(point) = landmark
            && self.host.attend(point).await?
        {
            self.sight.expire();
        }
        let screen = self.screen().await?;
        let place = match landmark {
            Landmark::Root => Some(0),
            Landmark::At(point) => screen.element_at(point),
            Landmark::PopupOf(_) => None,
            Landmark::Focused => match screen.elements.iter().rposition(|element| element.focused) {
                None => self.host.focused(&screen).await?.or(Some(0)),
                marked => marked,
            },
        };
        Ok(place.map(|place| screen.ids[place]))
    }

    async fn tree(&self, root: Option<NodeId>, _: bool) -> Result<Tree> {
        self.lines(root, outline::Detail::Snapshot).await
    }

    async fn describe(&self, nodes: &[NodeId], vague: bool) -> Result<Vec<Option<Description>>> {
        let screen = self.screen().await?;
        Ok(nodes.iter().map(|node| Some(screen.describe(screen.place(*node).ok()?, vague))).collect())
    }

    async fn read(&self, node: NodeId, attribute: &str, html: bool) -> Result<Reading> {
        self.with(node, |screen, place| screen.read(place, attribute, html)).await
    }

    async fn markup(&self, nodes: &[NodeId]) -> Result<Vec<Markup>> {
        let screen = self.screen().await?;
        Ok(nodes
            .iter()
            .map(|node| screen.place(*node).map(|at| screen.elements[at].markup()).unwrap_or_default())
            .collect())
    }

    async fn selectors(&self, nodes: &[NodeId]) -> Result<Vec<Vec<Selector>>> {
        let screen = self.screen().await?;
        let places = nodes.iter().map(|node| screen.place(*node)).collect::<Result<Vec<_>>>()?;
        Ok(self.host.selectors(&screen, &places))
    }

    async fn field(&self, node: NodeId) -> Result<Field> {
        self.with(node, Screen::field).await
    }

    async fn bounds(&self, node: NodeId) -> Result<Rect> {
        self.with(node, |screen, place| screen.reach[place].shown.unwrap_or(screen.bounds(place))).await
    }

    async fn layout_print(&self, node: NodeId) -> Result<Option<String>> {
        self.with(node, |screen, place| {
            (!screen.elements[place].is_opaque).then(|| screen.print(screen.subtree(place), true).to_string())
        })
        .await
    }

    fn is_framed(&self, _: NodeId) -> bool {
        false
    }

    fn is_foreign(&self, _: NodeId) -> bool {
        false
    }

    async fn aim(&self, node: NodeId, aim: Aim, _: Option<Gesture>) -> Result<Readiness<Point>> {
        self.aim_at(node, aim).await
    }

    async fn focus(&self, node: NodeId, caret: Caret) -> Result<Readiness<()>> {
        if let Err(obstacle) = self.approach(node).await? {
            return Ok(Err(obstacle));
        }
        let screen = self.screen().await?;
        self.host.focus(&screen, screen.place(node)?, caret).await
    }

    async fn perform(&self, inputs: &[Input], guard: Guard) -> Result<Delivery> {
        self.input(self.host.perform(inputs, guard)).await.map(|()| Delivery::Landed)
    }

    fn release(&self) {
        self.host.release();
    }

    async fn set_value(&self, node: NodeId, value: &str) -> Result<String> {
        let screen = self.screen().await?;
        self.input(self.host.set_value(&screen, screen.place(node)?, value)).await
    }

    async fn set_selected(&self, _: NodeId, _: &[usize]) -> Result<()> {
        Err(Error::new(Reason::Unsupported, "a native list's options are chosen by tapping them"))
    }

    async fn scroll(&self, from: Option<NodeId>, direction: Point, distance: u32) -> Result<Scrolled> {
        self.scroll_around(from, direction, distance).await
    }

    async fn reveal(&self, node: NodeId) -> Result<()> {
        self.approach(node).await?.map_err(|obstacle| Error::new(Reason::NotActionable, format!("it {obstacle}")))
    }

    /// The page is the screen.
    async fn scroll_to(&self, _: Point) -> Result<()> {
        Ok(())
    }

    async fn viewport(&self) -> Result<Viewport> {
        self.host.viewport().await
    }

    async fn capture(&self, capture: Capture) -> Result<Vec<u8>> {
        self.host.capture(capture).await
    }

    async fn portray(&self, target: Option<NodeId>, secret_fields: &[NodeId]) -> Result<Portrait> {
        self.portrait(target, secret_fields).await
    }

    fn film(&self) -> BoxStream<'static, Vec<u8>> {
        self.host.film()
    }

    async fn suggest(&self, node: NodeId) -> Result<Locator> {
        self.with(node, |screen, place| self.locators(screen, &[place]).remove(0).0).await
    }

    fn watch(&self) {
        self.sight.watch();
    }

    async fn pending_work(&self) -> Result<Vec<String>> {
        self.unrest().await
    }

    /// An app does not tell what it is waiting for.
    async fn is_idle_for(&self, _: Duration) -> Result<bool> {
        Ok(false)
    }

    async fn is_animating(&self) -> Result<bool> {
        self.is_changing().await
    }

    async fn recover(&self) -> Option<&'static str> {
        (H::POINTER == Pointer::Mouse).then_some("it is busy or frozen; wait, or quit it with force")
    }
}

#[async_trait]
impl<H: Host> Native for TreeSurface<H> {
    fn pointer(&self) -> Pointer {
        H::POINTER
    }

    fn app(&self) -> String {
        self.sight.latest().map(|screen| screen.app.clone()).unwrap_or_default()
    }

    async fn outline(&self, root: Option<NodeId>, containers: bool) -> Result<Tree> {
        self.lines(root, if containers { outline::Detail::Containers } else { outline::Detail::Ids }).await
    }

    async fn open_area(&self, node: Option<NodeId>) -> Result<Rect> {
        let screen = self.screen().await?;
        self.uncovered(&screen, node.map(|node| screen.place(node)).transpose()?).await
    }

    async fn touch(&self, fingers: &[Finger]) -> Result<()> {
        self.input(self.host.touch(fingers)).await
    }
}
