//! A UI tree as a host gives it: the platform's nodes, each with what it does.

use touchline_desktop::Handle;
use touchline_engine::model::{FieldKind, Markup, Rect};
use touchline_proto::Error;

/// What a password field shows for each character.
pub(crate) const DOT: char = '•';

#[derive(Default)]
pub(crate) struct Source {
    /// Parents before their children. The first holds all others.
    pub elements: Vec<Element>,
    pub area: Rect,
    /// The app in front.
    pub app: String,
    /// Tells it from another of its name.
    pub process: u32,
    /// Why the elements do not tell what it shows.
    pub unread: Option<Error>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Layer {
    #[default]
    Content,
    /// What scrolls passes under it.
    Bar,
    Keyboard,
    /// Nothing outside it can be reached.
    Modal,
}

#[derive(Debug, Default)]
pub(crate) struct Element {
    pub tag: String,
    pub attributes: Vec<(String, String)>,
    pub parent: Option<usize>,
    /// The place after its last descendant.
    pub end: usize,
    pub depth: u16,

    /// Its size is negative where Android has clipped it away.
    pub bounds: Rect,
    /// Among its siblings, where the platform tells that. Otherwise later ones are on top.
    pub drawing_order: Option<u32>,
    pub layer: Layer,
    /// Empty for what is no more than a text or a container.
    pub role: &'static str,
    pub is_control: bool,
    /// A touch on it does not get to what is behind.
    pub takes_touches: bool,
    pub scrolls: bool,
    pub field: Option<FieldKind>,
    /// A window or a menu, which what is around it in the tree does not clip.
    pub floats: bool,
    /// The tree does not tell what it shows.
    pub is_opaque: bool,
    /// It gets no line in a snapshot.
    pub is_unlisted: bool,
    /// OCR has seen it, so it is in front of everything.
    pub is_sighted: bool,
    pub handle: Option<Handle>,

    /// What it shows, unless it is a field.
    pub text: String,
    /// What a screen reader says for it.
    pub label: String,
    pub placeholder: String,
    pub test_id: String,
    pub value: Option<String>,
    pub checked: Option<bool>,
    pub hidden: bool,
    pub disabled: bool,
    pub focused: bool,
    pub selected: bool,
    pub pressed: bool,
    pub expanded: Option<bool>,
    pub read_only: bool,
    pub password: bool,
}

impl Source {
    /// Adds an element after all others, and then what `add_inner` adds, as what is in it.
    pub fn nest(&mut self, element: Element, parent: Option<usize>, add_inner: impl FnOnce(&mut Self, Option<usize>)) {
        let (place, depth) = (self.elements.len(), parent.map_or(0, |parent| self.elements[parent].depth + 1));
        self.elements.push(Element { parent, depth, ..element });
        add_inner(self, Some(place));
        self.elements[place].end = self.elements.len();
    }
}

impl Element {
    pub fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    /// Empty when it is missing.
    pub fn get(&self, name: &str) -> &str {
        self.attribute(name).unwrap_or_default()
    }

    pub fn is(&self, name: &str) -> bool {
        self.get(name) == "true"
    }

    pub fn markup(&self) -> Markup {
        let Self { tag, attributes, text, value, password, .. } = self;
        Markup {
            tag: tag.clone(),
            attributes: attributes.clone(),
            text: text.clone(),
            value: value.clone(),
            password: *password,
        }
    }

    pub fn takes_text(&self) -> bool {
        self.field.is_some_and(FieldKind::takes_text)
    }

    /// What it says by itself.
    pub fn words(&self) -> &str {
        [&self.text, &self.label, &self.placeholder].into_iter().find(|it| !it.trim().is_empty()).map_or("", |it| it)
    }

    /// A test id without the package that Android puts before it.
    pub fn short_id(&self) -> &str {
        self.test_id.split_once(":id/").map_or(&self.test_id, |(_, id)| id)
    }
}
