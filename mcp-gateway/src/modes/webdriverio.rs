//! The tools of webdriverio-mcp.

mod cookies;
mod device;
mod elements;
mod gestures;
mod page;
mod starting;

use touchline_sdk::v1::{Direction, Locator, TextMatch};

use super::{Entry, Nothing, tool};
use crate::tools::Effect::{Destructive, Harmless, Reads};

pub fn table() -> Vec<Entry> {
    use self::{cookies::*, device::*, elements::*, gestures::*, page::*, starting::*};
    vec![
        tool("start_browser", Destructive, "Start Chrome, in place of the current session.", start_browser),
        tool("start_app_session", Destructive, "Start an app on a phone, in place of the current session.", start_app),
        tool("close_session", Destructive, "End the current session, or detach from it.", close_session),
        tool("navigate", Destructive, "Load a URL.", navigate),
        tool("get_visible_elements", Reads, "What can be acted on, with selectors. Prefer it to a screenshot.", list),
        tool("get_accessibility", Reads, "The accessibility tree: roles, names and states.", accessibility),
        tool("scroll_down", Harmless, "Scroll the page down.", |context, it| scroll(context, it, Direction::Down)),
        tool("scroll_up", Harmless, "Scroll the page up.", |context, it| scroll(context, it, Direction::Up)),
        tool("find_element", Reads, "Wait for an element to exist.", find_element),
        tool("click_element", Destructive, "Click an element.", click),
        tool("click_via_text", Destructive, "Click the link that has this text in it, or an element.", click_via_text),
        tool("set_value", Destructive, "Replace the value of a field.", set_value),
        tool("get_element_text", Reads, "An element's text.", get_text),
        tool("is_displayed", Reads, "Whether an element shows.", is_displayed),
        tool("take_screenshot", Destructive, "A PNG of the screen, as an image or a file.", screenshot),
        tool("get_cookies", Reads, "The current site's cookies, or one by name.", get_cookies),
        tool("set_cookie", Destructive, "Set a cookie.", set_cookie),
        tool("delete_cookies", Destructive, "Delete the current site's cookies, or one by name.", delete_cookies),
        tool("tap_element", Destructive, "Tap an element or a point.", tap),
        tool("swipe", Destructive, "Swipe a finger: up shows what is below.", swipe),
        tool("long_press", Destructive, "Hold a finger on an element or a point.", long_press),
        tool("drag_and_drop", Destructive, "Drag from an element or a point to another.", drag),
        tool("get_app_state", Reads, "Whether an app is installed, running and in front.", app_state),
        tool("activate_app", Harmless, "Bring an app to the front.", activate_app),
        tool("terminate_app", Destructive, "Stop an app.", terminate_app),
        tool("background_app", Harmless, "Send the app to the background, and bring it back.", background_app),
        tool("get_contexts", Reads, "NATIVE_APP and the webviews.", contexts),
        tool("get_current_context", Reads, "The context that the tools work on.", current_context),
        tool("switch_context", Harmless, "Switch between NATIVE_APP and a webview.", switch_context),
        tool("get_device_info", Reads, "The platform, its version and the screen's size.", device_info),
        tool("rotate_device", Harmless, "Turn the screen.", rotate),
        tool("get_orientation", Reads, "PORTRAIT or LANDSCAPE.", orientation),
        tool("lock_device", Harmless, "Lock the screen.", |context, _: Nothing| set_locked(context, true)),
        tool("unlock_device", Harmless, "Unlock the screen.", |context, _: Nothing| set_locked(context, false)),
        tool("is_device_locked", Reads, "Whether the screen is locked.", is_locked),
        tool("shake_device", Destructive, "Shake an iOS simulator.", shake),
        tool("send_keys", Destructive, "Type into what has the focus.", send_keys),
        tool("press_key_code", Destructive, "Press an Android key, such as 4 (BACK) or 3 (HOME).", press_key_code),
        tool("hide_keyboard", Harmless, "Hide the on-screen keyboard.", hide_keyboard),
        tool("is_keyboard_shown", Reads, "Whether the on-screen keyboard shows.", is_keyboard_shown),
        tool("open_notifications", Harmless, "Pull Android's notifications down.", open_notifications),
        tool("get_geolocation", Reads, "Where the device believes it is.", get_location),
        tool("set_geolocation", Harmless, "Make the device believe that it is elsewhere.", set_location),
    ]
}

/// To WebdriverIO, `label=` names a tag as `button=` does.
fn locator(selector: &str) -> Locator {
    let text = match selector.trim().split_once('=').filter(|(_, text)| !text.is_empty()) {
        Some(("label", text)) => TextMatch::exact(text),
        Some(("label*", text)) => TextMatch::part(text),
        _ => return selector.into(),
    };
    Locator { has_text: Some(text), .."label".into() }
}
