//! One screencast for each tab, shared by all who watch it, and running only while someone does.

use std::{
    sync::{Arc, Weak},
    time::Duration,
};

use futures::{StreamExt, stream::BoxStream};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::{
    sync::{
        mpsc::{self, error::TryRecvError},
        watch,
    },
    time::{Instant, sleep},
};
use tokio_stream::wrappers::WatchStream;

use super::tab::Tab;
use crate::{
    json::{Fields, decode},
    wire::Connection,
};

/// A running screencast copies every frame that is drawn, also those that it then drops, and that costs more than the
/// actions do. So it is stopped after each change. When it starts again it sends the current frame.
const MIN_PAUSE: Duration = Duration::from_millis(80);
const MAX_PAUSE: Duration = Duration::from_millis(300);
/// On a busy machine a frame is slow to come, and the test needs the time more than the film does.
const PAUSE_PER_WAIT: u32 = 6;

#[derive(Default)]
pub(super) struct Screencast(Mutex<Weak<Reel>>);

/// Held by its viewers.
struct Reel {
    latest: watch::Sender<Vec<u8>>,
    changes: mpsc::Sender<()>,
}

impl Tab {
    pub fn watch_screen(&self) -> BoxStream<'static, Vec<u8>> {
        let mut running = self.screencast.0.lock();
        let reel = running.upgrade().unwrap_or_else(|| {
            let (changes, changed) = mpsc::channel(1);
            let reel = Arc::new(Reel { latest: watch::Sender::default(), changes });
            stop(&self.cdp, &self.session);
            start(&self.cdp, &self.session);
            tokio::spawn(pace(self.cdp.clone(), self.session.clone(), changed));
            *running = Arc::downgrade(&reel);
            reel
        });
        let frames = WatchStream::new(reel.latest.subscribe());
        frames
            .filter(move |jpeg| {
                let _held = &reel;
                std::future::ready(!jpeg.is_empty())
            })
            .boxed()
    }

    pub fn on_screencast_frame(&self, params: &Value) {
        let running = self.screencast.0.lock();
        let Some(reel) = running.upgrade() else {
            return stop(&self.cdp, &self.session);
        };
        let jpeg = decode(params.text("data")).unwrap_or_default();
        if reel.latest.send_if_modified(|latest| std::mem::replace(latest, jpeg) != *latest) {
            let _ = reel.changes.try_send(());
        } else {
            self.cdp.post(&self.session, "Page.screencastFrameAck", json!({ "sessionId": params["sessionId"] }));
        }
    }
}

fn stop(cdp: &Connection, session: &str) {
    cdp.post(session, "Page.stopScreencast", json!({}));
}

fn start(cdp: &Connection, session: &str) {
    let params = json!({ "format": "jpeg", "quality": 70, "maxWidth": 960, "maxHeight": 960, "maxFramesInFlight": 1 });
    cdp.post(session, "Page.startScreencast", params);
}

async fn pace(cdp: Connection, session: String, mut changed: mpsc::Receiver<()>) {
    let mut started = Instant::now();
    while changed.recv().await.is_some() {
        stop(&cdp, &session);
        sleep((started.elapsed() * PAUSE_PER_WAIT).clamp(MIN_PAUSE, MAX_PAUSE)).await;
        // Frames that were already on their way ask for no second pause.
        if changed.try_recv() == Err(TryRecvError::Disconnected) {
            return;
        }
        start(&cdp, &session);
        started = Instant::now();
    }
}
