//! The steps that only a phone has, and how its session opens.

use touchline_proto::{
    MASK, ProtoDuration,
    v1::{app::Source, position::At, press_button_request::Button, *},
};

use super::{
    locators::{Refs, chain},
    steps::{given, milliseconds, number, point, request, word},
    syntax::Expr,
};

fn app(app: App) -> Option<Expr> {
    Some(match app.source? {
        Source::Location(location) => Expr::Text(location),
        Source::StagedId(_) => Expr::Variable("APP".into()),
    })
}

/// The arguments of `client.mobile`, but for an Appium session to attach to, which will have gone.
pub(super) fn opening(action: &Action) -> Option<Expr> {
    let CreateSessionRequest { platform, mobile, .. } = request(action)?;
    let wanted = mobile.unwrap_or_default();
    // A trace does not keep them, since they may hold credentials.
    let capabilities = (wanted.capabilities_json == MASK).then(|| Expr::JsonVariable("CAPABILITIES".into()));
    let tags = Expr::List(wanted.tags.iter().map(|tag| (**tag).into()).collect());
    let options = [
        ("app", wanted.app.and_then(app)),
        ("app_id", given(&wanted.app_id)),
        ("app_activity", given(&wanted.app_activity)),
        ("app_wait_activity", given(&wanted.app_wait_activity)),
        ("device_id", given(&wanted.device_id)),
        ("device_name", given(&wanted.device_name)),
        ("platform_version", given(&wanted.platform_version)),
        ("tags", (!wanted.tags.is_empty()).then_some(tags)),
        ("pool", given(&wanted.pool)),
        ("no_reset", wanted.no_reset.map(Expr::Bool)),
        ("full_reset", wanted.full_reset.map(Expr::Bool)),
        ("auto_grant_permissions", wanted.auto_grant_permissions.map(Expr::Bool)),
        ("auto_accept_alerts", wanted.auto_accept_alerts.map(Expr::Bool)),
        ("auto_dismiss_alerts", wanted.auto_dismiss_alerts.then_some(Expr::Bool(true))),
        ("automation_name", given(&wanted.automation_name)),
        ("capabilities", capabilities),
        ("appium_url", (!wanted.appium_url.is_empty()).then(|| Expr::Variable("APPIUM_URL".into()))),
    ];
    let call = Expr::Client.call("mobile", [Expr::Text(platform)]);
    Some(options.into_iter().fold(call, |call, (name, value)| call.with(name, value)))
}

pub(super) fn lasting(call: Expr, duration: Option<ProtoDuration>) -> Expr {
    call.with("duration", duration.map(milliseconds))
}

pub(super) fn gesture(action: &Action, refs: &Refs) -> Option<Expr> {
    // A point of a screenshot means nothing in another run, so the one that it led to is taken.
    let on = |position: &Option<Position>, method, argument: Option<Expr>, anchor| {
        Some(match position.as_ref().and_then(|position| position.at.as_ref()) {
            Some(At::Locator(locator)) => {
                chain(locator, refs)?.call(method, argument).with("position", position.as_ref()?.offset.map(point))
            }
            Some(At::Point(_)) if argument.is_none() => {
                Expr::Page.call(method, action.point.map(|at| [number(at.x), number(at.y)])?)
            }
            Some(At::Point(_)) => Expr::Page.call(method, argument).with(anchor, Some(point(action.point?))),
            None => Expr::Page.call(method, argument),
        })
    };
    Some(match &*action.method {
        "LongPress" => {
            let request: LongPressRequest = request(action)?;
            lasting(on(&request.position, "long_press", None, "")?, request.duration)
        }
        "Swipe" => {
            let request: SwipeRequest = request(action)?;
            let call = on(&request.position, "swipe", Some(word(request.direction().as_str_name())), "start")?;
            lasting(call.with("distance", (request.distance > 0).then(|| number(request.distance))), request.duration)
        }
        _ => {
            let request: PinchRequest = request(action)?;
            lasting(on(&request.position, "pinch", Some(number(request.scale)), "center")?, request.duration)
        }
    })
}

/// `None` for an action that is not one of `DeviceService`'s.
pub(super) fn command(action: &Action) -> Option<Expr> {
    let phone = Expr::Page;
    Some(match &*action.method {
        "ActivateApp" => phone.call("activate_app", given(&request::<ActivateAppRequest>(action)?.app_id)),
        "TerminateApp" => phone.call("terminate_app", given(&request::<TerminateAppRequest>(action)?.app_id)),
        "RemoveApp" => phone.call("remove_app", given(&request::<RemoveAppRequest>(action)?.app_id)),
        "BackgroundApp" => lasting(phone.call("background_app", []), request::<BackgroundAppRequest>(action)?.duration),
        "InstallApp" => phone.call("install_app", [app(request::<InstallAppRequest>(action)?.app?)?]),
        "OpenDeepLink" => {
            let OpenDeepLinkRequest { url, app_id, .. } = request(action)?;
            phone.call("open_deep_link", [Expr::Text(url)]).with("app_id", given(&app_id))
        }
        "SwitchContext" => {
            let name = request::<SwitchContextRequest>(action)?.context;
            // iOS names a webview after its process, which is another in each run.
            let is_numbered =
                name.strip_prefix("WEBVIEW_").is_some_and(|id| id.starts_with(|c: char| c.is_ascii_digit()));
            phone.call("switch_context", [if is_numbered { "webview".into() } else { Expr::Text(name) }])
        }
        "SetOrientation" => {
            phone.call("set_orientation", [word(request::<SetOrientationRequest>(action)?.orientation().as_str_name())])
        }
        "SetLocked" => {
            phone.call(if request::<SetLockedRequest>(action)?.locked == Some(false) { "unlock" } else { "lock" }, [])
        }
        "Shake" => phone.call("shake", []),
        "HideKeyboard" => phone.call("hide_keyboard", []),
        "OpenNotifications" => phone.call("open_notifications", []),
        "PressButton" => match request::<PressButtonRequest>(action)?.button? {
            Button::Name(name) => phone.call("press_button", [Expr::Text(name)]),
            Button::KeyCode(code) => phone.call("press_button", [number(code)]),
        },
        "SetLocation" => {
            let Location { latitude, longitude, altitude } = request::<SetLocationRequest>(action)?.location?;
            (phone.call("set_location", [number(latitude), number(longitude)]))
                .with("altitude", (altitude != 0.0).then(|| number(altitude)))
        }
        _ => return None,
    })
}
