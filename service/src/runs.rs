//! The runs that runners have joined on this service, and the recordings of their attempts.

mod guests;
mod rerun;
mod steps;

use std::{
    borrow::Cow,
    collections::HashMap,
    path::PathBuf,
    sync::{Arc, Weak},
    time::Duration,
};

use futures::future::{OptionFuture, join_all};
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
use crate::{
    cluster::{AttemptEnding, Cluster, HostedRun},
    recorder::Recorder,
    teams::Principal,
};

/// How soon a runner hears that its run is to stop.
const RENEWAL: Duration = Duration::from_millis(250);
const MAX_ERROR_CHARS: usize = 20_000;

pub struct Runs {
    store: Arc<Store>,
    data_dir: PathBuf,
    /// For reruns.
    token: String,
    cluster: Option<Arc<Cluster>>,
    joined: Mutex<HashMap<String, Weak<Joined>>>,
    /// Once for each runner.
    hosted: Mutex<Vec<HostedRun>>,
    /// The runs of other replicas, whose attempts may use sessions here.
    guests: Mutex<HashMap<String, Arc<Joined>>>,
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

impl Joined {
    fn new(run: Run) -> Arc<Self> {
        let (secrets, attempts, kept) = Default::default();
        Arc::new(Self { run, secrets, attempts, kept })
    }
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
    pub fn new(store: Store, data_dir: PathBuf, token: String, cluster: Option<Arc<Cluster>>) -> Self {
        let (joined, hosted, guests, stopping, tasks) = Default::default();
        Self { store: store.into(), data_dir, token, cluster, joined, hosted, guests, stopping, tasks }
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

    /// A session records only into the runs of its own team.
    fn run_of<'c>(&self, caller: &'c Caller, team: &str) -> Option<(Arc<Joined>, &'c Attempt)> {
        let attempt = caller.attempt.as_ref()?;
        let joined = self.joined(&attempt.run_id).ok().or_else(|| self.guests.lock().get(&attempt.run_id).cloned());
        Some((joined.filter(|joined| joined.run.owner == team)?, attempt))
    }

