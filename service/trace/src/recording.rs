//! A trace while it is being made. Events wait in a bounded queue, and go to the disk a few times a second, off the
//! threads that answer calls.

mod masking;
mod writer;

use std::{
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
    time::{Duration, SystemTime},
};

use parking_lot::Mutex;
use prost::Message;
use tokio::time::Instant;
use touchline_proto::{
    to_wire,
    v1::{Action, Attempt, Failure, Trace, TraceEvent, Verdict, trace_event::Kind},
};

pub use self::masking::Mask;
use self::writer::Writer;
pub(crate) use self::writer::tally;
use crate::Store;

const WRITE_DELAY: Duration = Duration::from_millis(200);
/// Beyond this, only actions are queued. They come at the pace of calls, and all else at that of the page.
const MAX_QUEUED_BYTES: usize = 32 << 20;

pub struct Recording {
    id: String,
    began: Instant,
    actions: AtomicU32,
    queue: Mutex<Queue>,
    writer: Mutex<Writer>,
}

#[derive(Default)]
struct Queue {
    events: Vec<TraceEvent>,
    bytes: usize,
    has_overflowed: bool,
    is_closed: bool,
    /// Of the latest action that has ended.
    last_failure: Option<Failure>,
}

impl Recording {
    /// With no test, it is named after its first URL.
    pub fn start(store: Arc<Store>, owner: &str, attempt: Option<Attempt>, mask: Arc<dyn Mask>) -> Arc<Self> {
        let id = store.new_id();
        let summary = Trace {
            id: id.clone(),
            owner: owner.to_owned(),
            name: attempt.iter().flat_map(|attempt| &attempt.test).map(|test| &*test.name).collect(),
            verdict: Verdict::Running.into(),
            start_time: Some(SystemTime::now().into()),
            attempt: attempt.map(|attempt| Attempt { verdict: Verdict::Running.into(), ..attempt }),
            ..Trace::default()
        };
        let writer = Mutex::new(Writer::new(store, summary, mask));
        Arc::new(Self { id, began: Instant::now(), actions: AtomicU32::new(0), queue: Mutex::default(), writer })
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn next_action_id(&self) -> u32 {
        self.actions.fetch_add(1, Relaxed) + 1
    }

    pub fn is_closed(&self) -> bool {
        self.queue.lock().is_closed
    }

    /// Of the latest action that has ended.
    pub fn last_failure(&self) -> Option<Failure> {
        self.queue.lock().last_failure.clone()
    }

    /// Never waits, and never fails. Blobs bring their content.
    pub fn record(self: &Arc<Self>, at: Instant, session_id: &str, tab_id: &str, kind: Kind) {
        let time_ms = at.saturating_duration_since(self.began).as_secs_f64() * 1000.0;
        let event = TraceEvent { time_ms, session_id: session_id.into(), tab_id: tab_id.into(), kind: Some(kind) };
        let mut queue = self.queue.lock();
        if queue.is_closed {
            return;
        }
        if queue.bytes > MAX_QUEUED_BYTES && !matches!(event.kind, Some(Kind::Action(_))) {
            queue.has_overflowed = true;
            return;
        }
        if let Some(Kind::Action(action @ Action { finished: true, .. })) = &event.kind {
            queue.last_failure.clone_from(&action.failure);
        }
        if queue.events.is_empty() {
            let recording = self.clone();
            tokio::spawn(async move {
                tokio::time::sleep(WRITE_DELAY).await;
                recording.write(|_| ()).await
            });
        }
        queue.bytes += event.encoded_len();
        queue.events.push(event);
    }

    /// Writes all that has been recorded, and masks in all of it the secrets that are known by now.
    pub async fn flush(self: &Arc<Self>) -> Trace {
        self.write(Writer::remask).await
    }

    /// `attempt` is how the test's attempt ended. With none, the last action decides the verdict.
    pub async fn finish(self: &Arc<Self>, attempt: Option<Attempt>) -> Trace {
        self.queue.lock().is_closed = true;
        self.write(|writer| writer.finish(attempt)).await
    }

    /// Removes the trace, unless someone has pinned it meanwhile. Then it is finished and returned.
    pub async fn discard(self: &Arc<Self>, attempt: Attempt) -> Option<Trace> {
        self.queue.lock().is_closed = true;
        let recording = self.clone();
        let is_gone = tokio::task::spawn_blocking(move || recording.writer.lock().remove_unless_pinned()).await;
        if is_gone.unwrap_or(true) { None } else { Some(self.finish(Some(attempt)).await) }
    }

    async fn write(self: &Arc<Self>, then: impl FnOnce(&mut Writer) + Send + 'static) -> Trace {
        let recording = self.clone();
        let write = move || {
            // The queue is taken under the writer's lock, so that batches keep their order.
            let mut writer = recording.writer.lock();
            let (events, has_overflowed) = {
                let mut queue = recording.queue.lock();
                queue.bytes = 0;
                (std::mem::take(&mut queue.events), queue.has_overflowed)
            };
            if has_overflowed {
                writer.warn("the disk did not keep up, so some events besides actions are missing");
            }
            writer.write(events, to_wire(recording.began.elapsed()));
            then(&mut writer);
            writer.summary().clone()
        };
        tokio::task::spawn_blocking(write).await.unwrap_or_default()
    }
}
