//! An open session, kept alive for as long as it is held.

use std::time::Duration;

use futures::Stream;
use tokio::task::JoinHandle;
use touchline_proto::{
    InSession, Reason, Result, ServerStreaming, Unary, from_wire,
    v1::{self, CloseSessionRequest, KeepAliveRequest},
};

use crate::Client;

/// Dropping it closes the session in the background.
pub struct Session {
    pub(crate) client: Client,
    info: v1::Session,
    keep_alive: JoinHandle<()>,
}

impl Session {
    pub(crate) fn new(client: Client, info: v1::Session) -> Self {
        let lifetime =
            info.lifetime.and_then(|lifetime| from_wire("lifetime", lifetime).ok()).unwrap_or(Duration::from_secs(60));
        let (renewer, request) = (client.clone(), KeepAliveRequest { session_id: info.id.clone() });
        let keep_alive = tokio::spawn(async move {
            // Any other failure may pass, and two more renewals fit in the lifetime.
            loop {
                tokio::time::sleep(lifetime / 3).await;
                if renewer.call(request.clone()).await.is_err_and(|error| error.reason == Reason::SessionGone) {
                    break;
                }
            }
        });
        Self { client, info, keep_alive }
    }

    /// The session as it was opened.
    pub fn info(&self) -> &v1::Session {
        &self.info
    }

    /// Sends a request to this session; its `session_id` need not be set.
    pub async fn call<R: Unary + InSession>(&self, request: R) -> Result<R::Response> {
        self.client.call(self.address(request)).await
    }

    pub async fn stream<R: ServerStreaming + InSession>(
        &self,
        request: R,
    ) -> Result<impl Stream<Item = Result<R::Response>> + use<R>> {
        self.client.stream(self.address(request)).await
    }

    /// An app that is on this machine is staged first.
    pub async fn install_app(&self, request: v1::InstallAppRequest) -> Result<v1::InstallAppResponse> {
        self.client.install_app(self.address(request)).await
    }

    /// A session that has already gone counts as closed.
    pub async fn close(&self) -> Result<()> {
        self.close_or_detach(None).await.map(drop)
    }

    /// Returns whether an Appium session was left open. `detach` is as in `CloseSessionRequest`.
    pub async fn close_or_detach(&self, detach: Option<bool>) -> Result<bool> {
        self.keep_alive.abort();
        match self.call(CloseSessionRequest { detach, ..CloseSessionRequest::default() }).await {
            Err(error) if error.reason == Reason::SessionGone => Ok(false),
            closed => Ok(closed?.detached),
        }
    }

    pub(crate) fn address<R: InSession>(&self, mut request: R) -> R {
        request.session_id().clone_from(&self.info.id);
        request
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        // With no runtime, or if the call fails, its lifetime ends it.
        if let (false, Ok(runtime)) = (self.keep_alive.is_finished(), tokio::runtime::Handle::try_current()) {
            let (client, request) = (self.client.clone(), self.address(CloseSessionRequest::default()));
            runtime.spawn(async move { client.call(request).await });
        }
        self.keep_alive.abort();
    }
}
