//! Watches any browser with WebDriver's own commands, between the client's, and through BiDi where there is that.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use futures::stream::BoxStream;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::time::timeout;
use touchline_engine::{
    driver::{Lookout, Portrait},
    journal::{Journal, RequestHandle},
};
use touchline_proto::Result;

use super::{Command, Upstream, Watcher};
use crate::{
    bidi::Ear,
    json::{Fields, decode},
    picture,
    script::{GLANCE, glanced, replaced},
    webdriver::{Answer, ELEMENT_KEY},
};

pub(super) const TAB_ID: &str = "t1";
/// The client's next command waits no longer for ours.
const LOOKING_TIME: Duration = Duration::from_secs(2);

pub(super) struct Onlooker {
    peephole: Peephole,
    journal: Arc<Journal>,
    ear: Option<Arc<Ear>>,
    url: Mutex<String>,
}

#[derive(Clone)]
struct Peephole {
    upstream: Arc<Upstream>,
    /// If not, a command of ours would close a dialog.
    leaves_dialogs: bool,
}

impl Peephole {
    /// `None` while the client is busy or a dialog is open. A body makes it a POST.
    async fn ask(&self, path: &str, body: Option<Value>, waits: bool) -> Option<Value> {
        let upstream = &self.upstream;
        let look = async {
            let _turn = if waits { upstream.turn.write().await } else { upstream.turn.try_write().ok()? };
            if !self.leaves_dialogs && !upstream.get("alert/text").await.is_err_and(|it| it.has_code("no such alert")) {
                return None;
            }
            match body {
                Some(body) => upstream.post(path, body).await.ok(),
                None => upstream.get(path).await.ok(),
            }
        };
        timeout(LOOKING_TIME, look).await.ok()?
    }

    async fn run(&self, script: &str, element: Option<&str>) -> Option<Value> {
        let args = Value::from_iter(element.map(|id| json!({ ELEMENT_KEY: id })));
        self.ask("execute/sync", Some(json!({ "script": script, "args": args })), true).await
    }
}

impl Onlooker {
    pub fn new(upstream: Arc<Upstream>, leaves_dialogs: bool, journal: Arc<Journal>, ear: Option<Arc<Ear>>) -> Self {
        Self { peephole: Peephole { upstream, leaves_dialogs }, journal, ear, url: Mutex::default() }
    }
}

#[async_trait]
impl Lookout for Onlooker {
    fn tab_id(&self) -> String {
        TAB_ID.into()
    }

    fn url(&self) -> String {
        self.url.lock().clone()
    }

    fn film(&self) -> BoxStream<'static, Vec<u8>> {
        let peephole = self.peephole.clone();
        picture::film(move || {
            let peephole = peephole.clone();
            async move { decode(peephole.ask("screenshot", None, false).await?.as_str()?).ok() }
        })
    }

    async fn takes_password(&self, element: &str) -> Option<bool> {
        self.peephole.run("return arguments[0].type === 'password'", Some(element)).await?.as_bool()
    }

    async fn portray(&self, target: Option<&str>) -> Result<Portrait> {
        let script = format!("const exchange = {{ target: arguments[0] }};\n{GLANCE}\nreturn exchange.answer;");
        let mut answer = self.peephole.run(&script, target).await;
        // The element may have gone.
        if answer.is_none() && target.is_some() {
            answer = self.peephole.run(&script, None).await;
        }
        glanced(answer.as_ref().and_then(Value::as_str).ok_or_else(replaced)?)
    }

    async fn response_body(&self, request: &RequestHandle) -> Option<Vec<u8>> {
        self.ear.as_ref()?.response_body(request).await
    }
}

#[async_trait]
impl Watcher for Onlooker {
    fn journal(&self) -> &Journal {
        &self.journal
    }

    async fn overhear(&self, _: &Upstream, command: &Command, _: &mut Answer) {
        if command.posts("url") {
            command.parameters.text("url").clone_into(&mut self.url.lock());
        }
    }
}
