//! A tab as the host of the page script.

use std::time::Duration;

use async_trait::async_trait;
use futures::{FutureExt, future::BoxFuture, stream::BoxStream};
use serde_json::{Value, json};
use touchline_engine::{
    driver::Capture,
    input::Input,
    model::{DocumentId, NodeId, Rect, Viewport},
};
use touchline_proto::{Error, Reason, Result};

use super::{
    Peer, SANDBOX, scripts,
    tab::{Tab, World},
    values::string,
};
use crate::{
    json::{Fields, decode},
    picture::{self, Picture},
    script::{Document, Host, InputReach, MAX_ELEMENTS_TO_SEARCH, ask, in_order, portable, replaced, script_failed},
    webdriver::Motion,
};

/// The extension knows this one function by its arguments alone, since it may compile none.
const CALL: &str = "(request) => touchline.call(...JSON.parse(request))";
/// The elements, beside custom ones, to which a page may attach a shadow root.
const SHADOW_HOSTS: &str = "article aside blockquote body div footer h1 h2 h3 h4 h5 h6 header main nav p section span";
const FRAME_QUALITY: f64 = 0.7;

/// The parameters with which [`CALL`] calls a method of the page script.
fn request(document: DocumentId, method: &str, args: Value) -> Value {
    json!({ "arguments": [string(json!([document, method, args]).to_string())] })
}

fn closed_roots<'v>(node: &'v Value, found: &mut Vec<&'v Value>) {
    let about = &node["value"];
    found.extend((about.text("mode") == "closed").then(|| &node["sharedId"]));
    // Chromium lists the insides of its own controls too, and crashes when a script is given one.
    let name = about.text("localName");
    let root =
        about.get("shadowRoot").filter(|_| name.contains('-') || SHADOW_HOSTS.split(' ').any(|host| host == name));
    about.list("children").iter().chain(root).for_each(|inner| closed_roots(inner, found));
}

/// What the function gave. What it threw is a `SCRIPT_ERROR`.
pub(super) fn result_of(mut reply: Value) -> Result<Value> {
    match reply.get("exceptionDetails") {
        Some(thrown) => Err(Error::new(Reason::ScriptError, thrown.text("text"))),
        None => Ok(reply["result"].take()),
    }
}

impl Tab {
    fn send_call(
        &self,
        world: &World,
        function: &str,
        mut params: Value,
    ) -> impl Future<Output = Result<Value>> + Send + use<> {
        (params["functionDeclaration"], params["awaitPromise"]) = (function.into(), true.into());
        params["target"] = json!({ "realm": world.realm });
        self.commons.link.send("script.callFunction", params)
    }

