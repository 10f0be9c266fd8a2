//! AppKit's views as the elements of a UI tree.

use serde_json::Value;
use touchline_engine::model::{FieldKind, Rect};
use touchline_proto::Result;

use super::description::object;
use crate::{
    json::Fields,
    tree::{Element, Source},
};

/// The protocol does not tell which views count from their top. These classes of AppKit's do.
const FLIPPED: [&str; 7] =
    ["ScrollView", "TableView", "OutlineView", "TableRowView", "CollectionView", "SplitView", "HostingView"];
/// By a part of the class's name; the first that fits counts.
const ROLES: [(&str, &str); 13] = [
    ("PopUpButton", "button"),
    ("Switch", "switch"),
    ("Button", "button"),
    ("ComboBox", "textbox"),
    ("SearchField", "textbox"),
    ("TextField", "textbox"),
    ("TextView", "textbox"),
    ("Slider", "slider"),
    ("ProgressIndicator", "progressbar"),
    ("ImageView", "img"),
    ("TableRowView", "row"),
    ("TableView", "table"),
    ("OutlineView", "tree"),
];

pub(super) fn rect(sent: &Value) -> Rect {
    let sent = object(sent.clone()).unwrap_or_default();
    Rect { x: sent.number("x"), y: sent.number("y"), width: sent.number("width"), height: sent.number("height") }
}

fn element(view: &Value, bounds: Rect, is_hidden: bool) -> Element {
    let (class, properties) = (view.text("className"), &view["properties"]);
    let is_of = |part: &str| class.contains(part) || view.text("type").contains(part);
    let role = match ROLES.iter().find(|(part, _)| is_of(part)).map_or("", |(_, role)| role) {
        // A label is a text field that cannot be edited.
        "textbox" if properties["isEditable"] == false => "",
        role => role,
    };
    let is_on = matches!(&properties["state"], state if *state == 1 || *state == "on" || *state == true);
    let (content, is_field) = (properties.text("stringValue"), role == "textbox");
    let own = [
        ("id", "id"),
        ("type", "type"),
        ("class", "className"),
        ("label", "accessibilityLabel"),
        ("identifier", "accessibilityIdentifier"),
    ];
    let written = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let told = properties.as_object().into_iter().flatten().filter(|(name, _)| *name != "stringValue");
    let attributes = own.into_iter().map(|(name, key)| (name.to_owned(), view.text(key).to_owned()));
    let boxes =
        ["frame", "bounds"].map(|name| (name.to_owned(), written(&object(view[name].clone()).unwrap_or_default())));
    Element {
        tag: class.into(),
        attributes: attributes.chain(boxes).chain(told.map(|(name, value)| (name.clone(), written(value)))).collect(),
        bounds: if is_hidden { Rect::default() } else { bounds },
        role,
        is_control: matches!(role, "button" | "switch" | "textbox" | "slider" | "row"),
        scrolls: is_of("ScrollView") && !is_hidden,
        field: match role {
            "textbox" if is_of("TextView") => Some(FieldKind::MultilineText),
            "textbox" => Some(FieldKind::Text),
            // A check box is a button, and the protocol does not tell it from the others.
            "button" | "switch" if !properties["state"].is_null() => Some(FieldKind::Checkbox),
            _ => None,
        },
        text: if is_field {
            ""
        } else if role.is_empty() {
            content
        } else {
            properties.text("title")
        }
        .into(),
        label: view.text("accessibilityLabel").into(),
        placeholder: properties.text("placeholderString").into(),
        test_id: view.text("accessibilityIdentifier").into(),
        value: is_field.then(|| content.into()),
        checked: (!properties["state"].is_null()).then_some(is_on),
        hidden: is_hidden,
        disabled: view["isEnabled"] == false || properties["isEnabled"] == false,
        password: is_of("Secure"),
        ..Element::default()
    }
}

/// `bounds` is where the view is in its window, counted from the top.
pub(super) fn add(source: &mut Source, view: &Value, bounds: Rect, parent: Option<usize>) -> Result<()> {
    let is_hidden = view["isHidden"] == true || parent.is_some_and(|parent| source.elements[parent].hidden);
    let children = view
        .list("children")
        .iter()
        .map(|child| if child.is_string() { object(child.clone()).map(Some) } else { Ok(None) });
    let (described, own) = (children.collect::<Result<Vec<_>>>()?, rect(&view["bounds"]));
    let is_flipped = |view: &Value| FLIPPED.iter().any(|part| view.text("className").contains(part));
    let children =
        || view.list("children").iter().zip(&described).map(|(sent, described)| described.as_ref().unwrap_or(sent));
    // A clip view counts as the view in it does.
    let counts_down = is_flipped(view) || (view.text("className").contains("ClipView") && children().any(is_flipped));
    let mut outcome = Ok(());
    source.nest(element(view, bounds, is_hidden), parent, |source, parent| {
        outcome = children().try_for_each(|child| {
            let frame = rect(&child["frame"]);
            let top = if counts_down { frame.y - own.y } else { bounds.height - (frame.y - own.y) - frame.height };
            add(source, child, Rect { x: bounds.x + frame.x - own.x, y: bounds.y + top, ..frame }, parent)
        });
    });
    outcome
}
