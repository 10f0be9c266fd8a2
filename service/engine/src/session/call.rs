//! What every call goes through: its turn, its deadline, and the one retry loop.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::{
    sync::OnceCell,
    time::{Instant, sleep, sleep_until, timeout, timeout_at},
};
use touchline_proto::{
    Error, ProtoDuration, Reason, Result, from_wire,
    v1::{Observe, Outcome},
};

use super::{Session, observe::Settled, step};
use crate::{
    driver::{Instruments, Native, Page, Pointer, Surface},
    input::{Delivery, Guard, Input},
    journal::Journal,
    view,
};

/// The default wait for an element or a condition.
pub(super) const SHORT_WAIT: Duration = Duration::from_secs(5);
/// The default wait for a page to load, run a script or be captured.
pub(super) const LONG_WAIT: Duration = Duration::from_secs(30);
const LONGEST_WAIT: Duration = Duration::from_secs(3600);
const TIME_PER_INPUT: Duration = Duration::from_millis(25);
/// With no timeout given, an idle page is waited for only this long.
const IDLE_WAIT: Duration = Duration::from_secs(1);
const PAUSES_MS: [u64; 6] = [0, 10, 20, 20, 50, 100];
const MAX_LOG_LINES: usize = 8;
const NO_PAGE: &str = "this is a native screen, not a web page; switch to a webview's context, or open a browser";
const NOT_NATIVE: &str = "this is a web page, and that needs a native screen";

/// Why an attempt did not succeed.
#[derive(Debug)]
pub(super) enum Setback {
    /// It may yet. The error is the call's if time runs out.
    Wait(Error),
    /// The same, when the page is known to be changing.
    Busy(Error),
    Fail(Error),
}

impl From<Error> for Setback {
    fn from(error: Error) -> Self {
        // From a driver, this means that the element or document went in mid-attempt.
        if error.reason == Reason::StaleRef { Self::Busy(error) } else { Self::Fail(error) }
    }
}

impl From<Setback> for Error {
    fn from(setback: Setback) -> Self {
        let (Setback::Wait(error) | Setback::Busy(error) | Setback::Fail(error)) = setback;
        error
    }
}

pub(super) type Attempt<T> = Result<T, Setback>;

pub(super) fn wait_time(timeout: Option<ProtoDuration>, default: Duration) -> Result<Duration> {
    Ok(timeout.map(|timeout| from_wire("timeout", timeout)).transpose()?.unwrap_or(default).min(LONGEST_WAIT))
}

/// One request's progress on one surface.
pub(super) struct Call<'s> {
    pub session: &'s Session,
    pub surface: Arc<dyn Surface>,
    pub loads_a_page: bool,
    /// Its answer would be wrong if a search left a frame out.
    pub proves_absence: bool,
    pub ignores_modal: bool,
    /// It goes on from what another call has just seen.
    pub follows_on: bool,
    /// What the wait for the action's work came to, once it is over.
    pub settled: OnceCell<Settled>,
    started: Instant,
    wait: Duration,
    gives_up_when_idle: bool,
    progress: Mutex<Progress>,
}

struct Progress {
    /// When the call is cut off, even in the middle of an attempt.
    cutoff: Instant,
    excused: Duration,
    log: Vec<String>,
    input_sent: bool,
}

/// Leaves nothing held when a call ends, also by being cancelled.
struct Turn<'c>(&'c Call<'c>);

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.0.surface.release();
    }
}

/// The time in which new requests are an action's work.
struct Action<'j>(&'j Journal);

impl<'j> Action<'j> {
    fn begin(journal: &'j Journal) -> Self {
        journal.records().traffic.begin_action();
        Self(journal)
    }
}

impl Drop for Action<'_> {
    fn drop(&mut self) {
        self.0.records().traffic.end_action();
    }
}

