//! What a session gives to whoever records or watches it.

use std::{sync::Arc, time::Duration};

use futures::{Stream, StreamExt, stream, stream::BoxStream};
use tokio::time::{Instant, sleep, timeout};
use touchline_proto::v1::{DocumentSnapshot, Size};

use super::Session;
use crate::{
    driver::{Lookout, Portrait, Surface},
    journal::{Exchange, Happening},
    model::NodeId,
    secrets::Secrets,
};

/// A page that is too busy for this goes without its snapshot.
pub const PORTRAIT_TIME: Duration = Duration::from_millis(900);
const SELECTION_CHECK: Duration = Duration::from_millis(200);

/// One frame of a session's screen.
pub struct Picture {
    pub tab_id: String,
    pub jpeg: Vec<u8>,
    pub size: Size,
}

impl Session {
    pub fn secrets(&self) -> &Secrets {
        &self.journal().secrets
    }

    /// `listener` must not wait. There is only one.
    pub fn tap(&self, listener: impl Fn(Happening) + Send + Sync + 'static) {
        self.journal().tap(listener);
    }

    /// Those of the latest requests that are `wanted`, unmasked, and when each began.
    pub fn exchanges(&self, wanted: impl Fn(&Exchange) -> bool) -> Vec<(Instant, Exchange)> {
        self.journal().records().exchanges.iter().filter(|(_, exchange)| wanted(exchange)).cloned().collect()
    }

    /// A tab after an action, which may have closed it or sent it to another page. Gives the id of the tab too.
    pub async fn portrait(&self, tab_id: &str, target: Option<NodeId>) -> Option<(String, Vec<DocumentSnapshot>)> {
        let surface = self.surface(tab_id).or_else(|_| self.surface("")).ok()?;
        if let Some(page) = surface.page() {
            let _ = timeout(PORTRAIT_TIME, page.catch_up()).await;
        }
        Some((surface.id().to_owned(), self.portrait_of(&*surface, target).await?))
    }

    pub(super) async fn portrait_of(
        &self,
        surface: &dyn Surface,
        target: Option<NodeId>,
    ) -> Option<Vec<DocumentSnapshot>> {
        let patience = if surface.native().is_some() { surface.answer_time() } else { PORTRAIT_TIME };
        Some(
            self.masked_portrait(
                timeout(patience, surface.portray(target, &self.secrets().fields())).await.ok()?.ok()?,
            ),
        )
    }

    /// The tab that a WebDriver client is in.
    pub fn relayed_tab(&self) -> String {
        self.backend.lookout().map(Lookout::tab_id).unwrap_or_default()
    }

    /// Whether an element of a WebDriver client's is a password field. `None` if that cannot be told.
    pub async fn takes_password(&self, element: &str) -> Option<bool> {
        self.backend.lookout()?.takes_password(element).await
    }

    /// As `portrait`, for a session that a WebDriver client drives.
    pub async fn relayed_portrait(&self, target: Option<&str>) -> Option<(String, Vec<DocumentSnapshot>)> {
        let lookout = self.backend.lookout()?;
        Some((lookout.tab_id(), self.masked_portrait(lookout.portray(target).await.ok()?)))
    }

    fn masked_portrait(&self, portrait: Portrait) -> Vec<DocumentSnapshot> {
        portrait.secrets.iter().for_each(|secret| self.secrets().teach_heir(secret));
        let masked = |document: DocumentSnapshot| {
            let [url, base_url] = [&document.url, &document.base_url].map(|url| self.secrets().mask_payload(url));
            DocumentSnapshot { url, base_url, ..document }
        };
        portrait.documents.into_iter().map(masked).collect()
    }

    /// The id and the film of the tab that is in use, unless that is `filmed` already.
    fn next_film(&self, filmed: &str) -> Option<(String, BoxStream<'static, Vec<u8>>)> {
        if let Some(lookout) = self.backend.lookout() {
            return Some(lookout.tab_id()).filter(|id| id != filmed).map(|id| (id, lookout.film()));
        }
        self.surface("").ok().filter(|tab| tab.id() != filmed).map(|tab| (tab.id().to_owned(), tab.film()))
    }

    /// What the selected tab shows, until the session ends.
    pub fn film(self: Arc<Self>) -> impl Stream<Item = Picture> {
        let none: BoxStream<'static, Vec<u8>> = stream::pending().boxed();
        stream::unfold((self, String::new(), none), |(session, mut tab_id, mut frames)| async move {
            loop {
                if let Some((selected, film)) = session.next_film(&tab_id) {
                    (tab_id, frames) = (selected, film.chain(stream::pending()).boxed());
                }
                let jpeg = tokio::select! {
                    _ = session.ended() => return None,
                    jpeg = frames.next() => jpeg?,
                    () = sleep(SELECTION_CHECK) => continue,
                };
                let Ok(size) = imagesize::blob_size(&jpeg) else { continue };
                let size = Size { width: size.width as u32, height: size.height as u32 };
                return Some((Picture { tab_id: tab_id.clone(), jpeg, size }, (session, tab_id, frames)));
            }
        })
    }
}
