//! Mends what GTK 3, GTK 4 and Qt say wrongly, or each in its own way.

use touchline_engine::{
    driver::Window,
    model::{Point, Rect},
};

use super::bus::Toolkit;
use crate::Widget;

/// GTK 3 puts what is out of view at the least number there is.
const NOWHERE: f64 = -1e9;
const MAX_SCALE: f64 = 4.0;
const MAX_BORDER: f64 = 12.0;

/// GTK 4 names a widget that has no name after its class.
pub(super) fn is_no_name(toolkit: Toolkit, name: &str) -> bool {
    let is_class = |prefix| {
        name.strip_prefix(prefix).is_some_and(|rest| rest.starts_with(char::is_uppercase) && is_one_word(rest))
    };
    name.is_empty() || (toolkit == Toolkit::Gtk4 && ["Gtk", "Adw"].into_iter().any(is_class))
}

fn is_one_word(name: &str) -> bool {
    name.bytes().all(|byte| byte.is_ascii_alphanumeric())
}

fn is_empty(bounds: Rect) -> bool {
    bounds.width <= 0.0 || bounds.height <= 0.0
}

/// `windows` are the app's, each with its place without its shadow. `menus` are where menus are open.
pub(super) fn mend(
    toolkit: Toolkit,
    mut roots: Vec<Widget>,
    mut windows: Vec<(&Window, Rect)>,
    menus: &[Rect],
) -> Vec<Widget> {
    let (mut mended, mut scale) = (Vec::new(), 1.0);
    // GTK 4 tells no place, so its twins are told apart by which is active, and else by their age.
    windows.sort_by_key(|(window, _)| super::windows::number(window));
    roots.sort_by_key(|root| (windows.iter().all(|(it, _)| it.title != root.name), !root.is_active));
    for mut root in roots {
        let is_menu =
            root.role == "menu" || (root.name.is_empty() && root.children.iter().all(|child| child.role == "menu"));
        let misfit = |window: &Window| {
            let (own, told) = (window.bounds, root.bounds);
            let distance = if toolkit == Toolkit::Gtk4 { 0.0 } else { (own.x - told.x).abs() + (own.y - told.y).abs() };
            (
                window.title != root.name,
                (distance + (own.width - told.width).abs() + (own.height - told.height).abs()) as u64,
                window.is_active != root.is_active,
            )
        };
        let best = (0..windows.len()).min_by_key(|at| misfit(windows[*at].0)).filter(|_| !is_menu);
        match best.map(|at| windows.remove(at)) {
            Some((window, content)) => {
                scale = scale_of(toolkit, root.bounds, [content, window.bounds]);
                let origin =
                    if toolkit == Toolkit::Gtk4 { origin_of(root.bounds, scale, content) } else { Point::default() };
                root.each(&mut |widget| widget.bounds = placed(widget.bounds, origin, scale));
                (root.window, root.bounds) = (Some(window.id.clone()), window.bounds);
            }
            None if root.children.is_empty() => continue,
            None => {
                root.each(&mut |widget| widget.bounds = placed(widget.bounds, Point::default(), scale));
                root.is_popup = !root.role.is_empty() && !menus.is_empty();
            }
        }
        match toolkit {
            Toolkit::Gtk4 => root.each(&mut mend_gtk4),
            Toolkit::Qt => root.each(&mut mend_qt),
            Toolkit::Other => {}
        }
        root.each(&mut mend_scrolling);
        mend_menus(toolkit, &mut root, "", menus);
        root.each(&mut mend_names);
        mended.push(root);
    }
    mended
}

/// An app that is drawn larger tells its places in its own units. Only Qt has fractions. `own` is the window's size,
/// with its shadow and without.
fn scale_of(toolkit: Toolkit, told: Rect, own: [Rect; 2]) -> f64 {
    // GTK counts a frame or a border in, or leaves it out.
    let (step, leeway) = if toolkit == Toolkit::Qt { (0.25, 2.0) } else { (1.0, 45.0) };
    let fits = |scale: &f64| {
        own.iter()
            .any(|own| (own.width / scale - told.width).abs().max((own.height / scale - told.height).abs()) <= leeway)
    };
    // None fits a window that is in the midst of being resized.
    std::iter::successors(Some(1.0), |scale| Some(scale + step))
        .take_while(|scale| *scale <= MAX_SCALE)
        .find(fits)
        .unwrap_or(1.0)
}

