//! The steps that only a browser has: tabs, dialogs, mocks, emulation and verifications.

use touchline_proto::{json, v1::*};

use super::{
    steps::{given, number, request, texts, waiting},
    syntax::Expr,
};

pub(super) fn command(action: &Action) -> Option<Expr> {
    Some(match &*action.method {
        "OpenTab" => Expr::Page.call("open_tab", []),
        "CloseTab" => Expr::Page.call("close_tab", []),
        "SelectTab" => {
            let tab = json::read::<SelectTabResponse>(&action.response_json).ok()?.tab?;
            Expr::Page.call("select_tab", [number(tab.index)])
        }
        "AnswerDialog" => match request::<AnswerDialogRequest>(action)? {
            AnswerDialogRequest { accept: true, text, .. } => Expr::Page.call("accept_dialog", text.map(Expr::Text)),
            _ => Expr::Page.call("dismiss_dialog", []),
        },
        "AddRoute" => {
            let route = request::<AddRouteRequest>(action)?.route?;
            let call = Expr::Page.call("route", [(*route.url_pattern).into()]).with("method", given(&route.method));
            let route::Answer::Response(mock) = route.answer? else { return Some(call.with_flag("abort", true)) };
            let headers: Vec<_> = mock.headers.into_iter().map(|(name, value)| (name, Expr::Text(value))).collect();
            call.with("status", (mock.status > 0).then(|| number(mock.status)))
                .with("headers", (!headers.is_empty()).then_some(Expr::Map(headers)))
                .with("body", given(std::str::from_utf8(&mock.body).ok()?))
        }
        "ResizeWindow" => {
            let Size { width, height } = request::<ResizeWindowRequest>(action)?.size?;
            Expr::Page.call("resize_window", [number(width), number(height)])
        }
        "Verify" => {
            let VerifyRequest { url, assertions, timeout, .. } = request(action)?;
            waiting(Expr::Page.call("verify", [texts(&assertions)]).with("url", given(&url)), timeout)
        }
        "RemoveRoutes" => Expr::Page.call("unroute", given(&request::<RemoveRoutesRequest>(action)?.url_pattern)),
        "ClearCookies" => {
            let ClearCookiesRequest { name, host, .. } = request(action)?;
            Expr::Page.call("clear_cookies", []).with("name", given(&name)).with("host", given(&host))
        }
        "SetStorageState" => Expr::Page.call("set_storage_state", [Expr::Variable("SAVED_LOGIN".into())]),
        "Emulate" => {
            let wanted = request::<EmulateRequest>(action)?.emulation?;
            let size = wanted.viewport.map(|it| Expr::Pair([("width", it.width.into()), ("height", it.height.into())]));
            let place =
                wanted.geolocation.map(|it| Expr::Pair([("latitude", it.latitude), ("longitude", it.longitude)]));
            let options = [
                ("viewport", size),
                ("device", wanted.device.map(Expr::Text)),
                ("scale", wanted.scale.map(Expr::Number)),
                ("mobile", wanted.mobile.map(Expr::Bool)),
                ("user_agent", wanted.user_agent.map(Expr::Text)),
                ("locale", wanted.locale.map(Expr::Text)),
                ("time_zone", wanted.time_zone.map(Expr::Text)),
                ("geolocation", place),
                ("color_scheme", wanted.color_scheme.map(Expr::Text)),
                ("offline", wanted.offline.map(Expr::Bool)),
            ];
            options.into_iter().fold(Expr::Page.call("emulate", []), |call, (name, value)| call.with(name, value))
        }
        _ => return None,
    })
}