    /// Calls a function in our sandbox, with the command sent at once.
    fn call_in(
        &self,
        world: World,
        function: &str,
        params: Value,
    ) -> impl Future<Output = Result<Value>> + Send + use<'_> {
        let reply = self.send_call(&world, function, params);
        async move {
            let reply = self.unless_replaced(world.document, reply).await?;
            result_of(reply).map_err(|thrown| script_failed(&thrown.message))
        }
    }

    pub(super) async fn unless_replaced(
        &self,
        document: DocumentId,
        reply: impl Future<Output = Result<Value>>,
    ) -> Result<Value> {
        tokio::select! {
            biased;
            reply = self.state.unless_blocked(reply) => reply,
            () = self.state.until(|state| state.world(document).is_none().then_some(())) => Err(replaced()),
        }
    }

    /// Calls a method of the page script with a node that the protocol named.
    async fn call_with_node(&self, world: World, method: &str, shared_id: &Value) -> Result<Value> {
        let function = format!("node => (touchline.numberDocument({}), touchline.{method}(node))", world.document);
        self.call_in(world, &function, json!({ "arguments": [{ "sharedId": shared_id }] })).await
    }

    /// The protocol's reference to an element, which may be outside its document, as a file input often is.
    pub(super) async fn reference(&self, node: NodeId) -> Result<Value> {
        let function = format!("() => touchline.remembered({})", node.0);
        let element = self.call_in(self.world(node.document())?.1, &function, json!({})).await?;
        Ok(json!({ "sharedId": element.get("sharedId").ok_or_else(replaced)? }))
    }

    /// A new tab's blank page may have run no preload script.
    pub(super) async fn equip(&self) -> Result<()> {
        if !self.commons.peer.is_browser() || self.documents().is_ok() {
            return Ok(());
        }
        let (mut script, _) = scripts();
        (script["target"], script["awaitPromise"]) =
            (json!({ "context": self.context, "sandbox": SANDBOX }), false.into());
        let reply = self.state.unless_blocked(self.commons.link.send("script.callFunction", script)).await?;
        self.state.change(|state| self.add_world(state, &self.context, reply.text("realm"), ""));
        Ok(())
    }

    /// The hook sees no root that the parser attached.
    async fn search_for_closed_roots(&self, world: World) -> Result<bool> {
        let census = format!(
            "() => document.readyState !== 'loading' && (document.all.length > {MAX_ELEMENTS_TO_SEARCH} || document)"
        );
        let depth = json!({ "serializationOptions": { "maxDomDepth": 60, "includeShadowTree": "all" } });
        let document = self.call_in(world.clone(), &census, depth).await?;
        let is_over = document["value"] != false;
        self.state
            .change(|state| state.update_world(world.document, |world| world.searched_for_closed_roots = is_over));
        let mut roots = Vec::new();
        closed_roots(&document, &mut roots);
        for root in &roots {
            self.call_with_node(world.clone(), "noteRoot", root).await?;
        }
        Ok(!roots.is_empty())
    }

    async fn find_owner(&self, document: DocumentId, frame: &str, parent_frame: &str, parent: World) -> Result<NodeId> {
        if self.commons.peer == Peer::Extension {
            let token = uuid::Uuid::new_v4().to_string();
            let owner = ask(self, parent.document, "senderOf", json!([token]));
            ask::<()>(self, document, "greetParent", json!([token])).await?;
            return owner.await;
        }
        let search =
            json!({ "context": parent_frame, "locator": { "type": "context", "value": { "context": frame } } });
        let found = self.state.unless_blocked(self.commons.link.send("browsingContext.locateNodes", search)).await?;
        let owner = found["nodes"][0].get("sharedId").ok_or_else(replaced)?;
        Ok(NodeId(self.call_with_node(parent, "idOf", owner).await?.number("value") as u64))
    }

    async fn screenshot(&self, params: Value) -> Result<Vec<u8>> {
        decode(self.ask("browsingContext.captureScreenshot", params).await?.text("data"))
    }

    fn perform(&self, motion: Motion, frame: &str) -> impl Future<Output = Result<Value>> + Send + use<> {
        match motion {
            Motion::Perform(mut actions) => {
                actions["context"] = frame.into();
                self.commons.link.send("input.performActions", actions)
            }
            Motion::Release => self.commons.link.send("input.releaseActions", json!({ "context": frame })),
        }
    }
}

#[async_trait]
impl Host for Tab {
    fn id(&self) -> &str {
        &self.id
    }

    fn answer_time(&self) -> Duration {
        Duration::from_secs(3)
    }

    fn documents(&self) -> Result<Vec<Document>> {
        self.state.check()?;
        let state = self.state.borrow();
        if self.commons.peer == Peer::Extension && !state.url.starts_with("http") && state.navigation.is_none() {
            return Err(Error::new(
                Reason::Unsupported,
                "the extension reaches only http and https pages; navigate to one",
            ));
        }
        let framed = state.frames.iter().filter_map(|(id, frame)| {
            Some((frame.world.as_ref()?.document, id.as_str(), frame.parent.as_deref(), frame.origin.as_str()))
        });
        in_order(&self.context, framed)
    }

