//! The tools of claude-verifier-safari. It published the arguments of `verify_safari` alone, so the others are ours.

mod control;
mod monitoring;
mod verify;

use touchline_sdk::Result;

use super::{Entry, sessions, tool};
use crate::{
    context::Context,
    tools::Effect::{Destructive, Harmless, Reads},
};

pub fn table() -> Vec<Entry> {
    use self::{control::*, monitoring::*, verify::verify};
    vec![
        tool("verify_safari", Destructive, "Load a page, check JavaScript assertions, and write a report.", verify),
        tool("navigate", Destructive, "Load a URL, and wait for it.", navigate),
        tool("navigate_history", Destructive, "Go back or forward.", navigate_history),
        tool("click", Destructive, "Click an element.", click),
        tool("hover", Harmless, "Move the pointer onto an element.", hover),
        tool("fill", Destructive, "Replace the value of a field.", fill),
        tool("fill_form", Destructive, "Fill several fields in order, until one fails.", fill_form),
        tool("scroll", Harmless, "Scroll the page or an element. With no direction, bring that into view.", scroll),
        tool("handle_dialog", Destructive, "Answer an alert, confirm or prompt: in Safari, before it opens.", dialog),
        tool("evaluate_script", Destructive, "Run JavaScript in the page. The first line is the result.", evaluate),
        tool("take_screenshot", Reads, "A PNG of what the tab shows.", screenshot),
        tool("dom_snapshot", Reads, "The accessibility tree. Its refs, such as e1, work as selectors.", snapshot),
        tool("wait_for", Harmless, "Wait until a JavaScript condition is truthy.", wait_for),
        tool("resize_window", Harmless, "Set the window's size.", resize_window),
        tool("new_page", Harmless, "Open a tab, and select it.", new_page),
        tool("list_pages", Reads, "The tabs, with their ids.", list_pages),
        tool("select_page", Harmless, "Make a tab the one that the tools work on.", select_page),
        tool("close_page", Destructive, "Close a tab.", close_page),
        tool("list_console_messages", Reads, "The console's messages, oldest first.", console),
        tool("list_network_requests", Reads, "The fetch and XHR requests, oldest first.", list_requests),
        tool("get_network_request", Reads, "One request with its headers and bodies.", get_request),
        tool("performance_start_trace", Harmless, "Start collecting performance entries.", start_trace),
        tool("performance_stop_trace", Harmless, "Stop, and give the entries.", stop_trace),
        tool("performance_analyze_insight", Reads, "Load times, paints, slow resources and marks.", analyze),
    ]
}

/// `own`, unless `--browser` names another.
fn platform<'c>(context: &'c Context, own: &'c str) -> &'c str {
    context.connection.gateway.offer.browser.as_deref().unwrap_or(own)
}

/// The browser that the extension is in.
async fn browser(context: Context) -> Result<Context> {
    sessions::on_demand(context.clone(), platform(&context, "extension")).await
}
