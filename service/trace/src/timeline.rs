//! A trace that has been read back: each kind of event in the order of time, with replaced ones left out.

use std::collections::{BTreeMap, HashMap};

use touchline_proto::v1::{
    Action, Attachment, Blob, DomSnapshot, Event, Exchange, Output, ScreenFrame, Session, SourceFile, Trace,
    trace_event::Kind,
};

use crate::{Cursor, fault::Result, store::Folder};

pub(crate) struct Timed<T> {
    pub time_ms: f64,
    pub session_id: String,
    pub tab_id: String,
    pub item: T,
}

pub struct Timeline {
    pub(crate) folder: Folder,
    /// Masked, which that of the index is not: it has to keep the test's id as it is.
    pub(crate) summary: Trace,
    pub(crate) sessions: Vec<Session>,
    pub(crate) actions: Vec<Timed<Action>>,
    /// By the action's id, and whether it is from after the action.
    pub(crate) snapshots: HashMap<(u32, bool), Timed<DomSnapshot>>,
    pub(crate) frames: Vec<Timed<ScreenFrame>>,
    pub(crate) events: Vec<Timed<Event>>,
    pub(crate) exchanges: Vec<Timed<Exchange>>,
    pub(crate) attachments: Vec<Timed<Attachment>>,
    pub(crate) sources: BTreeMap<String, SourceFile>,
    pub(crate) output: Vec<Timed<Output>>,
}

fn by_time<T>(items: impl IntoIterator<Item = Timed<T>>) -> Vec<Timed<T>> {
    let mut items = Vec::from_iter(items);
    items.sort_by(|a, b| a.time_ms.total_cmp(&b.time_ms));
    items
}

impl Timeline {
    pub(crate) fn read(folder: Folder, mut summary: Trace) -> Result<Self> {
        let (mut actions, mut exchanges, mut sources) = (BTreeMap::new(), BTreeMap::new(), BTreeMap::new());
        let (mut sessions, mut frames, mut events, mut attachments, mut output) =
            (vec![], vec![], vec![], vec![], vec![]);
        let mut snapshots = HashMap::new();
        summary.attempt = None;
        Cursor::new(folder.journal()).for_each(|event| {
            macro_rules! timed {
                ($item:expr) => {
                    Timed { time_ms: event.time_ms, session_id: event.session_id, tab_id: event.tab_id, item: $item }
                };
            }
            match event.kind {
                Some(Kind::Summary(stored)) => summary.attempt = stored.attempt,
                Some(Kind::Session(session)) => sessions.push(session),
                Some(Kind::Action(action)) => _ = actions.insert(action.id, timed!(action)),
                Some(Kind::Snapshot(dom)) => _ = snapshots.insert((dom.action_id, dom.after), timed!(dom)),
                Some(Kind::Frame(frame)) => frames.push(timed!(frame)),
                Some(Kind::Event(inner)) => events.push(timed!(inner)),
                Some(Kind::Exchange(exchange)) => {
                    let key = (event.session_id.clone(), exchange.request.as_ref().map(|request| request.id));
                    exchanges.insert(key, timed!(exchange));
                }
                Some(Kind::Attachment(attachment)) => attachments.push(timed!(attachment)),
                Some(Kind::Source(source)) => _ = sources.insert(source.file.clone(), source),
                Some(Kind::Output(text)) => output.push(timed!(text)),
                // A later version has added it.
                None => {}
            }
            Ok(())
        })?;
        let (actions, exchanges) = (by_time(actions.into_values()), by_time(exchanges.into_values()));
        let (frames, events) = (by_time(frames), by_time(events));
        Ok(Self {
            folder,
            summary,
            sessions,
            actions,
            snapshots,
            frames,
            events,
            exchanges,
            attachments,
            sources,
            output,
        })
    }

    /// `None` also when its file has gone.
    pub(crate) fn content(&self, blob: Option<&Blob>) -> Option<Vec<u8>> {
        self.folder.blobs().read(blob?).ok()
    }

    /// The place of the action that was under way at that time, or else of the one before it.
    pub(crate) fn step_at(&self, time_ms: f64) -> usize {
        self.actions.partition_point(|action| action.time_ms <= time_ms).saturating_sub(1)
    }

    pub(crate) fn start_epoch_ms(&self) -> f64 {
        self.summary.start_time.map_or(0.0, |time| time.seconds as f64 * 1000.0 + f64::from(time.nanos) / 1e6)
    }
}
