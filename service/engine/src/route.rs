//! URL patterns, and the routes that mock or block requests by them.

use std::collections::BTreeMap;

use touchline_proto::{
    Error, Result,
    v1::{MockResponse, Route, route::Answer},
};

/// With `*`, which stands for any characters, the whole URL must match, or for a pattern that starts with `/` all of it
/// after the host. Without `*`, a part is enough.
pub(crate) fn url_matches(pattern: &str, url: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return url.contains(pattern) };
    let after_host = url.split_once("://").and_then(|(_, rest)| Some(&rest[rest.find('/')?..]));
    let url = after_host.filter(|_| start.starts_with('/')).unwrap_or(url);
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let Some(between) = url.strip_prefix(start).and_then(|url| url.strip_suffix(end)) else { return false };
    middle.split('*').try_fold(between, |url, part| url.split_once(part).map(|(_, after)| after)).is_some()
}

pub enum Verdict {
    Pass,
    Block,
    /// With its status filled in.
    Mock(MockResponse),
}

/// What the newest route for a request does with it. The names of its `headers` are in lower case.
pub fn decide(routes: &[Route], method: &str, url: &str, headers: &BTreeMap<String, String>) -> Verdict {
    let preflighted = headers.get("access-control-request-method");
    let method = preflighted.map_or(method, String::as_str);
    let takes = |route: &&Route| route.method.is_empty() || route.method.eq_ignore_ascii_case(method);
    let route = routes.iter().rev().filter(takes).find(|route| url_matches(&route.url_pattern, url));
    match route.and_then(|route| route.answer.as_ref()) {
        None => Verdict::Pass,
        Some(Answer::Block(_)) => Verdict::Block,
        Some(Answer::Response(_)) if preflighted.is_some() => {
            Verdict::Mock(readable(&MockResponse::default(), headers))
        }
        Some(Answer::Response(mock)) => Verdict::Mock(readable(mock, headers)),
    }
}

/// A mock of another origin's server lets the page read it, unless it brings its own CORS headers.
fn readable(mock: &MockResponse, asked: &BTreeMap<String, String>) -> MockResponse {
    let echoes = [
        ("origin", "origin"),
        ("access-control-request-method", "methods"),
        ("access-control-request-headers", "headers"),
    ];
    let allowed = echoes
        .iter()
        .filter_map(|(name, allow)| Some((format!("access-control-allow-{allow}"), asked.get(*name)?.clone())));
    let credentials =
        asked.contains_key("origin").then(|| ("access-control-allow-credentials".to_owned(), "true".to_owned()));
    let given = mock.headers.iter().map(|(name, value)| (name.to_lowercase(), value.clone()));
    MockResponse {
        status: if mock.status == 0 { 200 } else { mock.status },
        headers: allowed.chain(credentials).chain(given).collect(),
        body: mock.body.clone(),
    }
}

pub(crate) fn check(route: &Route) -> Result<()> {
    if route.url_pattern.is_empty() {
        return Err(Error::invalid("url_pattern is required; * matches every request"));
    }
    let response = match &route.answer {
        Some(Answer::Response(response)) => response,
        Some(Answer::Block(true)) => return Ok(()),
        _ => return Err(Error::invalid("a route needs a response, or block")),
    };
    if response.status != 0 && !(200..600).contains(&response.status) {
        return Err(Error::invalid(format!("status {} is not between 200 and 599", response.status)));
    }
    let is_token =
        |name: &str| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(&byte));
    let is_sound = |name: &str, value: &str| !name.is_empty() && is_token(name) && !value.contains(['\r', '\n', '\0']);
    match response.headers.iter().find(|(name, value)| !is_sound(name, value)) {
        Some((name, _)) => Err(Error::invalid(format!("the header {name:?} has a character that HTTP does not allow"))),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_pattern_means_what_its_regular_expression_does(pattern in "[ab/?*]{0,6}", url in "[ab/?]{0,8}") {
            let parts = pattern.split('*').map(regex_lite::escape).collect::<Vec<_>>().join(".*");
            let expression = if pattern.contains('*') { format!("^{parts}$") } else { parts };
            prop_assert_eq!(url_matches(&pattern, &url), regex_lite::Regex::new(&expression).unwrap().is_match(&url));
        }
    }
}