    /// What a new session records.
    pub fn level(&self, asked: TraceLevel, caller: &Caller, team: &str) -> TraceLevel {
        match (asked, self.run_of(caller, team)) {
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
        let (joined, attempt) = self.run_of(caller, &recorder.info.owner)?;
        let begin = || {
            let recording = Recording::start(
                self.store.clone(),
                &joined.run.owner,
                Some(attempt.clone()),
                Arc::new(Masking(joined.secrets.clone())),
            );
            let (store, running) =
                (self.store.clone(), Attempt { verdict: Verdict::Running.into(), ..attempt.clone() });
            // Some runners report a test only when it has ended. For a guest, the store refuses this.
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
        let joined = self.run_of(caller, &recorder.info.owner).map(|(joined, _)| joined);
        let secrets = joined.as_ref().map_or_else(Arc::default, |joined| joined.secrets.clone());
        recorder.session.secrets().share_with(&secrets);
        let attempt = joined.map(|joined| Attempt { run_id: joined.run.id.clone(), ..Attempt::default() });
        Recording::start(self.store.clone(), &recorder.info.owner, attempt, Arc::new(Masking(secrets)))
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
        let join = move |store: &Store| match store.runs().get(&run.id) {
            Ok(known) if known.owner != run.owner => {
                Err(Error::new(Reason::PermissionDenied, format!("the run {} is another team's", run.id)))
            }
            _ => store.runs().join(&run, &id),
        };
        let run = self.with_store(join).await?;
        let joined = {
            let mut all = self.joined.lock();
            all.retain(|_, joined| joined.strong_count() > 0);
            let joined = all.get(&run.id).and_then(Weak::upgrade).unwrap_or_else(|| Joined::new(run.clone()));
            all.insert(run.id.clone(), Arc::downgrade(&joined));
            joined
        };
        self.hosted.lock().push(HostedRun { id: run.id.clone(), owner: run.owner.clone(), retention: run.retention });
        let membership = Membership { joined, runner, stop: CancellationToken::new() };
        let (runs, work) = (self.clone(), work(&membership));
        self.tasks.spawn(async move {
            let error = tokio::select! {
                error = work => error,
                () = runs.stopping.cancelled() => String::new(),
                never = runs.vouch_for(&membership) => never,
            };
            let id = membership.run().id.clone();
            runs.leave(membership, error).await;
            runs.hosted.lock().extract_if(.., |run| run.id == id).next();
        });
        if let Some(cluster) = &self.cluster {
            cluster.exchange().await;
        }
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

    /// Ends the attempts that are still open, and returns them.
    async fn wind_up(&self, joined: &Joined) -> Vec<Attempt> {
        let mut open: Vec<_> = joined.attempts.lock().values().flatten().map(|open| open.attempt.clone()).collect();
        for attempt in &mut open {
            attempt.set_verdict(Verdict::Interrupted);
            let _ = self
                .end_recording(joined, ReportAttemptRequest { attempt: Some(attempt.clone()), ..Default::default() })
                .await;
        }
        let kept = std::mem::take(&mut *joined.kept.lock());
        for recording in kept {
            recording.flush().await;
        }
        open
    }

    async fn leave(&self, Membership { joined, runner, .. }: Membership, error: String) {
        let run_id = joined.run.id.clone();
        if let Some(joined) = Arc::into_inner(joined) {
            let interrupted = self.wind_up(&joined).await;
            let _ =
                self.with_store(move |store| interrupted.iter().try_for_each(|it| store.runs().put_attempt(it))).await;
        }
        let data_dir = self.data_dir.clone();
        let left = self.with_store(move |store| {
            touchline_sdk::rerun::forget(&data_dir, store.limits().max_age, |id| store.runs().get(id).is_err());
            store.runs().leave(&run_id, &runner, &error)
        });
        left.await.unwrap_or_else(|error| tracing::warn!(error.message, "the end of a run was not recorded"));
    }

    pub async fn report_tests(&self, run_id: String, tests: Vec<Test>, principal: &Principal) -> Result<()> {
        principal.check_reach("run", &self.joined(&run_id)?.run.owner)?;
        if tests.iter().any(|test| test.id.is_empty()) {
            return Err(Error::invalid("each test needs an id"));
        }
        self.with_store(move |store| store.runs().put_tests(&run_id, &tests)).await
    }

    /// Gives the attempt's trace, if it has ended and that is kept.
    pub async fn report_attempt(
        &self,
        mut report: ReportAttemptRequest,
        principal: &Principal,
    ) -> Result<Option<Trace>> {
        let attempt = report.attempt.clone().filter(|it| key(it).is_some() && it.verdict() != Verdict::Unspecified);
        let mut attempt = attempt.ok_or_else(|| Error::invalid("attempt needs a test with an id, and a verdict"))?;
        if report.is_fallback {
            if self.get(attempt.run_id.clone(), principal).await?.failed_count == 0 {
                self.with_store(move |store| store.runs().put_attempt(&attempt)).await?;
            }
            return Ok(None);
        }
        let joined = self.joined(&attempt.run_id)?;
        principal.check_reach("run", &joined.run.owner)?;
        if attempt.verdict() == Verdict::Running {
            return self.with_store(move |store| store.runs().put_attempt(&attempt)).await.map(|()| None);
        }
        let elsewhere = OptionFuture::from(self.cluster.as_ref().map(|cluster| cluster.end_attempt(&report))).await;
        let elsewhere = elsewhere.flatten().unwrap_or_default();
        // That is where the attempt's passwords were typed.
        report.attempt.iter_mut().filter(|_| elsewhere.was_open).for_each(|it| it.error.clone_from(&elsewhere.error));
        let here = self.end_recording(&joined, report).await?;
        attempt.error = here.error;
        let noted = self.with_store(move |store| store.runs().put_attempt(&attempt)).await;
        match here.trace.or(elsewhere.trace) {
            // Its warning tells of any fault.
            Some(trace) if !trace.id.is_empty() => Ok(Some(trace)),
            Some(Trace { warning, .. }) if !warning.is_empty() => Err(Error::new(Reason::Unavailable, warning)),
            _ => noted.map(|()| None),
        }
    }

    /// Closes the trace that the attempt has on this service. One that the store has not taken has no id.
    async fn end_recording(&self, joined: &Joined, report: ReportAttemptRequest) -> Result<AttemptEnding> {
        let steps: Vec<_> = report.steps.into_iter().map(Step::received).collect::<Result<_>>()?;
        let additions = (report.output.into_iter().map(Kind::Output))
            .chain(report.sources.into_iter().map(Kind::Source))
            .chain(report.attachments.into_iter().map(Kind::Attachment));
        let mut attempt = report.attempt.unwrap_or_default();
        attempt.error = clip(&joined.secrets.mask(&*attempt.error), MAX_ERROR_CHARS).into_owned();
        let policy = joined.run.retention();
        let open = key(&attempt).and_then(|key| joined.attempts.lock().insert(key, None)).flatten();
        let was_open = open.is_some();
        let mut trace = match open {
            Some(Open { recording, recorders, .. }) if retention::keeps(policy, &attempt) => {
                let recorders: Vec<_> = recorders.iter().filter_map(Weak::upgrade).collect();
                join_all(recorders.iter().map(Recorder::settle)).await;
                steps::record(steps, &recording);
                additions.for_each(|kind| recording.record(Instant::now(), "", "", kind));
                joined.kept.lock().push(recording.clone());
                Some(recording.finish(Some(attempt.clone())).await)
            }
            Some(Open { recording, .. }) => recording.discard(attempt.clone()).await,
            None => None,
        };
        self.with_store(move |store| {
            if retention::discards_earlier(policy, &attempt) {
                store
                    .discard_earlier(&attempt)
                    .unwrap_or_else(|error| tracing::debug!(error.message, "earlier traces stay"));
            }
            trace.iter_mut().filter(|trace| store.get(&trace.id).is_err()).for_each(|trace| trace.id.clear());
            Ok(AttemptEnding { error: attempt.error, trace, was_open })
        })
        .await
    }

    pub async fn get(&self, run_id: String, reader: &Principal) -> Result<Run> {
        let run = self.with_store(move |store| store.runs().get(&run_id)).await?;
        reader.check_reach("run", &run.owner).map(|()| run)
    }

    /// Waits until no runner needs this service.
    pub async fn none_left(&self) {
        let has_open_attempt = |joined: &Arc<Joined>| joined.attempts.lock().values().any(Option::is_some);
        while !self.hosted().is_empty() || self.guests.lock().values().any(has_open_attempt) {
            sleep(RENEWAL).await;
        }
    }

    pub async fn shut_down(self: &Arc<Self>) {
        self.stopping.cancel();
        self.follow_others([].iter());
        self.tasks.close();
        self.tasks.wait().await;
    }
}
