//! An app's views, in the shape that AppDebugKit gives them.

use std::iter::Peekable;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use touchline_sdk::{
    Error, Reason, Result,
    v1::{self, Locator, State},
};

use super::app::connected;
use crate::{
    context::Context,
    modes::actions::{self, has_state},
    report::Reply,
};

/// The attributes that are a node's own fields, each with the name that it has there. The others are its properties.
const FIELDS: [(&str, &str); 7] = [
    ("id", "id"),
    ("type", "type"),
    ("class", "className"),
    ("frame", "frame"),
    ("bounds", "bounds"),
    ("label", "accessibilityLabel"),
    ("identifier", "accessibilityIdentifier"),
];

pub fn view(id: &str) -> Locator {
    format!("[id={id}]").as_str().into()
}

fn id_of(element: &v1::Element) -> Option<&String> {
    element.markup.as_ref()?.attributes.get("id")
}

fn node(element: &v1::Element) -> Value {
    let v1::Markup { mut attributes, text, value, .. } = element.markup.clone().unwrap_or_default();
    let typed = |name: &str, text: String| match matches!(name, "frame" | "bounds" | "state") || name.starts_with("is")
    {
        true => serde_json::from_str(&text).unwrap_or(Value::String(text)),
        false => Value::String(text),
    };
    let own = |(name, field): (&str, &str)| Some((field.to_owned(), typed(name, attributes.remove(name)?)));
    let mut node = actions::compact(FIELDS.into_iter().filter_map(own).collect());
    node["isHidden"] = (!has_state(element, State::Visible)).into();
    node["isEnabled"] = has_state(element, State::Enabled).into();
    let content = value.or(Some(text).filter(|text| !text.is_empty() && !attributes.contains_key("title")));
    attributes.extend(content.map(|content| ("stringValue".to_owned(), content)));
    let properties: Map<_, _> = attributes.into_iter().map(|(name, text)| (name.clone(), typed(&name, text))).collect();
    if !properties.is_empty() {
        node["properties"] = properties.into();
    }
    node
}

async fn find(context: &Context, locator: Locator) -> Result<Vec<v1::Element>> {
    let request = v1::FindRequest { locator: Some(locator), markup: true, page_size: 1000, ..Default::default() };
    Ok(context.call(request).await?.elements)
}

async fn one(context: &Context, id: &str) -> Result<v1::Element> {
    let missing = || Error::new(Reason::NotFound, format!("the key window has no view {id:?}"));
    find(context, view(id)).await?.pop().ok_or_else(missing)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Element {
    /// Such as view-7
    pub element_id: String,
}

pub async fn element(context: Context, it: Element) -> Result<Reply> {
    Ok(actions::json(node(&one(&connected(&context)?, &it.element_id).await?)))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Query {
    selector: String,
    /// Every match, and not only the first (false)
    #[serde(default)]
    all: bool,
}

pub async fn query(context: Context, it: Query) -> Result<Reply> {
    let found = find(&connected(&context)?, format!("css={}", it.selector).as_str().into()).await?;
    let ids: Vec<_> = found.iter().filter_map(id_of).collect();
    Ok(actions::json(if it.all { json!({ "elementIds": ids }) } else { json!({ "elementId": ids.first() }) }))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Tree {
    /// -1 for all (5)
    depth: Option<i32>,
    /// (the window's content view)
    root_id: Option<String>,
}

pub async fn tree(context: Context, it: Tree) -> Result<Reply> {
    let context = connected(&context)?;
    let id = match it.root_id {
        Some(id) => id,
        None => {
            let request = v1::ReadRequest { attribute: "id".into(), ..Default::default() };
            context
                .call(request)
                .await?
                .attribute
                .ok_or_else(|| Error::new(Reason::NotFound, "the app has no window"))?
        }
    };
    let root = one(&context, &id).await?;
    let request = v1::ListSelectorsRequest { locator: Some(view(&id)), containers: true, ..Default::default() };
    let listed = actions::elements(&context, request).await?.into_iter();
    let inner = listed.filter_map(|entry| Some((entry.depth, entry.element?))).filter(|(_, it)| id_of(it) != Some(&id));
    let levels = u32::try_from(it.depth.unwrap_or(5)).unwrap_or(u32::MAX);
    Ok(actions::json(json!({ "root": nest(&root, 0, levels, &mut inner.peekable()) })))
}

/// Takes what follows at `depth` or deeper as the element's descendants, and keeps so many `levels` of them.
fn nest(
    element: &v1::Element,
    depth: u32,
    levels: u32,
    rest: &mut Peekable<impl Iterator<Item = (u32, v1::Element)>>,
) -> Value {
    let (mut own, mut children) = (node(element), Vec::new());
    while let Some((at, child)) = rest.next_if(|(at, _)| *at >= depth) {
        children.push(nest(&child, at + 1, levels.saturating_sub(1), rest));
    }
    if levels > 0 && !children.is_empty() {
        own["children"] = children.into();
    }
    own
}
