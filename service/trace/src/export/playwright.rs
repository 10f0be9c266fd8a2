//! The entries that Playwright's trace viewer reads. That format is private to Playwright. Version 8 is written, since
//! viewers upgrade older traces and refuse newer ones.

use std::{
    collections::{BTreeSet, HashMap},
    io::{self, Write},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Map, Value, json};
use sha1::{Digest, Sha1};
use touchline_proto::v1::{Action, ConsoleLevel, ConsoleMessage, DocumentSnapshot, NodeState, event::Kind};

use super::har;
use crate::{
    Timeline,
    archive::{Entries, resource},
    fault::Result,
    nodes::{self, Node},
    timeline::Timed,
};

/// The viewer takes a time of 0 for none.
const EPOCH_MS: f64 = 1000.0;

fn line(out: &mut dyn Write, event: &Value) -> io::Result<()> {
    serde_json::to_writer(&mut *out, event)?;
    out.write_all(b"\n")
}

fn page_id<T>(timed: &Timed<T>) -> String {
    format!("page@{}-{}", timed.session_id, timed.tab_id)
}

pub(crate) fn write(timeline: &Timeline, zip: &mut Entries<impl Write>) -> Result<()> {
    zip.add("trace.trace", |out| Ok(write_events(timeline, out)?))?;
    zip.add("trace.network", |out| {
        for exchange in &timeline.exchanges {
            let mut entry = har::entry(timeline, exchange);
            (entry["pageref"], entry["_monotonicTime"]) =
                (page_id(exchange).into(), (EPOCH_MS + exchange.time_ms).into());
            if let Some(body) = &exchange.item.request_body {
                entry["request"]["postData"]["_sha1"] = (*body.hash).into();
            }
            if let Some(body) = &exchange.item.response_body {
                entry["response"]["content"]["_sha1"] = (*body.hash).into();
            }
            line(out, &json!({ "type": "resource-snapshot", "snapshot": entry }))?;
        }
        Ok(())
    })?;
    for (file, source) in &timeline.sources {
        let name = resource(&format!("src@{}.txt", hex::encode(Sha1::digest(file))));
        zip.add(&name, |out| Ok(out.write_all(&timeline.content(source.text.as_ref()).unwrap_or_default())?))?;
    }
    Ok(())
}

fn write_events(timeline: &Timeline, out: &mut dyn Write) -> io::Result<()> {
    let summary = &timeline.summary;
    let viewport = timeline.snapshots.values().find_map(|snapshot| snapshot.item.documents.first()?.viewport);
    let viewport = viewport.map(|size| json!({ "viewport": { "width": size.width, "height": size.height } }));
    let context = json!({
        "type": "context-options", "version": 8, "origin": "library", "title": summary.name,
        "browserName": summary.platforms.join(", "), "options": viewport.unwrap_or_else(|| json!({})),
        "platform": timeline.sessions.first().map(|session| &session.backend),
        "wallTime": timeline.start_epoch_ms(), "monotonicTime": EPOCH_MS,
    });
    line(out, &context)?;
    for (place, action) in timeline.actions.iter().enumerate() {
        write_action(timeline, place, action, out)?;
    }
    for frame in &timeline.frames {
        let (image, size) = (frame.item.image.clone().unwrap_or_default(), frame.item.size.unwrap_or_default());
        let event = json!({
            "type": "screencast-frame", "pageId": page_id(frame), "sha1": image.hash,
            "width": size.width, "height": size.height, "timestamp": EPOCH_MS + frame.time_ms,
        });
        line(out, &event)?;
    }
    for event in &timeline.events {
        if let Some(Kind::Console(message)) = &event.item.kind {
            line(out, &console(message, page_id(event), EPOCH_MS + event.time_ms))?;
        }
    }
    for Timed { time_ms, item, .. } in &timeline.output {
        let stream = if item.stream == "stderr" { "stderr" } else { "stdout" };
        line(out, &json!({ "type": stream, "timestamp": EPOCH_MS + time_ms, "text": item.text }))?;
    }
    let mut errors = summary.attempt.iter().filter(|attempt| !attempt.error.is_empty());
    errors.try_for_each(|attempt| line(out, &json!({ "type": "error", "message": attempt.error })))
}

fn console(message: &ConsoleMessage, page_id: String, time: f64) -> Value {
    if message.uncaught {
        let error = json!({ "name": "Error", "message": message.text, "stack": "" });
        return json!({
            "type": "event", "class": "BrowserContext", "method": "pageError", "time": time, "pageId": page_id,
            "params": { "error": { "error": error } },
        });
    }
    let level = match message.level() {
        ConsoleLevel::Error => "error",
        ConsoleLevel::Warning => "warning",
        _ => "log",
    };
    let (url, number) = message.source.rsplit_once(':').unwrap_or_default();
    let location = json!({ "url": url, "lineNumber": number.parse().unwrap_or(0), "columnNumber": 0 });
    json!({ "type": "console", "messageType": level, "text": message.text, "time": time, "pageId": page_id, "location": location })
}