impl Session {
    /// A call that waits for its target: for `timeout`, or with none only while the page has something under way.
    pub(super) fn call(&self, tab_id: &str, timeout: Option<ProtoDuration>) -> Result<Call<'_>> {
        Ok(Call { gives_up_when_idle: timeout.is_none(), ..self.patient_call(tab_id, timeout, SHORT_WAIT)? })
    }

    /// A call that waits its whole time.
    pub(super) fn patient_call(
        &self,
        tab_id: &str,
        timeout: Option<ProtoDuration>,
        default: Duration,
    ) -> Result<Call<'_>> {
        let (wait, started) = (wait_time(timeout, default)?, Instant::now());
        let surface = self.surface(tab_id)?;
        let progress = Mutex::new(Progress {
            // An attempt that is under way at the deadline may go on.
            cutoff: started + wait + surface.answer_time(),
            excused: Duration::ZERO,
            log: Vec::new(),
            input_sent: false,
        });
        step::note(|notes| surface.id().clone_into(&mut notes.tab_id));
        Ok(Call {
            session: self,
            surface,
            loads_a_page: false,
            proves_absence: false,
            ignores_modal: false,
            follows_on: false,
            settled: OnceCell::new(),
            started,
            wait,
            gives_up_when_idle: false,
            progress,
        })
    }

    /// Bounds work that concerns no single surface.
    pub(super) async fn bounded<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let silent = || Error::new(Reason::Timeout, format!("the back end did not answer in {LONG_WAIT:?}"));
        self.until_ended(async { timeout(LONG_WAIT, work).await.map_err(|_| silent())? }).await
    }

    /// Runs `work` while the session lives, and masks its error.
    pub(super) async fn until_ended<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let result = tokio::select! {
            biased;
            gone = self.ended() => Err(gone),
            result = work => result,
        };
        result.map_err(|error| {
            let mut error = self.journal().ending().unwrap_or(error);
            let texts = [&mut error.message].into_iter().chain(&mut error.log).chain(error.metadata.values_mut());
            texts.for_each(|text| self.journal().secrets.mask_in_place(text));
            error
        })
    }

    /// Waits for something that the session itself knows of, such as a tab or a download.
    pub(super) async fn poll<T>(&self, wait: Duration, mut look: impl FnMut() -> Attempt<T>) -> Result<T> {
        let deadline = Instant::now() + wait;
        self.until_ended(async {
            loop {
                match look() {
                    Ok(found) => return Ok(found),
                    Err(Setback::Wait(_)) if Instant::now() < deadline => sleep(Duration::from_millis(10)).await,
                    Err(setback) => return Err(setback.into()),
                }
            }
        })
        .await
    }
}

