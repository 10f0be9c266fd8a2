//! The commands that come over HTTP. Of those that we do not know, neither the parameters nor the answer are kept.

use percent_encoding::percent_decode_str;
use serde_json::Value;
use touchline_drivers::{json::Fields, relay::Command};
use touchline_engine::quote;

use super::{Names, Wording, Yield, input, names::element_id, script::script};
use crate::recorder::Sway;

/// `None` for one that is no step of a test.
pub fn classic(command: &Command, names: &Names) -> Option<Wording> {
    let path = command.path.split('?').next().unwrap_or_default();
    let decoded: Vec<_> = path.split('/').map(|part| percent_decode_str(part).decode_utf8_lossy()).collect();
    let parts: Vec<&str> = decoded.iter().map(|part| &**part).collect();
    let (verb, given) = (command.method.as_str(), &command.parameters);
    let find = |what: &str, parent| {
        let title = if what == "element" { "Find" } else { "Find all" };
        Wording::find(title, names.for_search(given.text("using"), given.text("value"), parent)).keeping(given)
    };
    let unknown = |rest: &[&str]| {
        let sway = if verb == "GET" { Sway::Nothing } else { Sway::Move };
        Wording::new("Command", "Command", sway).saying(format!("{verb} {}", rest.join("/")))
    };
    Some(match (verb, &parts[..]) {
        ("POST", [what @ ("element" | "elements")]) => find(what, None),
        ("POST", ["element" | "shadow", parent, what @ ("element" | "elements")]) => find(what, Some(parent)),
        ("GET", ["element", "active"]) => Wording::find("Find", "the focused element".into()),
        ("GET", ["element", host, "shadow"]) => Wording::find("Find", format!("the shadow root of {}", names.of(host))),
        (_, ["element", id, rest @ ..]) => {
            of_element(verb, rest, given).unwrap_or_else(|| unknown(rest)).on(Some(id), names)
        }
        ("POST", ["execute", "sync" | "async"]) => script(given.text("script"), given.list("args"), names),
        ("POST", ["actions"]) => input::actions(given.list("actions"), names),
        ("POST", ["frame"]) => {
            let place = match &given["id"] {
                Value::Null => "the top".to_owned(),
                id if id.is_number() => format!("number {id}"),
                _ => String::new(),
            };
            Wording::new("Command", "Switch to frame", Sway::Nothing).saying(place).on(element_id(&given["id"]), names)
        }
        // Clients send these by themselves.
        ("DELETE", ["actions"]) | ("GET", ["timeouts"]) | ("POST", ["se", "file"] | ["file"]) => return None,
        _ => of_session(verb, &parts, given).unwrap_or_else(|| unknown(&parts)),
    })
}

fn of_element(verb: &str, rest: &[&str], given: &Value) -> Option<Wording> {
    Some(match (verb, rest) {
        ("POST", ["click"]) => Wording::new("Click", "Click", Sway::Input),
        ("POST", ["clear"]) => Wording::new("Fill", "Clear", Sway::Input),
        ("POST", ["value"]) => {
            let pieces = || given.list("value").iter().filter_map(Value::as_str).collect();
            let typed = Some(given["text"].as_str().map_or_else(pieces, str::to_owned));
            Wording { typed, ..Wording::new("Type", "Type", Sway::Input) }
        }
        ("GET", ["text"]) => Wording::read("Get text").giving(Yield::Value("text")),
        ("GET", ["attribute", name]) => Wording::read("Get attribute").naming(name),
        ("GET", ["property", name]) => Wording::read("Get property").naming(name),
        ("GET", ["css", name]) => Wording::read("Get style").saying(*name),
        ("GET", ["name"]) => Wording::read("Get tag"),
        ("GET", ["rect" | "location" | "size"]) => Wording::read("Get bounds"),
        ("GET", ["computedrole"]) => Wording::read("Get role"),
        ("GET", ["computedlabel"]) => Wording::read("Get label"),
        ("GET", [state @ ("enabled" | "selected" | "displayed")]) => Wording::read(&format!("Is {state}")),
        ("GET", ["screenshot"]) => Wording::new("Screenshot", "Screenshot", Sway::Look).giving(Yield::Image),
        _ => return None,
    })
}

fn of_session(verb: &str, parts: &[&str], given: &Value) -> Option<Wording> {
    let moves = |method, title| Wording::new(method, title, Sway::Move);
    let quiet = |title| Wording::new("Command", title, Sway::Nothing);
    // A window's handle differs from run to run, so it is no part of the words.
    Some(match (verb, parts) {
        ("POST", ["url"]) => Wording::navigate(given.text("url")),
        ("POST", [step @ ("back" | "forward" | "refresh")]) => moves("Navigate", "Navigate").saying(*step),
        ("GET", ["url"]) => Wording::read("Get URL"),
        ("GET", ["title"]) => Wording::read("Get title"),
        ("GET", ["source"]) => Wording::read("Get source").giving(Yield::Nothing),
        ("GET", ["screenshot"]) => Wording::new("Screenshot", "Screenshot", Sway::Look).giving(Yield::Image),
        ("POST", ["print"]) => quiet("Print"),
        ("POST", ["timeouts"]) => quiet("Set timeouts").saying(given.to_string()),
        ("GET", ["window"]) => quiet("Get window"),
        ("GET", ["window", "handles"]) => quiet("List windows"),
        ("POST", ["window"]) => moves("SelectTab", "Switch to window").keeping(given),
        ("POST", ["window", "new"]) => quiet("Open window").saying(given.text("type")),
        ("DELETE", ["window"]) => quiet("Close window"),
        ("GET", ["window", "rect"]) => quiet("Get window bounds").giving(Yield::Value("value")),
        ("POST", ["window", "rect"]) => moves("Command", "Set window").saying(given.to_string()),
        ("POST", ["window", state]) => moves("Command", "Set window").saying(*state),
        ("POST", ["frame", "parent"]) => quiet("Switch to frame").saying("the parent"),
        ("GET", ["cookie", name @ ..]) => quiet("Get cookies").saying(name.concat()),
        ("POST", ["cookie"]) => quiet("Add cookie").saying(given["cookie"].text("name")),
        ("DELETE", ["cookie", name @ ..]) => quiet("Delete cookies").saying(name.concat()),
        ("GET", ["alert", "text"]) => quiet("Get dialog text").giving(Yield::Value("text")),
        ("POST", ["alert", "text"]) => Wording { typed: Some(given.text("text").into()), ..quiet("Type into dialog") },
        ("POST", ["alert", "accept"]) => moves("HandleDialog", "Accept dialog"),
        ("POST", ["alert", "dismiss"]) => moves("HandleDialog", "Dismiss dialog"),
        ("POST", [_, "cdp", "execute"]) => quiet("DevTools").saying(given.text("cmd")),
        ("POST", ["se", "log"] | ["log"]) => quiet("Get log").saying(given.text("type")),
        ("GET", ["context"]) => quiet("Get context").giving(Yield::Value("value")),
        ("GET", ["contexts"]) => quiet("List contexts").giving(Yield::Value("value")),
        ("POST", ["context"]) => moves("Command", "Switch to context").saying(quote(given.text("name"))),
        _ => return None,
    })
}
