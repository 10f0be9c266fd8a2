//! A screen's elements in the engine's terms: lines, descriptions, readings and fields.

use quick_xml::escape::escape;
use touchline_engine::{
    model::{Description, Field, FieldKind, Flag, Node, Place, Reading, Tree},
    query::normalize,
};
use touchline_proto::clip;

use super::{DOT, Element, Screen, reach::Presence};

const MAX_HINT_CHARS: usize = 60;
const MAX_VALUE_CHARS: usize = 1000;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Detail {
    Snapshot,
    /// An id on every line.
    Ids,
    /// Also a line for each element that only holds others.
    Containers,
}

/// A class without its package, or a type without its prefix.
fn kind(element: &Element) -> &str {
    let class = element.attribute("class").unwrap_or(&element.tag);
    class.rsplit('.').next().unwrap_or(class).trim_start_matches("XCUIElementType")
}

impl Screen {
    pub fn tree(&self, root: Option<usize>, detail: Detail) -> Tree {
        let has_line = |place: &usize| {
            let reach = &self.reach[*place];
            self.names[*place].is_line
                || (detail == Detail::Containers && *place > 0 && reach.is_visible() && !reach.behind_modal)
        };
        let mut open: Vec<usize> = Vec::new();
        let line = |place: usize| {
            open.truncate(open.partition_point(|end| *end > place));
            let (element, mut node) = (&self.elements[place], self.node(place));
            node.depth = open.len() as u16;
            node.id.take_if(|_| detail == Detail::Snapshot && !element.is_control && !element.scrolls);
            open.push(element.end);
            node
        };
        let nodes = self.subtree(root.unwrap_or(0)).filter(has_line).map(line).collect();
        Tree {
            document: self.document(),
            nodes,
            secrets: self.secrets(),
            messages: Vec::new(),
            unread: self.unread.clone(),
        }
    }

    /// What password fields hold, where the platform gives that away.
    pub(super) fn secrets(&self) -> Vec<String> {
        let passwords = self.elements.iter().filter(|element| element.password);
        passwords.filter_map(|element| element.value.clone().filter(|value| !value.contains(DOT))).collect()
    }

