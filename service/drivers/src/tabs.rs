//! A session's tabs, oldest first.

use std::sync::{
    Arc,
    atomic::{AtomicU32, Ordering::Relaxed},
};

use tokio::sync::watch;
use touchline_engine::{driver::Surface, journal::Journal};
use touchline_proto::v1::{Tab, event::Kind};

use crate::{
    script::{Host, ScriptSurface},
    watch_until,
};

pub(crate) struct Tabs<H> {
    open: watch::Sender<Vec<Arc<ScriptSurface<H>>>>,
    made: AtomicU32,
}

impl<H> Default for Tabs<H> {
    fn default() -> Self {
        Self { open: watch::Sender::default(), made: AtomicU32::new(0) }
    }
}

impl<H: Host + 'static> Tabs<H> {
    pub fn new_id(&self) -> String {
        format!("t{}", self.made.fetch_add(1, Relaxed) + 1)
    }

    pub fn hosts(&self) -> Vec<Arc<H>> {
        self.open.borrow().iter().map(|surface| surface.host.clone()).collect()
    }

    pub fn find(&self, is_wanted: impl Fn(&H) -> bool) -> Option<Arc<H>> {
        self.hosts().into_iter().find(|host| is_wanted(host))
    }

    pub fn surface(&self, is_wanted: impl Fn(&H) -> bool) -> Option<Arc<ScriptSurface<H>>> {
        self.open.borrow().iter().find(|surface| is_wanted(&surface.host)).cloned()
    }

    pub fn surfaces(&self) -> Vec<Arc<dyn Surface>> {
        self.open.borrow().iter().map(|surface| surface.clone() as Arc<dyn Surface>).collect()
    }

    /// Waits for a tab to be added.
    pub async fn appearance(&self, is_wanted: impl Fn(&H) -> bool) -> Arc<ScriptSurface<H>> {
        watch_until(&self.open, |tabs| tabs.iter().find(|surface| is_wanted(&surface.host)).cloned()).await
    }

    /// `journal` is given for what the page has done. What we do is no news.
    pub fn add(&self, host: Arc<H>, journal: Option<&Journal>) {
        let opened = Tab { id: host.id().to_owned(), url: host.url(), ..Tab::default() };
        self.open.send_modify(|tabs| tabs.push(Arc::new(ScriptSurface::new(host))));
        journal.inspect(|journal| journal.record(&opened.id.clone(), Kind::TabOpened(opened)));
    }

    pub fn remove(&self, host: &H, journal: Option<&Journal>) {
        let Some((index, _)) = (0..).zip(self.hosts()).find(|(_, other)| other.id() == host.id()) else { return };
        self.open.send_modify(|tabs| tabs.retain(|other| other.host.id() != host.id()));
        let closed = Tab { id: host.id().to_owned(), index, url: host.url(), ..Tab::default() };
        journal.inspect(|journal| journal.record(host.id(), Kind::TabClosed(closed)));
    }
}