/// GTK 4 counts from the corner of the window's content, inside a border that it does not tell.
fn origin_of(told: Rect, scale: f64, own: Rect) -> Point {
    let border = ((own.width - told.width * scale) / 2.0).clamp(0.0, MAX_BORDER * scale);
    Point { x: own.x + border, y: own.y + border }
}

fn placed(Rect { x, y, width, height }: Rect, origin: Point, scale: f64) -> Rect {
    Rect { x: origin.x + x * scale, y: origin.y + y * scale, width: width * scale, height: height * scale }
}

fn mend_gtk4(widget: &mut Widget) {
    // A menu button is a button in a button.
    if let [inner] = &widget.children[..]
        && widget.role == "button"
        && inner.role == "button"
    {
        let inner = widget.children.remove(0);
        *widget = Widget { bounds: widget.bounds, description: std::mem::take(&mut widget.description), ..inner };
    }
    // An app's own classes have no prefix that is known, but a container's name is never text that shows.
    let is_own_class = widget.role.is_empty() && !widget.children.is_empty() && is_one_word(&widget.name);
    if is_no_name(Toolkit::Gtk4, &widget.name) || (is_own_class && widget.window.is_none()) {
        widget.name.clear();
    }
    if widget.role == "tab"
        && let Some(label) = widget.children.iter().find_map(shown_text)
    {
        widget.name = label;
    }
    // It is labelled by its own label, and so says that twice.
    if let Some((once, again)) = widget.name.split_at_checked(widget.name.len() / 2)
        && again.strip_prefix(' ') == Some(once)
        && !widget.role.is_empty()
    {
        widget.name = once.to_owned();
    }
    // It tells what an entry holds even if that shows as dots, and does not say that it does.
    let is_telling = |word: &str| ["password", "passphrase", "passcode", "pin", "secret", "cvv"].contains(&word);
    let says_password = |text: &String| text.to_lowercase().split(|c: char| !c.is_alphabetic()).any(is_telling);
    widget.is_password |= widget.role == "textbox"
        && !widget.is_multiline
        && [&widget.name, &widget.placeholder].into_iter().any(says_password);
    if widget.role == "combobox" {
        widget.each(&mut |inner| inner.role = if inner.role == "button" { "" } else { inner.role });
    }
    if widget.role == "scrollbar"
        && let Some(range) = widget.children.pop()
    {
        widget.value = range.value;
    }
    widget.children.iter_mut().for_each(|child| child.is_disabled |= widget.is_disabled);
}

/// Qt tells which tab is selected by its list's name alone, and lists a window's inner frames by age.
fn mend_qt(widget: &mut Widget) {
    if widget.role == "tablist" {
        let chosen = std::mem::take(&mut widget.name);
        widget
            .children
            .iter_mut()
            .filter(|tab| tab.role == "tab")
            .for_each(|tab| tab.is_selected |= tab.name == chosen);
    }
    if widget.children.iter().all(|child| child.role.is_empty() && !child.name.is_empty() && !child.children.is_empty())
    {
        let is_overlapped = |one: &Widget| {
            widget.children.iter().filter(|other| other.bounds.overlap(one.bounds).is_some()).count() > 1
        };
        if widget.children.iter().any(is_overlapped) {
            widget.children.sort_by_key(|frame| frame.any(&|inner| inner.is_focused || inner.is_active));
        }
    }
}

fn mend_names(widget: &mut Widget) {
    // GTK 3 has a cell in a cell for each icon and text that it draws there.
    if widget.role == "cell" && widget.name.is_empty() && widget.children.iter().all(|inner| inner.role == "cell") {
        let parts = std::mem::take(&mut widget.children);
        widget.checked = widget.checked.or(parts.iter().find_map(|part| part.checked));
        widget.name =
            parts.into_iter().map(|part| part.name).filter(|name| !name.is_empty()).collect::<Vec<_>>().join(" ");
    }
    // GTK 4 tells a list's choice only by the label that shows it.
    if widget.role == "combobox" && widget.value.is_none() {
        widget.value = widget.children.iter().find_map(shown_text);
        if widget.value.as_ref() == Some(&widget.name) {
            widget.name.clear();
        }
    }
    if widget.role.is_empty() && !widget.children.is_empty() && !widget.name.is_empty() {
        // A frame has its title for a name, and for a child too.
        match widget.children.iter().any(|child| child.name == widget.name) {
            true => widget.name.clear(),
            false => widget.role = "group",
        }
    }
    if widget.role != "slider"
        && (widget.value.is_some() || !widget.any(&|inner| !inner.name.is_empty()))
        && widget.name.is_empty()
    {
        widget.name.clone_from(&widget.description);
    }
}

