//! Sessions for the modes, in which one at a time is current and none has a name.

use std::sync::Arc;

use touchline_sdk::{Result, v1};

use crate::{connection::Open, context::Context};

/// Whether an Appium session was left open.
pub async fn close(context: &Context, open: &Open, detach: Option<bool>) -> Result<bool> {
    context.connection.forget(&open.name);
    open.session.close_or_detach(detach).await
}

/// Closes the sessions that `is_former` only once the new one is there, so that a failure loses nothing.
pub async fn replace(
    context: &Context,
    request: v1::CreateSessionRequest,
    is_former: fn(&Open) -> bool,
) -> Result<Arc<Open>> {
    let open = context.connection.open(request).await?;
    for former in context.connection.all().iter().filter(|other| other.name != open.name && is_former(other)) {
        // One that cannot be closed ends with its lifetime.
        let _ = close(context, former, None).await;
    }
    Ok(open)
}

/// For the modes that have no tool for dialogs. With no display it is headless, whatever was asked; it says which.
pub async fn start_browser(context: &Context, options: v1::BrowserOptions) -> Result<(Arc<Open>, &'static str)> {
    let is_headless = options.headless.unwrap_or(options.display.is_empty() && !context.connection.gateway.headed);
    let start = |headless| {
        let browser = Some(v1::BrowserOptions { headless: Some(headless), dismiss_dialogs: true, ..options.clone() });
        replace(context, v1::CreateSessionRequest { browser, ..Default::default() }, |_| true)
    };
    match start(is_headless).await {
        Err(error) if error.metadata.get("missing").is_some_and(|missing| missing == "display") => {
            Ok((start(true).await?, "headless, since there is no display"))
        }
        started => Ok((started?, if is_headless { "headless" } else { "headed" })),
    }
}

/// For the modes that have no tool to open one.
pub async fn on_demand(context: Context, platform: &str) -> Result<Context> {
    let desktop = (platform == "desktop").then(v1::DesktopOptions::default);
    let request = v1::CreateSessionRequest { platform: platform.into(), desktop, ..Default::default() };
    Ok(context.on(&*context.connection.on_platform_or_open(request).await?))
}
