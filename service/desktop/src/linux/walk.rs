//! Reads an app's objects. All calls that do not depend on each other are under way at once.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use futures::{
    FutureExt,
    future::{BoxFuture, OptionFuture, join_all},
};
use parking_lot::Mutex;
use touchline_engine::model::Rect;
use touchline_proto::{Error, Reason, Result};

use super::bus::{ACCESSIBLE, App, COMPONENT, Object, Reference, State, Toolkit, VALUE};
use crate::{Widget, rect};

const TEXT: &str = "org.a11y.atspi.Text";
const MAX_OBJECTS: usize = 20_000;
const MAX_DEPTH: usize = 200;
/// Of a list with more children, only this many are read, from the first that shows. A spreadsheet has billions.
const MAX_ROWS: i32 = 300;
const MAX_PASSWORD_CHARS: i32 = 100_000;
const ON_SCREEN: u32 = 0;
const IN_WINDOW: u32 = 1;
const LABELLED_BY: u32 = 2;
const FILLER: u32 = 20;
const LABEL: u32 = 29;
const PANEL: u32 = 39;
const PASSWORD: u32 = 40;
const SCROLL_PANE: u32 = 49;
const TOGGLE: u32 = 62;
const TOOLTIP: u32 = 64;

/// For each of AT-SPI's roles that is more than a text or a container.
fn role_of(number: u32) -> &'static str {
    match number {
        2 | 101 | 102 => "alert",
        6 | 18 => "canvas",
        7 => "checkbox",
        8 => "menuitemcheckbox",
        10 | 57 => "columnheader",
        11 => "combobox",
        9 | 16 | 19 | 22 => "dialog",
        3 | 26 | 27 => "img",
        31 | 98 => "list",
        32 => "listitem",
        33 | 41 => "menu",
        34 => "menubar",
        35 => "menuitem",
        37 => "tab",
        38 => "tablist",
        60 => "log",
        PASSWORD | 61 | 79 => "textbox",
        42 | 103 => "progressbar",
        43 | TOGGLE | 129 => "button",
        44 => "radio",
        45 => "menuitemradio",
        47 | 58 => "rowheader",
        48 => "scrollbar",
        51 => "slider",
        52 => "spinbutton",
        54 => "status",
        55 => "table",
        56 => "cell",
        63 => "toolbar",
        65 | 66 => "tree",
        83 => "heading",
        88 => "link",
        90 => "row",
        91 => "treeitem",
        130 => "switch",
        _ => "",
    }
}

struct Walk {
    toolkit: Toolkit,
    /// An open menu may be listed twice.
    seen: Mutex<HashSet<Reference>>,
}

/// The trees of the app's windows and menus, as it tells them.
pub(super) async fn roots(app: &App) -> Result<Vec<Widget>> {
    let walk = Walk { toolkit: app.toolkit, seen: Mutex::default() };
    let listed: Vec<Reference> = app.root.call(ACCESSIBLE, "GetChildren", ()).await.unwrap_or_default();
    let mut roots = Vec::new();
    // In turn, so that a menu is found in its control first.
    for reference in listed {
        roots.extend(walk.widget(app.root.beside(reference), 0, false).await);
    }
    if walk.seen.lock().len() > MAX_OBJECTS {
        let message = format!("the app has more than {MAX_OBJECTS} accessible objects; go by ocr= and coordinates");
        return Err(Error::new(Reason::LimitExceeded, message));
    }
    Ok(roots)
}

async fn text(object: &Object, property: &str) -> String {
    object.property(ACCESSIBLE, property).await.unwrap_or_default()
}

async fn when<T: Default>(is_wanted: bool, ask: impl Future<Output = T>) -> T {
    OptionFuture::from(is_wanted.then_some(ask)).await.unwrap_or_default()
}

async fn bounds(object: &Object) -> Rect {
    let (x, y, width, height): (i32, i32, i32, i32) =
        object.call(COMPONENT, "GetExtents", (ON_SCREEN,)).await.unwrap_or_default();
    rect(x, y, width, height)
}

