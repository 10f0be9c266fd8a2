//! What is known of a tab in any browser: where it is, where it is going, and what keeps it from answering.

use std::{
    collections::VecDeque,
    ops::{Deref, DerefMut},
    time::Duration,
};

use tokio::{
    sync::watch,
    time::{Instant, timeout_at},
};
use touchline_engine::{
    driver::{Destination, Shown},
    url::is_within_document,
};
use touchline_proto::{
    Error, Reason, Result,
    v1::{Dialog, History, LoadState, PageLoad},
};

use crate::watch_until;

/// How long something that was announced, but may never come, is waited for.
pub(crate) const ANNOUNCEMENT_TIME: Duration = Duration::from_secs(1);
pub(crate) const RESPONSE_TIME: Duration = Duration::from_secs(5);
/// Short, since a page that is streamed can be used long before its end.
const PARSE_TIME: Duration = Duration::from_secs(1);
/// Long enough for a small file to be reported as complete.
const DOWNLOAD_TIME: Duration = Duration::from_millis(500);

/// `Own` is what one protocol keeps beside this.
#[derive(Default)]
pub(crate) struct State<Own> {
    pub own: Own,
    pub url: String,
    pub navigation: Option<Navigation>,
    /// How far the latest navigation that the page itself asked for has come.
    pub transit: Option<Transit>,
    /// Rises with each navigation, also within a document.
    pub arrivals: u64,
    /// Rises with each new top document.
    pub commits: u64,
    pub loaded: LoadState,
    /// When the latest navigation to a new document began, and how far it has come.
    pub timing: Option<(Instant, PageLoad)>,
    /// The document is the browser's error page.
    pub unreachable: bool,
    pub status: u32,
    pub awaited_popups: VecDeque<(String, Instant)>,
    /// When a download last began or ended, and whether it is still running.
    pub download: Option<(Instant, bool)>,
    pub dialog: Option<Dialog>,
    pub dialogs_closed: u64,
    pub crashed: bool,
    pub closing: bool,
    pub closed: bool,
}

impl<Own> Deref for State<Own> {
    type Target = Own;

    fn deref(&self) -> &Own {
        &self.own
    }
}

impl<Own> DerefMut for State<Own> {
    fn deref_mut(&mut self) -> &mut Own {
        &mut self.own
    }
}

/// A new top document that is on its way.
pub(crate) struct Navigation {
    pub url: String,
    /// `Some` while the page has only asked for it, which the browser may ignore.
    pub asked: Option<Instant>,
}

/// The time between a page asking for another and that one being parsed, in which a call would meet the wrong page.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Transit {
    Asked(Instant),
    Committed(Instant),
}

pub(crate) fn not_loaded(url: &str, cause: &str) -> Error {
    Error::new(Reason::NavigationFailed, format!("{url} could not be loaded: {cause}"))
}

pub(crate) fn end_of_history(step: History) -> Error {
    let which = if step == History::Back { "earlier" } else { "later" };
    Error::new(Reason::NoEffect, format!("this tab's history has no {which} page"))
}

fn millis_since(start: Instant) -> u32 {
    start.elapsed().as_millis().try_into().unwrap_or(u32::MAX)
}

impl<Own: Default> State<Own> {
    /// Of a tab that has just appeared at `url`. `awaited` is the URL that it was opened for.
    pub fn opening(url: &str, awaited: Option<String>) -> Self {
        let mut state = Self { url: awaited.as_deref().unwrap_or(url).to_owned(), ..Self::default() };
        if let Some(url) = awaited {
            state.note_request(url);
        }
        state
    }
}

impl<Own> State<Own> {
    /// Why the page cannot answer, if it cannot.
    pub fn blockage(&self) -> Option<Error> {
        if self.closed {
            Some(Error::new(Reason::TabClosed, "the tab was closed"))
        } else if self.crashed {
            Some(Error::new(Reason::PageCrashed, "the tab's process has died; navigate to revive it"))
        } else {
            let open = |dialog: &Dialog| {
                format!("the {} dialog {:?} is open; accept or dismiss it", dialog.kind, dialog.message)
            };
            self.dialog.as_ref().map(|dialog| Error::new(Reason::DialogOpen, open(dialog)))
        }
    }

