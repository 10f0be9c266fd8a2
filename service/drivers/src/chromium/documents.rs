//! A tab as the host of the page script.

use std::time::Duration;

use async_trait::async_trait;
use futures::{FutureExt, future::BoxFuture, stream::BoxStream};
use serde_json::{Value, json};
use tokio::time::timeout;
use touchline_engine::{
    driver::Capture,
    input::Input,
    model::{DocumentId, NodeId, Rect, Viewport},
};
use touchline_proto::{Error, Result};

use super::{
    console,
    tab::{Child, Tab, World},
};
use crate::{
    json::{Fields, decode},
    script::{Document, Host, MAX_ELEMENTS_TO_SEARCH, in_order, replaced, script_failed},
};

const PROBE_TIME: Duration = Duration::from_millis(500);

fn closed_roots<'v>(node: &'v Value, found: &mut Vec<&'v Value>) {
    found.extend((node.text("shadowRootType") == "closed").then(|| &node["backendNodeId"]));
    node.list("children").iter().chain(node.list("shadowRoots")).for_each(|inner| closed_roots(inner, found));
}

impl Tab {
    pub fn world(&self, document: DocumentId) -> Result<World> {
        self.state.check()?;
        self.state.borrow().world(document).map(|(_, world)| world.clone()).ok_or_else(replaced)
    }

    /// Calls a function in our world, with the command sent at once. Gives the result as a remote object.
    fn call_in(
        &self,
        world: World,
        function: &str,
        arguments: Vec<Value>,
    ) -> impl Future<Output = Result<Value>> + Send + use<'_> {
        self.run_in(world, "Runtime.callFunctionOn", json!({ "functionDeclaration": function, "arguments": arguments }))
    }

    fn run_in(
        &self,
        world: World,
        command: &str,
        mut params: Value,
    ) -> impl Future<Output = Result<Value>> + Send + use<'_> {
        (params["uniqueContextId"], params["awaitPromise"]) = (world.unique_id.into(), true.into());
        let reply = self.cdp.send(&world.session, command, params);
        async move {
            let mut reply = tokio::select! {
                biased;
                reply = self.state.unless_blocked(reply) => reply?,
                () = self.state.until(|state| state.world(world.document).is_none().then_some(())) => return Err(replaced()),
            };
            match reply.get("exceptionDetails").map(console::thrown) {
                Some(thrown) if thrown.contains("touchline is not defined") => Err(replaced()),
                Some(thrown) => Err(script_failed(&thrown)),
                None => Ok(reply["result"].take()),
            }
        }
    }

    /// The protocol's id for an element, which may be outside its document, as a file input often is.
    pub async fn backend_id(&self, node: NodeId) -> Result<(World, Value)> {
        let world = self.world(node.document())?;
        let element =
            self.call_in(world.clone(), "id => touchline.remembered(id)", vec![json!({ "value": node })]).await?;
        element.get("objectId").ok_or_else(replaced)?;
        let object = json!({ "objectId": element["objectId"] });
        let mut described = self.ask(&world.session, "DOM.describeNode", object.clone()).await?;
        self.cdp.post(&world.session, "Runtime.releaseObject", object);
        Ok((world, described["node"]["backendNodeId"].take()))
    }

    /// Calls a method of the page script with a node that the protocol named.
    async fn call_with_node(&self, world: World, method: &str, backend_id: &Value) -> Result<Value> {
        let (session, document) = (world.session.clone(), world.document);
        let resolved = self
            .ask(
                &session,
                "DOM.resolveNode",
                json!({ "backendNodeId": backend_id, "executionContextId": world.context }),
            )
            .await?;
        let object = json!({ "objectId": resolved["object"]["objectId"] });
        let function = format!("node => (touchline.numberDocument({document}), touchline.{method}(node))");
        let result = self.call_in(world, &function, vec![object.clone()]).await;
        self.cdp.post(&session, "Runtime.releaseObject", object);
        result
    }

    pub async fn node_id(&self, world: World, backend_id: &Value) -> Result<NodeId> {
        Ok(NodeId(self.call_with_node(world, "idOf", backend_id).await?.number("value") as u64))
    }

    fn update_world(&self, document: DocumentId, change: impl FnOnce(&mut World)) {
        self.state.change(|state| {
            let mut worlds = state.frames.values_mut().filter_map(|frame| frame.world.as_mut());
            worlds.find(|world| world.document == document).map(change);
        });
    }

    /// The hook sees no root that the parser attached, and none from before we came.
    async fn search_for_closed_roots(&self, world: World) -> Result<bool> {
        let census = format!(
            "() => document.readyState !== 'loading' && (document.all.length > {MAX_ELEMENTS_TO_SEARCH} || document)"
        );
        let answer = self.call_in(world.clone(), &census, Vec::new()).await?;
        self.update_world(world.document, |world| world.searched_for_closed_roots = answer["value"] != false);
        let Some(document) = answer.get("objectId") else { return Ok(false) };
        let tree = self
            .ask(&world.session, "DOM.describeNode", json!({ "objectId": document, "depth": 100, "pierce": true }))
            .await?;
        let mut roots = Vec::new();
        closed_roots(&tree["node"], &mut roots);
        for root in &roots {
            self.call_with_node(world.clone(), "noteRoot", root).await?;
        }
        Ok(!roots.is_empty())
    }
}

#[async_trait]
impl Host for Tab {
    fn id(&self) -> &str {
        &self.id
    }

