//! `get_visible_elements`.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use touchline_proto::clip;
use touchline_sdk::{Result, v1};

use crate::{
    context::Context,
    modes::actions::{self, compact, has_state, rect},
    report::Reply,
};

const MAX_TEXT_CHARS: usize = 200;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct List {
    /// False adds what has to be scrolled to (true)
    in_viewport_only: Option<bool>,
    /// In an app, add the layout's containers (false)
    #[serde(default)]
    include_containers: bool,
}

pub async fn list(context: Context, it: List) -> Result<Reply> {
    let (viewport_only, containers) = (it.in_viewport_only.unwrap_or(true), it.include_containers);
    let request = v1::ListSelectorsRequest { viewport_only, containers, ..Default::default() };
    let (listed, open) = (actions::elements(&context, request).await?, context.open()?);
    let is_native = open.is_phone && actions::selected_tab(&context).await?.id == "NATIVE_APP";
    let describe =
        |entry| if is_native { Some(in_app(entry, open.session.info().platform == "ios")) } else { in_page(entry) };
    Ok(actions::json(Value::from_iter(listed.into_iter().filter_map(describe).map(compact))))
}

/// `None` for one that is disabled, or a frame.
fn in_page(entry: v1::ElementSelectors) -> Option<Value> {
    let element = entry.element.filter(|element| has_state(element, v1::State::Enabled) && element.role != "iframe")?;
    let v1::Markup { tag, attributes, text, value } = element.markup?;
    let css = entry.selectors.into_iter().find(|selector| selector.strategy == "css");
    Some(json!({
        "tagName": tag,
        "type": attributes.get("type"),
        "id": attributes.get("id"),
        "className": attributes.get("class"),
        "textContent": clip(&text, MAX_TEXT_CHARS),
        "value": value,
        "placeholder": attributes.get("placeholder"),
        "href": attributes.get("href"),
        "ariaLabel": attributes.get("aria-label"),
        "role": attributes.get("role"),
        // The tools take a ref wherever they take a selector.
        "cssSelector": css.map_or(element.r#ref, |css| css.selector),
        "isInViewport": entry.in_viewport,
    }))
}

fn in_app(entry: v1::ElementSelectors, is_ios: bool) -> Value {
    let mut element = entry.element.unwrap_or_default();
    let v1::Markup { tag, attributes, text, value } = element.markup.take().unwrap_or_default();
    // Only those that WebdriverIO itself would take.
    let mut selectors = entry.selectors.into_iter().filter(|it| it.strategy != "text").map(|it| it.selector);
    json!({
        "tagName": tag,
        "className": attributes.get("class"),
        // A control's words are often those of a text inside it.
        "text": if text.is_empty() && value.is_none() { &element.name } else { &text },
        "value": value,
        "resourceId": attributes.get("resource-id"),
        "contentDesc": attributes.get("content-desc"),
        "accessibilityId": attributes.get(if is_ios { "name" } else { "content-desc" }),
        "label": attributes.get("label"),
        "selector": selectors.next().unwrap_or(element.r#ref.clone()),
        "alternativeSelectors": Value::from_iter(selectors),
        "isInViewport": entry.in_viewport,
        "isEnabled": has_state(&element, v1::State::Enabled),
        "bounds": rect(element.bounds),
    })
}