/// The first label in a widget, outside its menu.
fn shown_text(widget: &Widget) -> Option<String> {
    let own = Some(widget.name.clone()).filter(|name| !name.is_empty());
    widget.role.is_empty().then(|| own.or_else(|| widget.children.iter().find_map(shown_text))).flatten()
}

fn mend_scrolling(widget: &mut Widget) {
    let is_bar = |it: &Widget| it.role == "scrollbar" && !is_empty(it.bounds) && it.bounds.x > NOWHERE;
    // Qt has no role for a box that scrolls, and puts each of its bars in a box of its own.
    let has_bar =
        widget.children.iter().any(|child| is_bar(child) || matches!(&child.children[..], [only] if is_bar(only)));
    let is_outside = |inner: &Widget| {
        inner.role != "scrollbar" && !is_empty(inner.bounds) && !widget.bounds.contains(inner.bounds.centre())
    };
    let has_content = widget.role == "textbox" || widget.children.iter().any(|child| child.role != "scrollbar");
    widget.scrolls = widget.window.is_none() && has_content && (has_bar || (widget.scrolls && widget.any(&is_outside)));
    if widget.scrolls {
        guess_places(widget);
    }
}

/// What is nowhere lies before the view or after it, about as far as it takes to hold what comes between.
fn guess_places(list: &mut Widget) {
    let view = list.bounds;
    let length = |it: &Widget| {
        if it.children.is_empty() { it.bounds.height * (it.bounds.width / view.width).min(1.0) } else { 0.0 }
    };
    let shows = |it: &Widget| it.bounds.x > NOWHERE && it.children.is_empty() && it.role != "columnheader";
    let (mut y, mut has_passed) = (view.y, false);
    list.each(&mut |it| {
        has_passed |= shows(it);
        y -= if !has_passed && it.bounds.x <= NOWHERE { length(it) } else { 0.0 };
    });
    list.each(&mut |it| {
        if shows(it) {
            y = y.max(view.y + view.height);
        } else if it.bounds.x <= NOWHERE {
            let top = if y < view.y { y.min(view.y - it.bounds.height) } else { y.max(view.y + view.height) };
            y += length(it);
            it.bounds = Rect { x: view.x, y: top, ..it.bounds };
        }
    });
}

/// `within` is the role of the nearest control around it.
fn mend_menus(toolkit: Toolkit, widget: &mut Widget, within: &str, menus: &[Rect]) {
    let is_in_menu = |it: &Widget| menus.iter().any(|menu| menu.contains(it.bounds.centre()));
    let has_items = !widget.children.is_empty();
    match (widget.role, within) {
        ("menu" | "list", "combobox") => {
            (widget.role, widget.is_popup) = ("listbox", has_items && is_in_menu(widget));
            widget.children.retain(|_| widget.is_popup);
        }
        ("menuitem" | "listitem", "listbox") => widget.role = "option",
        // GTK 3's item is its own submenu.
        ("menu", "menubar" | "menuitem" | "menu") if toolkit == Toolkit::Other && !widget.name.is_empty() => {
            (widget.role, widget.expanded) = ("menuitem", Some(has_items));
            if has_items && widget.children.iter().all(|child| child.name != widget.name) {
                let children = std::mem::take(&mut widget.children);
                let bounds = children
                    .iter()
                    .map(|item| item.bounds)
                    .filter(|it| it.x > NOWHERE)
                    .reduce(Rect::union)
                    .unwrap_or_default();
                widget.children.push(Widget { role: "menu", bounds, children, ..Widget::default() });
            }
        }
        ("menu", _) => widget.is_popup = has_items && !menus.is_empty(),
        _ => {}
    }
    let within = if widget.role.is_empty() { within } else { widget.role };
    widget.children.iter_mut().for_each(|child| mend_menus(toolkit, child, within, menus));
    if widget.role == "combobox" {
        widget.expanded = Some(widget.any(&|inner| inner.is_popup));
    }
}