async fn label(object: &Object) -> String {
    let relations: Vec<(u32, Vec<Reference>)> = object.call(ACCESSIBLE, "GetRelationSet", ()).await.unwrap_or_default();
    let first = relations.into_iter().filter(|(kind, _)| *kind == LABELLED_BY).flat_map(|(_, labels)| labels).next();
    match first {
        Some(label) => text(&object.beside(label), "Name").await,
        None => String::new(),
    }
}

async fn placeholder(object: &Object) -> String {
    let attributes: Option<HashMap<String, String>> = object.call(ACCESSIBLE, "GetAttributes", ()).await;
    attributes.and_then(|mut all| all.remove("placeholder-text")).unwrap_or_default()
}

async fn rows(list: &Object) -> Vec<Reference> {
    let count = list.property::<i32>(ACCESSIBLE, "ChildCount").await.unwrap_or(0);
    if count <= MAX_ROWS {
        return list.call(ACCESSIBLE, "GetChildren", ()).await.unwrap_or_default();
    }
    let middle = bounds(list).await.centre();
    let there =
        list.call::<Reference>(COMPONENT, "GetAccessibleAtPoint", (middle.x as i32, middle.y as i32, ON_SCREEN)).await;
    let index =
        OptionFuture::from(there.map(async |it| list.beside(it).call::<i32>(ACCESSIBLE, "GetIndexInParent", ()).await));
    let first = (index.await.flatten().unwrap_or(0) - MAX_ROWS / 2).clamp(0, count - MAX_ROWS);
    let asked = (first..first + MAX_ROWS).map(|index| list.call(ACCESSIBLE, "GetChildAtIndex", (index,)));
    join_all(asked).await.into_iter().flatten().collect()
}

/// A page of a GTK 4 stack that has been shown once keeps its place and its states. Only a hit test tells it is hidden.
async fn drop_hidden_pages(stack: &Object, widget: &mut Widget) {
    let (whole, middle) = (widget.bounds, widget.bounds.centre());
    let is_page = |it: &Widget| {
        it.bounds.contains(middle) && it.bounds.width > whole.width / 2.0 && it.bounds.height > whole.height / 2.0
    };
    if widget.children.len() < 2 || !widget.children.iter().all(is_page) {
        return;
    }
    let hit =
        stack.call::<Reference>(COMPONENT, "GetAccessibleAtPoint", (middle.x as i32, middle.y as i32, IN_WINDOW)).await;
    let is_hit = |it: &Widget| {
        it.handle
            .as_ref()
            .and_then(|it| it.downcast_ref::<Object>())
            .is_some_and(|it| Some(&it.reference) == hit.as_ref())
    };
    if widget.children.iter().any(|page| page.any(&is_hit)) {
        widget.children.retain(|page| page.any(&is_hit));
    }
}

