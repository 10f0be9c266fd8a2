//! Work that runs on the bridge's own thread, whatever the caller's language is doing meanwhile.

use std::{mem::ManuallyDrop, ops::Deref, panic::AssertUnwindSafe, process};

use futures::{FutureExt, TryFutureExt, future::BoxFuture};
use parking_lot::Mutex;
use serde_json::json;
use tokio::runtime::{Builder, Runtime};
use tokio_util::sync::CancellationToken;
use touchline_proto::{Error, Result};

/// The JSON of a result, or of an error.
pub type Outcome = Result<String, String>;

pub struct Job {
    work: Mutex<Option<BoxFuture<'static, Result<String>>>>,
    cancelled: CancellationToken,
}

impl Job {
    pub(super) fn new(work: impl Future<Output = Result<String>> + Send + 'static) -> Self {
        Self { work: Mutex::new(Some(work.boxed())), cancelled: CancellationToken::new() }
    }

    pub(super) fn of_nothing(work: impl Future<Output = Result<()>> + Send + 'static) -> Self {
        Self::new(work.map_ok(|()| "null".to_owned()))
    }

    /// Runs the job, if it has not been run. `done` is called on the bridge's thread, and must not block it.
    pub fn start(&self, done: impl FnOnce(Outcome) + Send + 'static) {
        let Some(work) = self.work.lock().take() else { return };
        runtime().spawn(self.cancelled.clone().run_until_cancelled_owned(async {
            let result = AssertUnwindSafe(work).catch_unwind().await;
            done(result.unwrap_or_else(|_| Err(Error::internal("the client panicked"))).map_err(error_json));
        }));
    }

    /// Gives the job up, and with it its RPC.
    pub fn cancel(&self) {
        self.cancelled.cancel();
    }
}

fn error_json(Error { reason, message, log, input_sent, metadata }: Error) -> String {
    json!({ "reason": reason.name(), "message": message, "log": log, "inputSent": input_sent, "metadata": metadata })
        .to_string()
}

pub(super) fn runtime() -> &'static Runtime {
    static RUNTIME: Mutex<Option<(u32, &Runtime)>> = Mutex::new(None);
    let mut current = RUNTIME.lock();
    // A fork leaves its threads behind.
    current.take_if(|(owner, _)| *owner != process::id());
    let start = || {
        let runtime = Builder::new_multi_thread().worker_threads(1).thread_name("touchline").enable_all().build();
        (process::id(), &*Box::leak(Box::new(runtime.expect("a thread can be started"))))
    };
    current.get_or_insert_with(start).1
}

/// A value that only the process that made it may drop. In a forked child, that would wait on locks of lost threads.
pub(super) struct PerProcess<T> {
    owner: u32,
    value: ManuallyDrop<Option<T>>,
}

impl<T> PerProcess<T> {
    pub fn new(value: T) -> Self {
        Self { owner: process::id(), value: ManuallyDrop::new(Some(value)) }
    }

    pub fn is_inherited(&self) -> bool {
        self.owner != process::id()
    }
}

impl<T> Deref for PerProcess<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.value.as_ref().expect("it is taken only when dropped")
    }
}

impl<T> Drop for PerProcess<T> {
    fn drop(&mut self) {
        if !self.is_inherited() {
            // Sessions close themselves when they are dropped within a runtime.
            let _entered = runtime().enter();
            self.value.take();
        }
    }
}
