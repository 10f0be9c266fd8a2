//! Accessibility: AX on macOS, and UI Automation on Windows.

use std::sync::Arc;

use touchline_engine::{
    driver::{Window, WindowCommand},
    model::{Point, Rect},
};
use xa11y::{ElementData, Error, Provider, Result, Role, Toggled};

use super::screen;
use crate::{Widget, rect};

const MAX_ELEMENTS: usize = 20_000;
const MAX_DEPTH: usize = 200;

fn role_of(role: Role) -> &'static str {
    match role {
        Role::Alert => "alert",
        Role::Button => "button",
        Role::CheckBox => "checkbox",
        Role::ComboBox => "combobox",
        Role::Dialog => "dialog",
        Role::Heading => "heading",
        Role::Image => "img",
        Role::Link => "link",
        Role::List => "list",
        Role::ListItem => "listitem",
        Role::Menu => "menu",
        Role::MenuBar => "menubar",
        Role::MenuItem => "menuitem",
        Role::ProgressBar => "progressbar",
        Role::RadioButton => "radio",
        Role::ScrollBar => "scrollbar",
        Role::Slider => "slider",
        Role::SpinButton => "spinbutton",
        Role::Status => "status",
        Role::Switch => "switch",
        Role::Tab => "tab",
        Role::TabGroup => "tablist",
        Role::Table => "table",
        Role::TableCell => "cell",
        Role::TableRow => "row",
        Role::TextArea | Role::TextField => "textbox",
        Role::Toolbar => "toolbar",
        Role::TreeItem => "treeitem",
        _ => "",
    }
}

fn bounds(element: &ElementData, corner: Point) -> Rect {
    element.bounds.map(|it| screen::from(corner, rect(it.x, it.y, it.width, it.height))).unwrap_or_default()
}

struct Walk<'p> {
    provider: &'p dyn Provider,
    corner: Point,
    elements_left: usize,
}

impl Walk<'_> {
    fn widget(&mut self, element: ElementData, depth: usize) -> Result<Widget> {
        let too_many = || Error::Unsupported { feature: format!("an app with more than {MAX_ELEMENTS} elements") };
        self.elements_left = self.elements_left.checked_sub(1).ok_or_else(too_many)?;
        // One that cannot be asked has just gone.
        let listed = self.provider.get_children(Some(&element)).ok().filter(|_| depth < MAX_DEPTH).unwrap_or_default();
        let children: Vec<_> = listed.into_iter().map(|child| self.widget(child, depth + 1)).collect::<Result<_>>()?;
        let (role, states, text) =
            (role_of(element.role), &element.states, |it: &Option<String>| it.clone().unwrap_or_default());
        let is_of = |part: &str| element.raw.values().any(|kind| kind.as_str().is_some_and(|kind| kind.contains(part)));
        let value = match role {
            "textbox" | "combobox" => Some(text(&element.value)),
            "slider" | "spinbutton" | "progressbar" | "scrollbar" => {
                element.numeric_value.map(|it| it.to_string()).or(element.value.clone())
            }
            _ => None,
        };
        let name =
            element.name.clone().or(element.value.clone().filter(|_| role.is_empty())).or(element.description.clone());
        Ok(Widget {
            role,
            name: name.unwrap_or_default(),
            description: text(&element.description),
            id: text(&element.stable_id),
            value,
            bounds: bounds(&element, self.corner),
            checked: states.checked.filter(|state| *state != Toggled::Mixed).map(|state| state == Toggled::On),
            expanded: states.expanded,
            is_disabled: !states.enabled,
            is_focused: states.focused,
            is_selected: states.selected,
            is_editable: states.editable,
            is_multiline: element.role == Role::TextArea,
            is_password: role == "textbox" && (is_of("AXSecureTextField") || is_of("PasswordBox")),
            is_popup: role == "menu" && states.visible,
            scrolls: children.iter().any(|child| child.role == "scrollbar"),
            children,
            handle: Some(Arc::new(element)),
            ..Widget::default()
        })
    }
}

/// The elements at the top of a process's tree: its windows, its menu bar and its open menus.
fn tops(provider: &dyn Provider, pid: u32) -> Result<Vec<ElementData>> {
    let app = match provider.app_by_pid(pid) {
        Err(Error::SelectorNotMatched { .. }) => return Ok(Vec::new()),
        app => app?,
    };
    provider.get_children(Some(&app))
}

/// The two interfaces share no id for a window, so it is known by its title and its place.
fn take_own(tops: &mut Vec<ElementData>, window: &Window, corner: Point) -> Option<ElementData> {
    let misfit = |top: &ElementData| {
        let (own, told) = (window.bounds.centre(), bounds(top, corner).centre());
        (top.name.as_ref() != Some(&window.title), (own.x - told.x).hypot(own.y - told.y) as u64)
    };
    let windows = (0..tops.len()).filter(|at| matches!(tops[*at].role, Role::Window | Role::Dialog | Role::Alert));
    windows.min_by_key(|at| misfit(&tops[*at])).map(|at| tops.remove(at))
}

pub(super) fn roots(provider: &dyn Provider, windows: &[Window], corner: Point) -> Result<Vec<Widget>> {
    let Some(first) = windows.first() else { return Ok(Vec::new()) };
    let (mut tops, mut walk, mut roots) =
        (tops(provider, first.pid)?, Walk { provider, corner, elements_left: MAX_ELEMENTS }, Vec::new());
    for window in windows {
        if let Some(own) = take_own(&mut tops, window, corner) {
            roots.push(Widget { window: Some(window.id.clone()), ..walk.widget(own, 0)? });
        }
    }
    for menu in tops.into_iter().filter(|top| matches!(top.role, Role::Menu | Role::MenuBar)) {
        roots.push(walk.widget(menu, 0)?);
    }
    Ok(roots)
}

pub(super) fn order(provider: &dyn Provider, window: &Window, command: WindowCommand, corner: Point) -> Result<()> {
    let untold = || Error::Unsupported { feature: "a window that its app does not tell accessibility of".into() };
    let own = take_own(&mut tops(provider, window.pid)?, window, corner).ok_or_else(untold)?;
    match command {
        WindowCommand::Activate if window.is_hidden => provider.restore(&own).and_then(|()| provider.activate(&own)),
        WindowCommand::Activate => provider.activate(&own),
        WindowCommand::Place(to) => {
            provider.move_to(&own, (to.x + corner.x) as i32, (to.y + corner.y) as i32)?;
            provider.resize_to(&own, to.width as u32, to.height as u32)
        }
        WindowCommand::Close | WindowCommand::Kill => provider.close(&own),
    }
}

/// An element is a copy, so it is read again among its siblings.
pub(super) fn has_focus(provider: &dyn Provider, element: &ElementData) -> Result<bool> {
    let Some(parent) = provider.get_parent(element)? else { return Ok(false) };
    let is_it = |other: &ElementData| (other.role, other.bounds) == (element.role, element.bounds);
    Ok(provider.get_children(Some(&parent))?.iter().any(|other| is_it(other) && other.states.focused))
}