    fn documents(&self) -> Result<Vec<Document>> {
        self.state.check()?;
        let state = self.state.borrow();
        let framed = state.frames.iter().filter_map(|(id, frame)| {
            Some((frame.world.as_ref()?.document, id.as_str(), frame.parent.as_deref(), frame.origin.as_str()))
        });
        in_order(&self.target, framed)
    }

    fn call(&self, document: DocumentId, method: &str, args: Value) -> BoxFuture<'_, Result<String>> {
        tracing::debug!(method, "calling the page script");
        // JSON is a safe literal. As arguments of a function, each of the three would be compiled by itself.
        let params = json!({ "expression": format!("touchline.call(...{})", json!([document, method, args])) });
        let answer = self.world(document).map(|world| self.run_in(world, "Runtime.evaluate", params));
        async move {
            match answer?.await?["value"].take() {
                Value::String(json) => Ok(json),
                other => Err(Error::internal(format!("the page script answered {other}"))),
            }
        }
        .boxed()
    }

    async fn owner(&self, document: DocumentId) -> Result<NodeId> {
        let (frame, parent) = {
            let state = self.state.borrow();
            let (frame, world) = state.world(document).ok_or_else(replaced)?;
            let parent = state.frames[frame]
                .parent
                .as_ref()
                .and_then(|parent| state.frames.get(parent)?.world.clone())
                .ok_or_else(replaced)?;
            if let Some(owner) = world.owner.filter(|owner| owner.document() == parent.document) {
                return Ok(owner);
            }
            (frame.to_owned(), parent)
        };
        let found = self.ask(&parent.session, "DOM.getFrameOwner", json!({ "frameId": frame })).await?;
        let owner = self.node_id(parent, &found["backendNodeId"]).await?;
        self.update_world(document, |world| world.owner = Some(owner));
        Ok(owner)
    }

    async fn reveal_closed_roots(&self, document: DocumentId) -> bool {
        match self.world(document) {
            Ok(world) if !world.searched_for_closed_roots => self.search_for_closed_roots(world).await.unwrap_or(false),
            _ => false,
        }
    }

    async fn dispatch(&self, inputs: &[Input], _: Option<DocumentId>) -> Result<()> {
        self.send_inputs(inputs).await
    }

    fn release(&self) {
        self.let_go();
    }

    fn has_outside_work(&self) -> bool {
        let has_sockets = self.requests.lock().has_sockets();
        has_sockets || self.state.borrow().children.values().any(|child| *child == Child::Worker)
    }

    async fn viewport(&self) -> Result<Viewport> {
        let top = self.world(self.documents()?[0].id)?;
        let scale = self.call_in(top, "() => devicePixelRatio", Vec::new());
        let metrics = self.ask(&self.session, "Page.getLayoutMetrics", json!({})).await?;
        let rect = |from: &Value, [x, y, width, height]: [&str; 4]| Rect {
            x: from.number(x),
            y: from.number(y),
            width: from.number(width),
            height: from.number(height),
        };
        Ok(Viewport {
            visible: rect(&metrics["cssVisualViewport"], ["pageX", "pageY", "clientWidth", "clientHeight"]),
            page: rect(&metrics["cssContentSize"], ["x", "y", "width", "height"]),
            scale: scale.await?.number("value") * metrics["cssVisualViewport"].number("scale"),
        })
    }

    async fn capture(&self, Capture { area, zoom, beyond_viewport, jpeg_quality }: Capture) -> Result<Vec<u8>> {
        let metrics = self.ask(&self.session, "Page.getLayoutMetrics", json!({})).await?;
        let scale = zoom * metrics["cssVisualViewport"].number("scale");
        let params = json!({
            "format": if jpeg_quality.is_some() { "jpeg" } else { "png" }, "quality": jpeg_quality.unwrap_or(100),
            "clip": { "x": area.x, "y": area.y, "width": area.width, "height": area.height, "scale": scale },
            "captureBeyondViewport": beyond_viewport, "optimizeForSpeed": true,
        });
        decode(self.ask(&self.session, "Page.captureScreenshot", params).await?.text("data"))
    }

    fn film(&self) -> BoxStream<'static, Vec<u8>> {
        self.watch_screen()
    }

    async fn recover(&self) -> Option<&'static str> {
        let was_loading = self.state.borrow().navigation.as_ref().is_some_and(|navigation| navigation.asked.is_none());
        if was_loading {
            let _ = timeout(PROBE_TIME, self.cdp.send(&self.session, "Page.stopLoading", json!({}))).await;
        }
        let frames = self
            .state
            .borrow()
            .children
            .iter()
            .filter(|(_, kind)| **kind == Child::Frame)
            .map(|(id, _)| id.clone())
            .collect::<Vec<_>>();
        let unstick = async |session: &String| {
            let probe = self.ask(session, "Runtime.evaluate", json!({ "expression": "0" }));
            let is_stuck = timeout(PROBE_TIME, probe).await.is_err();
            if is_stuck {
                let _ = timeout(PROBE_TIME, self.cdp.send(session, "Runtime.terminateExecution", json!({}))).await;
            }
            is_stuck
        };
        let mut stopped = unstick(&self.session).await;
        for frame in &frames {
            stopped = stopped || unstick(frame).await;
        }
        let silent = was_loading.then_some("the server of the next page did not answer, and loading it was stopped");
        stopped.then_some("a script of the page did not yield, and was stopped").or(silent)
    }
}
