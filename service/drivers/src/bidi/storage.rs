//! Cookies, and the unlisted tab that visits an origin for its local storage.

use async_trait::async_trait;
use serde_json::{Value, json};
use touchline_engine::driver::Storage;
use touchline_proto::{Result, v1::Cookie};

use super::{Context, Link, documents::result_of, values::string};
use crate::json::Fields;

/// Our own tab, which is no news.
#[derive(Default, PartialEq)]
pub(super) enum Errand {
    #[default]
    None,
    /// The next tab without an opener is one that was asked for.
    Opening,
    /// The same, and it stays off the list.
    Visiting(Option<String>),
}

/// Undoes a visit, however that ends.
struct Visitor<'c> {
    link: &'c Link,
    tab: Value,
    intercept: Value,
}

impl Drop for Visitor<'_> {
    fn drop(&mut self) {
        drop(self.link.send("network.removeIntercept", json!({ "intercept": self.intercept })));
        drop(self.link.send("browsingContext.close", json!({ "context": self.tab })));
    }
}

impl Context {
    fn about_cookies(&self, method: &str, mut params: Value) -> impl Future<Output = Result<Value>> + Send + use<> {
        params["partition"] = json!({ "type": "storageKey", "userContext": self.user_context });
        self.commons.link.send(method, params)
    }
}

#[async_trait]
impl Storage for Context {
    async fn cookies(&self) -> Result<Vec<Cookie>> {
        let cookie = |cookie: &Value| Cookie {
            name: cookie.text("name").into(),
            value: cookie["value"].text("value").into(),
            domain: cookie.text("domain").into(),
            path: cookie.text("path").into(),
            expires: cookie["expiry"].as_f64(),
            http_only: cookie["httpOnly"] == true,
            secure: cookie["secure"] == true,
            same_site: match cookie.text("sameSite") {
                "strict" => "Strict",
                "lax" => "Lax",
                "none" if cookie["secure"] == true => "None",
                _ => "",
            }
            .into(),
        };
        Ok(self.about_cookies("storage.getCookies", json!({})).await?.list("cookies").iter().map(cookie).collect())
    }

    async fn set_cookie(&self, cookie: &Cookie) -> bool {
        let mut wire = json!({
            "name": cookie.name, "value": string(&*cookie.value), "domain": cookie.domain, "path": cookie.path,
            "httpOnly": cookie.http_only, "secure": cookie.secure,
        });
        if let Some(expires) = cookie.expires {
            wire["expiry"] = (expires as u64).into();
        }
        if !cookie.same_site.is_empty() {
            wire["sameSite"] = cookie.same_site.to_lowercase().into();
        }
        self.about_cookies("storage.setCookie", json!({ "cookie": wire })).await.is_ok()
    }

    async fn clear_cookies(&self) -> Result<()> {
        self.about_cookies("storage.deleteCookies", json!({})).await.map(drop)
    }

    fn origins(&self) -> Vec<String> {
        self.commons.origins.lock().iter().cloned().collect()
    }

    async fn visit(&self, visits: &[(String, String)]) -> Result<Vec<Result<String, String>>> {
        self.commons.origins.lock().extend(visits.iter().map(|(origin, _)| origin.clone()));
        let (link, _one_at_a_time) = (&self.commons.link, self.opening.lock().await);
        *self.errand.lock() = Errand::Visiting(None);
        let tab = self.create("tab", true).await?.into();
        let mut visitor = Visitor { link, tab, intercept: Value::Null };
        let intercept = json!({ "phases": ["beforeRequestSent"], "contexts": [visitor.tab] });
        visitor.intercept = link.send("network.addIntercept", intercept).await?["intercept"].take();
        let mut results = Vec::new();
        for (origin, expression) in visits {
            let visit = async {
                link.send(
                    "browsingContext.navigate",
                    json!({ "context": visitor.tab, "url": origin, "wait": "interactive" }),
                )
                .await?;
                let script =
                    json!({ "expression": expression, "target": { "context": visitor.tab }, "awaitPromise": false });
                result_of(link.send("script.evaluate", script).await?)
            };
            results.push(visit.await.map(|result| result.text("value").to_owned()).map_err(|error| error.message));
        }
        Ok(results)
    }
}
