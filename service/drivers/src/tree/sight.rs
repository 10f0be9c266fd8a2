//! When the tree is fetched. One copy serves a whole attempt, and none outlives input or the call that it was for.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::{
    sync::watch,
    time::{Instant, sleep_until, timeout},
};
use touchline_proto::{Error, Reason, Result};

use super::{Host, Screen, TreeSurface, reach::Presence};

/// Two looks this far apart that agree show a screen at rest.
const REST_TIME: Duration = Duration::from_millis(100);
/// How long an app may take to begin to answer input.
const REACTION_TIME: Duration = Duration::from_millis(400);
/// How long a trace waits to share the next call's look.
const SHARING_TIME: Duration = Duration::from_millis(300);

#[derive(Default)]
pub(super) struct Sight {
    latest: watch::Sender<Option<Arc<Screen>>>,
    fetching: tokio::sync::Mutex<()>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Rises whenever the copy is outdated.
    epoch: u64,
    /// The epoch at which the latest look began.
    seen: Option<u64>,
    /// The epoch that the latest input began.
    input: u64,
    /// The latest fetch has not come back.
    is_unanswered: bool,
    /// When the watched action last sent input, and the screen before its first.
    acted: Option<(Instant, Option<Arc<Screen>>)>,
}

impl Sight {
    pub fn latest(&self) -> Option<Arc<Screen>> {
        self.latest.borrow().clone()
    }

    fn current(&self) -> Option<Arc<Screen>> {
        let state = self.state.lock();
        self.latest().filter(|_| state.seen == Some(state.epoch))
    }

    pub fn expire(&self) {
        self.state.lock().epoch += 1;
    }

    pub fn watch(&self) {
        self.state.lock().acted = None;
    }

    fn note_input(&self) {
        let mut state = self.state.lock();
        state.epoch += 1;
        state.input = state.epoch;
        let before = state.acted.take().map_or_else(|| self.latest(), |(_, before)| before);
        state.acted = Some((Instant::now(), before));
    }
}

fn print(screen: &Screen, digits: bool) -> u64 {
    screen.print(screen.subtree(0), digits)
}

fn spinners(screen: &Screen) -> usize {
    let spins = |place: &usize| {
        let element = &screen.elements[*place];
        element.role == "progressbar" && element.value.is_none() && screen.reach[*place].presence == Presence::OnScreen
    };
    screen.subtree(0).filter(spins).count()
}

impl<H: Host> TreeSurface<H> {
    pub(super) async fn screen(&self) -> Result<Arc<Screen>> {
        let _alone = self.sight.fetching.lock().await;
        if let Some(screen) = self.sight.current() {
            return Ok(screen);
        }
        let (epoch, is_untouched) = {
            let mut state = self.sight.state.lock();
            state.is_unanswered = true;
            (state.epoch, state.seen >= Some(state.input))
        };
        let source = self.host.source().await;
        self.sight.state.lock().is_unanswered = false;
        let source = source?;
        let before =
            self.sight.latest().filter(|before| (&before.app, before.process) == (&source.app, source.process));
        let document = before.as_ref().map_or_else(|| self.host.new_document(), |before| before.document());
        let build = move || {
            let mut screen = Screen::new(source, document, before.as_deref());
            if let Some(same) = before.filter(|before| is_untouched && print(before, true) == print(&screen, true)) {
                screen.frame = same.frame.clone();
            }
            Arc::new(screen)
        };
        let screen = tokio::task::spawn_blocking(build).await.map_err(|error| Error::internal(error.to_string()))?;
        let mut state = self.sight.state.lock();
        self.sight.latest.send_replace(Some(screen.clone()));
        state.seen = Some(epoch);
        Ok(screen)
    }

    /// A look that comes long enough after `first` to tell motion by.
    pub(super) async fn second_look(&self, first: &Screen) -> Result<Arc<Screen>> {
        sleep_until(first.arrived + REST_TIME).await;
        self.sight.expire();
        self.screen().await
    }

    /// For a trace, after an action. The next call has to look anyway, and is seldom far off.
    pub(super) async fn shared_look(&self) -> Result<Arc<Screen>> {
        let mut looks = self.sight.latest.subscribe();
        let State { epoch, seen, input, is_unanswered, .. } = *self.sight.state.lock();
        if is_unanswered && self.sight.fetching.try_lock().is_ok() {
            return Err(Error::new(Reason::Timeout, "the app has just kept a call waiting to its end"));
        }
        if epoch == input && seen != Some(epoch) {
            if timeout(SHARING_TIME, looks.changed()).await.is_err() {
                // One may be on its way.
                drop(self.sight.fetching.lock().await);
            }
            if let Some(screen) = self.sight.latest().filter(|_| self.sight.state.lock().seen >= Some(input)) {
                return Ok(screen);
            }
        }
        self.screen().await
    }

    /// Runs what changes the screen. It may do so even if it fails or is given up.
    pub async fn input<T>(&self, work: impl Future<Output = T>) -> T {
        self.sight.note_input();
        let done = work.await;
        self.sight.note_input();
        done
    }

    pub(super) async fn is_changing(&self) -> Result<bool> {
        let first = self.screen().await?;
        Ok(print(&*self.second_look(&first).await?, false) != print(&first, false))
    }

    /// What shows that the watched action's work is not done.
    pub(super) async fn unrest(&self) -> Result<Vec<String>> {
        let Some((sent, before)) = self.sight.state.lock().acted.clone() else { return Ok(Vec::new()) };
        let first = self.screen().await?;
        if before.as_ref().is_some_and(|before| print(before, false) == print(&first, false)) {
            sleep_until(sent + REACTION_TIME).await;
        }
        let second = self.second_look(&first).await?;
        let work = [
            ("the screen is changing", print(&first, false) != print(&second, false)),
            ("a progress indicator shows", spinners(&second) > before.as_deref().map_or(0, spinners)),
        ];
        Ok(work.into_iter().filter(|(_, holds)| *holds).map(|(work, _)| work.to_owned()).collect())
    }
}