    fn call(&self, document: DocumentId, method: &str, args: Value) -> BoxFuture<'_, Result<String>> {
        let params = request(document, method, args);
        let answer = self.world(document).map(|(_, world)| self.call_in(world, CALL, params));
        async move { Ok(answer?.await?.text("value").to_owned()) }.boxed()
    }

    async fn owner(&self, document: DocumentId) -> Result<NodeId> {
        let (frame, world) = self.world(document)?;
        let parent = {
            let frames = &self.state.borrow().frames;
            let parent = frames.get(&frame).and_then(|frame| frame.parent.clone());
            parent.and_then(|parent| Some((frames.get(&parent)?.world.clone()?, parent)))
        };
        let (parent, parent_frame) = parent.ok_or_else(replaced)?;
        if let Some(owner) = world.owner.filter(|owner| owner.document() == parent.document) {
            return Ok(owner);
        }
        let owner = self.find_owner(document, &frame, &parent_frame, parent).await?;
        self.state.change(|state| state.update_world(document, |world| world.owner = Some(owner)));
        Ok(owner)
    }

    async fn reveal_closed_roots(&self, document: DocumentId) -> bool {
        match self.world(document) {
            Ok((_, world)) if self.commons.peer.is_browser() && !world.searched_for_closed_roots => {
                self.search_for_closed_roots(world).await.unwrap_or(false)
            }
            _ => false,
        }
    }

    fn input_reach(&self) -> InputReach {
        if self.commons.peer.is_browser() { InputReach::Keys } else { InputReach::Nothing }
    }

    async fn dispatch(&self, inputs: &[Input], frame: Option<DocumentId>) -> Result<()> {
        self.state.check()?;
        let frame =
            frame.map_or_else(|| Ok(self.context.clone()), |document| self.world(document).map(|(frame, _)| frame))?;
        self.hands.send(inputs, |motion| self.state.unless_blocked(self.perform(motion, &frame))).await?;
        // The page asks for another in a task of its own, whose news comes before the answer to a later one.
        if let Ok(&[Document { id, .. }, ..]) = self.documents().as_deref() {
            let turn = self.send_call(&self.world(id)?.1, CALL, request(id, "turn", json!([])));
            *self.fence.lock() = Some(turn.map(drop).boxed().shared());
        }
        Ok(())
    }

    fn release(&self) {
        if self.state.check().is_ok() {
            drop(self.hands.let_go().map(|motion| self.perform(motion, &self.context)));
        }
    }

    fn has_outside_work(&self) -> bool {
        !self.commons.peer.is_browser() || self.state.borrow().has_outside_work
    }

    async fn viewport(&self) -> Result<Viewport> {
        Ok(portable::view(self).await?.viewport)
    }

    async fn capture(&self, capture: Capture) -> Result<Vec<u8>> {
        if self.commons.peer == Peer::Extension {
            return portable::capture(self, capture, || self.screenshot(json!({}))).await;
        }
        let Rect { x, y, width, height } = capture.area;
        let clip = json!({ "type": "box", "x": x, "y": y, "width": width, "height": height });
        let encoded = self.screenshot(json!({ "origin": "document", "clip": clip })).await?;
        let area = Rect { x: 0.0, y: 0.0, width, height };
        Picture { encoded, width: Some(width) }.cut(Capture { area, ..capture }).await
    }

    fn film(&self) -> BoxStream<'static, Vec<u8>> {
        let (link, context) = (self.commons.link.clone(), self.context.clone());
        picture::film(move || {
            let format = json!({ "type": "image/jpeg", "quality": FRAME_QUALITY });
            let shot = link.send("browsingContext.captureScreenshot", json!({ "context": context, "format": format }));
            async { decode(tokio::time::timeout(Duration::from_secs(5), shot).await.ok()?.ok()?.text("data")).ok() }
        })
    }

    async fn recover(&self) -> Option<&'static str> {
        None
    }
}