impl Walk {
    /// `None` for what does not show, and cannot be scrolled to.
    fn widget(&self, object: Object, depth: usize, is_in_scroller: bool) -> BoxFuture<'_, Option<Widget>> {
        async move {
            let is_new = {
                let mut seen = self.seen.lock();
                seen.insert(object.reference.clone()) && seen.len() <= MAX_OBJECTS
            };
            let states = when(is_new && depth < MAX_DEPTH, object.states()).await?;
            let has = |state: State| states.have(state);
            // GTK 4 says of a window alone that it shows.
            let shows = has(State::Showing) || (self.toolkit == Toolkit::Gtk4 && depth > 0);
            // Qt calls a row that is out of view invisible.
            let is_qt = self.toolkit == Toolkit::Qt;
            let is_far_row = is_qt && is_in_scroller && !has(State::Visible);
            if !(is_far_row || (has(State::Visible) && (shows || is_in_scroller))) {
                return None;
            }
            let (number, bounds) = tokio::join!(object.call::<u32>(ACCESSIBLE, "GetRole", ()), bounds(&object));
            // Qt keeps the list of a combo box while that is shut.
            let needs_size = self.toolkit == Toolkit::Gtk4 || is_far_row || (is_qt && has(State::ManagesDescendants));
            let is_laid_out = !needs_size || (bounds.width > 0.0 && bounds.height > 0.0);
            let number = number.filter(|number| *number != TOOLTIP && is_laid_out)?;
            let role = role_of(number);
            let listed = async {
                match has(State::ManagesDescendants) {
                    true => rows(&object).await,
                    false => object.call(ACCESSIBLE, "GetChildren", ()).await.unwrap_or_default(),
                }
            };
            // Each call costs the app about as much as any other, so none is made whose answer is known.
            let is_leaf = number == LABEL || role == "img";
            let is_nameless = role == "scrollbar" || (self.toolkit == Toolkit::Gtk4 && number == FILLER);
            let (name, listed) = tokio::join!(when(!is_nameless, text(&object, "Name")), when(!is_leaf, listed));
            let is_checkable = number == TOGGLE
                || has(State::Checked)
                || matches!(role, "checkbox" | "radio" | "switch" | "menuitemcheckbox" | "menuitemradio");
            let mut widget = Widget {
                role,
                name,
                bounds,
                checked: (is_checkable && !has(State::Indeterminate))
                    .then(|| has(State::Checked) || has(State::Pressed)),
                expanded: has(State::Expandable).then(|| has(State::Expanded)),
                is_disabled: !has(State::Sensitive),
                is_focused: has(State::Focused),
                is_active: has(State::Active),
                is_selected: has(State::Selected),
                is_pressed: role == "button" && (has(State::Pressed) || has(State::Checked)),
                is_editable: (has(State::Editable) || (is_qt && role == "spinbutton")) && !has(State::ReadOnly),
                is_multiline: has(State::Multiline),
                is_password: number == PASSWORD,
                is_modal: has(State::Modal) && depth > 0 && role != "menu",
                // Qt's lists and tables have no scroll bars in the tree.
                scrolls: number == SCROLL_PANE || (is_qt && has(State::ManagesDescendants)),
                ..Widget::default()
            };
            let is_in_scroller = (is_in_scroller || widget.scrolls) && role != "menu";
            let children = listed.into_iter().map(|child| self.widget(object.beside(child), depth + 1, is_in_scroller));
            let (children, ()) = tokio::join!(join_all(children), self.add_details(&object, number, &mut widget));
            widget.children = children.into_iter().flatten().collect();
            if self.toolkit == Toolkit::Gtk4 && number == PANEL {
                drop_hidden_pages(&object, &mut widget).await;
            }
            Some(Widget { handle: Some(Arc::new(object)), ..widget })
        }
        .boxed()
    }

    /// Asks only for what a widget of its role can have.
    async fn add_details(&self, object: &Object, number: u32, widget: &mut Widget) {
        let role = widget.role;
        let takes_text = matches!(role, "textbox" | "spinbutton");
        let has_number = matches!(role, "slider" | "progressbar" | "scrollbar");
        // GTK 3 and Qt name it after its choice.
        let is_named_by_value = role == "combobox" && self.toolkit != Toolkit::Gtk4;
        let is_nameless =
            !role.is_empty() && role != "scrollbar" && super::quirks::is_no_name(self.toolkit, &widget.name);
        // GTK 4 takes -1 for an offset, and Qt takes nothing else for the end.
        let end = if self.toolkit == Toolkit::Gtk4 { i32::MAX } else { -1 };
        let (id, description, label, placeholder, words, amount) = tokio::join!(
            when(
                (!role.is_empty() && role != "scrollbar") || (number == LABEL && self.toolkit != Toolkit::Gtk4),
                text(object, "AccessibleId")
            ),
            when(is_nameless, text(object, "Description")),
            when(is_nameless || is_named_by_value, label(object)),
            when(takes_text, placeholder(object)),
            when(takes_text || role == "log", object.call::<String>(TEXT, "GetText", (0, end))),
            when(has_number || role == "spinbutton", object.property::<f64>(VALUE, "CurrentValue")),
        );
        widget.value = words.or(amount.map(|amount| amount.to_string()));
        // Qt tells only how long a password is.
        if widget.is_password && widget.value.as_ref().is_none_or(String::is_empty) {
            let length = object.property::<i32>(TEXT, "CharacterCount").await.unwrap_or(0);
            widget.value = Some("•".repeat(length.clamp(0, MAX_PASSWORD_CHARS) as usize));
        }
        if is_named_by_value {
            widget.value = Some(std::mem::take(&mut widget.name));
        }
        if !label.is_empty() {
            widget.name = label;
        }
        (widget.id, widget.description, widget.placeholder) = (id, description, placeholder);
    }
}