    pub fn awaited_url(&self) -> Option<String> {
        let is_recent = |since: &Instant| since.elapsed() < ANNOUNCEMENT_TIME;
        let navigation = self.navigation.as_ref().filter(|known| known.asked.as_ref().is_none_or(is_recent));
        let popup = self.awaited_popups.iter().find(|(_, since)| is_recent(since)).map(|(url, _)| url.clone());
        let download = self
            .download
            .filter(|(since, running)| *running && since.elapsed() < DOWNLOAD_TIME)
            .map(|_| "a download".to_owned());
        navigation.map(|known| known.url.clone()).or(popup).or(download).filter(|_| self.blockage().is_none())
    }

    pub fn shown(&self) -> Shown {
        Shown { document: self.commits, is_error_page: self.unreachable }
    }

    /// Gives a test of whether a later state has arrived at `to`. The old page may rewrite its address meanwhile.
    pub fn arrival_at(&self, to: &Destination) -> impl Fn(&Self) -> bool + use<Own> {
        let (arrivals, commits) = (self.arrivals, self.commits);
        let may_stay = match to {
            Destination::Url(url) => is_within_document(&self.url, url),
            Destination::History(step) => matches!(step, History::Back | History::Forward),
        };
        move |state| state.commits > commits || (may_stay && state.arrivals > arrivals && state.navigation.is_none())
    }

    /// Until when the present stage of a transit is waited for.
    pub fn transit_limit(&self) -> Option<Instant> {
        match (self.transit?, &self.navigation) {
            (Transit::Asked(at), Some(Navigation { asked: Some(_), .. })) => Some(at + ANNOUNCEMENT_TIME),
            (Transit::Asked(at), Some(_)) => Some(at + RESPONSE_TIME),
            (Transit::Committed(at), None) if self.loaded < LoadState::DomContentLoaded => Some(at + PARSE_TIME),
            _ => None,
        }
    }

    /// The page has asked for another.
    pub fn note_request(&mut self, url: String) {
        self.navigation = Some(Navigation { url, asked: Some(Instant::now()) });
        self.transit = Some(Transit::Asked(Instant::now()));
    }

    /// The browser has begun to load what the page asked for. Without a `url`, it is the one that was announced.
    pub fn note_start(&mut self, url: Option<String>) {
        let url = url.or(self.navigation.take().map(|known| known.url)).unwrap_or_else(|| "the next page".into());
        self.navigation = Some(Navigation { url, asked: None });
        self.transit = Some(Transit::Asked(Instant::now()));
        self.start_clock();
    }

    pub fn start_clock(&mut self) {
        self.timing = Some((Instant::now(), PageLoad::default()));
    }

    /// A new document has replaced the old one.
    pub fn note_commit(&mut self, url: String) {
        (self.url, self.loaded, self.arrivals) = (url, LoadState::Commit, self.arrivals + 1);
        (self.navigation, self.crashed, self.commits) = (None, false, self.commits + 1);
        self.transit = self.transit.map(|_| Transit::Committed(Instant::now()));
        if let Some((began, load)) = &mut self.timing {
            (load.url, load.commit_ms) = (self.url.clone(), millis_since(*began));
        }
    }

    pub fn note_move_within_document(&mut self, url: String) {
        self.navigation.take_if(|navigation| navigation.url == url);
        (self.url, self.arrivals) = (url, self.arrivals + 1);
    }

    pub fn note_parsed(&mut self) {
        self.loaded = self.loaded.max(LoadState::DomContentLoaded);
        self.timing.iter_mut().for_each(|(began, load)| load.dom_content_loaded_ms = millis_since(*began));
    }

    /// Gives the load's times, if its start was seen.
    pub fn note_loaded(&mut self) -> Option<PageLoad> {
        self.loaded = LoadState::Load;
        let (began, load) = self.timing.take_if(|(_, load)| !load.url.is_empty())?;
        Some(PageLoad { load_ms: millis_since(began), ..load })
    }

    pub fn note_dialog_closed(&mut self, accepted: bool) {
        let stays = self.dialog.take().is_some_and(|dialog| dialog.kind == "beforeunload") && !accepted;
        self.navigation.take_if(|_| stays);
        self.dialogs_closed += 1;
    }

    pub fn note_download(&mut self, running: bool) {
        self.download = Some((Instant::now(), running));
        self.navigation.take_if(|_| running);
    }

