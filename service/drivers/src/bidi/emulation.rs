//! What pages are made to see, as the commands that bring it about.

use serde_json::{Value, json};
use touchline_engine::driver::lacking;
use touchline_proto::{
    Result,
    v1::{Emulation, Size},
};

/// `viewport` stands where the emulation has none. Each command is for a user context.
pub(super) fn commands(emulation: &Emulation, viewport: Option<Size>) -> Result<[(&'static str, Value); 6]> {
    if emulation.mobile == Some(true) {
        return Err(lacking("touch_emulation"));
    } else if emulation.color_scheme.is_some() {
        return Err(lacking("color_scheme"));
    }
    let viewport = emulation.viewport.or(viewport).map(|size| json!({ "width": size.width, "height": size.height }));
    let place = emulation.geolocation.map(|at| json!({ "latitude": at.latitude, "longitude": at.longitude }));
    let conditions = emulation.offline().then(|| json!({ "type": "offline" }));
    Ok([
        ("browsingContext.setViewport", json!({ "viewport": viewport, "devicePixelRatio": emulation.scale })),
        ("emulation.setUserAgentOverride", json!({ "userAgent": emulation.user_agent })),
        ("emulation.setLocaleOverride", json!({ "locale": emulation.locale })),
        ("emulation.setTimezoneOverride", json!({ "timezone": emulation.time_zone })),
        ("emulation.setGeolocationOverride", json!({ "coordinates": place })),
        ("emulation.setNetworkConditions", json!({ "networkConditions": conditions })),
    ])
}
