//! An accessibility tree, with its toolkit's quirks mended.

use std::{any::Any, sync::Arc};

use touchline_engine::model::Rect;

/// How its system finds a widget again.
pub type Handle = Arc<dyn Any + Send + Sync>;

#[derive(Debug, Clone, Default)]
pub struct Widget {
    /// As in WAI-ARIA. Empty for what is no more than a text or a container.
    pub role: &'static str,
    pub name: String,
    pub description: String,
    pub placeholder: String,
    /// The one that its developer gave it.
    pub id: String,
    pub value: Option<String>,
    pub bounds: Rect,
    /// For a root: the id of its window. A menu has none.
    pub window: Option<String>,

    pub checked: Option<bool>,
    pub expanded: Option<bool>,
    pub is_disabled: bool,
    pub is_focused: bool,
    /// For a window, or a frame within one: it is the one that has the keyboard.
    pub is_active: bool,
    pub is_selected: bool,
    pub is_pressed: bool,
    pub is_editable: bool,
    pub is_multiline: bool,
    pub is_password: bool,
    /// It is an open menu or list, which a click beside it would only close.
    pub is_popup: bool,
    /// It is a dialog or a popover within its window, and takes all input there.
    pub is_modal: bool,
    pub scrolls: bool,

    pub handle: Option<Handle>,
    pub children: Vec<Widget>,
}

impl Widget {
    /// Whether the test holds for it, or for anything in it.
    pub fn any(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self) || self.children.iter().any(|child| child.any(test))
    }

    /// Changes it, and then all that is in it.
    pub fn each(&mut self, change: &mut impl FnMut(&mut Self)) {
        change(self);
        self.children.iter_mut().for_each(|child| child.each(change));
    }
}
