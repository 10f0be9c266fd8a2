//! A folder of traces: one folder for each, with its journal and its blobs, and the index of them all.

use std::{
    fs::{self, File},
    path::PathBuf,
    time::{Duration, SystemTime},
};

use touchline_proto::{
    Error, to_wire,
    v1::{Attempt, ListTracesRequest, Trace, Verdict},
};

use crate::{
    Cursor, Runs, Timeline,
    blobs::Blobs,
    fault::{Result, not_found},
    index::{Index, epoch_ms, make_private_folder},
};

/// What is kept of the traces that are not pinned.
#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub max_age: Duration,
    pub max_bytes: u64,
}

pub struct Store {
    root: PathBuf,
    id_prefix: String,
    pub(crate) index: Index,
    pub(crate) limits: Limits,
}

/// Where one trace's files are.
pub(crate) struct Folder(pub PathBuf);

impl Folder {
    pub fn journal(&self) -> PathBuf {
        self.0.join("journal")
    }

    pub fn blobs(&self) -> Blobs {
        Blobs(self.0.join("blobs"))
    }

    /// Makes the folder. The system lets go of the file's lock when the writer dies, however it does.
    pub fn claim(&self) -> std::io::Result<File> {
        make_private_folder(&self.0)?;
        let lock = File::create(self.0.join("lock"))?;
        lock.lock().map(|()| lock)
    }

    fn is_claimed(&self) -> bool {
        File::open(self.0.join("lock")).is_ok_and(|lock| lock.try_lock_shared().is_err())
    }
}

impl Store {
    /// Touches nothing until it is used.
    pub fn new(root: PathBuf, limits: Limits) -> Self {
        Self { index: Index::new(root.clone()), root, id_prefix: String::new(), limits }
    }

    /// The ids of new traces start with `prefix`, by which others can tell this store's.
    pub fn with_id_prefix(self, prefix: String) -> Self {
        Self { id_prefix: prefix, ..self }
    }

    pub(crate) fn new_id(&self) -> String {
        self.id_prefix.clone() + &uuid::Uuid::new_v4().simple().to_string()[20..]
    }

    pub fn limits(&self) -> Limits {
        self.limits
    }

    pub fn runs(&self) -> Runs<'_> {
        Runs(&self.index)
    }

    pub(crate) fn folder(&self, id: &str) -> Folder {
        Folder(self.root.join(id))
    }

    /// For an upload on its way in. It has no name, so nothing is left of it whatever happens.
    pub fn scratch_file(&self) -> Result<File, Error> {
        let made = make_private_folder(&self.root).and_then(|()| tempfile::tempfile_in(&self.root));
        Ok(made.map_err(crate::fault::Fault::from)?)
    }

    /// With an `owner`, only theirs.
    pub fn list(&self, request: &ListTracesRequest, owner: Option<&str>) -> Result<(Vec<Trace>, String), Error> {
        self.close_abandoned()?;
        Ok(self.index.traces(request, owner)?)
    }

    pub fn get(&self, id: &str) -> Result<Trace, Error> {
        let gone = || {
            not_found(format!(
                "there is no trace {id:?}; old ones are removed, and `touchline trace list` has the ids of the rest"
            ))
        };
        let trace = self.index.trace(id)?.ok_or_else(gone)?;
        if trace.verdict() != Verdict::Running || self.folder(id).is_claimed() {
            return Ok(trace);
        }
        // Read again, since its writer may have ended it properly in the meantime.
        let mut trace = self.index.trace(id)?.ok_or_else(gone)?;
        if trace.verdict() == Verdict::Running {
            let mut end_ms = 0.0;
            let _ = Cursor::new(self.folder(id).journal()).for_each(|event| {
                end_ms = event.time_ms.max(end_ms);
                Ok(())
            });
            trace.duration = Duration::try_from_secs_f64(end_ms / 1000.0).ok().map(to_wire);
            trace.set_verdict(Verdict::Interrupted);
            trace.attempt.iter_mut().for_each(|attempt| attempt.set_verdict(Verdict::Interrupted));
            // On a full disk it is still worth reading.
            let _ = self.index.put_trace(&trace);
        }
        Ok(trace)
    }

    pub fn latest_of(&self, session_id: &str) -> Result<Trace, Error> {
        let none = || not_found(format!("the session {session_id:?} has no trace: it recorded none, or none was kept"));
        self.get(&self.index.latest_trace_of(session_id)?.ok_or_else(none)?.id)
    }

    pub fn cursor(&self, trace: &Trace) -> Cursor {
        Cursor::new(self.folder(&trace.id).journal())
    }

    pub fn timeline(&self, trace: Trace) -> Result<Timeline, Error> {
        Ok(Timeline::read(self.folder(&trace.id), trace)?)
    }

    pub fn blob_path(&self, trace_id: &str, hash: &str) -> Result<PathBuf, Error> {
        Ok(self.folder(&self.get(trace_id)?.id).blobs().path(hash)?)
    }

    pub fn pin(&self, id: &str, pinned: bool) -> Result<Trace, Error> {
        self.index.pin(id, pinned)?;
        self.get(id)
    }

    pub fn delete(&self, id: &str) -> Result<(), Error> {
        if self.get(id)?.verdict() == Verdict::Running {
            return Err(Error::invalid(format!("the trace {id} is still being recorded")));
        }
        Ok(self.remove(id)?)
    }

    /// Removes the traces of the same test's earlier attempts, unless they are pinned.
    pub fn discard_earlier(&self, attempt: &Attempt) -> Result<(), Error> {
        let test_id = attempt.test.as_ref().map_or("", |test| &test.id);
        Ok(self
            .index
            .earlier_traces(&attempt.run_id, test_id, attempt.number)?
            .iter()
            .try_for_each(|id| self.remove(id))?)
    }

    pub(crate) fn remove(&self, id: &str) -> Result<()> {
        // The files go first, which makes room for the index to change.
        let _ = fs::remove_dir_all(self.folder(id).0);
        self.index.remove_trace(id)
    }

    fn close_abandoned(&self) -> Result<()> {
        self.index.open_traces()?.iter().for_each(|id| _ = self.get(id));
        Ok(())
    }

    /// Applies the limits. The newest trace stays whatever its size.
    pub(crate) fn prune(&self) -> Result<()> {
        self.close_abandoned()?;
        let oldest_ms = SystemTime::now().checked_sub(self.limits.max_age).map_or(0, epoch_ms);
        self.index.excess_traces(oldest_ms, self.limits.max_bytes)?.iter().try_for_each(|id| self.remove(id))?;
        self.runs().forget_before(oldest_ms)
    }
}
