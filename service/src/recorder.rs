//! Records one session: its calls, what its pages do, and for a full trace what they show.

mod action;
mod row;

use std::{
    future::ready,
    sync::{Arc, Weak},
    time::Duration,
};

use futures::StreamExt;
use parking_lot::Mutex;
use tokio::{
    sync::watch,
    time::{Instant, sleep, timeout},
};
use touchline_engine::{
    Picture, Session, Step,
    journal::{self, Happening},
};
use touchline_proto::{
    Error, Reason, Result, Rpc,
    v1::{
        self, AddToTraceRequest, Blob, Caller, CreateSessionRequest, DomSnapshot, ScreenFrame, TraceLevel, app::Source,
        trace_event::Kind,
    },
};
use touchline_trace::Recording;

pub use self::row::{Outcome, Row, Sway};
use self::{
    action::{Ending, Ongoing},
    row::Rows,
};
use crate::runs::Runs;

pub const MAX_DETAIL_CHARS: usize = 300;
pub const MAX_RESPONSE_CHARS: usize = 10_000;
/// A call that ends sooner is recorded once, and not also as it begins.
const ANNOUNCEMENT_DELAY: Duration = Duration::from_millis(50);
const SETTLING_TIME: Duration = Duration::from_secs(2);
const CALLS_END_TIME: Duration = Duration::from_secs(5);
const MAX_BODY_BYTES: usize = 8 << 20;
/// The kinds of resources that snapshots are drawn with.
const LOOKS: [&str; 3] = ["stylesheet", "image", "font"];

pub struct Recorder {
    pub session: Arc<Session>,
    pub info: v1::Session,
    runs: Arc<Runs>,
    /// `None` until the first call, so that a session that does nothing leaves nothing.
    track: Mutex<Option<Track>>,
    latest_picture: Mutex<Option<Picture>>,
    /// Each task that is still fetching something for the trace holds a receiver.
    errands: watch::Sender<()>,
    /// So does each call that is under way.
    calls: watch::Sender<()>,
    rows: Mutex<Rows>,
}

struct Track {
    recording: Arc<Recording>,
    /// It is the session's, and ends with it. Otherwise it is an attempt's, which the runner ends.
    is_own: bool,
}

pub fn blob(mime_type: &str, content: Vec<u8>) -> Blob {
    Blob { mime_type: mime_type.to_owned(), content, ..Blob::default() }
}

/// Calls `announce` if the work is slow.
async fn announcing<T>(mut work: impl Future<Output = T> + Unpin, announce: impl FnOnce()) -> T {
    tokio::select! {
        biased;
        result = &mut work => result,
        () = sleep(ANNOUNCEMENT_DELAY) => {
            announce();
            work.await
        }
    }
}

impl Recorder {
    pub fn start(session: Arc<Session>, info: v1::Session, runs: Arc<Runs>) -> Arc<Self> {
        let (track, latest_picture, errands, calls, rows) = Default::default();
        let recorder = Arc::new(Self { session, info, runs, track, latest_picture, errands, calls, rows });
        let weak = Arc::downgrade(&recorder);
        if recorder.level() != TraceLevel::Off {
            recorder.session.tap(move |happening| Weak::upgrade(&weak).into_iter().for_each(|it| it.hear(&happening)));
        }
        if recorder.is_full() {
            let filming = recorder.clone();
            tokio::spawn(recorder.session.clone().film().for_each(move |picture| {
                filming.current().iter().for_each(|recording| filming.record_picture(recording, &picture));
                *filming.latest_picture.lock() = Some(picture);
                ready(())
            }));
        }
        recorder
    }

    pub fn level(&self) -> TraceLevel {
        self.info.trace()
    }

    fn is_full(&self) -> bool {
        self.level() == TraceLevel::Full
    }

    fn current(&self) -> Option<Arc<Recording>> {
        self.track.lock().as_ref().map(|track| track.recording.clone()).filter(|recording| !recording.is_closed())
    }

    /// The recording that a call goes into: that of its attempt, else the current one, else a new one.
    fn follow(self: &Arc<Self>, caller: &Caller) -> Arc<Recording> {
        let mut track = self.track.lock();
        let of_attempt = self.runs.recording_of(caller, self).map(|recording| Track { recording, is_own: false });
        let next = match (&*track, of_attempt) {
            (Some(now), Some(next)) if now.recording.id() == next.recording.id() => return next.recording,
            (Some(now), None) if !now.recording.is_closed() => return now.recording.clone(),
            (_, next) => {
                next.unwrap_or_else(|| Track { recording: self.runs.record_alone(caller, self), is_own: true })
            }
        };
        let recording = next.recording.clone();
        if let Some(former) = track.replace(next).filter(|former| former.is_own) {
            self.errand(async move { _ = former.recording.finish(None).await });
        }
        drop(track);
        self.record(&recording, Instant::now(), "", Kind::Session(self.info.clone()));
        self.latest_picture.lock().iter().for_each(|picture| self.record_picture(&recording, picture));
        let is_needed = |it: &journal::Exchange| {
            self.is_full() && it.request.finished && LOOKS.contains(&&*it.request.resource_type)
        };
        for (began, exchange) in self.session.exchanges(is_needed) {
            self.record_exchange(recording.clone(), began, &exchange, true);
        }
        recording
    }

