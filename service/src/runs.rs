//! The runs that runners have joined on this service, and the recordings of their attempts.

mod rerun;
mod steps;

use std::{
    borrow::Cow,
    collections::HashMap,
    path::PathBuf,
    sync::{Arc, Weak},
    time::Duration,
};

use futures::future::join_all;
use parking_lot::Mutex;
use tokio::time::{Instant, sleep};
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use touchline_engine::secrets::Secrets;
use touchline_proto::{
    Error, Reason, Result, clip,
    v1::{Attempt, Caller, ReportAttemptRequest, Run, Test, Trace, TraceLevel, Verdict, trace_event::Kind},
};
use touchline_trace::{Mask, Recording, Store, retention};
use uuid::Uuid;

use self::steps::Step;
use crate::recorder::Recorder;

/// How soon a runner hears that its run is to stop.
const RENEWAL: Duration = Duration::from_millis(250);
const MAX_ERROR_CHARS: usize = 20_000;

pub struct Runs {
    store: Arc<Store>,
    data_dir: PathBuf,
    /// For reruns.
    token: String,
    joined: Mutex<HashMap<String, Weak<Joined>>>,
    stopping: CancellationToken,
    tasks: TaskTracker,
}

/// Held by each of its runners.
struct Joined {
    run: Run,
    /// Those of all of its sessions, since one test's source file has the passwords of the others too.
    secrets: Arc<Secrets>,
    /// By the test's id and the attempt's number. `None` once it has ended.
    attempts: Mutex<HashMap<(String, u32), Option<Open>>>,
    /// Those that have ended and were kept. Their sources may hold a password that a later test types.
    kept: Mutex<Vec<Arc<Recording>>>,
}

struct Open {
    attempt: Attempt,
    recording: Arc<Recording>,
    recorders: Vec<Weak<Recorder>>,
}

/// One runner's part in a run.
pub struct Membership {
    joined: Arc<Joined>,
    runner: String,
    /// Cancelled when someone asks for the run to stop.
    pub stop: CancellationToken,
}

impl Membership {
    pub fn run(&self) -> &Run {
        &self.joined.run
    }
}

struct Masking(Arc<Secrets>);

impl Mask for Masking {
    fn generation(&self) -> u64 {
        self.0.generation()
    }

    fn text<'t>(&self, text: &'t str) -> Cow<'t, str> {
        self.0.mask(text)
    }

    fn body(&self, body: &[u8]) -> Vec<u8> {
        self.0.mask_body(body)
    }
}

fn key(attempt: &Attempt) -> Option<(String, u32)> {
    Some((attempt.test.as_ref().filter(|test| !test.id.is_empty())?.id.clone(), attempt.number))
}

impl Runs {
    pub fn new(store: Store, data_dir: PathBuf, token: String) -> Self {
        let (joined, stopping, tasks) = Default::default();
        Self { store: store.into(), data_dir, token, joined, stopping, tasks }
    }

