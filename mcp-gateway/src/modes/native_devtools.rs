//! The tools of native-devtools-mcp.

mod app;
mod input;
mod screen;
mod views;

use schemars::JsonSchema;
use serde::Deserialize;
use touchline_sdk::Result;

use super::{Entry, sessions, tool};
use crate::{
    context::Context,
    tools::{
        Effect::{Destructive, Harmless, Reads},
        Text,
    },
};

pub fn table(with_app: bool) -> Vec<Entry> {
    let mut tools = vec![
        tool("take_screenshot", Reads, "A PNG, what click needs for its pixels, and its texts.", screen::screenshot),
        tool("list_windows", Reads, "The windows that show, the front one first.", screen::list_windows),
        tool("list_apps", Reads, "The apps that have a window.", screen::list_apps),
        tool("focus_window", Harmless, "Bring a window or an app to the front.", screen::focus_window),
        tool("get_displays", Reads, "The displays, with their bounds and scales.", screen::displays),
        tool("find_text", Reads, "Where a text shows. Its x and y are ready for click.", screen::find_text),
        tool("click", Destructive, "Click a point of the screen, a window or a screenshot.", input::click),
        tool("type_text", Destructive, "Type at the caret.", input::type_text),
        tool("press_key", Destructive, "Press a key, such as return, with modifiers.", input::press_key),
        tool("scroll", Harmless, "Scroll at a point of the screen.", input::scroll),
        tool("drag", Destructive, "Drag from one point of the screen to another.", input::drag),
        tool("move_mouse", Harmless, "Move the pointer to a point of the screen.", input::move_mouse),
        tool("app_connect", Harmless, "Connect to an app that has AppDebugKit. It adds the app_* tools.", app::connect),
    ];
    let for_app = [
        tool("app_disconnect", Harmless, "Disconnect from the app.", app::disconnect),
        tool("app_get_info", Reads, "The app's name, bundle id and version.", app::info),
        tool("app_get_tree", Reads, "The views that show.", views::tree),
        tool("app_query", Reads, "Find views by #identifier, .Class or [title=Save].", views::query),
        tool("app_get_element", Reads, "One view.", views::element),
        tool("app_click", Destructive, "Click a view.", app::click),
        tool("app_type", Destructive, "Type into a view, or into the one that has the focus.", app::type_text),
        tool("app_press_key", Destructive, "Press a key in the app.", app::press_key),
        tool("app_focus", Harmless, "Make a view the first responder.", app::focus),
        tool("app_screenshot", Reads, "A PNG of a view or of the window.", app::screenshot),
        tool("app_list_windows", Reads, "The app's windows.", app::list_windows),
        tool("app_focus_window", Harmless, "Bring one of the app's windows to the front.", app::focus_window),
    ];
    tools.extend(for_app.into_iter().filter(|_| with_app));
    tools
}

async fn desktop(context: Context) -> Result<Context> {
    sessions::on_demand(context, "desktop").await
}

/// That of a window or a display.
#[derive(Deserialize, JsonSchema)]
#[serde(transparent)]
#[schemars(transparent, description = "")]
struct Id(#[schemars(with = "u64")] Text);

impl From<Id> for String {
    fn from(Id(Text(id)): Id) -> Self {
        id
    }
}
