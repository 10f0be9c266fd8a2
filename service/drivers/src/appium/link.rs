//! What all of a phone's surfaces share: its session, its camera and the numbering of its documents.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
    time::Duration,
};

use futures::{StreamExt, stream, stream::BoxStream};
use serde_json::{Value, json};
use tokio::{
    sync::{OnceCell, watch},
    time::timeout,
};
use touchline_engine::{
    journal::Journal,
    model::{DocumentId, Rect, Viewport},
};
use touchline_proto::{Error, Result};

use super::{NATIVE, Os};
use crate::{
    json::Fields,
    news::Newsdesk,
    picture::{self, Frame, Picture},
    webdriver::{Ask, Remote, classic::Commons},
};

/// A screenshot holds the phone up, so a film takes its own only once nothing else has been asked for this long.
const IDLE_TIME: Duration = Duration::from_millis(1500);
const FRAME_PAUSE: Duration = Duration::from_millis(1000);

pub(crate) struct Link {
    pub remote: Remote,
    pub journal: Arc<Journal>,
    pub os: Os,
    documents: Arc<AtomicU32>,
    scale: OnceCell<f64>,
    frames: watch::Sender<Option<Frame>>,
}

/// One of Appium's `mobile:` scripts.
pub(super) fn script(name: &str, arguments: Value) -> Ask {
    Ask::post("execute/sync", json!({ "script": format!("mobile: {name}"), "args": [arguments] }))
}

pub(super) fn decode(base64: &Value) -> Result<Vec<u8>> {
    crate::json::decode(base64.as_str().unwrap_or_default())
}

impl Link {
    pub fn new(remote: Remote, journal: Arc<Journal>, os: Os) -> Self {
        let (documents, scale, frames) = Default::default();
        Self { remote, journal, os, documents, scale, frames }
    }

    /// A little more than Appium gets, so that its silence is what the caller hears of.
    pub fn answer_time(&self) -> Duration {
        self.remote.answer_time() + Duration::from_secs(1)
    }

    pub fn new_document(&self) -> DocumentId {
        self.documents.fetch_add(1, Relaxed) + 1
    }

    /// What the phone's webviews share.
    pub(super) fn for_webviews(self: &Arc<Self>) -> Commons {
        let link = self.clone();
        Commons {
            remote: self.remote.clone(),
            journal: self.journal.clone(),
            newsdesk: Newsdesk::default(),
            documents_made: self.documents.clone(),
            answer_time: self.answer_time(),
            is_webkit_gtk: false,
            film: Some(Box::new(move || link.film())),
        }
    }

    /// In the native context.
    pub(super) async fn send(&self, ask: Ask) -> Result<Value> {
        self.remote.send(ask.within(NATIVE)).await
    }

    pub(super) async fn mobile(&self, name: &str, arguments: Value) -> Result<Value> {
        self.send(script(name, arguments)).await
    }

    pub(super) async fn is_keyboard_shown(&self) -> Result<bool> {
        Ok(self.mobile("isKeyboardShown", json!({})).await? == true)
    }

    pub(super) async fn viewport(&self) -> Result<Viewport> {
        let window = self.send(Ask::get("window/rect")).await?;
        let screen = Rect { x: 0.0, y: 0.0, width: window.number("width"), height: window.number("height") };
        let scale = self.scale.get_or_try_init(|| async {
            Ok::<_, Error>(match self.os {
                Os::Android => 1.0,
                Os::Ios => self.mobile("deviceScreenInfo", json!({})).await?.number("scale").max(1.0),
            })
        });
        Ok(Viewport { visible: screen, page: screen, scale: *scale.await? })
    }

    pub async fn screenshot(&self, ask: Ask) -> Result<Vec<u8>> {
        decode(&self.remote.send(ask).await?)
    }

    /// Android's coordinates are pixels. Those of iOS are points, and some phones scale their screenshots again.
    pub(super) async fn picture(&self) -> Result<Picture> {
        let width = if self.os == Os::Ios { Some(self.viewport().await?.visible.width) } else { None };
        Ok(Picture { encoded: self.screenshot(Ask::get("screenshot").within(NATIVE)).await?, width })
    }

    pub(super) async fn frame(&self, ask: Ask) -> Result<Frame> {
        let frame = picture::frame(self.screenshot(ask).await?).await?;
        self.frames.send_if_modified(|last| last.replace(frame.clone()).is_none_or(|last| last != frame));
        Ok(frame)
    }

    pub fn film(self: &Arc<Self>) -> BoxStream<'static, Vec<u8>> {
        let mut frames = self.frames.subscribe();
        frames.mark_changed();
        stream::unfold((self.clone(), frames), |(link, mut frames)| async {
            loop {
                if timeout(FRAME_PAUSE, frames.changed()).await.is_ok() {
                    let Some(frame) = frames.borrow_and_update().clone() else { continue };
                    return Some((frame.to_vec(), (link, frames)));
                }
                if link.remote.idle_time() >= IDLE_TIME {
                    // An app may forbid screenshots for a while.
                    let _ = link.frame(Ask::get("screenshot").into_chore()).await;
                }
            }
        })
        .boxed()
    }
}
