//! What Android's nodes are, by what they do. Compose, Flutter and React Native call most of theirs a plain `View`.

use touchline_engine::model::{FieldKind, Rect};

use crate::tree::{Element, Layer, Source};

/// By how a class's name ends: its role, and what kind of field it is.
const CLASSES: [(&str, &str, Option<FieldKind>); 15] = [
    ("EditText", "textbox", Some(FieldKind::MultilineText)),
    ("AutoCompleteTextView", "textbox", Some(FieldKind::MultilineText)),
    ("CheckBox", "checkbox", Some(FieldKind::Checkbox)),
    ("Switch", "switch", Some(FieldKind::Checkbox)),
    ("SwitchCompat", "switch", Some(FieldKind::Checkbox)),
    ("ToggleButton", "switch", Some(FieldKind::Checkbox)),
    ("RadioButton", "radio", Some(FieldKind::Radio)),
    ("SeekBar", "slider", Some(FieldKind::Picker)),
    ("RatingBar", "slider", Some(FieldKind::Picker)),
    ("Spinner", "combobox", Some(FieldKind::List)),
    ("Button", "button", None),
    ("$Tab", "tab", None),
    ("ProgressBar", "progressbar", None),
    ("ImageView", "img", None),
    (".Image", "img", None),
];

fn class(element: &Element) -> &str {
    element.attribute("class").unwrap_or(&element.tag)
}

/// `[left,top][right,bottom]`.
fn bounds(text: &str) -> Option<Rect> {
    let mut numbers = text.split(['[', ']', ',']).filter(|part| !part.is_empty()).map(str::parse::<i32>);
    let [x, y, right, bottom] = std::array::from_fn(|_| numbers.next()?.ok().map(f64::from));
    Some(Rect { x: x?, y: y?, width: right? - x?, height: bottom? - y? })
}

/// Its rows take taps without saying so.
fn is_adapter(element: &Element) -> bool {
    class(element).ends_with("ListView") || class(element).ends_with("GridView")
}

fn read(element: &mut Element) {
    element.bounds = bounds(element.get("bounds")).unwrap_or_default();
    element.drawing_order = element.get("drawing-order").parse().ok();
    element.text = element.get("text").to_owned();
    element.label = element.get("content-desc").to_owned();
    element.test_id = element.get("resource-id").to_owned();
    element.hidden = element.get("displayed") == "false" || element.get("visible-to-user") == "false";
    element.disabled = element.get("enabled") == "false";
    [element.focused, element.selected, element.password] =
        ["focused", "selected", "password"].map(|it| element.is(it));
    element.takes_touches = element.is("clickable") || element.is("long-clickable");
    let known = CLASSES.iter().find(|(end, ..)| class(element).ends_with(end));
    (element.role, element.field) = match known {
        _ if element.is("editable") => ("textbox", Some(FieldKind::MultilineText)),
        Some((_, role, field)) if field.is_some() || !element.is("checkable") => (*role, *field),
        _ if element.is("checkable") => ("checkbox", Some(FieldKind::Checkbox)),
        _ if element.is("heading") => ("heading", None),
        _ => ("", None),
    };
    element.scrolls = element.is("scrollable") && element.field.is_none();
    if element.short_id() == "parentPanel" {
        (element.role, element.layer) = ("alertdialog", Layer::Modal);
    }
}

fn take_value(element: &mut Element) {
    match element.field {
        Some(FieldKind::Checkbox | FieldKind::Radio) => element.checked = Some(element.is("checked")),
        Some(FieldKind::MultilineText) => {
            let (text, hint) = (std::mem::take(&mut element.text), element.get("hint"));
            // An empty field gives its hint as its text.
            let is_empty = element.attribute("showing-hint").map_or(text == hint, |showing| showing == "true");
            element.placeholder = if hint.is_empty() && is_empty { text.clone() } else { hint.to_owned() };
            element.value = Some(if is_empty { String::new() } else { text });
            if element.get("multiline") == "false" {
                element.field = Some(FieldKind::Text);
            }
        }
        Some(_) => element.value = Some(std::mem::take(&mut element.text)),
        None if element.role == "progressbar" && element.text.parse::<f64>().is_ok() => {
            element.value = Some(std::mem::take(&mut element.text));
        }
        None => {}
    }
}

pub(super) fn classify(mut elements: Vec<Element>) -> Source {
    elements.iter_mut().for_each(read);
    // The root's own size may leave the system's bars out.
    let windows = elements.iter().filter(|element| element.depth <= 1).map(|window| window.bounds);
    let size = ["width", "height"].map(|side| elements[0].get(side).parse::<u16>().map_or(0.0, f64::from));
    let [width, height] =
        windows.fold(size, |[right, bottom], it| [right.max(it.x + it.width), bottom.max(it.y + it.height)]);
    let area = Rect { x: 0.0, y: 0.0, width, height };
    elements[0].bounds = area;

    let mut controls: Vec<Option<usize>> = Vec::with_capacity(elements.len());
    for place in 0..elements.len() {
        let element = &elements[place];
        let control =
            element.parent.and_then(|parent| if elements[parent].is_control { Some(parent) } else { controls[parent] });
        controls.push(control);
        let is_row = element.parent.is_some_and(|parent| is_adapter(&elements[parent]));
        let (holds_others, is_focusable) = (element.end > place + 1, element.is("focusable"));
        let is_backdrop = holds_others
            && element.words().is_empty()
            && element.bounds.width * element.bounds.height > width * height * 0.6;
        let is_widget = element.field.is_some() || matches!(element.role, "button" | "tab");
        // Compose tells a control's role by an inert child of that class.
        if let Some(control) =
            control.filter(|_| is_widget && !element.takes_touches && !is_focusable && element.words().is_empty())
            && !element.is("checkable")
        {
            let (role, field) = (element.role, element.field);
            (elements[place].role, elements[place].field) = ("", None);
            if field.is_some() {
                (elements[control].role, elements[control].field) = (role, field);
            }
            continue;
        }
        // React Native and Compose mark some controls only as a stop for the screen reader.
        let is_stop = is_focusable && holds_others && (element.selected || !element.label.is_empty());
        let acts =
            (element.takes_touches || is_row || is_stop) && !element.scrolls && !is_adapter(element) && !is_backdrop;
        let is_option = is_row && (class(element).ends_with("CheckedTextView") || element.short_id() == "text1");
        let element = &mut elements[place];
        element.is_control = is_widget || (acts && element.layer != Layer::Modal);
        if is_option {
            (element.role, element.selected) = ("option", element.selected || element.is("checked"));
        } else if element.is_control && !is_widget {
            element.role = "button";
        }
    }
    for place in (0..elements.len()).rev() {
        take_value(&mut elements[place]);
        // A spinner shows its choice in a child.
        if elements[place].role == "combobox" && elements[place].value.as_deref() == Some("") {
            let shown = elements[place..elements[place].end].iter().map(|inner| &inner.text).find(|it| !it.is_empty());
            elements[place].value = Some(shown.cloned().unwrap_or_default());
        }
    }
    let app = elements.iter().find_map(|element| element.attribute("package")).unwrap_or_default().to_owned();
    Source { elements, area, app, ..Source::default() }
}
