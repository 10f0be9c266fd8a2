//! Widgets as the elements of a UI tree.

use std::sync::Arc;

use touchline_desktop::Widget;
use touchline_engine::{
    driver::Window,
    model::{FieldKind, Rect},
};

use crate::tree::{DOT, Element, Layer, Source};

const CONTROLS: [&str; 19] = [
    "button",
    "canvas",
    "cell",
    "checkbox",
    "columnheader",
    "combobox",
    "link",
    "listitem",
    "menuitem",
    "menuitemcheckbox",
    "menuitemradio",
    "option",
    "radio",
    "slider",
    "spinbutton",
    "switch",
    "tab",
    "textbox",
    "treeitem",
];
const NO_TREE: &str = "no accessibility tree; use ocr= or a screenshot";
/// Toolkits draw these for each character of a password.
const MASKS: [char; 4] = [DOT, '●', '*', '∗'];

/// Whether the name of such a widget is not a text that it shows.
pub(super) fn is_unwritten(role: &str) -> bool {
    matches!(role, "img" | "combobox" | "dialog" | "group" | "table" | "list" | "tree" | "tablist" | "toolbar" | "menu")
}

fn field(widget: &Widget) -> Option<FieldKind> {
    Some(match widget.role {
        "textbox" if widget.is_multiline => FieldKind::MultilineText,
        "textbox" | "spinbutton" => FieldKind::Text,
        "slider" => FieldKind::Picker,
        // One that can be typed into stands for its text field.
        "combobox" if !widget.children.iter().any(|inner| inner.role == "textbox") => FieldKind::List,
        "checkbox" | "switch" | "menuitemcheckbox" => FieldKind::Checkbox,
        "radio" | "menuitemradio" => FieldKind::Radio,
        "button" if widget.checked.is_some() => FieldKind::Checkbox,
        _ => return None,
    })
}

fn element(widget: &Widget) -> Element {
    let (is_control, field) = (CONTROLS.contains(&widget.role), field(widget));
    let takes_text = field.is_some_and(FieldKind::takes_text);
    let value =
        widget.value.as_ref().map(|value| match widget.is_password && value.chars().all(|c| MASKS.contains(&c)) {
            true => value.chars().map(|_| DOT).collect(),
            false => value.clone(),
        });
    let is_label = widget.value.is_some() || takes_text || is_unwritten(widget.role);
    let (label, text) =
        if is_label { (widget.name.clone(), String::new()) } else { (String::new(), widget.name.clone()) };
    let attributes = [("name", &widget.name), ("description", &widget.description), ("id", &widget.id)];
    Element {
        tag: if widget.role.is_empty() { "group" } else { widget.role }.into(),
        attributes: attributes
            .into_iter()
            .filter(|it| !it.1.is_empty())
            .map(|(name, it)| (name.into(), it.clone()))
            .collect(),
        bounds: widget.bounds,
        layer: if widget.is_modal { Layer::Modal } else { Layer::Content },
        role: match widget.role {
            _ if widget.is_modal => "dialog",
            // A file chooser has that role inside its dialog too.
            "dialog" => "group",
            role => role,
        },
        // What is laid over a control takes its clicks, even if it is only a text.
        takes_touches: (is_control && widget.role != "canvas") || !widget.name.is_empty(),
        scrolls: widget.scrolls,
        floats: widget.is_popup,
        is_opaque: widget.role == "canvas",
        is_unlisted: widget.role == "scrollbar" || (widget.role == "img" && widget.name.is_empty()),
        handle: widget.handle.clone(),
        placeholder: widget.placeholder.clone(),
        test_id: widget.id.clone(),
        checked: widget.checked,
        disabled: widget.is_disabled,
        focused: widget.is_focused,
        selected: widget.is_selected,
        pressed: widget.is_pressed,
        expanded: widget.expanded,
        read_only: takes_text && !widget.is_editable,
        password: widget.is_password,
        is_control,
        field,
        text,
        label,
        value,
        ..Element::default()
    }
}

fn add_all(source: &mut Source, widgets: &[Widget], parent: Option<usize>) {
    for widget in widgets {
        source.nest(element(widget), parent, |source, parent| add_all(source, &widget.children, parent));
    }
}

/// `root` is the window's tree, if it tells one. The element's handle is the window.
pub(super) fn add_window(source: &mut Source, window: &Window, root: Option<&Widget>, parent: Option<usize>) {
    let is_dialog = window.is_modal || root.is_some_and(|root| matches!(root.role, "dialog" | "alert"));
    let role = if is_dialog { "dialog" } else { "window" };
    let own = Element {
        tag: role.into(),
        attributes: vec![("name".into(), window.title.clone()), ("id".into(), window.id.clone())],
        bounds: window.bounds,
        layer: if window.is_modal { Layer::Modal } else { Layer::Content },
        role,
        floats: true,
        is_opaque: root.is_none(),
        handle: Some(Arc::new(window.clone())),
        text: window.title.clone(),
        label: if root.is_none() { NO_TREE.into() } else { String::new() },
        ..Element::default()
    };
    source.nest(own, parent, |source, parent| add_all(source, root.map_or(&[], |root| &root.children), parent));
}

/// `roots` has the menus that are windows of their own, and `open` is where menus are on the screen.
pub(super) fn add_menus(source: &mut Source, roots: &[Widget], open: &[Rect], parent: Option<usize>) {
    for root in roots.iter().filter(|root| root.window.is_none()) {
        add_all(source, std::slice::from_ref(root), parent);
    }
    let is_told = |widget: &Widget| widget.is_popup && widget.any(&|item| !item.name.is_empty());
    if let Some(&bounds) = open.last().filter(|_| !roots.iter().any(|root| root.any(&is_told))) {
        let label = NO_TREE.into();
        let menu = Element {
            tag: "menu".into(),
            role: "menu",
            bounds,
            label,
            floats: true,
            is_opaque: true,
            ..Element::default()
        };
        source.nest(menu, parent, |_, _| ());
    }
}
