//! A streaming RPC, one message at a time: `send` each request, `end`, and then take the `next` response until null.

use std::{pin::pin, sync::Arc, time::Duration};

use futures::{StreamExt, TryStreamExt};
use parking_lot::Mutex;
use prost_reflect::DynamicMessage;
use tokio::{sync::mpsc, time::timeout};
use tokio_stream::wrappers::ReceiverStream;
use tokio_util::sync::{CancellationToken, DropGuard};
use touchline_proto::{Error, Reason, Result};

use super::{
    Job, Link,
    job::{PerProcess, runtime},
    json::{self, Method},
};

const NULL: &str = "null";

/// Dropping it cancels the RPC.
pub struct Stream(PerProcess<Arc<Ends>>);

struct Ends {
    running: Mutex<Option<DropGuard>>,
    method: Result<Method>,
    requests: Mutex<Option<mpsc::Sender<DynamicMessage>>>,
    /// A null once the service has accepted the call, and then its responses.
    responses: tokio::sync::Mutex<mpsc::Receiver<Result<String>>>,
}

impl Stream {
    pub(super) fn start(link: Arc<Link>, method: Result<Method>) -> Self {
        let ((requests, outgoing), (incoming, responses)) = (mpsc::channel(1), mpsc::channel(1));
        let (stop, named) = (CancellationToken::new(), method.clone());
        runtime().spawn(stop.clone().run_until_cancelled_owned(async move {
            let relay = async {
                let method = named?;
                let responses = link.client()?.streaming(method.path(), ReceiverStream::new(outgoing), method.codec());
                let responses = responses.await?.map(|response| json::write(&response?));
                let mut all = pin!(futures::stream::iter([Ok(NULL.to_owned())]).chain(responses));
                while let Some(response) = all.try_next().await? {
                    let _ = incoming.send(Ok(response)).await;
                }
                Ok(())
            };
            if let Err(error) = relay.await {
                let _ = incoming.send(Err(error)).await;
            }
        }));
        Self(PerProcess::new(Arc::new(Ends {
            running: Mutex::new(Some(stop.drop_guard())),
            method,
            requests: Mutex::new(Some(requests)),
            responses: responses.into(),
        })))
    }

    pub fn send(&self, request: String) -> Job {
        let ends = self.ends();
        Job::of_nothing(async move {
            let ends = ends?;
            let request = ends.method.clone()?.request(&request)?;
            let requests = ends.requests.lock().clone().ok_or_else(|| Error::invalid("the requests have ended"))?;
            // If the call is over, `end` says why.
            let _ = requests.send(request).await;
            Ok(())
        })
    }

    /// Finishes when the service has accepted the call, so that no later event is missed.
    pub fn end(&self) -> Job {
        let ends = self.ends();
        Job::new(async move {
            let ends = ends?;
            ends.requests.lock().take();
            ends.receive().await
        })
    }

    pub fn next(&self, wait: Option<Duration>) -> Job {
        let (ends, wait) = (self.ends(), wait.unwrap_or(Duration::MAX));
        let silent = move |_| Error::new(Reason::Timeout, format!("nothing came within {wait:?}"));
        Job::new(async move { timeout(wait, ends?.receive()).await.map_err(silent)? })
    }

    pub fn cancel(&self) {
        if let Ok(ends) = self.ends() {
            ends.running.lock().take();
        }
    }

    fn ends(&self) -> Result<Arc<Ends>> {
        let foreign = || Error::invalid("a stream cannot be read after a fork; open another");
        (!self.0.is_inherited()).then(|| Arc::clone(&self.0)).ok_or_else(foreign)
    }
}

impl Ends {
    async fn receive(&self) -> Result<String> {
        let response = self.responses.lock().await.recv().await;
        response.filter(|_| self.running.lock().is_some()).unwrap_or_else(|| Ok(NULL.to_owned()))
    }
}
