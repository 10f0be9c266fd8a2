//! The commands that come over BiDi. Those that only set things up, or answer events, get no rows.

use serde_json::{Value, json};
use touchline_drivers::json::Fields;

use super::{Names, Wording, Yield, input, names::element_id, script::script};
use crate::{hub::scribe::Verdict, recorder::Sway};

/// One of the protocol's descriptions of a value as plain JSON, with a node as its reference.
fn plain(value: &Value) -> Value {
    let entry =
        |pair: &Value| (pair[0].as_str().map_or_else(|| plain(&pair[0]).to_string(), str::to_owned), plain(&pair[1]));
    match (value.get("sharedId"), value.text("type")) {
        (Some(id), _) => json!({ "sharedId": id }),
        (_, "array" | "set" | "nodelist" | "htmlcollection") => value.list("value").iter().map(plain).collect(),
        (_, "object" | "map") => value.list("value").iter().map(entry).collect(),
        _ => value["value"].clone(),
    }
}

pub fn bidi(method: &str, given: &Value, names: &Names) -> Option<Wording> {
    let moves = |method, title| Wording::new(method, title, Sway::Move);
    let quiet = |title| Wording::new("Command", title, Sway::Nothing);
    Some(match method {
        "browsingContext.navigate" => Wording::navigate(given.text("url")),
        "browsingContext.reload" => moves("Navigate", "Navigate").saying("refresh"),
        "browsingContext.traverseHistory" => {
            moves("Navigate", "Navigate").saying(if given.number("delta") < 0.0 { "back" } else { "forward" })
        }
        "browsingContext.locateNodes" => {
            let (strategy, value) = (given["locator"].text("type"), &given["locator"]["value"]);
            let parts = || [value.text("role"), value.text("name")].join(" ").trim().to_owned();
            let value = value.as_str().map_or_else(parts, str::to_owned);
            Wording::find("Find", names.for_search(strategy, &value, element_id(&given["startNodes"][0])))
        }
        "browsingContext.captureScreenshot" => {
            Wording::new("Screenshot", "Screenshot", Sway::Look).giving(Yield::Image)
        }
        "browsingContext.create" => quiet("Open window").saying(given.text("type")),
        "browsingContext.close" => quiet("Close window"),
        "browsingContext.print" => quiet("Print"),
        "browsingContext.setViewport" => moves("Command", "Set viewport").saying(given["viewport"].to_string()),
        "browsingContext.handleUserPrompt" => {
            moves("HandleDialog", if given["accept"] == false { "Dismiss dialog" } else { "Accept dialog" })
        }
        "script.evaluate" => script(given.text("expression"), &[], names),
        "script.callFunction" => {
            let arguments: Vec<_> = given.list("arguments").iter().map(plain).collect();
            script(given.text("functionDeclaration"), &arguments, names)
        }
        "input.performActions" => input::actions(given.list("actions"), names),
        "input.setFiles" => Wording::new("Upload", "Upload", Sway::Input).on(element_id(&given["element"]), names),
        "storage.getCookies" => quiet("Get cookies").saying(given["filter"].text("name")),
        "storage.setCookie" => quiet("Add cookie").saying(given["cookie"].text("name")),
        "storage.deleteCookies" => quiet("Delete cookies").saying(given["filter"].text("name")),
        "network.addIntercept" => quiet("Intercept requests"),
        _ => return None,
    })
}

/// Gives what the classic protocol would have answered.
pub fn bidi_verdict(mut answer: Value) -> Verdict {
    if answer["type"] == "error" {
        return Verdict::refused(answer.text("error"), answer.text("message"));
    }
    let result = answer["result"].take();
    match result.text("type") {
        "exception" => Verdict::refused("javascript error", result["exceptionDetails"].text("text")),
        "success" => Verdict(Ok(plain(&result["result"]))),
        _ => Verdict(Ok(result.get("nodes").or(result.get("data")).cloned().unwrap_or_default())),
    }
}
