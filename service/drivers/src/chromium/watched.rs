//! A browser that chromedriver drives, seen through a DevTools connection of our own.

use std::sync::Arc;

use async_trait::async_trait;
use futures::{StreamExt, stream, stream::BoxStream};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::time::timeout;
use touchline_engine::{
    PORTRAIT_TIME,
    driver::{Backend, Browser as _, Lookout, Page, Portrait, Surface},
    journal::{Journal, RequestHandle},
    model::NodeId,
};
use touchline_proto::Result;

use super::{
    browser::{Browser, Role},
    context::Context,
    tab::Tab,
};
use crate::{
    Scratch,
    json::Fields,
    relay::{Command, Upstream, Watcher},
    script::{ScriptSurface, replaced},
    webdriver::Answer,
};

pub(crate) struct Watched {
    context: Arc<Context>,
    /// The client's window handle, which is the id of a target.
    window: Mutex<String>,
}

/// The frame and the backend id in one of chromedriver's ids: `f.FRAME.d.LOADER.e.NODE`.
fn place(element: &str) -> Option<(&str, u64)> {
    match element.split('.').collect::<Vec<_>>()[..] {
        ["f", frame, "d", _, "e", node] => Some((frame, node.parse().ok()?)),
        _ => None,
    }
}

impl Watched {
    pub async fn attach(address: &str, window: String, takes_portraits: bool, scratch: &Scratch) -> Result<Self> {
        let role = if takes_portraits { Role::Portraitist } else { Role::Listener };
        let context = Context::adopt(Browser::attach(address, role).await?, scratch).await?;
        Ok(Self { context, window: window.into() })
    }

    fn tab(&self) -> Option<Arc<ScriptSurface<Tab>>> {
        let window = self.window.lock();
        self.context.tabs.surface(|tab| tab.target == *window)
    }
}

async fn node_of(tab: &Tab, element: &str) -> Option<NodeId> {
    let (frame, node) = place(element)?;
    let world = tab.state.borrow().frames.get(frame)?.world.clone()?;
    tab.node_id(world, &node.into()).await.ok()
}

#[async_trait]
impl Lookout for Watched {
    fn tab_id(&self) -> String {
        self.tab().map(|tab| tab.id().to_owned()).unwrap_or_default()
    }

    fn url(&self) -> String {
        self.tab().map(|tab| tab.host.url()).unwrap_or_default()
    }

    fn film(&self) -> BoxStream<'static, Vec<u8>> {
        self.tab().map_or_else(|| stream::empty().boxed(), |tab| tab.film())
    }

    async fn takes_password(&self, element: &str) -> Option<bool> {
        let (frame, node) = place(element)?;
        let tab = self.context.tabs.find(|tab| tab.has_frame(frame))?;
        let session = tab.state.borrow().frames.get(frame)?.session.clone();
        let described = tab.ask(&session, "DOM.describeNode", json!({ "backendNodeId": node }));
        let described = timeout(PORTRAIT_TIME, described).await.ok()?.ok()?;
        let is_password = |value: &str| value.eq_ignore_ascii_case("password");
        let mut attributes = described["node"].list("attributes").chunks_exact(2);
        Some(attributes.any(|pair| pair[0] == "type" && pair[1].as_str().is_some_and(is_password)))
    }

    async fn portray(&self, target: Option<&str>) -> Result<Portrait> {
        let tab = self.tab().ok_or_else(replaced)?;
        let portrait = async {
            let target = match target {
                Some(element) => node_of(&tab.host, element).await,
                None => None,
            };
            tab.portray(target, &[]).await
        };
        timeout(PORTRAIT_TIME, portrait).await.map_err(|_| replaced())?
    }

    async fn response_body(&self, request: &RequestHandle) -> Option<Vec<u8>> {
        self.context.response_body(request).await
    }
}

#[async_trait]
impl Watcher for Watched {
    fn journal(&self) -> &Journal {
        self.context.journal()
    }

    async fn overhear(&self, upstream: &Upstream, command: &Command, _: &mut Answer) {
        // A client may choose a window by its name.
        if command.posts("window")
            && let Ok(Value::String(handle)) = upstream.get("window").await
        {
            *self.window.lock() = handle;
        }
    }

    async fn close(&self) {
        self.context.close().await;
    }
}
