//! The dashboard's files. They hold no data, so they need no token; its calls do.

use axum::{Router, routing::get};
use http::header;

/// Recorded pages are shown in frames that inherit this, which is what keeps them from making any request.
const POLICY: &str = "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'unsafe-inline' blob: data:; \
    img-src blob: data:; font-src blob: data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

const FILES: [(&str, &str, &str); 3] = [
    ("/", "text/html; charset=utf-8", include_str!("../dashboard/index.html")),
    ("/main.js", "text/javascript; charset=utf-8", include_str!("../dashboard/dist/main.js")),
    ("/inspector.js", "text/javascript; charset=utf-8", include_str!("../dashboard/dist/inspector.js")),
];

pub fn routes() -> Router {
    FILES.into_iter().fold(Router::new(), |router, (path, content_type, text)| {
        let headers = [
            (header::CONTENT_TYPE, content_type),
            (header::CONTENT_SECURITY_POLICY, POLICY),
            (header::CACHE_CONTROL, "no-cache"),
            (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
            (header::X_DNS_PREFETCH_CONTROL, "off"),
            (header::REFERRER_POLICY, "no-referrer"),
        ];
        router.route(path, get(move || std::future::ready((headers.clone(), text))))
    })
}

/// The address of one of its pages, such as `traces/ID`. The token is in the fragment, which browsers do not send.
pub fn link(service_url: &str, page: &str, token: Option<&str>) -> String {
    let encoded = |token: &str| url::form_urlencoded::byte_serialize(token.as_bytes()).collect::<String>();
    let token = token.map(|token| format!("?token={}", encoded(token))).unwrap_or_default();
    format!("{}/#/{page}{token}", service_url.trim_end_matches('/'))
}
