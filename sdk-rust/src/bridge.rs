//! The client as the Python and Node bindings use it: RPCs go by their full names, and messages as protobuf's JSON,
//! with enums as numbers. It serves those bindings only, and may change in any release.

mod job;
mod json;
mod stream;

use std::{
    collections::HashMap,
    ffi::OsString,
    path::PathBuf,
    sync::{Arc, OnceLock},
};

use futures::{TryStreamExt, future::join_all};
use parking_lot::Mutex;
use prost_reflect::{DynamicMessage, ReflectMessage, Value};
use tokio_util::sync::CancellationToken;
use touchline_proto::{
    Error, Reason, Result,
    v1::{CloseSessionRequest, CreateSessionResponse},
};

use self::{job::PerProcess, json::Method};
pub use self::{
    job::{Job, Outcome},
    stream::Stream,
};
use crate::{Client, Options, Session, login, write_file};

/// A client that keeps the sessions that it opens alive, and closes them when it is closed.
pub struct Connection {
    options: Options,
    link: Mutex<PerProcess<Arc<Link>>>,
}

#[derive(Default)]
struct Link {
    client: OnceLock<Client>,
    sessions: Mutex<HashMap<String, Session>>,
    closed: CancellationToken,
}

impl Connection {
    /// `env` gives what is not named. It is the caller's, which in a Node worker is not that of the process.
    pub fn new(
        url: Option<String>,
        token: Option<String>,
        program: Option<PathBuf>,
        env: Vec<(OsString, OsString)>,
    ) -> Self {
        let given = Options::from_variables(|name| Some(env.iter().find(|(key, _)| key == name)?.1.clone()));
        let options = Options { url: url.or(given.url), token: token.or(given.token), program, env, ..given };
        Self { options, link: Mutex::new(PerProcess::new(Arc::default())) }
    }

    pub fn open(&self) -> Job {
        let (link, options) = (self.link(), self.options.clone());
        Job::of_nothing(async move {
            let client = Client::connect_with(options).await?;
            link.client.set(client).map_err(|_| Error::invalid("the client is connected already"))
        })
    }

    pub fn call(&self, method: &str, request: String) -> Job {
        let (link, method) = (self.link(), Method::named(method));
        Job::new(async move {
            let method = method?;
            let request = method.request(&request)?;
            json::write(&link.call(&method, request).await?)
        })
    }

    pub fn stream(&self, method: &str) -> Stream {
        Stream::start(self.link(), Method::named(method))
    }

    /// Writes the `chunk` of each streamed response to a file. Gives the rest of the first response.
    pub fn save(&self, method: &str, request: String, path: PathBuf) -> Job {
        let (link, method) = (self.link(), Method::named(method));
        Job::new(async move {
            let method = method?;
            let requests = futures::stream::iter([method.request(&request)?]);
            // The call starts once the file is open, so that a bad path does not use a download up.
            let call = link.client()?.streaming(method.path(), requests, method.codec());
            let responses = futures::stream::once(call).try_flatten();
            let mut first = None;
            let chunks = responses.map_ok(|mut response| {
                let chunk = response.take_field_by_name("chunk");
                first.get_or_insert(response);
                chunk.as_ref().and_then(Value::as_bytes).map(|bytes| bytes.to_vec()).unwrap_or_default()
            });
            write_file(&path, chunks).await?;
            first.as_ref().map_or(Ok("{}".into()), json::write)
        })
    }

    pub fn close(&self) -> Job {
        let link = self.link();
        Job::of_nothing(async move {
            link.closed.cancel();
            let sessions = std::mem::take(&mut *link.sessions.lock());
            // A session that cannot be closed ends with its lifetime.
            join_all(sessions.values().map(Session::close)).await;
            if let Some(client) = link.client.get() {
                client.close().await;
            }
            Ok(())
        })
    }

    /// A forked child has none of its parent's threads. It gets its own connection to the same service, and leaves
    /// that service and the parent's sessions to the parent.
    fn link(&self) -> Arc<Link> {
        let mut link = self.link.lock();
        if link.is_inherited() {
            let _entered = job::runtime().enter();
            let client = link.client.get().map_or_else(OnceLock::new, |parents| parents.rejoin().into());
            *link = PerProcess::new(Arc::new(Link { client, ..Link::default() }));
        }
        Arc::clone(&link)
    }
}

impl Link {
    fn client(&self) -> Result<&Client> {
        let closed = || Error::new(Reason::Unavailable, "the client is closed; connect again");
        self.client.get().filter(|_| !self.closed.is_cancelled()).ok_or_else(closed)
    }

    async fn call(&self, method: &Method, request: DynamicMessage) -> Result<DynamicMessage> {
        match request.descriptor().name() {
            "CreateSessionRequest" => {
                let session = self.client()?.open(json::typed(&request)?).await?;
                let response = json::dynamic(&CreateSessionResponse { session: Some(session.info().clone()) });
                self.sessions.lock().insert(session.info().id.clone(), session);
                return response;
            }
            "CloseSessionRequest" if self.closed.is_cancelled() => {
                return Err(Error::new(Reason::SessionGone, "the client is closed, and its sessions with it"));
            }
            "CloseSessionRequest" => {
                let held = self.sessions.lock().remove(&json::typed::<CloseSessionRequest>(&request)?.session_id);
                if let Some(session) = held {
                    return session.close().await.map(|()| method.empty_response());
                }
            }
            _ => {}
        }
        let timeout = request.get_field_by_name("timeout").filter(|_| request.has_field_by_name("timeout"));
        let timeout = timeout.and_then(|timeout| timeout.as_message()?.transcode_to().ok());
        self.client()?.unary(method.path(), request, timeout, method.codec()).await
    }
}

/// Gives the `StorageState` of a saved login.
pub fn load_login(path: PathBuf) -> Job {
    Job::new(async move { json::write(&json::dynamic(&login::load(&path).await?)?) })
}

pub fn save_login(state: String, path: PathBuf) -> Job {
    Job::of_nothing(async move { login::save(json::read_typed(&state)?, &path).await })
}
