//! Cookies and local storage.
//!
//! An origin's storage can only be reached from one of its pages. An unlisted tab visits each origin for that, and its
//! requests are answered here, so that no server hears of them.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::oneshot;
use touchline_proto::{
    Error, Result,
    v1::{Cookie, OriginStorage},
};

use super::{
    cdp::{Connection, Listener, ROOT},
    console,
    context::Context,
};
use crate::json::Fields;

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
    async fn run(&self, origin: &str, expression: &str) -> Result<Value> {
        let visit = self.cdp.send(&self.session, "Page.navigate", json!({ "url": origin })).await?;
        let mut reply = self
            .cdp
            .send(&self.session, "Runtime.evaluate", json!({ "expression": expression, "returnByValue": true }))
            .await?;
        match visit["errorText"]
            .as_str()
            .map(str::to_owned)
            .or_else(|| reply.get("exceptionDetails").map(console::thrown))
        {
            Some(cause) => Err(Error::invalid(format!("the local storage of {origin} cannot be used: {cause}"))),
            None => Ok(reply["result"]["value"].take()),
        }
    }
}

impl Context {
    /// Runs an expression in each origin.
    async fn visit(&self, visits: Vec<(String, String)>) -> Result<Vec<Value>> {
        if visits.is_empty() {
            return Ok(Vec::new());
        }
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
            results.push(visitor.run(&origin, &expression).await?);
        }
        Ok(results)
    }

    fn in_every_origin(&self, expression: &str) -> Vec<(String, String)> {
        self.commons.origins.lock().iter().map(|origin| (origin.clone(), expression.to_owned())).collect()
    }

    pub async fn read_local_storage(&self) -> Result<Vec<OriginStorage>> {
        // Not by property, which would miss a key such as "length".
        let entries = "Array.from({ length: localStorage.length }, (_, at) => localStorage.key(at))\
            .map(name => ({ name, value: localStorage.getItem(name) }))";
        let visits = self.in_every_origin(entries);
        let storage = |((origin, _), entries): ((String, String), Value)| {
            let entries = entries.as_array().into_iter().flatten();
            OriginStorage {
                origin,
                local_storage: entries.map(|entry| (entry.text("name").into(), entry.text("value").into())).collect(),
            }
        };
        let all = visits.clone().into_iter().zip(self.visit(visits).await?).map(storage);
        Ok(all.filter(|storage| !storage.local_storage.is_empty()).collect())
    }

    pub async fn write_local_storage(&self, origins: &[OriginStorage]) -> Result<()> {
        let write = |storage: &OriginStorage| {
            let entries = json!(storage.local_storage.iter().collect::<Vec<_>>());
            (storage.origin.clone(), format!("{entries}.forEach(([name, value]) => localStorage.setItem(name, value))"))
        };
        self.commons.origins.lock().extend(origins.iter().map(|storage| storage.origin.clone()));
        self.visit(origins.iter().map(write).collect()).await.map(drop)
    }

    pub async fn erase_storage(&self) -> Result<()> {
        self.send("Storage.clearCookies", json!({})).await?;
        self.visit(self.in_every_origin("localStorage.clear()")).await.map(drop)
    }

    pub async fn read_cookies(&self) -> Result<Vec<Cookie>> {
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

    pub async fn write_cookies(&self, cookies: &[Cookie]) -> Result<()> {
        let refused = |cookie: &Cookie| {
            let rules = "check its domain, its characters, and that SameSite=None goes with secure";
            Error::invalid(format!("the browser refused the cookie {:?}; {rules}", cookie.name))
        };
        for cookie in cookies {
            let mut wire = json!({
                "name": cookie.name, "value": cookie.value, "domain": cookie.domain, "path": cookie.path,
                "httpOnly": cookie.http_only, "secure": cookie.secure, "expires": cookie.expires.unwrap_or(-1.0),
            });
            if !cookie.same_site.is_empty() {
                wire["sameSite"] = cookie.same_site.as_str().into();
            }
            self.send("Storage.setCookies", json!({ "cookies": [wire] })).await.map_err(|_| refused(cookie))?;
        }
        // Some cookies are dropped without a word. One that has expired is meant to be.
        let kept = self.read_cookies().await?;
        let now = std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64();
        let is_lost = |cookie: &&Cookie| {
            cookie.expires.is_none_or(|at| at > now + 1.0) && kept.iter().all(|other| other.name != cookie.name)
        };
        cookies.iter().find(is_lost).map_or(Ok(()), |cookie| Err(refused(cookie)))
    }
}