    fn record(&self, recording: &Arc<Recording>, at: Instant, tab_id: &str, kind: Kind) {
        recording.record(at, &self.info.id, tab_id, kind);
    }

    fn errand(&self, work: impl Future<Output = ()> + Send + 'static) {
        let under_way = self.errands.subscribe();
        tokio::spawn(async move {
            work.await;
            drop(under_way);
        });
    }

    /// Answers `request` with `answer`, and records that.
    pub async fn call<R: Rpc + Clone, F: Future<Output = Result<R::Response>>>(
        self: &Arc<Self>,
        request: R,
        caller: Caller,
        answer: impl FnOnce(R) -> F,
    ) -> Result<R::Response> {
        if self.level() == TraceLevel::Off || R::TRAITS.unrecorded || caller.unrecorded {
            return answer(request).await;
        }
        let _under_way = self.calls.subscribe();
        let step = Step::new(self.is_full() && R::TRAITS.input);
        let ongoing = Ongoing::new(self, self.follow(&caller), step.clone(), request.clone(), caller.stack);
        // Boxed, since a debug build has no room on its stack for copies of an action's future.
        let result = announcing(Box::pin(step.follow(answer(request))), || ongoing.announce()).await;
        ongoing.end(&result);
        result
    }

    /// Records the emulation and the login that the session began with, as the calls that would set them.
    pub async fn note_options(self: &Arc<Self>, request: &CreateSessionRequest, caller: &Caller) {
        let Some(options) = &request.browser else { return };
        if options.emulation.as_ref().is_some_and(|emulation| *emulation != v1::Emulation::default()) {
            let request = v1::EmulateRequest { emulation: options.emulation.clone(), ..Default::default() };
            let _ = self.call(request, caller.clone(), |_| ready(Ok(Default::default()))).await;
        }
        if options.storage_state.is_some() {
            let request = v1::SetStorageStateRequest { state: options.storage_state.clone(), ..Default::default() };
            let _ = self.call(request, caller.clone(), |_| ready(Ok(Default::default()))).await;
        }
    }

    /// `origin` tells where a staged app came from.
    pub async fn note_phone(
        self: &Arc<Self>,
        request: &CreateSessionRequest,
        caller: &Caller,
        origin: impl Fn(&Source) -> Source,
    ) {
        let mut options = request.mobile.clone().unwrap_or_default();
        options.app.iter_mut().for_each(|app| app.source = app.source.as_ref().map(&origin));
        self.note_opening(CreateSessionRequest { mobile: Some(options), ..Default::default() }, caller).await;
    }

    /// Records how a session began, which a test that is made from the trace has to repeat.
    pub async fn note_opening(self: &Arc<Self>, options: CreateSessionRequest, caller: &Caller) {
        let request = CreateSessionRequest { platform: self.info.platform.clone(), ..options };
        let _ = self.call(request, caller.clone(), |_| ready(Ok(Default::default()))).await;
    }

    /// The snapshot after an action is taken while its answer is on the way.
    fn record_ending(
        self: &Arc<Self>,
        recording: &Arc<Recording>,
        began: Instant,
        Ending { action, notes, image }: Ending,
    ) {
        let (action_id, tab_id) = (action.id, notes.tab_id);
        let snapshot = move |after, documents| Kind::Snapshot(DomSnapshot { action_id, after, documents });
        self.record(recording, began, &tab_id, Kind::Action(action));
        if !self.is_full() {
            return;
        }
        if let Some((at, documents)) = notes.before {
            self.record(recording, at, &tab_id, snapshot(false, documents));
        }
        if let Some(body) = image {
            let attachment = v1::Attachment { name: "screenshot".into(), body: Some(body), action_id };
            self.record(recording, Instant::now(), &tab_id, Kind::Attachment(attachment));
        }
        let (recorder, recording) = (self.clone(), recording.clone());
        self.errand(async move {
            if let Some((tab_id, documents)) = recorder.session.portrait(&tab_id, notes.target).await {
                recorder.record(&recording, Instant::now(), &tab_id, snapshot(true, documents));
            }
        });
    }

