//! A user interface as drivers describe it.

use std::fmt;

use serde::{Deserialize, Serialize};

/// An element, for as long as its document lives. The upper 32 bits number the document within the session.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct NodeId(pub u64);

/// A page, a frame, or a window's content.
pub type DocumentId = u32;

impl NodeId {
    pub fn document(self) -> DocumentId {
        (self.0 >> 32) as DocumentId
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Point {
    pub x: f64,
    pub y: f64,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
pub struct Rect {
    pub x: f64,
    pub y: f64,
    pub width: f64,
    pub height: f64,
}

impl Point {
    pub fn moved(self, direction: Point, length: f64) -> Self {
        Self { x: self.x + direction.x * length, y: self.y + direction.y * length }
    }
}

impl Rect {
    /// What the two have in common, if anything.
    pub fn overlap(self, other: Self) -> Option<Self> {
        let (x, y) = (self.x.max(other.x), self.y.max(other.y));
        let width = (self.x + self.width).min(other.x + other.width) - x;
        let height = (self.y + self.height).min(other.y + other.height) - y;
        (width > 0.0 && height > 0.0).then_some(Self { x, y, width, height })
    }

    /// The box around both.
    pub fn union(self, other: Self) -> Self {
        let (x, y) = (self.x.min(other.x), self.y.min(other.y));
        let width = (self.x + self.width).max(other.x + other.width) - x;
        let height = (self.y + self.height).max(other.y + other.height) - y;
        Self { x, y, width, height }
    }

    pub fn corner(self) -> Point {
        Point { x: self.x, y: self.y }
    }

    /// Its size along `direction`, a unit step.
    pub fn extent(self, direction: Point) -> f64 {
        self.width * direction.x.abs() + self.height * direction.y.abs()
    }

    pub fn centre(self) -> Point {
        Point { x: self.x + self.width / 2.0, y: self.y + self.height / 2.0 }
    }

    pub fn contains(self, Point { x, y }: Point) -> bool {
        (self.x..self.x + self.width).contains(&x) && (self.y..self.y + self.height).contains(&y)
    }
}

impl From<touchline_proto::v1::Point> for Point {
    fn from(point: touchline_proto::v1::Point) -> Self {
        Self { x: point.x, y: point.y }
    }
}

impl From<touchline_proto::v1::Rect> for Rect {
    fn from(touchline_proto::v1::Rect { x, y, width, height }: touchline_proto::v1::Rect) -> Self {
        Self { x, y, width, height }
    }
}

impl From<Rect> for touchline_proto::v1::Rect {
    fn from(Rect { x, y, width, height }: Rect) -> Self {
        Self { x, y, width, height }
    }
}

/// One line of a snapshot.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Node {
    pub depth: u16,
    pub role: Box<str>,
    pub name: Box<str>,
    /// Set on what can be acted on.
    pub id: Option<NodeId>,
    /// The text around it, where that is part of its identity.
    pub near: Option<Box<str>>,
    /// The role and name alone do not tell it from another node.
    pub vague: bool,
    /// What the markup calls a control that has no name.
    pub hint: Option<Box<str>>,
    pub url: Option<Box<str>>,
    pub value: Option<Box<str>>,
    /// What sort of value it takes, such as `date` or `0..100`.
    pub format: Option<Box<str>>,
    pub options: Box<[String]>,
    pub flags: Box<[Flag]>,
    pub place: Place,
}

impl Node {
    pub fn has(&self, flag: Flag) -> bool {
        self.flags.contains(&flag)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Flag {
    Checked,
    Mixed,
    Selected,
    Pressed,
    Expanded,
    Collapsed,
    Current,
    Disabled,
    ReadOnly,
    Required,
    Invalid,
    /// A password field that is not empty.
    Filled,
    Draggable,
    Scrollable,
    /// It is where the screen is, but the platform says that it does not show.
    Covered,
    /// A frame whose content could not be read.
    Unresponsive,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Place {
    #[default]
    OffScreen,
    Screen,
    /// On screen wherever the page is scrolled to.
    Pinned,
}

/// Nodes in reading order.
#[derive(Debug, Default, Deserialize)]
pub struct Tree {
    #[serde(skip)]
    pub document: DocumentId,
    pub nodes: Vec<Node>,
    /// What password fields hold.
    pub secrets: Vec<String>,
    /// When asked for: the short texts that have shown since the last time, and may have gone again.
    pub messages: Vec<String>,
    /// Why the nodes do not tell what the app shows.
    #[serde(skip)]
    pub unread: Option<touchline_proto::Error>,
}

#[derive(Debug, Clone, Copy, Deserialize)]
pub struct Match {
    pub id: NodeId,
    pub visible: bool,
    /// The control whose words it merely repeats, as the text inside an iOS button does.
    #[serde(default)]
    pub echoes: Option<NodeId>,
}

#[derive(Debug, Default)]
pub struct Found {
    pub matches: Vec<Match>,
    /// Meaningless unless there is exactly one match.
    pub facts: Facts,
}

/// The answers to a search's probe.
#[derive(Debug, Default, Deserialize)]
pub struct Facts {
    pub field: Option<Field>,
    pub description: Option<Description>,
    pub reading: Option<Reading>,
    #[serde(skip)]
    pub aimed: Option<Readiness<Point>>,
}

#[derive(Debug, Deserialize)]
pub struct Description {
    pub node: Node,
    /// In its own document's viewport.
    pub bounds: Rect,
    pub visible: bool,
    pub focused: bool,
    pub editable: bool,
}

#[derive(Debug, Deserialize)]
pub struct Reading {
    pub text: String,
    /// The text as it was written, if styling has changed its case.
    pub written: Option<String>,
    pub value: Option<String>,
    pub attribute: Option<String>,
    pub html: String,
    pub password: bool,
}

/// An element as its platform has it. That of one which has gone is empty.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Markup {
    pub tag: String,
    pub attributes: Vec<(String, String)>,
    pub text: String,
    pub value: Option<String>,
    pub password: bool,
}

impl Markup {
    /// The attributes in which a field shows what it holds.
    pub const VALUE_ATTRIBUTES: [&str; 2] = ["text", "value"];
}

/// A control that holds a value.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Field {
    /// Not always the element that was asked about: a label stands for its control.
    pub id: NodeId,
    pub kind: FieldKind,
    pub value: String,
    /// `None` when it is mixed.
    pub checked: Option<bool>,
    pub visible: bool,
    pub disabled: bool,
    pub read_only: bool,
    pub password: bool,
    pub multiple: bool,
    pub takes_folder: bool,
    /// It is a combobox or a listbox by role.
    pub has_options: bool,
    /// The application listens to its keys, and not to its input.
    pub wants_keys: bool,
    /// It or something around it listens to keys.
    pub hears_keys: bool,
    /// Rises when the content of its document changes.
    pub revision: u64,
    /// It only catches keys for something that is drawn elsewhere.
    pub concealed: bool,
    /// Its value is a dot for each character.
    #[serde(default)]
    pub dotted: bool,
    /// In UTF-16 units.
    pub max_length: Option<usize>,
    /// A native list's, or the suggestions of a text field.
    pub options: Vec<SelectOption>,
    /// The search that gave it has focused and guarded it, and selected all of its text.
    #[serde(default)]
    pub is_selected: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum FieldKind {
    Text,
    MultilineText,
    RichText,
    Number,
    /// A date, colour or native slider, which is set rather than typed.
    Picker,
    /// A native list of options.
    Select,
    /// A list of options that the application draws.
    List,
    /// A slider or spinner that the application draws.
    Slider,
    Checkbox,
    Radio,
    File,
    Other,
}

impl FieldKind {
    pub fn takes_text(self) -> bool {
        matches!(self, Self::Text | Self::MultilineText | Self::RichText | Self::Number)
    }
}

#[derive(Debug, Deserialize)]
pub struct SelectOption {
    pub value: String,
    pub label: String,
    pub disabled: bool,
    pub selected: bool,
}

/// Why an element cannot take input right now.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Obstacle {
    Hidden,
    Disabled,
    ReadOnly,
    Moving,
    OutOfView,
    Unfocusable,
    Covered(String),
    FocusTaken(String),
}

pub type Readiness<T> = Result<T, Obstacle>;

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Hidden => f.write_str("is hidden"),
            Self::Disabled => f.write_str("is disabled"),
            Self::ReadOnly => f.write_str("is read-only"),
            Self::Moving => f.write_str("is still moving"),
            Self::OutOfView => f.write_str("cannot be scrolled into view"),
            Self::Unfocusable => f.write_str("does not take the keyboard's focus"),
            Self::Covered(blocker) => write!(f, "is covered by {blocker}"),
            Self::FocusTaken(thief) => write!(f, "loses the focus to {thief}"),
        }
    }
}

#[derive(Debug, Clone, Copy, Deserialize)]
pub struct Viewport {
    /// What is on screen, in the page's coordinates.
    pub visible: Rect,
    pub page: Rect,
    /// Device pixels per unit of those coordinates.
    pub scale: f64,
}