    pub fn take_awaited_popup(&mut self) -> Option<String> {
        self.awaited_popups.retain(|(_, since)| since.elapsed() < ANNOUNCEMENT_TIME);
        self.awaited_popups.pop_front().map(|(url, _)| url)
    }
}

/// A tab's state, whose changes can be waited for.
pub(crate) struct Watched<Own>(watch::Sender<State<Own>>);

impl<Own> Watched<Own> {
    pub fn new(state: State<Own>) -> Self {
        Self(watch::Sender::new(state))
    }

    pub fn borrow(&self) -> watch::Ref<'_, State<Own>> {
        self.0.borrow()
    }

    pub fn change<T>(&self, change: impl FnOnce(&mut State<Own>) -> T) -> T {
        let mut result = None;
        self.0.send_modify(|state| result = Some(change(state)));
        result.expect("the change has been made")
    }

    pub fn check(&self) -> Result<()> {
        self.borrow().blockage().map_or(Ok(()), Err)
    }

    /// Waits until `look` finds something in the state.
    pub async fn until<T>(&self, look: impl FnMut(&State<Own>) -> Option<T>) -> T {
        watch_until(&self.0, look).await
    }

    /// A page that has crashed or shows a dialog never answers, so its answer is raced against that.
    pub async fn unless_blocked<T>(&self, answer: impl Future<Output = Result<T>>) -> Result<T> {
        tokio::select! {
            biased;
            answer = answer => answer.map_err(|error| self.check().err().unwrap_or(error)),
            blockage = self.until(State::blockage) => Err(blockage),
        }
    }

    /// Waits for a step of a navigation. A crash from before does not stop it, since navigating is the cure.
    pub async fn step<T>(&self, step: impl Future<Output = Result<T>>) -> Result<T> {
        let mut was_crashed = self.borrow().crashed;
        let blocked = self.until(|state| {
            was_crashed &= state.crashed;
            state.blockage().filter(|blockage| !(was_crashed && blockage.reason == Reason::PageCrashed))
        });
        tokio::select! {
            biased;
            done = step => done,
            blockage = blocked => Err(blockage),
        }
    }

    pub async fn reach(&self, mut is_there: impl FnMut(&State<Own>) -> bool) -> Result<()> {
        self.step(async {
            self.until(|state| is_there(state).then_some(())).await;
            Ok(())
        })
        .await
    }

    /// Runs `go`, which tells whether a new document came, and waits for that to load. Gives its status, or 0.
    pub async fn load(&self, go: impl Future<Output = Result<bool>>, until: LoadState) -> Result<u32> {
        self.check().or_else(|blockage| if blockage.reason == Reason::PageCrashed { Ok(()) } else { Err(blockage) })?;
        let until = if until == LoadState::Unspecified { LoadState::Load } else { until };
        self.change(|state| state.transit = None);
        let commits = self.borrow().commits;
        let load = async {
            let is_new = go.await?;
            self.reach(|state| !is_new || state.loaded >= until).await.map(|()| is_new)
        };
        match load.await {
            Ok(false) => Ok(0),
            // A dialog of the new page is a part of it. One of the old page has stopped the navigation.
            Err(error) if error.reason != Reason::DialogOpen || self.borrow().commits == commits => Err(error),
            _ => Ok(self.borrow().status),
        }
    }

    /// Waits for the page that this one has asked for. By the end of `fence`, any such request is known.
    pub async fn complete_transit(&self, fence: Option<impl Future<Output = ()>>) {
        let wait = async {
            // A navigation that is under way holds the fence back.
            if let Some(fence) = fence {
                tokio::select! {
                    () = fence => {}
                    _ = self.until(State::transit_limit) => {}
                }
            }
            let limit = || self.borrow().transit_limit().filter(|limit| *limit > Instant::now());
            while let Some(limit) = limit() {
                let _ =
                    timeout_at(limit, self.until(|state| (state.transit_limit() != Some(limit)).then_some(()))).await;
            }
            Ok(())
        };
        let _ = self.unless_blocked(wait).await;
    }

    /// Sends an answer, and waits until the dialog has gone. The next one may have opened by then.
    pub async fn close_dialog<T>(&self, answer: impl AsyncFnOnce() -> Result<T>) -> Result<()> {
        let answered = self.borrow().dialogs_closed;
        answer().await?;
        self.until(|state| (state.dialogs_closed > answered || state.dialog.is_none()).then_some(())).await;
        Ok(())
    }
}
