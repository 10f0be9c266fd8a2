//! Cookies and local storage.
//!
//! An origin's storage can only be reached from one of its pages. An unlisted tab visits each origin for that, and its
//! requests are answered here, so that no server hears of them.

use std::sync::{Arc, Weak};

use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::oneshot;
use touchline_engine::driver::Storage;
use touchline_proto::{Error, Result, v1::Cookie};

use super::{console, context::Context};
use crate::{
    json::Fields,
    wire::{Connection, Listener, ROOT},
};

/// Tells the unlisted tab from the others as it attaches.
#[derive(Default)]
pub(super) struct Errand {
    /// Held while we open any tab.
    pub opening: tokio::sync::Mutex<()>,
    expecting: Mutex<Option<oneshot::Sender<String>>>,
}

impl Errand {
    pub fn claim(&self, session: &str) -> bool {
        self.expecting.lock().take().is_some_and(|waiter| waiter.send(session.to_owned()).is_ok())
    }
}

struct Visitor {
    cdp: Connection,
    session: String,
    target: Value,
}

impl Listener for Visitor {
    fn on_event(self: Arc<Self>, _: &str, method: &str, params: &Value) {
        if method == "Fetch.requestPaused" {
            let headers = [json!({ "name": "content-type", "value": "text/html" })];
            let empty = json!({ "requestId": params["requestId"], "responseCode": 200, "responseHeaders": headers, "body": "" });
            self.cdp.post(&self.session, "Fetch.fulfillRequest", empty);
        }
    }
}

impl Drop for Visitor {
    fn drop(&mut self) {
        self.cdp.post(ROOT, "Target.closeTarget", json!({ "targetId": self.target }));
    }
}

impl Visitor {
    async fn run(&self, origin: &str, expression: &str) -> Result<Result<String, String>> {
        let visit = self.cdp.send(&self.session, "Page.navigate", json!({ "url": origin })).await?;
        let reply = self
            .cdp
            .send(&self.session, "Runtime.evaluate", json!({ "expression": expression, "returnByValue": true }))
            .await?;
        let cause = visit["errorText"].as_str().map(str::to_owned);
        let cause = cause.or_else(|| reply.get("exceptionDetails").map(console::thrown));
        Ok(cause.map_or_else(|| Ok(reply["result"].text("value").to_owned()), Err))
    }
}

#[async_trait]
impl Storage for Context {
    async fn visit(&self, visits: &[(String, String)]) -> Result<Vec<Result<String, String>>> {
        self.commons.origins.lock().extend(visits.iter().map(|(origin, _)| origin.clone()));
        let _one_at_a_time = self.errand.opening.lock().await;
        let (waiter, session) = oneshot::channel();
        *self.errand.expecting.lock() = Some(waiter);
        let mut made = self.send("Target.createTarget", json!({ "url": "about:blank", "background": true })).await?;
        let session = session.await.map_err(|_| Error::internal("the tab for storage did not appear"))?;
        let cdp = &self.browser.cdp;
        let visitor = Arc::new(Visitor { cdp: cdp.clone(), session: session.clone(), target: made["targetId"].take() });
        cdp.listen(&session, Arc::downgrade(&visitor) as Weak<dyn Listener>);
        cdp.post(&session, "Network.enable", json!({}));
        cdp.post(&session, "Network.setBypassServiceWorker", json!({ "bypass": true }));
        cdp.post(&session, "Fetch.enable", json!({}));
        cdp.send(&session, "Runtime.runIfWaitingForDebugger", json!({})).await?;
        let mut results = Vec::new();
        for (origin, expression) in visits {
            results.push(visitor.run(origin, expression).await?);
        }
        Ok(results)
    }

    fn origins(&self) -> Vec<String> {
        self.commons.origins.lock().iter().cloned().collect()
    }

    async fn clear_cookies(&self) -> Result<()> {
        self.send("Storage.clearCookies", json!({})).await.map(drop)
    }

    async fn cookies(&self) -> Result<Vec<Cookie>> {
        let cookie = |cookie: &Value| Cookie {
            name: cookie.text("name").into(),
            value: cookie.text("value").into(),
            domain: cookie.text("domain").into(),
            path: cookie.text("path").into(),
            expires: Some(cookie.number("expires")).filter(|expires| *expires > 0.0),
            http_only: cookie["httpOnly"] == true,
            secure: cookie["secure"] == true,
            same_site: cookie.text("sameSite").into(),
        };
        Ok(self.send("Storage.getCookies", json!({})).await?.list("cookies").iter().map(cookie).collect())
    }

    async fn set_cookie(&self, cookie: &Cookie) -> bool {
        let mut wire = json!({
            "name": cookie.name, "value": cookie.value, "domain": cookie.domain, "path": cookie.path,
            "httpOnly": cookie.http_only, "secure": cookie.secure, "expires": cookie.expires.unwrap_or(-1.0),
        });
        if !cookie.same_site.is_empty() {
            wire["sameSite"] = cookie.same_site.as_str().into();
        }
        self.send("Storage.setCookies", json!({ "cookies": [wire] })).await.is_ok()
    }
}
