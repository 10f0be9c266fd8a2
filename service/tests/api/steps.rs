//! Short forms of the calls that most tests make.

use std::{fmt::Debug, time::Duration};

use serde_json::Value;
use touchline_proto::ProtoDuration;
use touchline_sdk::{Error, Reason, Result, Session, to_wire, v1::*};

/// For a call that is meant to run out of time.
pub fn briefly() -> Option<ProtoDuration> {
    Some(to_wire(Duration::from_millis(400)))
}

pub fn navigation(url: &str) -> NavigateRequest {
    NavigateRequest { to: Some(navigate_request::To::Url(url.into())), ..Default::default() }
}

pub fn click(selector: &str) -> ClickRequest {
    ClickRequest { position: Some(selector.into()), ..Default::default() }
}

pub fn fill(selector: &str, value: &str) -> FillRequest {
    FillRequest { locator: Some(selector.into()), value: value.into(), ..Default::default() }
}

pub fn script(source: &str) -> EvaluateRequest {
    EvaluateRequest { script: source.into(), ..Default::default() }
}

pub fn expectation(selector: &str, condition: expect_request::Condition) -> ExpectRequest {
    ExpectRequest { locator: Some(selector.into()), condition: Some(condition), ..Default::default() }
}

/// Checks why a call failed.
#[track_caller]
pub fn refused<T: Debug>(result: Result<T>, reason: Reason, cause: &str) -> Error {
    let error = result.unwrap_err();
    assert!(error.reason == reason && error.message.contains(cause), "expected {reason:?} with {cause:?}, got {error}");
    error
}

pub trait Steps {
    async fn goto(&self, url: &str) -> Result<NavigateResponse>;
    async fn eval(&self, source: &str) -> Value;
    async fn until(&self, source: &str);
    async fn text(&self) -> String;
}

impl Steps for Session {
    async fn goto(&self, url: &str) -> Result<NavigateResponse> {
        self.call(navigation(url)).await
    }

    async fn eval(&self, source: &str) -> Value {
        serde_json::from_str(&self.call(script(source)).await.unwrap().json).unwrap()
    }

    async fn until(&self, source: &str) {
        let condition = Some(expect_request::Condition::Script(source.into()));
        self.call(ExpectRequest { condition, timeout: Some(to_wire(Duration::from_secs(30))), ..Default::default() })
            .await
            .unwrap();
    }

    async fn text(&self) -> String {
        self.call(SnapshotRequest::default()).await.unwrap().text
    }
}