/// A snapshot has to come after the line that names it.
fn write_action(timeline: &Timeline, place: usize, timed: &Timed<Action>, out: &mut dyn Write) -> io::Result<()> {
    let (action, start) = (&timed.item, EPOCH_MS + timed.time_ms);
    let call_id = format!("call@{}", action.id);
    let name = |phase: &str| format!("{phase}@{call_id}");
    let [before, after] = [false, true].map(|after| timeline.snapshots.get(&(action.id, after)));
    let stack: Vec<_> = (action.stack.iter())
        .map(|site| json!({ "file": site.file, "line": site.line, "column": site.column, "function": site.function }))
        .collect();
    // The viewer fills a title's braces in, so the user's words go through a parameter.
    let title = format!("{}{}", action.title, if action.detail.is_empty() { "" } else { " {detail}" });
    let mut params: Map<_, _> = serde_json::from_str(&action.request_json).unwrap_or_default();
    let words = [("selector", &action.target), ("detail", &action.detail)].into_iter().filter(|(_, it)| !it.is_empty());
    params.extend(words.map(|(key, words)| (key.to_owned(), (**words).into())));
    let began = json!({
        "type": "before", "callId": call_id, "startTime": start, "class": "Touchline", "method": action.method,
        "title": title, "subtitle": action.target, "params": params, "pageId": page_id(timed), "stack": stack,
        "beforeSnapshot": before.map(|_| name("before")),
    });
    line(out, &began)?;
    for entry in &action.log {
        line(out, &json!({ "type": "log", "callId": call_id, "time": start + entry.time_ms, "message": entry.text }))?;
    }
    if let Some(point) = action.point {
        let input = json!({
            "type": "input", "callId": call_id, "point": { "x": point.x, "y": point.y },
            "inputSnapshot": before.map(|_| name("before")),
        });
        line(out, &input)?;
    }
    if action.finished {
        let is_its_own = |attachment: &&Timed<touchline_proto::v1::Attachment>| match attachment.item.action_id {
            0 => timeline.step_at(attachment.time_ms) == place,
            id => id == action.id,
        };
        let attachments: Vec<_> = (timeline.attachments.iter().filter(is_its_own))
            .filter_map(|Timed { item, .. }| Some((&item.name, item.body.as_ref()?)))
            .map(|(name, body)| json!({ "name": name, "contentType": body.mime_type, "sha1": body.hash }))
            .collect();
        let error = action.failure.as_ref().map(|it| json!({ "name": it.reason, "message": it.message }));
        let ended = json!({
            "type": "after", "callId": call_id, "endTime": start + action.duration_ms, "error": error,
            "result": serde_json::from_str::<Value>(&action.response_json).ok(), "attachments": attachments,
            "afterSnapshot": after.map(|_| name("after")),
        });
        line(out, &ended)?;
    }
    for (phase, snapshot) in [("before", before), ("after", after)] {
        let Some(snapshot) = snapshot else { continue };
        for (number, document) in snapshot.item.documents.iter().enumerate() {
            let (page_id, size) = (page_id(snapshot), document.viewport.unwrap_or_default());
            let facts = json!({
                "callId": call_id, "snapshotName": name(phase), "frameId": format!("{page_id}-{number}"),
                "frameUrl": document.url, "doctype": (!document.quirks).then_some("html"), "isMainFrame": number == 0,
                "viewport": { "width": size.width, "height": size.height }, "pageId": page_id,
                "timestamp": EPOCH_MS + snapshot.time_ms, "resourceOverrides": [],
            });
            write!(out, r#"{{"type":"frame-snapshot","snapshot":{},"html":"#, facts.to_string().trim_end_matches('}'))?;
            let nodes = nodes::parse(timeline.content(document.nodes.as_ref()));
            match &document.screen {
                Some(_) => write!(out, "{}", native_page(timeline, &nodes, document, &call_id))?,
                None => write_nodes(nodes, document, &call_id, &page_id, out)?,
            }
            out.write_all(b"}}\n")?;
        }
    }
    Ok(())
}

/// A native screen as a page: its picture, with a box over each element that a snapshot shows.
fn native_page(timeline: &Timeline, nodes: &[Node], document: &DocumentSnapshot, call_id: &str) -> Value {
    let target = document.states.iter().find(|state| state.target).map(|state| state.node as usize);
    let boxed = |(place, node): (usize, &Node)| {
        let Node::Element(_, _, attributes) = node else { return None };
        let sides: Vec<f64> =
            attributes.get("tl-box")?.as_str()?.split(' ').filter_map(|side| side.parse().ok()).collect();
        let [x, y, width, height] = sides[..] else { return None };
        let mut own = if Some(place) == target { marks("target__", call_id.into()) } else { Map::new() };
        own.extend(attributes.get("tl-line").map(|line| ("title".to_owned(), line.clone())));
        let style = format!("position:absolute;left:{x}px;top:{y}px;width:{width}px;height:{height}px");
        (!own.is_empty())
            .then(|| json!(["DIV", own.into_iter().chain([("style".into(), style.into())]).collect::<Map<_, _>>()]))
    };
    let jpeg = BASE64_STANDARD.encode(timeline.content(document.screen.as_ref()).unwrap_or_default());
    let picture =
        json!(["IMG", { "src": format!("data:image/jpeg;base64,{jpeg}"), "style": "display:block;width:100%" }]);
    let body = [json!("BODY"), json!({ "style": "margin:0" }), picture]
        .into_iter()
        .chain(nodes.iter().enumerate().filter_map(boxed));
    json!(["HTML", {}, body.collect::<Value>()])
}

/// Nested lists, written without recursion, as a page decides how deep they go.
fn write_nodes(
    nodes: Vec<Node>,
    document: &DocumentSnapshot,
    call_id: &str,
    page_id: &str,
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut states: HashMap<usize, Vec<&NodeState>> = HashMap::new();
    document.states.iter().for_each(|state| states.entry(state.node as usize).or_default().push(state));
    let custom: BTreeSet<_> = (nodes.iter())
        .filter_map(|node| if let Node::Element(_, tag, _) = node { Some(tag.clone()) } else { None })
        .filter(|tag| tag.contains('-') && !tag.starts_with('#'))
        .collect();
    if nodes.is_empty() {
        return out.write_all(br#"["HTML"]"#);
    }
    let mut open = 0;
    for (place, node) in nodes.into_iter().enumerate() {
        if place > 0 {
            // All stays inside the first node.
            let closing = open - node.depth().clamp(1, open.max(1)).min(open);
            out.write_all(format!("{},", "]".repeat(closing as usize)).as_bytes())?;
            open -= closing;
        }
        let (tag, mut attributes) = match node {
            Node::Text(_, text) if place > 0 => {
                serde_json::to_writer(&mut *out, &text)?;
                continue;
            }
            Node::Text(..) => ("HTML".to_owned(), Map::new()),
            Node::Element(_, tag, _) if tag == "#shadow-root" => {
                ("template".into(), marks("shadow_root_", "open".into()))
            }
            Node::Element(_, tag, mut sheet) if tag == "#sheet" => {
                ("template".into(), marks("style_sheet_", sheet.remove("text").unwrap_or_default()))
            }
            Node::Element(_, tag, attributes) => (tag.to_uppercase(), attributes),
        };
        if matches!(&*tag, "IFRAME" | "FRAME") {
            attributes.remove("src");
        } else if tag == "BODY" && !custom.is_empty() {
            attributes
                .extend(marks("custom_elements__", Vec::from_iter(custom.iter().map(|tag| &**tag)).join(",").into()));
        }
        for state in states.get(&place).into_iter().flatten() {
            attributes.extend(state_attributes(state, &tag, call_id, page_id));
        }
        write!(out, "[{},{}", Value::from(&*tag), Value::from(attributes))?;
        if tag == "HEAD" {
            write!(out, ",{}", json!(["BASE", { "href": document.base_url }]))?;
        }
        open += 1;
    }
    out.write_all("]".repeat(open as usize).as_bytes())
}

fn marks(name: &str, value: Value) -> Map<String, Value> {
    Map::from_iter([(format!("__playwright_{name}"), value)])
}

fn state_attributes(state: &NodeState, tag: &str, call_id: &str, page_id: &str) -> Map<String, Value> {
    let on_top = if tag == "DIALOG" { ("dialog_open_", "modal") } else { ("popover_open_", "true") };
    let known = [
        ("value_", state.value.clone()),
        (if tag == "OPTION" { "selected_" } else { "checked_" }, state.checked.map(|checked| checked.to_string())),
        ("scroll_left_", state.scroll.map(|scroll| scroll.x.to_string())),
        ("scroll_top_", state.scroll.map(|scroll| scroll.y.to_string())),
        ("target__", state.target.then(|| call_id.to_owned())),
        ("current_src__", Some(state.image_url.clone()).filter(|url| !url.is_empty())),
        (on_top.0, state.on_top.then(|| on_top.1.to_owned())),
    ];
    let frame =
        (state.document > 0).then(|| ("src".to_owned(), format!("/snapshot/{page_id}-{}", state.document).into()));
    known.into_iter().filter_map(|(name, value)| Some(marks(name, value?.into()))).flatten().chain(frame).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn nested(nodes: Vec<Node>) -> Value {
        let mut out = Vec::new();
        write_nodes(nodes, &DocumentSnapshot::default(), "call", "page", &mut out).unwrap();
        serde_json::from_slice(&out).unwrap()
    }

    #[test]
    fn depths_become_nesting() {
        let flat = r#"[[0,"html",{}],[1,"p",{"id":"a"}],[2,"x"],[2,"b",{}],[1,"y"]]"#;
        assert_eq!(
            nested(nodes::parse(Some(flat.into()))),
            json!(["HTML", {}, ["P", { "id": "a" }, "x", ["B", {}]], "y"])
        );
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_depths_give_one_tree(flat in prop::collection::vec((0..6u32, ".{0,3}", any::<bool>()), 0..20)) {
            let node = |(depth, text, is_text)| if is_text { Node::Text(depth, text) } else { Node::Element(depth, text, Map::new()) };
            prop_assert!(nested(flat.into_iter().map(node).collect()).is_array());
        }
    }
}
