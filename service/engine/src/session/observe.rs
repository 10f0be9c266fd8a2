//! Waits for the work that an action started, and reports what changed and why.

use std::{sync::LazyLock, time::Duration};

use regex_lite::Regex;
use tokio::time::{Instant, sleep, timeout, timeout_at};
use touchline_proto::{
    Reason, Result,
    v1::{Changes, Event, GetChangesRequest, GetChangesResponse, event::Kind},
};

use super::{
    Session,
    call::{Call, LONG_WAIT},
};
use crate::{
    model::{Field, NodeId, Tree},
    query::normalize,
    view::{self, Baseline, Selection, Writer, clip},
};

const CAP: Duration = Duration::from_secs(5);
/// Loading starts much that nobody waits for, such as long polls.
const CAP_AFTER_LOAD: Duration = Duration::from_millis(2500);
const FIRST_PAUSE: Duration = Duration::from_millis(1);
const LONGEST_PAUSE: Duration = Duration::from_millis(16);
const ANSWER_TIME: Duration = Duration::from_secs(1);
const MAX_PASSING_MESSAGES: usize = 5;
const BODY_START_CHARS: usize = 200;

#[derive(Clone)]
pub(super) struct Settled {
    /// What was still under way at the cap.
    unfinished: Vec<String>,
    readable: bool,
}

/// The start of an HTML error page is all tags, so its text is taken instead.
fn without_markup(body: &str) -> String {
    static MARKUP: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new("(?is)<(style|script|title).*?</(style|script|title)>|<[^>]*>").expect("the pattern is valid")
    });
    let start = clip(body.trim_start(), 14).to_lowercase();
    if start.starts_with("<!doctype html") || start.starts_with("<html") {
        MARKUP.replace_all(body, " ").into()
    } else {
        body.into()
    }
}

impl Session {
    pub async fn get_changes(&self, request: GetChangesRequest) -> Result<GetChangesResponse> {
        let budget = view::budget(request.max_chars)?;
        let call = self.patient_call(&request.tab_id, None, LONG_WAIT)?;
        call.surface.expire();
        Ok(GetChangesResponse { changes: Some(self.until_ended(call.report(budget, Vec::new())).await?) })
    }

    /// An event as callers see it: masked, and with what is known by now.
    pub(super) async fn presented(&self, mut event: Event) -> Event {
        if let Some(Kind::TabOpened(tab) | Kind::TabCrashed(tab)) = &mut event.kind
            && let Ok(surface) = self.surface(&tab.id)
        {
            *tab = self.describe_tab(&*surface).await;
        }
        event.kind.iter_mut().for_each(|kind| self.journal().mask(kind));
        event
    }

    /// Brings the console up to date.
    pub async fn catch_up(&self) {
        let _ = timeout(ANSWER_TIME, self.backend.catch_up()).await;
    }

    async fn take_events(&self) -> Vec<Event> {
        self.catch_up().await;
        let unreported = std::mem::take(&mut self.journal().records().unreported);
        let is_outdated = |index: usize, event: &Event| match &event.kind {
            Some(Kind::Download(download)) => unreported
                .range(index + 1..)
                .any(|later| matches!(&later.kind, Some(Kind::Download(later)) if later.id == download.id)),
            Some(Kind::Dialog(dialog)) if dialog.accepted.is_none() => {
                self.surface(&event.tab_id).ok().and_then(|surface| surface.page()?.dialog()).as_ref() != Some(dialog)
            }
            _ => false,
        };
        let current = unreported.iter().enumerate().filter(|(index, event)| !is_outdated(*index, event));
        let present = |(_, event): (usize, &Event)| self.present_with_body(event.clone());
        futures::future::join_all(current.map(present).collect::<Vec<_>>()).await
    }

    async fn present_with_body(&self, mut event: Event) -> Event {
        if let Some(Kind::Request(request)) = &mut event.kind
            && request.status >= 400
            && request.resource_type != "document"
            && let Ok(Some(body)) = timeout(ANSWER_TIME, self.response_body(request.id)).await
            && let Some(text) = body.utf8_chunks().next()
        {
            let text =
                self.journal().secrets.mask_payload(&without_markup(&clip(text.valid(), 100 * BODY_START_CHARS)));
            request.body_start = clip(&normalize(&text), BODY_START_CHARS).into_owned();
        }
        self.presented(event).await
    }
}

