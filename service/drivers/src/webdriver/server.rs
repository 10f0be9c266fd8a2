//! A WebDriver server's address, and the requests that fantoccini cannot make as they are needed.

use std::{fmt, sync::LazyLock, time::Duration};

use axum::body::Bytes;
use base64::{Engine, prelude::BASE64_STANDARD};
use http::{HeaderValue, Method, Request, StatusCode, header};
use http_body_util::{BodyExt, Full, Limited};
use hyper_util::{client::legacy::Client, rt::TokioExecutor};
use percent_encoding::percent_decode_str;
use serde_json::{Map, Value, json};
use tracing::Instrument;
use url::Url;

use super::{Fault, fault::root_cause};
use crate::{https, json::Fields, pass_on_trace, telemetry::webdriver_span};

const CONNECT_TIME: Duration = Duration::from_secs(10);
const MAX_ANSWER_BYTES: usize = 64 << 20;

pub(super) static CONNECTOR: LazyLock<https::Connector> =
    LazyLock::new(|| https::connector(https::trusting(None).with_no_client_auth(), false, CONNECT_TIME));

/// A server's answer, as it gave it.
pub struct Answer {
    pub status: StatusCode,
    pub content_type: Option<HeaderValue>,
    pub body: Bytes,
}

impl Answer {
    pub fn value(&self) -> Result<Value, Fault> {
        let value = crate::json::parse::<Value>(&self.body).ok().and_then(|mut all| Some(all.get_mut("value")?.take()));
        match value {
            Some(value) if self.status.is_success() => Ok(value),
            Some(value) if value["error"].is_string() => {
                Err(Fault::refusal(value.text("error"), value.text("message")))
            }
            _ => Err(Fault::garbled(&format!("{} {}", self.status, String::from_utf8_lossy(&self.body)))),
        }
    }

    pub(crate) fn is_refusal(&self, code: &str) -> bool {
        !self.status.is_success() && self.value().is_err_and(|fault| fault.has_code(code))
    }
}

/// It shows as its URL, without credentials.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Server {
    /// It ends in a slash.
    base: Url,
    login: Option<(String, String)>,
}

impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.base.as_str().trim_end_matches('/'))
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Server {
    /// The error does not repeat the URL, which may hold a password.
    pub fn parse(url: &str) -> Result<Self, String> {
        let url = url.trim();
        let whole = if url.contains("://") { url.to_owned() } else { format!("http://{url}") };
        let mut base = Url::parse(&whole).map_err(|error| format!("is not a URL: {error}"))?;
        if !matches!(base.scheme(), "http" | "https") || base.query().is_some() || base.fragment().is_some() {
            return Err(
                "is not a URL such as http://127.0.0.1:4723; in a password, write /, ? and # as %2F, %3F and %23"
                    .into(),
            );
        }
        let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let login = (!base.username().is_empty() || base.password().is_some())
            .then(|| (decoded(base.username()), decoded(base.password().unwrap_or_default())));
        let _ = (base.set_username(""), base.set_password(None));
        let path = base.path().to_owned();
        Ok(Self { base, login }.with_path(&path))
    }

    pub fn with_login(self, user: String, password: String) -> Self {
        Self { login: Some((user, password)), ..self }
    }

    fn with_path(mut self, path: &str) -> Self {
        self.base.set_path(&format!("{}/", path.trim_end_matches('/')));
        self
    }

    pub fn password(&self) -> Option<&str> {
        self.login.as_ref().map(|(_, password)| password.as_str())
    }

    pub fn is_local(&self) -> bool {
        match self.base.host() {
            Some(url::Host::Ipv4(address)) => address.is_loopback() || address.is_unspecified(),
            Some(url::Host::Ipv6(address)) => address.is_loopback(),
            host => host == Some(url::Host::Domain("localhost")),
        }
    }

    /// The same for all servers on one machine, as far as their URLs tell.
    pub fn machine(&self) -> &str {
        if self.is_local() { "localhost" } else { self.base.host_str().unwrap_or_default() }
    }

    pub fn authority(&self) -> String {
        format!("{}:{}", self.base.host_str().unwrap_or_default(), self.base.port_or_known_default().unwrap_or(80))
    }

    /// `None` for credentials that fantoccini would get wrong: it sends them as the URL spells them, with escapes.
    pub(super) fn url_for_fantoccini(&self) -> Option<Url> {
        let mut url = self.base.clone();
        let Some((user, password)) = &self.login else { return Some(url) };
        url.set_username(user).and_then(|()| url.set_password(Some(password))).ok()?;
        (url.username() == user && url.password() == Some(password)).then_some(url)
    }

    pub(crate) async fn request(&self, method: Method, path: &str, body: Option<&Value>) -> Result<Value, Fault> {
        self.forward(method, path, body.map(|body| body.to_string().into())).await?.value()
    }

    pub(crate) async fn forward(&self, method: Method, path: &str, body: Option<Bytes>) -> Result<Answer, Fault> {
        let span = webdriver_span(&method, path);
        self.exchange(method, path, body).instrument(span).await
    }

    async fn exchange(&self, method: Method, path: &str, body: Option<Bytes>) -> Result<Answer, Fault> {
        static CLIENT: LazyLock<Client<https::Connector, Full<Bytes>>> =
            LazyLock::new(|| Client::builder(TokioExecutor::new()).build(CONNECTOR.clone()));
        let mut request = Request::builder().method(method).uri(format!("{}{path}", self.base));
        if body.is_some() {
            // Grid refuses one without the charset.
            request = request.header(header::CONTENT_TYPE, "application/json; charset=utf-8");
        }
        if let Some((user, password)) = &self.login {
            let basic = BASE64_STANDARD.encode(format!("{user}:{password}"));
            request = request.header(header::AUTHORIZATION, format!("Basic {basic}"));
        }
        request.headers_mut().into_iter().for_each(pass_on_trace);
        let request = request.body(Full::new(body.unwrap_or_default()));
        let request = request.map_err(|error| Fault::refusal("invalid argument", &error.to_string()))?;
        let response = CLIENT.request(request).await.map_err(|error| Fault::of_transport(&error))?;
        let (status, content_type) = (response.status(), response.headers().get(header::CONTENT_TYPE).cloned());
        let body = Limited::new(response.into_body(), MAX_ANSWER_BYTES).collect().await;
        let body = body.map_err(|error| Fault::Interrupted(root_cause(&*error)))?.to_bytes();
        match status {
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => Err(Fault::Denied),
            _ => Ok(Answer { status, content_type, body }),
        }
    }

    async fn ask(&self, method: Method, path: &str, body: Option<&Value>, time: Duration) -> Result<Value, Fault> {
        tokio::time::timeout(time, self.request(method, path, body)).await.unwrap_or(Err(Fault::Silent(time)))
    }

    pub(crate) async fn post(&self, path: &str) -> Result<Value, Fault> {
        self.request(Method::POST, path, None).await
    }

    pub async fn status(&self, time: Duration) -> Result<Value, Fault> {
        self.ask(Method::GET, "status", None, time).await
    }

    /// Gives its id, and the capabilities that it got. It has no deadline, as a session must not be left behind unknown.
    pub async fn new_session(&self, capabilities: &Map<String, Value>) -> Result<(String, Value), Fault> {
        let body = json!({ "capabilities": { "alwaysMatch": capabilities, "firstMatch": [{}] } });
        let mut made = self.request(Method::POST, "session", Some(&body)).await?;
        let id = made["sessionId"].as_str().ok_or_else(|| Fault::Garbled("it gave no session id".into()))?;
        Ok((id.to_owned(), made["capabilities"].take()))
    }

    /// Of one of Appium's sessions. `None` if it has no such session.
    pub async fn capabilities(&self, session: &str, time: Duration) -> Result<Option<Value>, Fault> {
        match self.ask(Method::GET, &format!("{}/appium/capabilities", session_path(session)), None, time).await {
            Err(fault) if fault.has_code("invalid session id") => Ok(None),
            answer => Ok(answer?.get_mut("capabilities").map(Value::take)),
        }
    }

    /// One that has gone already counts as deleted.
    pub async fn delete_session(&self, session: &str, time: Duration) -> Result<(), Fault> {
        match self.ask(Method::DELETE, &session_path(session), None, time).await {
            Err(fault) if !fault.has_code("invalid session id") => Err(fault),
            _ => Ok(()),
        }
    }
}

pub(crate) fn session_path(session: &str) -> String {
    format!("session/{}", url::form_urlencoded::byte_serialize(session.as_bytes()).collect::<String>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_keeps_its_path_and_hides_its_login() {
        let server = Server::parse(" https://ada:p%40ss@grid.example/wd/hub ").unwrap();
        assert_eq!((server.to_string().as_str(), server.password()), ("https://grid.example/wd/hub", Some("p@ss")));
        assert_eq!(Server::parse("localhost:4723").unwrap().machine(), Server::parse("127.0.0.1").unwrap().machine());
        assert!(!Server::parse("http://ada:pa#ss@grid.example").unwrap_err().contains("pa#ss"));
    }
}
