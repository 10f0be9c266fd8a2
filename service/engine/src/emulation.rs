//! Device presets, and the checks on what may be emulated.

use touchline_proto::{
    Error, Result,
    v1::{Emulation, Size},
};

const MAX_SIDE: u32 = 10_000;

const IPHONE: &str = "Mozilla/5.0 (iPhone; CPU iPhone OS 17_5 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) \
    Version/17.5 Mobile/15E148 Safari/604.1";
const IPAD: &str = "Mozilla/5.0 (iPad; CPU OS 17_5 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) \
    Version/17.5 Mobile/15E148 Safari/604.1";
const ANDROID: &str =
    "Mozilla/5.0 (Linux; Android 10; K) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Mobile Safari/537.36";

/// The name, the screen's width and height, its scale, and the user agent.
const DEVICES: &[(&str, u32, u32, f64, &str)] = &[
    ("iPhone SE", 375, 667, 2.0, IPHONE),
    ("iPhone 15", 393, 852, 3.0, IPHONE),
    ("iPhone 15 Pro Max", 430, 932, 3.0, IPHONE),
    ("iPad Mini", 768, 1024, 2.0, IPAD),
    ("iPad Pro 11", 834, 1194, 2.0, IPAD),
    ("Pixel 8", 412, 915, 2.625, ANDROID),
    ("Galaxy S24", 360, 780, 3.0, ANDROID),
];

/// The state after `change`. In it, `device` is spelled out and an ended override is unset.
pub(crate) fn apply(state: &Emulation, change: &Emulation) -> Result<Emulation> {
    let mut base = state.clone();
    match change.device.as_deref() {
        None => {}
        Some("") => (base.viewport, base.scale, base.mobile, base.user_agent) = (None, None, None, None),
        Some(name) => {
            let &(_, width, height, scale, user_agent) =
                DEVICES.iter().find(|device| device.0.eq_ignore_ascii_case(name)).ok_or_else(|| {
                    let known: Vec<_> = DEVICES.iter().map(|device| device.0).collect();
                    Error::invalid(format!("the device {name:?} is unknown; there are {}", known.join(", ")))
                })?;
            (base.viewport, base.scale) = (Some(Size { width, height }), Some(scale));
            (base.mobile, base.user_agent) = (Some(true), Some(user_agent.to_owned()));
        }
    }
    let text = |new: &Option<String>, old: Option<String>| new.clone().or(old).filter(|text| !text.is_empty());
    let state = Emulation {
        device: None,
        viewport: change.viewport.or(base.viewport),
        scale: change.scale.or(base.scale),
        mobile: change.mobile.or(base.mobile),
        user_agent: text(&change.user_agent, base.user_agent),
        locale: text(&change.locale, base.locale),
        time_zone: text(&change.time_zone, base.time_zone),
        geolocation: change.geolocation.or(base.geolocation),
        color_scheme: text(&change.color_scheme, base.color_scheme),
        offline: change.offline.or(base.offline),
    };
    fault(&state).map_or(Ok(state), |fault| Err(Error::invalid(fault)))
}

fn fits(size: Size) -> bool {
    [size.width, size.height].iter().all(|side| (1..=MAX_SIDE).contains(side))
}

pub(crate) fn check_window(size: Size) -> Result<()> {
    fits(size).then_some(()).ok_or_else(|| Error::invalid("a window's width and height are each between 1 and 10,000"))
}

fn fault(state: &Emulation) -> Option<&'static str> {
    let is_tag = |tag: &str| {
        tag.split('-').all(|part| (1..=8).contains(&part.len()) && part.chars().all(|c| c.is_ascii_alphanumeric()))
    };
    if state.viewport.is_some_and(|size| !fits(size)) {
        Some("a viewport's width and height are each between 1 and 10,000")
    } else if state.scale.is_some_and(|scale| !(0.1..=8.0).contains(&scale)) {
        Some("scale is between 0.1 and 8")
    } else if state.geolocation.is_some_and(|at| !(at.latitude.abs() <= 90.0 && at.longitude.abs() <= 180.0)) {
        Some("latitude is between -90 and 90, and longitude between -180 and 180")
    } else if state.color_scheme.as_deref().is_some_and(|scheme| !["light", "dark"].contains(&scheme)) {
        Some("color_scheme is light or dark")
    } else if state.locale.as_deref().is_some_and(|locale| !is_tag(locale)) {
        Some("locale is a language tag, such as de-DE")
    } else if state.user_agent.as_deref().is_some_and(|agent| agent.contains(char::is_control)) {
        Some("user_agent must not hold a control character")
    } else {
        None
    }
}