impl Call<'_> {
    fn awaited_url(&self) -> Option<String> {
        self.surface.page()?.awaited_url()
    }

    pub async fn changes(&self, budget: usize, wait_only: bool) -> Result<Changes> {
        let Settled { unfinished, readable } = self.settled.get_or_init(|| self.settle()).await.clone();
        // The action may have closed its own tab.
        let successor =
            self.session.surface(self.surface.id()).is_err().then(|| self.session.patient_call("", None, LONG_WAIT));
        match successor {
            _ if wait_only => Ok(Changes { unfinished, ..Changes::default() }),
            Some(Ok(call)) => call.report(budget, unfinished).await,
            None if readable => self.report(budget, unfinished).await,
            _ => Ok(Changes { unfinished, events: self.session.take_events().await, ..Changes::default() }),
        }
    }

    /// A field once the action's work is done, by when the page may have taken its value back.
    /// Only for a call that waits for that work anyway, and has no more input to send.
    pub async fn settled_field(&self, id: NodeId) -> Option<Field> {
        self.allow(CAP + ANSWER_TIME + self.surface.answer_time());
        let readable = self.settled.get_or_init(|| self.settle()).await.readable;
        if readable { self.surface.field(id).await.ok() } else { None }
    }

    async fn settle(&self) -> Settled {
        let (journal, tab_id) = (self.session.journal(), self.surface.id());
        let finished = |unfinished| Settled { unfinished, readable: true };
        journal.records().traffic.begin_settling();
        let cap = Instant::now() + if self.loads_a_page { CAP_AFTER_LOAD } else { CAP };
        let mut pause = FIRST_PAUSE;
        loop {
            let arrivals = journal.records().traffic.arrivals;
            let was_loading = self.awaited_url().is_some();
            let answered_by = cap.max(Instant::now() + self.surface.answer_time());
            let answer = match was_loading {
                true => None,
                false => timeout_at(answered_by, self.surface.pending_work()).await.ok(),
            };
            let awaited = self.awaited_url().map(|url| format!("loading {}", clip(&url, 200)));
            let mut work = match answer {
                Some(Ok(work)) => work,
                Some(Err(error)) if error.reason == Reason::StaleRef => vec!["the document is loading".to_owned()],
                Some(Err(_)) => return finished(Vec::new()),
                None if was_loading || awaited.is_some() => Vec::new(),
                None => return finished(vec![self.surface.recover().await.unwrap_or("the page is busy").to_owned()]),
            };
            let readable = awaited.is_none();
            work.extend(awaited);
            {
                let traffic = &journal.records().traffic;
                work.extend(traffic.pending(tab_id));
                if Instant::now() >= cap || (work.is_empty() && traffic.arrivals == arrivals && !was_loading) {
                    work.extend(traffic.streaming(tab_id));
                    return Settled {
                        unfinished: work.iter().map(|label| journal.secrets.mask_payload(label)).collect(),
                        readable,
                    };
                }
            }
            sleep(pause).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    async fn report(&self, budget: usize, mut unfinished: Vec<String>) -> Result<Changes> {
        self.session.state.lock().forget_closed(&self.session.backend.surfaces());
        let mut call = self.session.patient_call(self.surface.id(), None, LONG_WAIT)?;
        call.follows_on = true;
        let look = || async { Ok(call.whole_tree(true).await?) };
        let mut changes = match call.run(call.retry(look)).await {
            Ok(tree) => self.compare(tree, budget),
            // The events tell of these.
            Err(error) if matches!(error.reason, Reason::DialogOpen | Reason::PageCrashed | Reason::TabClosed) => {
                Changes::default()
            }
            Err(error) => {
                unfinished.push(error.message);
                Changes::default()
            }
        };
        let url = self.surface.page().map(|page| page.url()).unwrap_or_default();
        let known_url = self
            .session
            .state
            .lock()
            .views
            .get_mut(self.surface.id())
            .map(|view| std::mem::replace(&mut view.url, url.clone()));
        if changes.is_snapshot || known_url.is_some_and(|known| known != url) {
            changes.tab = Some(self.session.describe_tab(&*self.surface).await);
        }
        Ok(Changes { unfinished, events: self.session.take_events().await, ..changes })
    }

    fn compare(&self, tree: Tree, budget: usize) -> Changes {
        let mut messages = tree.messages;
        let secrets = &self.session.journal().secrets;
        let state = &mut *self.session.state.lock();
        let known = state.views.entry(self.surface.id().to_owned()).or_default();
        let mut writer = Writer { refs: &mut state.refs, secrets };
        let baseline = known.baseline.take();

        if !messages.is_empty() {
            // A clock or a counter is not a message, so numbers are not compared.
            let gist = |text: &str| text.replace(|c: char| !c.is_alphabetic(), "");
            let nodes = tree.nodes.iter().chain(baseline.iter().flat_map(|baseline| &baseline.nodes));
            let mut said: String =
                nodes.flat_map(|node| [gist(&node.name), gist(node.value.as_deref().unwrap_or(""))]).collect();
            messages.retain(|message| {
                let is_new = !said.contains(&gist(message));
                said += &gist(message);
                is_new
            });
            messages.drain(..messages.len().saturating_sub(MAX_PASSING_MESSAGES));
            messages.iter_mut().for_each(|message| secrets.mask_in_place(message));
        }

        let diff = baseline.and_then(|baseline| view::diff(&baseline, &tree.nodes, budget, &mut writer));
        let is_snapshot = diff.is_none();
        let (text, shown) = diff.map(|diff| (diff.text, diff.shown)).unwrap_or_else(|| {
            let snapshot = view::snapshot(&tree.nodes, Selection::default(), budget, &mut writer);
            (snapshot.text, snapshot.shown)
        });
        known.baseline = Some(Baseline::new(tree.nodes, &shown, &state.refs));
        Changes { text, is_snapshot, passing_messages: messages, ..Changes::default() }
    }
}
