//! The Rust client's bridge, for Node. `src/native.ts` has its types.

use std::{collections::HashMap, path::PathBuf, sync::mpsc, time::Duration};

use napi::{
    Result, Status,
    bindgen_prelude::Function,
    threadsafe_function::{ThreadsafeFunction, ThreadsafeFunctionCallMode},
};
use napi_derive::napi;
use touchline_sdk::bridge;

#[napi]
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

#[napi]
pub struct Job(bridge::Job);

#[napi]
impl Job {
    /// The process stays alive until `done` has been called or the job is cancelled.
    #[napi]
    pub fn start(&self, done: Function<(bool, String), ()>) -> Result<()> {
        self.start_with(done.build_threadsafe_function().build()?);
        Ok(())
    }

    /// The process may exit before it is done.
    #[napi]
    pub fn start_unreferenced(&self, done: Function<(bool, String), ()>) -> Result<()> {
        self.start_with(done.build_threadsafe_function().weak::<true>().build()?);
        Ok(())
    }

    fn start_with<const WEAK: bool>(
        &self,
        done: ThreadsafeFunction<(bool, String), (), (bool, String), Status, false, WEAK>,
    ) {
        self.0.start(move |outcome| {
            let flagged = outcome.map_or_else(|error| (false, error), |result| (true, result));
            done.call(flagged, ThreadsafeFunctionCallMode::NonBlocking);
        });
    }

    /// Only for when the process exits, and its event loop has stopped.
    #[napi]
    pub fn block(&self, milliseconds: u32) {
        let (done, outcome) = mpsc::channel();
        self.0.start(move |result| _ = done.send(result));
        _ = outcome.recv_timeout(Duration::from_millis(milliseconds.into()));
    }

    #[napi]
    pub fn cancel(&self) {
        self.0.cancel();
    }
}

#[napi]
pub struct Stream(bridge::Stream);

#[napi]
impl Stream {
    #[napi]
    pub fn send(&self, request: String) -> Job {
        Job(self.0.send(request))
    }

    #[napi]
    pub fn end(&self) -> Job {
        Job(self.0.end())
    }

    #[napi]
    pub fn next(&self, milliseconds: Option<u32>) -> Job {
        Job(self.0.next(milliseconds.map(|wait| Duration::from_millis(wait.into()))))
    }

    #[napi]
    pub fn cancel(&self) {
        self.0.cancel();
    }
}

#[napi]
pub struct Connection(bridge::Connection);

#[napi]
impl Connection {
    #[napi(constructor)]
    pub fn new(url: Option<String>, token: Option<String>, program: String, env: HashMap<String, String>) -> Self {
        let env = env.into_iter().map(|(name, value)| (name.into(), value.into())).collect();
        Self(bridge::Connection::new(url, token, Some(program.into()), env))
    }

    #[napi]
    pub fn open(&self) -> Job {
        Job(self.0.open())
    }

    #[napi]
    pub fn address(&self) -> Job {
        Job(self.0.address())
    }

    #[napi]
    pub fn call(&self, method: String, request: String, caller: String) -> Job {
        Job(self.0.call(&method, request, caller))
    }

    #[napi]
    pub fn stream(&self, method: String) -> Stream {
        Stream(self.0.stream(&method))
    }

    #[napi]
    pub fn save(&self, method: String, request: String, caller: String, path: String) -> Job {
        Job(self.0.save(&method, request, caller, PathBuf::from(path)))
    }

    #[napi]
    pub fn verify(&self, plan: String) -> Job {
        Job(self.0.verify(plan))
    }

    #[napi]
    pub fn close(&self) -> Job {
        Job(self.0.close())
    }
}

#[napi]
pub fn register_reruns(run_id: String, registration: String) -> Job {
    Job(bridge::register_reruns(run_id, registration))
}

#[napi]
pub fn load_login(path: String) -> Job {
    Job(bridge::load_login(path.into()))
}

#[napi]
pub fn save_login(state: String, path: String) -> Job {
    Job(bridge::save_login(state, path.into()))
}