impl Call<'_> {
    pub fn page(&self) -> Result<&dyn Page> {
        self.surface.page().ok_or_else(|| Error::new(Reason::Unsupported, NO_PAGE))
    }

    pub fn instruments(&self) -> Result<&dyn Instruments> {
        self.surface.instruments().ok_or_else(|| Error::new(Reason::Unsupported, NO_PAGE))
    }

    pub fn native(&self) -> Result<&dyn Native> {
        self.surface.native().ok_or_else(|| Error::new(Reason::Unsupported, NOT_NATIVE))
    }

    /// A web page has a mouse.
    pub fn pointer(&self) -> Pointer {
        self.surface.native().map_or(Pointer::Mouse, Native::pointer)
    }

    /// What messages call the other side.
    pub fn subject(&self) -> &'static str {
        if self.surface.page().is_some() { "page" } else { "app" }
    }

    pub fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    pub fn wait(&self) -> Duration {
        self.wait
    }

    pub fn deadline(&self) -> Instant {
        self.started + self.wait + self.progress.lock().excused
    }

    /// For a trace's work, which must not use up the caller's time.
    pub async fn off_the_clock<T>(&self, work: impl Future<Output = T>) -> T {
        let began = Instant::now();
        let done = work.await;
        let mut progress = self.progress.lock();
        progress.cutoff += began.elapsed();
        progress.excused += began.elapsed();
        done
    }

    /// Runs a call that sends no input.
    pub async fn run<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        if !self.follows_on {
            self.surface.expire();
        }
        let result = self.session.until_ended(async {
            if let Some(page) = self.surface.page() {
                // Half, so that navigating still gets a tab away from a page that never comes.
                let _ = timeout(SHORT_WAIT.min(self.wait / 2), page.catch_up()).await;
            }
            tokio::select! {
                result = work => result.map_err(|error| Error { log: self.progress.lock().log.clone(), ..error }),
                () = self.cut_off() => Err(self.unanswered().await),
            }
        });
        result.await.map_err(|error| Error { input_sent: self.input_sent(), ..error })
    }

    /// Runs a call that sends input, in its turn. `work` gives the outcome's note.
    pub async fn act(
        &self,
        observe: Option<Observe>,
        work: impl Future<Output = Result<String>>,
    ) -> Result<Option<Outcome>> {
        let queued = || Error::new(Reason::Timeout, "an earlier call to this session is still sending input");
        let turn = async { timeout_at(self.deadline(), self.session.input_turn.lock()).await.map_err(|_| queued()) };
        let _turn = self.session.until_ended(turn).await?;
        let _held = Turn(self);
        self.observed(observe, work).await
    }

    /// Runs `work`, and then waits for what it started and reports on it, if that was asked for.
    pub async fn observed(
        &self,
        observe: Option<Observe>,
        work: impl Future<Output = Result<String>>,
    ) -> Result<Option<Outcome>> {
        let budget = view::budget(observe.and_then(|observe| observe.max_chars))?;
        let _action = Action::begin(self.session.journal());
        if observe.is_some() {
            self.surface.watch();
        }
        let mut note = self.run(work).await?;
        self.session.journal().secrets.mask_in_place(&mut note);
        let Some(observe) = observe else { return Ok(Some(Outcome { note, changes: None })) };
        let changes = self.session.until_ended(self.changes(budget, observe.wait_only)).await;
        let changes = changes.map_err(|error| Error { input_sent: self.input_sent(), ..error })?;
        Ok(Some(Outcome { note, changes: Some(changes) }))
    }

    /// Repeats `attempt` until it succeeds, fails for good, or runs out of time.
    pub async fn retry<T, A: Future<Output = Attempt<T>>>(&self, mut attempt: impl FnMut() -> A) -> Result<T> {
        let mut pauses = PAUSES_MS.into_iter().chain(std::iter::repeat(100)).map(Duration::from_millis);
        let began = Instant::now();
        let mut idle_before = false;
        loop {
            let (error, may_be_idle) = match attempt().await {
                Ok(value) => return Ok(value),
                Err(Setback::Fail(error)) => return Err(error),
                Err(Setback::Wait(error)) => (error, true),
                Err(Setback::Busy(error)) => (error, false),
            };
            let left = self.deadline().saturating_duration_since(Instant::now());
            // An attempt after the page was seen idle has seen its final state.
            let idle =
                may_be_idle && self.gives_up_when_idle && began.elapsed() >= IDLE_WAIT && self.is_idle_for(left).await;
            if left.is_zero() || (idle && idle_before) {
                return Err(error);
            }
            idle_before = idle;
            self.log(&error.message);
            sleep(pauses.next().unwrap_or_default().min(left)).await;
            self.surface.expire();
        }
    }

    pub fn is_quiet(&self) -> bool {
        self.session.journal().records().traffic.is_quiet(self.surface.id())
    }

    async fn is_idle_for(&self, time: Duration) -> bool {
        self.is_quiet() && self.surface.is_idle_for(time).await.unwrap_or(false)
    }

    fn log(&self, line: &str) {
        let line = line.lines().next().unwrap_or_default();
        let log = &mut self.progress.lock().log;
        if log.len() < MAX_LOG_LINES && log.last().is_none_or(|last| last != line) {
            log.push(line.to_owned());
            step::note(|notes| notes.log.push((Instant::now(), line.to_owned())));
        }
    }

    pub async fn send(&self, inputs: &[Input], guard: Guard) -> Result<Delivery> {
        if let Some(Input::Move(to)) = inputs.iter().rfind(|input| matches!(input, Input::Move(_))) {
            step::note(|notes| notes.point = Some(*to));
        }
        self.sending(inputs.len(), self.surface.perform(inputs, guard), |delivery| *delivery).await
    }

    /// Runs a primitive that sends `count` inputs. What a guard swallowed does not count as sent.
    pub async fn sending<T>(
        &self,
        count: usize,
        primitive: impl Future<Output = Result<T>>,
        delivery: impl Fn(&T) -> Delivery,
    ) -> Result<T> {
        let sent_before = self.input_sent();
        self.note_target(None).await;
        self.note_input(count);
        // Whatever went wrong, the input may have been acted on, so the attempt must not be repeated.
        let answer = primitive.await.map_err(|error| match error.reason {
            Reason::StaleRef => Error::new(Reason::NoEffect, "the document went away while input was being sent"),
            _ => error,
        })?;
        if delivery(&answer) == (Delivery::Swallowed { after_strokes: 0 }) {
            self.progress.lock().input_sent = sent_before;
        }
        Ok(answer)
    }

    /// The wait is for the target; input that has begun gets the time that it needs.
    pub fn note_input(&self, count: usize) {
        self.allow(TIME_PER_INPUT.saturating_mul(count.try_into().unwrap_or(u32::MAX)));
        self.progress.lock().input_sent = true;
    }

    /// Keeps the call from being cut off within that time.
    pub fn allow(&self, time: Duration) {
        let cutoff = &mut self.progress.lock().cutoff;
        *cutoff = (*cutoff).max(Instant::now() + time + self.surface.answer_time());
    }

    pub fn input_sent(&self) -> bool {
        self.progress.lock().input_sent
    }

    async fn cut_off(&self) {
        loop {
            let cutoff = self.progress.lock().cutoff;
            if Instant::now() >= cutoff {
                return;
            }
            sleep_until(cutoff).await;
        }
    }

    async fn unanswered(&self) -> Error {
        let cause = self.surface.recover().await.map(|cause| format!(": {cause}")).unwrap_or_default();
        Error::new(Reason::Timeout, format!("the {} gave no answer within {:?}{cause}", self.subject(), self.wait))
    }
}

/// The note of an action whose effect a dialog or a new document kept from being checked.
pub(super) fn unchecked(result: Result<String>) -> Result<String> {
    match result {
        Err(error) if error.reason == Reason::DialogOpen => {
            Ok("a dialog opened before the effect could be checked".into())
        }
        Err(error) if error.reason == Reason::StaleRef => {
            Ok("the element went away before the effect could be checked".into())
        }
        other => other,
    }
}
