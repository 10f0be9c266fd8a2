//! Puts a recording's events on the disk. After a fault it writes nothing more, and says why in the trace's warning.

use std::{
    collections::HashMap,
    fs::{self, File},
    io::{BufWriter, Write},
    sync::Arc,
    time::Instant,
};

use touchline_proto::{
    ProtoDuration, clip, json,
    v1::{
        Action, Attempt, Blob, CreateSessionRequest, NavigateRequest, Trace, TraceEvent, Verdict, app::Source,
        navigate_request::To, trace_event::Kind,
    },
};

use super::masking::{Mask, has_fields, mask_content, mask_event};
use crate::{
    Cursor, Store,
    blobs::{self, is_opaque},
    fault::Result,
    journal,
    store::Folder,
};

/// Masking what is on the disk again may take up this share of the time, but for when the trace is asked for.
const REMASKING_SHARE: u32 = 20;

pub(super) struct Writer {
    store: Arc<Store>,
    folder: Folder,
    mask: Arc<dyn Mask>,
    summary: Trace,
    last_action_failed: bool,
    /// The journal, and the lock that says that it has a writer. `None` before the first write and after the end.
    files: Option<(File, File)>,
    has_stopped: bool,
    has_ended: bool,
    edition: u32,
    /// All that is on the disk has been masked with the secrets of this generation.
    masked_generation: u64,
    next_remasking: Instant,
}

/// Brings a summary up to date with an event. For an action that has ended, tells whether it failed.
pub(crate) fn tally(summary: &mut Trace, event: &TraceEvent) -> Option<bool> {
    match &event.kind {
        Some(Kind::Session(session)) => {
            for (list, item) in [(&mut summary.platforms, &session.platform), (&mut summary.session_ids, &session.id)] {
                list.extend((!list.contains(item)).then(|| item.clone()));
            }
            None
        }
        Some(Kind::Action(action)) if action.finished => {
            summary.action_count += 1;
            summary.failed_action_count += u32::from(action.failure.is_some());
            if summary.name.is_empty()
                && let Some(subject) = subject(action)
            {
                summary.name = clip(&subject, 200).into_owned();
            }
            Some(action.failure.is_some())
        }
        _ => None,
    }
}

/// The page or the app that an action opens.
fn subject(action: &Action) -> Option<String> {
    match &*action.method {
        "Navigate" => match json::read::<NavigateRequest>(&action.request_json).ok()?.to? {
            To::Url(url) => Some(url),
            To::History(_) => None,
        },
        "CreateSession" => {
            let options = json::read::<CreateSessionRequest>(&action.request_json).ok()?.mobile?;
            match options.app.and_then(|app| app.source) {
                Some(Source::Location(path)) => Some(path.split('?').next()?.rsplit(['/', '\\']).next()?.to_owned()),
                _ => Some(options.app_id),
            }
        }
        _ => None,
    }
}

impl Writer {
    pub fn new(store: Arc<Store>, summary: Trace, mask: Arc<dyn Mask>) -> Self {
        Self {
            folder: store.folder(&summary.id),
            masked_generation: mask.generation(),
            store,
            mask,
            summary,
            last_action_failed: false,
            files: None,
            has_stopped: false,
            has_ended: false,
            edition: 0,
            next_remasking: Instant::now(),
        }
    }

    pub fn summary(&self) -> &Trace {
        &self.summary
    }

    pub fn warn(&mut self, warning: &str) {
        if self.summary.warning.is_empty() || (self.has_stopped && !self.summary.warning.contains("stopped")) {
            tracing::warn!(trace = self.summary.id, "{warning}");
            warning.clone_into(&mut self.summary.warning);
        }
    }

    pub fn write(&mut self, events: Vec<TraceEvent>, duration: ProtoDuration) {
        if self.has_ended {
            return;
        }
        self.summary.duration = Some(duration);
        self.attempt(|writer| writer.append(events));
        if Instant::now() >= self.next_remasking {
            self.remask();
        }
        self.update_index();
    }

    pub fn finish(&mut self, attempt: Option<Attempt>) {
        if self.has_ended {
            return;
        }
        let unjudged = if self.last_action_failed { Verdict::Failed } else { Verdict::Ended };
        self.summary.set_verdict(attempt.as_ref().map_or(unjudged, Attempt::verdict));
        if let Some(attempt) = attempt {
            self.summary.name = attempt.test.as_ref().map(|test| test.name.clone()).unwrap_or_default();
            self.summary.attempt = Some(attempt);
        }
        self.attempt(|writer| writer.append(vec![writer.summary_event()]));
        self.remask();
        self.update_index();
        if self.has_stopped && matches!(self.store.index.trace(&self.summary.id), Ok(None)) {
            // With no row in the index, nothing could open it and no limit would remove it.
            let _ = fs::remove_dir_all(&self.folder.0);
        }
        (self.has_ended, self.files) = (true, None);
        if let Err(fault) = self.store.prune() {
            tracing::debug!(%fault, "old traces were not removed");
        }
    }

    /// Returns whether it is gone.
    pub fn remove_unless_pinned(&mut self) -> bool {
        if self.files.is_some() {
            if self.store.get(&self.summary.id).is_ok_and(|trace| trace.pinned) {
                return false;
            }
            let _ = self.store.remove(&self.summary.id);
        }
        (self.has_ended, self.files) = (true, None);
        true
    }