    /// Runs work on the store off the threads that answer calls.
    pub async fn with_store<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Store) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let store = self.store.clone();
        tokio::task::spawn_blocking(move || work(&store)).await.map_err(|error| Error::internal(error.to_string()))?
    }

    fn joined(&self, run_id: &str) -> Result<Arc<Joined>> {
        let unknown =
            || Error::new(Reason::NotFound, format!("no runner has joined the run {run_id:?} on this service"));
        self.joined.lock().get(run_id).and_then(Weak::upgrade).ok_or_else(unknown)
    }

    fn run_of<'c>(&self, caller: &'c Caller) -> Option<(Arc<Joined>, &'c Attempt)> {
        let attempt = caller.attempt.as_ref()?;
        Some((self.joined(&attempt.run_id).ok()?, attempt))
    }

    /// What a new session records.
    pub fn level(&self, asked: TraceLevel, caller: &Caller) -> TraceLevel {
        match (asked, self.run_of(caller)) {
            (TraceLevel::Unspecified, None) => TraceLevel::Actions,
            (TraceLevel::Unspecified, Some((joined, attempt))) => {
                if retention::records(joined.run.retention(), attempt.number) {
                    TraceLevel::Full
                } else {
                    TraceLevel::Off
                }
            }
            _ => asked,
        }
    }

    /// The recording of the caller's attempt, unless that has ended.
    pub fn recording_of(&self, caller: &Caller, recorder: &Arc<Recorder>) -> Option<Arc<Recording>> {
        let (joined, attempt) = self.run_of(caller)?;
        let begin = || {
            let recording =
                Recording::start(self.store.clone(), Some(attempt.clone()), Arc::new(Masking(joined.secrets.clone())));
            let (store, running) =
                (self.store.clone(), Attempt { verdict: Verdict::Running.into(), ..attempt.clone() });
            // Some runners report a test only when it has ended.
            self.tasks.spawn_blocking(move || store.runs().put_attempt(&running));
            Some(Open { attempt: attempt.clone(), recording, recorders: Vec::new() })
        };
        let mut attempts = joined.attempts.lock();
        let open = attempts.entry(key(attempt)?).or_insert_with(begin).as_mut()?;
        if !open.recorders.iter().any(|known| known.as_ptr() == Arc::as_ptr(recorder)) {
            open.recorders.push(Arc::downgrade(recorder));
            recorder.session.secrets().share_with(&joined.secrets);
        }
        Some(open.recording.clone())
    }

    /// A recording for what a session does outside any test.
    pub fn record_alone(&self, caller: &Caller, recorder: &Recorder) -> Arc<Recording> {
        let joined = self.run_of(caller).map(|(joined, _)| joined);
        let secrets = joined.as_ref().map_or_else(Arc::default, |joined| joined.secrets.clone());
        recorder.session.secrets().share_with(&secrets);
        let attempt = joined.map(|joined| Attempt { run_id: joined.run.id.clone(), ..Attempt::default() });
        Recording::start(self.store.clone(), attempt, Arc::new(Masking(secrets)))
    }

    /// Takes part in a run for as long as `work` lasts. What that gives is the run's error, if it attempts no test.
    pub async fn join<W: Future<Output = String> + Send + 'static>(
        self: &Arc<Self>,
        run: Run,
        work: impl FnOnce(&Membership) -> W,
    ) -> Result<Run> {
        touchline_sdk::rerun::check_run_id(&run.id)?;
        let runner = Uuid::new_v4().to_string();
        let id = runner.clone();
        let run = self.with_store(move |store| store.runs().join(&run, &id)).await?;
        let joined = {
            let mut all = self.joined.lock();
            all.retain(|_, joined| joined.strong_count() > 0);
            let new = || {
                let (secrets, attempts, kept) = Default::default();
                Arc::new(Joined { run: run.clone(), secrets, attempts, kept })
            };
            let joined = all.get(&run.id).and_then(Weak::upgrade).unwrap_or_else(new);
            all.insert(run.id.clone(), Arc::downgrade(&joined));
            joined
        };
        let membership = Membership { joined, runner, stop: CancellationToken::new() };
        let (runs, work) = (self.clone(), work(&membership));
        self.tasks.spawn(async move {
            let error = tokio::select! {
                error = work => error,
                () = runs.stopping.cancelled() => String::new(),
                never = runs.vouch_for(&membership) => never,
            };
            runs.leave(membership, error).await;
        });
        Ok(run)
    }

    async fn vouch_for(&self, membership: &Membership) -> String {
        loop {
            sleep(RENEWAL).await;
            let (run_id, runner) = (membership.run().id.clone(), membership.runner.clone());
            if self.with_store(move |store| store.runs().renew(&run_id, &runner)).await == Ok(true) {
                membership.stop.cancel();
            }
        }
    }

    async fn leave(&self, Membership { joined, runner, .. }: Membership, error: String) {
        let run_id = joined.run.id.clone();
        if let Some(joined) = Arc::into_inner(joined) {
            let open: Vec<_> = joined.attempts.lock().values().flatten().map(|open| open.attempt.clone()).collect();
            for attempt in open {
                let attempt = Attempt { verdict: Verdict::Interrupted.into(), ..attempt };
                let _ = self.end_attempt(&joined, attempt, Vec::new(), Vec::new()).await;
            }
            for recording in joined.kept.into_inner() {
                recording.flush().await;
            }
        }
        let data_dir = self.data_dir.clone();
        let left = self.with_store(move |store| {
            touchline_sdk::rerun::forget(&data_dir, store.limits().max_age, |id| store.runs().get(id).is_err());
            store.runs().leave(&run_id, &runner, &error)
        });
        left.await.unwrap_or_else(|error| tracing::warn!(error.message, "the end of a run was not recorded"));
    }

    pub async fn report_tests(&self, run_id: String, tests: Vec<Test>) -> Result<()> {
        self.joined(&run_id)?;
        if tests.iter().any(|test| test.id.is_empty()) {
            return Err(Error::invalid("each test needs an id"));
        }
        self.with_store(move |store| store.runs().put_tests(&run_id, &tests)).await
    }

    /// Gives the attempt's trace, if it has ended and that is kept.
    pub async fn report_attempt(&self, report: ReportAttemptRequest) -> Result<Option<Trace>> {
        let attempt =
            report.attempt.filter(|attempt| key(attempt).is_some() && attempt.verdict() != Verdict::Unspecified);
        let attempt = attempt.ok_or_else(|| Error::invalid("attempt needs a test with an id, and a verdict"))?;
        if report.is_fallback {
            let explain = move |store: &Store| match store.runs().get(&attempt.run_id)?.failed_count {
                0 => store.runs().put_attempt(&attempt),
                _ => Ok(()),
            };
            return self.with_store(explain).await.map(|()| None);
        }
        let joined = self.joined(&attempt.run_id)?;
        if attempt.verdict() == Verdict::Running {
            return self.with_store(move |store| store.runs().put_attempt(&attempt)).await.map(|()| None);
        }
        let additions = (report.output.into_iter().map(Kind::Output))
            .chain(report.sources.into_iter().map(Kind::Source))
            .chain(report.attachments.into_iter().map(Kind::Attachment));
        let steps = report.steps.into_iter().map(Step::received).collect::<Result<_>>()?;
        self.end_attempt(&joined, attempt, steps, additions.collect()).await
    }

    async fn end_attempt(
        &self,
        joined: &Joined,
        mut attempt: Attempt,
        steps: Vec<Step>,
        additions: Vec<Kind>,
    ) -> Result<Option<Trace>> {
        attempt.error = clip(&joined.secrets.mask(&*attempt.error), MAX_ERROR_CHARS).into_owned();
        let policy = joined.run.retention();
        let open = key(&attempt).and_then(|key| joined.attempts.lock().insert(key, None)).flatten();
        let trace = match open {
            Some(Open { recording, recorders, .. }) if retention::keeps(policy, &attempt) => {
                let recorders: Vec<_> = recorders.iter().filter_map(Weak::upgrade).collect();
                join_all(recorders.iter().map(Recorder::settle)).await;
                steps::record(steps, &recording);
                additions.into_iter().for_each(|kind| recording.record(Instant::now(), "", "", kind));
                joined.kept.lock().push(recording.clone());
                Some(recording.finish(Some(attempt.clone())).await)
            }
            Some(Open { recording, .. }) => recording.discard(attempt.clone()).await,
            None => None,
        };
        self.with_store(move |store| {
            let mut noted = store.runs().put_attempt(&attempt);
            if retention::discards_earlier(policy, &attempt) {
                noted = noted.and_then(|()| store.discard_earlier(&attempt));
            }
            match trace {
                // Its warning tells of any fault.
                Some(trace) if store.get(&trace.id).is_ok() => Ok(Some(trace)),
                Some(Trace { warning, .. }) if !warning.is_empty() => Err(Error::new(Reason::Unavailable, warning)),
                _ => noted.map(|()| None),
            }
        })
        .await
    }

    pub async fn shut_down(&self) {
        self.stopping.cancel();
        self.tasks.close();
        self.tasks.wait().await;
    }
}