    fn hear(self: Arc<Self>, happening: &Happening) {
        let Some(recording) = self.current() else { return };
        match happening {
            Happening::Event(event) => {
                self.record(&recording, Instant::now(), &event.tab_id, Kind::Event(event.clone()))
            }
            Happening::Exchange(began, exchange) => self.record_exchange(recording, *began, exchange, false),
        }
    }

    fn record_picture(&self, recording: &Arc<Recording>, Picture { tab_id, jpeg, size }: &Picture) {
        let frame = ScreenFrame { image: Some(blob("image/jpeg", jpeg.clone())), size: Some(*size) };
        self.record(recording, Instant::now(), tab_id, Kind::Frame(frame));
    }

    fn record_exchange(
        self: &Arc<Self>,
        recording: Arc<Recording>,
        began: Instant,
        made: &journal::Exchange,
        inherited: bool,
    ) {
        let (recorder, made) = (self.clone(), made.clone());
        self.errand(async move {
            let (secrets, request) = (recorder.session.secrets(), made.request);
            let length = made.response_headers.get("content-length").and_then(|length| length.parse().ok());
            let is_wanted = recorder.is_full()
                && request.finished
                && length.is_none_or(|length: usize| length <= MAX_BODY_BYTES)
                && !matches!(&*request.resource_type, "script" | "media" | "eventsource");
            let received = match is_wanted {
                true => timeout(SETTLING_TIME, recorder.session.response_body(request.id)).await.ok().flatten(),
                false => None,
            };
            let body = |content: Vec<u8>, headers: &std::collections::BTreeMap<String, String>| {
                let is_kept = recorder.is_full() && (1..=MAX_BODY_BYTES).contains(&content.len());
                is_kept.then(|| blob(headers.get("content-type").map_or("", String::as_str), content))
            };
            let exchange = v1::Exchange {
                request: Some(v1::NetworkRequest { url: secrets.mask_payload(&request.url), ..request }),
                request_body: body(made.request_body, &made.request_headers),
                response_body: body(received.unwrap_or_default(), &made.response_headers),
                request_headers: secrets.mask_headers(&made.request_headers),
                response_headers: secrets.mask_headers(&made.response_headers),
                inherited,
            };
            recorder.record(&recording, began, &made.tab_id, Kind::Exchange(exchange));
        });
    }

    pub fn add(self: &Arc<Self>, request: AddToTraceRequest, caller: &Caller) {
        let has_attachments = !request.attachments.is_empty() && self.level() != TraceLevel::Off;
        // Sources that come after their attempt has ended are no reason for a new trace.
        let Some(recording) = (if has_attachments { Some(self.follow(caller)) } else { self.current() }) else {
            return;
        };
        let sources = request.sources.into_iter().filter(|_| self.is_full()).map(Kind::Source);
        for kind in request.attachments.into_iter().map(Kind::Attachment).chain(sources) {
            self.record(&recording, Instant::now(), "", kind);
        }
    }

    /// Waits for snapshots and bodies that are on their way, and records the requests that have not ended.
    pub async fn settle(self: &Arc<Self>) {
        self.end_search();
        if let Some(recording) = self.current() {
            self.session.catch_up().await;
            for (began, exchange) in self.session.exchanges(|exchange| !exchange.request.finished) {
                self.record_exchange(recording.clone(), began, &exchange, false);
            }
        }
        let _ = timeout(SETTLING_TIME, self.errands.closed()).await;
    }

    /// The session's trace, with all that has happened so far on the disk. `None` if its latest has ended.
    pub async fn flush(self: &Arc<Self>) -> Result<Option<v1::Trace>> {
        if self.level() == TraceLevel::Off {
            let message = "the session records no trace; open it with trace \"actions\" or \"full\"";
            return Err(Error::new(Reason::NotFound, message));
        }
        let is_unused = self.track.lock().is_none();
        let Some(recording) = is_unused.then(|| self.follow(&Caller::default())).or_else(|| self.current()) else {
            return Ok(None);
        };
        self.settle().await;
        Ok(Some(recording.flush().await))
    }

    /// For when the session has ended.
    pub async fn finish(self: &Arc<Self>) {
        // The calls that its end has cut short are steps too, and the last of them tells what happened.
        let _ = timeout(CALLS_END_TIME, self.calls.closed()).await;
        self.settle().await;
        let own = self.track.lock().as_ref().filter(|track| track.is_own).map(|track| track.recording.clone());
        if let Some(recording) = own {
            recording.finish(None).await;
        }
    }
}
