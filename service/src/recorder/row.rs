//! A WebDriver client's commands as actions of a trace.

use std::sync::Arc;

use tokio::{sync::watch, time::Instant};
use touchline_proto::v1::{
    Action, Attachment, Blob, Caller, DomSnapshot, Failure, LogLine, TraceLevel, trace_event::Kind,
};
use touchline_trace::Recording;

use super::{Recorder, action::cancelled, announcing};

/// Commands that may change nothing spend at most one part in this many on snapshots.
const PORTRAIT_SHARE: u32 = 10;

/// What a command may do to the screen, which decides on its snapshots.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Sway {
    /// It has one before and one after.
    Input,
    /// It has one after.
    Move,
    /// It has one after if it fails, or if the last was long enough ago.
    Look,
    Nothing,
}

#[derive(Default)]
pub struct Outcome {
    pub failure: Option<Failure>,
    pub response_json: String,
    pub image: Option<Blob>,
    /// A search that found nothing. Clients wait by repeating it, and all those tries are one action.
    pub is_fruitless: bool,
}

#[derive(Default)]
pub(super) struct Rows {
    /// One that the next command may try again.
    search: Option<Draft>,
    next_portrait: Option<Instant>,
}

struct Draft {
    recording: Arc<Recording>,
    action: Action,
    began: Instant,
    tries: u32,
}

/// A command that is under way. If it is dropped, its client has given it up.
pub struct Row {
    recorder: Arc<Recorder>,
    draft: Option<Draft>,
    sway: Sway,
    element: Option<String>,
    _under_way: watch::Receiver<()>,
}

impl Recorder {
    /// `action` has the command's words. `None` if nothing is recorded.
    pub async fn begin_row(
        self: &Arc<Self>,
        caller: &Caller,
        action: Action,
        sway: Sway,
        element: Option<String>,
    ) -> Option<Row> {
        if self.level() == TraceLevel::Off || caller.unrecorded {
            return None;
        }
        let under_way = self.calls.subscribe();
        let action = Action { stack: caller.stack.clone(), ..action };
        let is_repeated = |search: &mut Draft| {
            let of_attempt = self.runs.recording_of(caller, self);
            (&search.action.title, &search.action.target, &search.action.stack)
                == (&action.title, &action.target, &action.stack)
                && of_attempt.is_none_or(|recording| recording.id() == search.recording.id())
        };
        let repeated = self.rows.lock().search.take_if(is_repeated);
        self.end_search();
        let draft = repeated.map(|search| Draft { tries: search.tries + 1, ..search }).unwrap_or_else(|| {
            let recording = self.follow(caller);
            let action = Action { id: recording.next_action_id(), ..action };
            Draft { recording, action, began: Instant::now(), tries: 1 }
        });
        if sway == Sway::Input && self.is_full() {
            self.portray(&draft.recording, draft.action.id, false, element.as_deref()).await;
        }
        Some(Row { recorder: self.clone(), draft: Some(draft), sway, element, _under_way: under_way })
    }

    pub(super) fn end_search(&self) {
        let search = self.rows.lock().search.take();
        search.into_iter().for_each(|search| self.conclude(search));
    }

    fn conclude(&self, Draft { recording, mut action, began, tries }: Draft) {
        action.finished = true;
        action
            .log
            .extend((tries > 1).then(|| LogLine { time_ms: action.duration_ms, text: format!("tried {tries} times") }));
        self.record(&recording, began, &self.session.relayed_tab(), Kind::Action(action));
    }

    async fn portray(&self, recording: &Arc<Recording>, action_id: u32, after: bool, element: Option<&str>) {
        let began = Instant::now();
        if let Some((tab_id, documents)) = self.session.relayed_portrait(element).await {
            self.record(
                recording,
                Instant::now(),
                &tab_id,
                Kind::Snapshot(DomSnapshot { action_id, after, documents }),
            );
        }
        self.rows.lock().next_portrait = Some(began + began.elapsed() * PORTRAIT_SHARE);
    }
}

impl Row {
    /// Shows the row as under way if the work is slow.
    pub async fn during<T>(&self, work: impl Future<Output = T>) -> T {
        announcing(std::pin::pin!(work), || self.announce()).await
    }

    pub fn announce(&self) {
        if let Some(Draft { recording, action, began, tries: 1 }) = &self.draft {
            self.recorder.record(recording, *began, "", Kind::Action(action.clone()));
        }
    }

    pub fn end(mut self, outcome: Outcome) {
        if outcome.is_fruitless {
            self.announce();
        }
        let Some(mut draft) = self.draft.take() else { return };
        let (recorder, recording, action_id) = (self.recorder.clone(), draft.recording.clone(), draft.action.id);
        let is_due = || recorder.rows.lock().next_portrait.is_none_or(|next| next <= Instant::now());
        let is_portrayed = match self.sway {
            Sway::Input | Sway::Move => true,
            Sway::Look => (outcome.failure.is_some() && draft.tries == 1) || is_due(),
            Sway::Nothing => false,
        };
        draft.action.duration_ms = draft.began.elapsed().as_secs_f64() * 1000.0;
        (draft.action.failure, draft.action.response_json) = (outcome.failure, outcome.response_json);
        let ended = if outcome.is_fruitless { recorder.rows.lock().search.replace(draft) } else { Some(draft) };
        ended.into_iter().for_each(|draft| recorder.conclude(draft));
        if !recorder.is_full() {
            return;
        }
        if let Some(body) = outcome.image {
            let attachment = Attachment { name: "screenshot".into(), body: Some(body), action_id };
            recorder.record(&recording, Instant::now(), "", Kind::Attachment(attachment));
        }
        if is_portrayed {
            let element = self.element.take();
            self.recorder
                .errand(async move { recorder.portray(&recording, action_id, true, element.as_deref()).await });
        }
    }
}

impl Drop for Row {
    fn drop(&mut self) {
        if let Some(mut draft) = self.draft.take() {
            draft.action.duration_ms = draft.began.elapsed().as_secs_f64() * 1000.0;
            draft.action.failure = Some(cancelled());
            self.recorder.conclude(draft);
        }
    }
}
