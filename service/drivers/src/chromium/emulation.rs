//! What every target of a context is told, as the commands that lead from one state to another.

use std::sync::Arc;

use serde_json::{Value, json};
use touchline_proto::v1::{Emulation, Route, Size};

#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Settings {
    pub emulation: Emulation,
    pub routes: Arc<[Route]>,
    pub ignore_https_errors: bool,
    /// When none is emulated. `None`: the window's.
    pub viewport: Option<Size>,
    /// The browser's own.
    pub user_agent: String,
}

impl Settings {
    /// For a tab's own target, or else for that of a frame in another process.
    pub fn commands_since(&self, before: &Self, is_tab: bool) -> Vec<(&'static str, Value)> {
        let commands = self.commands().into_iter().zip(before.commands());
        let tab_only = |method: &str| {
            method.contains("DeviceMetrics") || method.contains("Geolocation") || method.starts_with("Security")
        };
        commands.filter(|(now, then)| now != then && (is_tab || !tab_only(now.0))).map(|(now, _)| now).collect()
    }

    fn commands(&self) -> [(&'static str, Value); 11] {
        let emulation = &self.emulation;
        let Size { width, height } = emulation.viewport.or(self.viewport).unwrap_or_default();
        let (mobile, scale) = (emulation.mobile(), emulation.scale.unwrap_or(if width == 0 { 0.0 } else { 1.0 }));
        let metrics = json!({
            "width": width, "height": height, "screenWidth": width, "screenHeight": height,
            "deviceScaleFactor": scale, "mobile": mobile,
        });
        // The language goes with a user agent, and an empty one ends both overrides.
        let user_agent =
            emulation.user_agent.as_deref().or(emulation.locale.as_ref().map(|_| self.user_agent.as_str()));
        let identity = json!({ "userAgent": user_agent.unwrap_or_default(), "acceptLanguage": emulation.locale() });
        let place = emulation
            .geolocation
            .map(|at| json!({ "latitude": at.latitude, "longitude": at.longitude, "accuracy": 1 }));
        let network =
            json!({ "offline": emulation.offline(), "latency": 0, "downloadThroughput": -1, "uploadThroughput": -1 });
        let intercepts = !self.routes.is_empty();
        [
            ("Emulation.setDeviceMetricsOverride", metrics),
            ("Emulation.setTouchEmulationEnabled", json!({ "enabled": mobile })),
            ("Emulation.setUserAgentOverride", identity),
            ("Emulation.setLocaleOverride", json!({ "locale": emulation.locale() })),
            ("Emulation.setTimezoneOverride", json!({ "timezoneId": emulation.time_zone() })),
            place.map_or(("Emulation.clearGeolocationOverride", json!({})), |place| {
                ("Emulation.setGeolocationOverride", place)
            }),
            (
                "Emulation.setEmulatedMedia",
                json!({ "features": [{ "name": "prefers-color-scheme", "value": emulation.color_scheme() }] }),
            ),
            ("Network.emulateNetworkConditions", network),
            ("Security.setIgnoreCertificateErrors", json!({ "ignore": self.ignore_https_errors })),
            // What comes from the cache is never intercepted.
            ("Network.setCacheDisabled", json!({ "cacheDisabled": intercepts })),
            (if intercepts { "Fetch.enable" } else { "Fetch.disable" }, json!({})),
        ]
    }
}