    /// Masks the secrets that were learnt after something was written.
    pub fn remask(&mut self) {
        let (generation, began) = (self.mask.generation(), Instant::now());
        if generation == self.masked_generation || !self.folder.journal().exists() {
            return;
        }
        self.masked_generation = generation;
        if let Err(fault) = self.rewrite() {
            self.has_stopped = true;
            self.warn(&format!(
                "recording stopped, and the trace was emptied, as a secret could not be masked: {fault}"
            ));
            let _ = fs::remove_dir_all(self.folder.blobs().0);
            let _ = fs::write(self.folder.journal(), journal::header(self.edition + 1));
        }
        self.next_remasking = Instant::now() + began.elapsed() * REMASKING_SHARE;
    }

    fn attempt(&mut self, write: impl FnOnce(&mut Self) -> Result<()>) {
        if !self.has_stopped
            && let Err(fault) = write(self)
        {
            self.has_stopped = true;
            self.warn(&format!("recording stopped: {fault}"));
        }
    }

    fn update_index(&mut self) {
        self.summary.name = self.mask.text(&self.summary.name).into_owned();
        // Also after a fault, for the warning.
        if self.files.is_some()
            && let Err(fault) = self.store.index.put_trace(&self.summary)
        {
            self.attempt(|_| Err(fault));
        }
    }

    fn summary_event(&self) -> TraceEvent {
        let duration = self.summary.duration.and_then(|time| std::time::Duration::try_from(time).ok());
        let time_ms = duration.filter(|_| self.files.is_some()).unwrap_or_default().as_secs_f64() * 1000.0;
        TraceEvent { time_ms, kind: Some(Kind::Summary(self.summary.clone())), ..TraceEvent::default() }
    }

    fn append(&mut self, mut events: Vec<TraceEvent>) -> Result<()> {
        let mut bytes = Vec::new();
        if self.files.is_none() {
            events.insert(0, self.summary_event());
            let lock = self.folder.claim()?;
            let mut file = File::create(self.folder.journal())?;
            file.write_all(&journal::header(self.edition))?;
            (self.files, self.masked_generation) = (Some((file, lock)), self.mask.generation());
        }
        let mut stored = Ok(());
        for mut event in events {
            let is_essential = matches!(event.kind, Some(Kind::Action(_) | Kind::Summary(_) | Kind::Session(_)));
            if !is_essential && self.summary.size > self.store.limits.max_bytes / 2 {
                self.warn(
                    "the trace has reached half of the store's size limit, so only actions were recorded after that",
                );
                continue;
            }
            stored = stored.and_then(|()| self.store_blobs(&mut event));
            // Small writes may still succeed, and the actions are worth most.
            if stored.is_ok() || is_essential {
                mask_event(&*self.mask, &mut event);
                self.last_action_failed = tally(&mut self.summary, &event).unwrap_or(self.last_action_failed);
                journal::append(&mut bytes, &event);
            }
        }
        self.summary.size += bytes.len() as u64;
        self.files.iter().try_for_each(|(file, _)| (&*file).write_all(&bytes))?;
        stored
    }

    fn store_blobs(&mut self, event: &mut TraceEvent) -> Result<()> {
        let [is_snapshot, is_exchange] =
            [matches!(event.kind, Some(Kind::Snapshot(_))), matches!(event.kind, Some(Kind::Exchange(_)))];
        for blob in blobs::named_in(event) {
            if is_exchange && has_fields(blob) {
                blob.content = self.mask.body(&blob.content);
            } else if let Some(masked) = mask_content(&*self.mask, blob, &blob.content, is_snapshot) {
                blob.content = masked;
            }
            self.summary.size += self.folder.blobs().store(blob)?;
        }
        Ok(())
    }

    /// Replaces the journal and the blobs that have a secret, if any do. Nothing is written otherwise.
    fn rewrite(&mut self) -> Result<()> {
        let (blobs, mask) = (self.folder.blobs(), &*self.mask);
        let mut successors: HashMap<String, Option<Blob>> = HashMap::new();
        let mut has_changed = false;
        let mut mask_all = |event: &mut TraceEvent| -> Result<bool> {
            let (mut has_changed, is_snapshot) =
                (mask_event(mask, event), matches!(event.kind, Some(Kind::Snapshot(_))));
            for blob in blobs::named_in(event).into_iter().filter(|blob| !is_opaque(blob)) {
                if !successors.contains_key(&blob.hash) {
                    let masked = mask_content(mask, blob, &blobs.read(blob)?, is_snapshot);
                    let mut successor = masked.map(|content| Blob { content, ..blob.clone() });
                    successor.iter_mut().try_for_each(|successor| blobs.store(successor).map(drop))?;
                    successors.insert(blob.hash.clone(), successor);
                }
                if let Some(Some(successor)) = successors.get(&blob.hash) {
                    (blob.hash, blob.size, has_changed) = (successor.hash.clone(), successor.size, true);
                }
            }
            Ok(has_changed)
        };
        Cursor::new(self.folder.journal()).for_each(|mut event| mask_all(&mut event).map(|it| has_changed |= it))?;
        if !has_changed {
            return Ok(());
        }
        let mut draft = BufWriter::new(tempfile::NamedTempFile::new_in(&self.folder.0)?);
        draft.write_all(&journal::header(self.edition + 1))?;
        Cursor::new(self.folder.journal()).for_each(|mut event| {
            mask_all(&mut event)?;
            let mut bytes = Vec::new();
            journal::append(&mut bytes, &event);
            Ok(draft.write_all(&bytes)?)
        })?;
        let draft = draft.into_inner().map_err(|failure| failure.into_error())?;
        let file = draft.persist(self.folder.journal()).map_err(|failure| failure.error)?;
        (self.edition, self.files) = (self.edition + 1, self.files.take().map(|(_, lock)| (file, lock)));
        let mut replaced = successors.iter().filter(|(_, successor)| successor.is_some());
        replaced.try_for_each(|(hash, _)| Ok(fs::remove_file(blobs.path(hash)?)?))
    }
}
