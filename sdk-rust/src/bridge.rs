//! The client as the Python and Node bindings use it: RPCs go by their full names, and messages as protobuf's JSON,
//! with enums as numbers. It serves those bindings only, and may change in any release.

mod job;
mod json;
mod sources;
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
    v1::{Caller, CloseSessionRequest, CloseSessionResponse, CreateSessionResponse, TraceLevel},
};

use self::{job::PerProcess, json::Method, sources::Sources};
pub use self::{
    job::{Job, Outcome},
    stream::Stream,
};
use crate::{Client, Options, Session, login, rerun, write_file};

/// A client that keeps the sessions that it opens alive, and closes them when it is closed.
pub struct Connection {
    options: Options,
    link: Mutex<PerProcess<Arc<Link>>>,
}

#[derive(Default)]
struct Link {
    client: OnceLock<Client>,
    sessions: Mutex<HashMap<String, Session>>,
    sources: Sources,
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

    /// Gives the `url` and the `token` that let another process use the same service.
    pub fn address(&self) -> Job {
        let link = self.link();
        Job::new(async move {
            link.client().map(|it| serde_json::json!({ "url": it.url(), "token": it.token() }).to_string())
        })
    }

    /// `caller` is the JSON of a `Caller`. It only labels the call, so one that cannot be read is as good as none.
    pub fn call(&self, method: &str, request: String, caller: String) -> Job {
        let (link, method) = (self.link(), Method::named(method));
        Job::new(async move {
            let method = method?;
            let request = method.request(&request)?;
            json::write(&link.call(&method, request, json::read(&caller).unwrap_or_default()).await?)
        })
    }

    pub fn stream(&self, method: &str) -> Stream {
        Stream::start(self.link(), Method::named(method))
    }

    /// Writes the `chunk` of each streamed response to a file. Gives the rest of the first response.
    pub fn save(&self, method: &str, request: String, caller: String, path: PathBuf) -> Job {
        let (link, method) = (self.link(), Method::named(method));
        Job::new(async move {
            let method = method?;
            let request = method.request(&request)?;
            let (session_id, client) =
                (session_id(&request), link.client()?.as_caller(json::read(&caller).unwrap_or_default()));
            if request.descriptor().name() == "ExportTraceRequest" {
                link.sources.send(&client, &session_id).await;
                return client.save_trace(json::typed(&request)?, &path).await.map(|()| "{}".into());
            }
            // The call starts once the file is open, so that a bad path does not use a download up.
            let call = client.streaming(method.path(), futures::stream::iter([request]), method.codec());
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

    /// Carries out the JSON of a `VerificationPlan`, and gives its report.
    pub fn verify(&self, plan: String) -> Job {
        let link = self.link();
        Job::new(async move { json::write(&json::dynamic(&link.client()?.verify(&json::read(&plan)?).await?)?) })
    }

    pub fn close(&self) -> Job {
        let link = self.link();
        Job::of_nothing(async move {
            link.closed.cancel();
            let sessions = std::mem::take(&mut *link.sessions.lock());
            // A session that cannot be closed ends with its lifetime.
            join_all(sessions.values().map(|session| link.close(session, None))).await;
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

    async fn close(&self, session: &Session, detach: Option<bool>) -> Result<bool> {
        self.sources.send(&session.client, &session.info().id).await;
        self.sources.forget(&session.info().id);
        session.close_or_detach(detach).await
    }

    async fn call(&self, method: &Method, request: DynamicMessage, caller: Caller) -> Result<DynamicMessage> {
        self.sources.note(&session_id(&request), &caller);
        match request.descriptor().name() {
            "CreateSessionRequest" => {
                let session = self.client()?.as_caller(caller.clone()).open_with_app(json::typed(&request)?).await?;
                if session.info().trace() == TraceLevel::Full {
                    self.sources.keep_for(&session.info().id);
                    self.sources.note(&session.info().id, &caller);
                }
                let response = json::dynamic(&CreateSessionResponse { session: Some(session.info().clone()) });
                self.sessions.lock().insert(session.info().id.clone(), session);
                return response;
            }
            "CloseSessionRequest" if self.closed.is_cancelled() => {
                return Err(Error::new(Reason::SessionGone, "the client is closed, and its sessions with it"));
            }
            "CloseSessionRequest" => {
                let held = self.sessions.lock().remove(&session_id(&request));
                if let Some(session) = held {
                    let detached = self.close(&session, json::typed::<CloseSessionRequest>(&request)?.detach).await?;
                    return json::dynamic(&CloseSessionResponse { detached });
                }
            }
            "InstallAppRequest" => {
                return json::dynamic(&self.client()?.as_caller(caller).install_app(json::typed(&request)?).await?);
            }
            _ => {}
        }
        let timeout = request.get_field_by_name("timeout").filter(|_| request.has_field_by_name("timeout"));
        let timeout = timeout.and_then(|timeout| timeout.as_message()?.transcode_to().ok());
        self.client()?.as_caller(caller).unary(method.path(), request, timeout, method.codec()).await
    }
}

fn session_id(request: &DynamicMessage) -> String {
    request.get_field_by_name("session_id").and_then(|id| Some(id.as_str()?.to_owned())).unwrap_or_default()
}

/// `registration` is the JSON of a `rerun::Registration`.
pub fn register_reruns(run_id: String, registration: String) -> Job {
    Job::of_nothing(async move {
        let registration = serde_json::from_str(&registration).map_err(touchline_proto::json::malformed)?;
        rerun::register(&crate::data_dir()?, &run_id, registration)
    })
}

/// Gives the `StorageState` of a saved login.
pub fn load_login(path: PathBuf) -> Job {
    Job::new(async move { json::write(&json::dynamic(&login::load(&path).await?)?) })
}

pub fn save_login(state: String, path: PathBuf) -> Job {
    Job::of_nothing(async move { login::save(json::read(&state)?, &path).await })
}
