//! What the nodes of iOS are, by what they do. React Native and Flutter call most of theirs `Other`.

use touchline_engine::model::{FieldKind, Rect};

use crate::tree::{DOT, Element, Layer, Source};

const SCROLLERS: [&str; 4] = ["Table", "CollectionView", "ScrollView", "WebView"];

pub(super) fn kind(element: &Element) -> &str {
    element.tag.trim_start_matches("XCUIElementType")
}

/// The role of a control, and what kind of field it is.
fn control(kind: &str) -> Option<(&'static str, Option<FieldKind>)> {
    Some(match kind {
        "Button" | "Cell" | "Icon" | "Key" | "PopUpButton" | "MenuButton" => ("button", None),
        "Link" => ("link", None),
        "Tab" => ("tab", None),
        "MenuItem" => ("menuitem", None),
        "TextField" | "SecureTextField" => ("textbox", Some(FieldKind::Text)),
        "SearchField" => ("searchbox", Some(FieldKind::Text)),
        "TextView" => ("textbox", Some(FieldKind::MultilineText)),
        "Switch" | "Toggle" => ("switch", Some(FieldKind::Checkbox)),
        "CheckBox" => ("checkbox", Some(FieldKind::Checkbox)),
        "RadioButton" => ("radio", Some(FieldKind::Radio)),
        "Slider" => ("slider", Some(FieldKind::Picker)),
        "PickerWheel" => ("combobox", Some(FieldKind::Picker)),
        _ => return None,
    })
}

fn scenery(kind: &str) -> (&'static str, Layer) {
    match kind {
        "Alert" => ("alertdialog", Layer::Modal),
        "Sheet" => ("dialog", Layer::Modal),
        "NavigationBar" => ("navigation", Layer::Bar),
        "TabBar" => ("tablist", Layer::Bar),
        "Toolbar" => ("toolbar", Layer::Bar),
        "Keyboard" => ("group", Layer::Keyboard),
        "Image" => ("img", Layer::Content),
        "ActivityIndicator" | "ProgressIndicator" => ("progressbar", Layer::Content),
        _ => ("", Layer::Content),
    }
}

/// `holds_labels`: something in it has a label.
fn read(element: &mut Element, holds_labels: bool) {
    let [x, y, width, height] = ["x", "y", "width", "height"]
        .map(|name| element.get(name).parse().ok().filter(|number: &f64| number.is_finite()).unwrap_or_default());
    let kind = kind(element).to_owned();
    let has_trait = |name: &str| element.get("traits").split(',').any(|it| it.trim() == name);
    let (label, value) = (element.get("label").to_owned(), element.get("value").to_owned());
    let (is_header, is_text, is_selected) = (has_trait("Header"), has_trait("StaticText"), has_trait("Selected"));
    let is_scroll_bar = kind == "Other" && value.ends_with('%') && width.min(height) <= 30.0;
    // A container's label is only those of its content, joined.
    let is_own = !is_scroll_bar
        && match &*kind {
            "Other" => element.is("accessible") || !holds_labels,
            other => !SCROLLERS.contains(&other) && !matches!(other, "Application" | "Window"),
        };
    let is_pressable = kind == "Other" && is_own && !label.is_empty() && !is_text && !is_header;
    let as_control = control(&kind).or(is_pressable.then_some(("button", None)));

    element.bounds = Rect { x, y, width, height };
    element.test_id = element.get("name").to_owned();
    element.hidden = element.get("visible") == "false";
    element.disabled = element.get("enabled") == "false";
    element.focused = element.is("focused") || element.is("hasFocus");
    element.selected = element.is("selected") || is_selected || (kind == "Button" && value == "1");
    element.password = kind == "SecureTextField";
    element.scrolls = SCROLLERS.contains(&&*kind);
    (element.role, element.layer) = if is_header { ("heading", Layer::Content) } else { scenery(&kind) };
    if let Some((role, field)) = as_control {
        (element.role, element.field, element.is_control, element.takes_touches) = (role, field, true, true);
    }
    match element.field {
        Some(FieldKind::Checkbox | FieldKind::Radio) => element.checked = Some(value == "1" || value == "true"),
        Some(_) => {
            // Older drivers do not tell the placeholder, but a secure field gives nothing else except dots.
            let shows_placeholder = element.password && !value.contains(DOT);
            element.placeholder = if shows_placeholder { &value } else { element.get("placeholderValue") }.to_owned();
            // An empty field gives its placeholder as its value.
            element.value = Some(if value == element.placeholder { String::new() } else { value.clone() });
        }
        None if kind == "ProgressIndicator" || (element.is_control && !element.selected && value != label) => {
            element.value = Some(value.clone()).filter(|value| !value.is_empty());
        }
        None => {}
    }
    if kind == "StaticText" {
        element.text = if value.is_empty() { label.clone() } else { value };
    } else if is_own && (element.value.is_none() || element.field.is_none()) {
        element.text = if element.role == "img" { String::new() } else { label.clone() };
    }
    element.label = match &*kind {
        "Keyboard" => kind,
        _ if is_own => label,
        _ => String::new(),
    };
}

pub(super) fn classify(mut elements: Vec<Element>) -> Source {
    let mut holds_labels = vec![false; elements.len()];
    for place in (0..elements.len()).rev() {
        read(&mut elements[place], holds_labels[place]);
        if let Some(parent) = elements[place].parent {
            holds_labels[parent] |= holds_labels[place] || !elements[place].get("label").is_empty();
        }
    }
    let mut in_keyboard = 0;
    for place in 0..elements.len() {
        let element = &elements[place];
        in_keyboard = if element.layer == Layer::Keyboard { element.end } else { in_keyboard };
        let parent = element.parent.map(|parent| &elements[parent]);
        // Text is entered whole, so thirty lines of keys would be of no use.
        let is_noise = (place < in_keyboard && kind(element) == "Key")
            || (element.test_id == "chevron" && element.disabled)
            || (element.checked.is_some() && parent.is_some_and(|parent| parent.checked.is_some()));
        let is_tab = element.role == "button" && parent.is_some_and(|parent| parent.role == "tablist");
        let element = &mut elements[place];
        if is_noise {
            (element.role, element.is_control, element.field, element.checked) = ("", false, None, None);
            (element.text, element.label) = Default::default();
        } else if is_tab {
            element.role = "tab";
        }
    }
    let application = elements.iter().find(|element| kind(element) == "Application").unwrap_or(&elements[0]);
    let area = Rect { x: 0.0, y: 0.0, ..application.bounds };
    let app = application.attribute("bundleId").unwrap_or(application.get("name")).trim();
    // The home screen's name is a space.
    let app = if app.is_empty() { "SpringBoard" } else { app }.to_owned();
    elements[0].bounds = area;
    Source { elements, area, app, ..Source::default() }
}