    pub fn role(&self, place: usize) -> &'static str {
        match &self.elements[place] {
            Element { role: "", scrolls: true, .. } => "list",
            Element { role: "", .. } if self.names[place].name.is_empty() => "group",
            Element { role: "", .. } => "text",
            element => element.role,
        }
    }

    pub(super) fn is_disabled(&self, place: usize) -> bool {
        let control = self.reach[place].control.filter(|_| !self.elements[place].is_control);
        self.elements[place].disabled || control.is_some_and(|control| self.elements[control].disabled)
    }

    pub(super) fn node(&self, place: usize) -> Node {
        let (element, naming, presence) = (&self.elements[place], &self.names[place], self.reach[place].presence);
        let value = element.value.as_deref().filter(|value| !value.is_empty());
        let flags = [
            (Flag::Checked, element.checked == Some(true) && !element.pressed),
            (Flag::Selected, element.selected && element.is_control),
            (Flag::Pressed, element.pressed),
            (Flag::Expanded, element.expanded == Some(true)),
            (Flag::ReadOnly, element.read_only),
            (Flag::Disabled, element.disabled && element.is_control),
            (Flag::Filled, element.password && value.is_some()),
            (Flag::Scrollable, element.scrolls),
            (Flag::Covered, presence == Presence::Covered),
        ];
        let label = normalize(&element.label);
        let hint = match self.role(place) {
            "group" if element.test_id.is_empty() && element.tag != "group" => kind(element),
            _ if naming.name.is_empty() => element.short_id(),
            _ if !naming.name.contains(&label) => &label,
            _ => "",
        };
        Node {
            role: self.role(place).into(),
            name: naming.name.as_str().into(),
            id: Some(self.ids[place]),
            near: naming.needs_near.then(|| naming.near.as_str().into()),
            vague: naming.is_vague,
            hint: (!hint.is_empty()).then(|| clip(hint, MAX_HINT_CHARS).into()),
            value: value.filter(|_| !element.password).map(|value| clip(value, MAX_VALUE_CHARS).into()),
            flags: flags.into_iter().filter_map(|(flag, holds)| holds.then_some(flag)).collect(),
            place: if presence == Presence::OnScreen { Place::Screen } else { Place::OffScreen },
            ..Node::default()
        }
    }

    pub(super) fn describe(&self, place: usize, vague: bool) -> Description {
        let (element, mut node) = (&self.elements[place], self.node(place));
        if vague && element.is_control {
            (node.vague, node.near) = (true, Some(self.names[place].near.as_str().into()));
        }
        if self.is_disabled(place) && !node.has(Flag::Disabled) {
            node.flags = [&node.flags[..], &[Flag::Disabled]].concat().into();
        }
        Description {
            node,
            bounds: self.bounds(place),
            visible: self.reach[place].is_visible(),
            focused: element.focused,
            editable: element.takes_text() && !element.disabled && !element.read_only,
        }
    }

    /// The texts in an element, one to a line. Some toolkits give their texts only as labels.
    pub(super) fn text(&self, place: usize) -> String {
        let gather = |part: fn(&Element) -> &str| {
            let is_repeat = |inner: usize| {
                let control = self.reach[inner].control.filter(|control| *control >= place);
                control.is_some_and(|control| part(&self.elements[control]).contains(part(&self.elements[inner])))
            };
            let shown = self.subtree(place).filter(|inner| *inner == place || self.reach[*inner].is_visible());
            let texts = shown.filter(|inner| !is_repeat(*inner)).map(|inner| part(&self.elements[inner]));
            texts.filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n")
        };
        let texts = gather(|element| &element.text);
        if texts.is_empty() { gather(|element| if element.takes_text() { "" } else { &element.label }) } else { texts }
    }

    pub(super) fn read(&self, place: usize, attribute: &str, markup: bool) -> Reading {
        let element = &self.elements[place];
        Reading {
            text: self.text(place),
            written: None,
            value: element.value.clone(),
            attribute: element.attribute(attribute).map(str::to_owned),
            html: if markup { self.markup(place) } else { String::new() },
            password: element.password,
        }
    }

    fn markup(&self, place: usize) -> String {
        let (mut xml, mut open) = (String::new(), Vec::<&Element>::new());
        for inner in self.subtree(place) {
            let element = &self.elements[inner];
            let attribute = |(name, value): &(String, String)| format!(" {name}=\"{}\"", escape(value));
            xml += &format!("<{}{}>", element.tag, element.attributes.iter().map(attribute).collect::<String>());
            open.push(element);
            while let Some(done) = open.pop_if(|outer| outer.end == inner + 1) {
                xml += &format!("</{}>", done.tag);
            }
        }
        xml
    }

    /// A text stands for the control that it is in, and a row for its only field.
    fn control_for(&self, place: usize) -> usize {
        let outer = self.control_around(place);
        let mut fields = self.subtree(outer).filter(|inner| self.elements[*inner].field.is_some());
        match (fields.next(), fields.next()) {
            (Some(first), more) if first == outer || more.is_none() => first,
            _ => place,
        }
    }

    pub(super) fn field(&self, place: usize) -> Field {
        let place = self.control_for(place);
        let element = &self.elements[place];
        let value = element.value.clone().unwrap_or_default();
        Field {
            id: self.ids[place],
            kind: element.field.unwrap_or(FieldKind::Other),
            checked: element.checked,
            visible: self.reach[place].is_visible(),
            disabled: self.is_disabled(place),
            password: element.password,
            dotted: element.password && value.contains(DOT),
            has_options: matches!(element.role, "combobox" | "listbox"),
            revision: self.print((0..self.elements.len()).filter(|other| *other != place), false),
            value,
            read_only: element.read_only,
            multiple: false,
            takes_folder: false,
            wants_keys: false,
            hears_keys: false,
            concealed: false,
            max_length: None,
            options: Vec::new(),
            is_selected: false,
        }
    }
}
