//! The steps that only a desktop has, and how its session opens.
//!
//! A window's id and an app's process are others in each run, so they are named by their title and name.

use touchline_proto::{json, v1::*};

use super::{
    steps::{given, point, request},
    syntax::Expr,
};

fn size(size: Size) -> Expr {
    Expr::Pair([("width", size.width.into()), ("height", size.height.into())])
}

fn launching(call: Expr, launch: &Launch) -> Expr {
    let args = Expr::List(launch.args.iter().map(|arg| (**arg).into()).collect());
    // A trace does not keep their values, since they may be credentials.
    let env = Expr::Map(launch.env.keys().map(|name| (name.clone(), Expr::Variable(name.clone()))).collect());
    call.with("args", (!launch.args.is_empty()).then_some(args))
        .with("env", (!launch.env.is_empty()).then_some(env))
        .with("directory", given(&launch.directory))
}

/// The arguments of `client.desktop`. `None` for another platform.
pub(super) fn opening(action: &Action) -> Option<Expr> {
    let CreateSessionRequest { platform, desktop, .. } = request(action)?;
    let wanted = matches!(&*platform, "desktop" | "appdebugkit").then(|| desktop.unwrap_or_default())?;
    let launch = wanted.launch.unwrap_or_default();
    let call = Expr::Client.call("desktop", [Expr::Text(platform)]).with("app", given(&launch.app));
    Some(
        launching(call, &launch)
            .with("display", given(&wanted.display))
            .with_flag("private_display", wanted.private_display)
            .with("screen_size", wanted.screen_size.map(size))
            .with("url", given(&wanted.url))
            .with("expected_bundle_id", given(&wanted.expected_bundle_id))
            .with("expected_app_name", given(&wanted.expected_app_name)),
    )
}

/// `None` for an action that is not about a desktop's apps or windows.
pub(super) fn command(action: &Action) -> Option<Expr> {
    let title = |window: Option<Window>| given(&window?.title);
    Some(match &*action.method {
        "LaunchApp" => {
            let launch = request::<LaunchAppRequest>(action)?.launch?;
            launching(Expr::Page.call("launch", [(*launch.app).into()]), &launch)
        }
        "QuitApp" => {
            let QuitAppRequest { which, force, .. } = request(action)?;
            let name = json::read::<QuitAppResponse>(&action.response_json).ok()?.app;
            Expr::Page.call("quit", []).with("app", which.map(|_| Expr::Text(name))).with_flag("force", force)
        }
        "FocusWindow" => match request::<FocusWindowRequest>(action)?.which? {
            focus_window_request::Which::App(app) => Expr::Page.call("focus_window", []).with("app", given(&app)),
            focus_window_request::Which::Title(part) => Expr::Page.call("focus_window", []).with("title", given(&part)),
            _ => Expr::Page
                .call("focus_window", [])
                .with("title", Some(title(json::read::<FocusWindowResponse>(&action.response_json).ok()?.window)?)),
        },
        "MoveWindow" => {
            let MoveWindowRequest { which, position, size: wanted, .. } = request(action)?;
            let named = which.map(|_| title(json::read::<MoveWindowResponse>(&action.response_json).ok()?.window));
            (Expr::Page.call("move_window", []).with("title", named.map_or(Some(None), |title| title.map(Some))?))
                .with("position", position.map(point))
                .with("size", wanted.map(size))
        }
        "CloseWindow" => {
            let named = request::<CloseWindowRequest>(action)?
                .which
                .map(|_| title(json::read::<CloseWindowResponse>(&action.response_json).ok()?.window));
            Expr::Page.call("close_window", []).with("title", named.map_or(Some(None), |title| title.map(Some))?)
        }
        _ => return None,
    })
}
