//! One screencast for each tab, shared by all who watch it, and running only while someone does.

use std::{
    sync::{Arc, Weak},
    time::Duration,
};

use futures::{StreamExt, stream::BoxStream};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::{
    sync::{mpsc, watch},
    time::{sleep, timeout},
};
use tokio_stream::wrappers::WatchStream;

use super::{cdp::Connection, documents::decode, tab::Tab};
use crate::json::Fields;

/// The browser sends a frame for each that is acknowledged, so this pause sets the rate.
const FRAME_TIME: Duration = Duration::from_millis(100);
/// The browser drops what it draws during that pause, which may be the page's final state. After this long without a
/// frame it is asked for one.
const STILL_TIME: Duration = Duration::from_millis(200);

#[derive(Default)]
pub(super) struct Screencast(Mutex<Weak<Reel>>);

/// Held by its viewers.
struct Reel {
    latest: watch::Sender<Vec<u8>>,
    arrivals: mpsc::UnboundedSender<Arrival>,
}

struct Arrival {
    acknowledgement: Value,
    differs: bool,
}

impl Tab {
    pub fn watch_screen(&self) -> BoxStream<'static, Vec<u8>> {
        let mut running = self.screencast.0.lock();
        let reel = running.upgrade().unwrap_or_else(|| {
            let (arrivals, arrived) = mpsc::unbounded_channel();
            let reel = Arc::new(Reel { latest: watch::Sender::default(), arrivals });
            start(&self.cdp, &self.session);
            tokio::spawn(pace(self.cdp.clone(), self.session.clone(), arrived));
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
            return self.cdp.post(&self.session, "Page.stopScreencast", json!({}));
        };
        let jpeg = decode(params.text("data")).unwrap_or_default();
        let differs = reel.latest.send_if_modified(|latest| std::mem::replace(latest, jpeg) != *latest);
        let _ = reel.arrivals.send(Arrival { acknowledgement: json!({ "sessionId": params["sessionId"] }), differs });
    }
}

fn start(cdp: &Connection, session: &str) {
    cdp.post(session, "Page.stopScreencast", json!({}));
    let params = json!({ "format": "jpeg", "quality": 70, "maxWidth": 960, "maxHeight": 960 });
    cdp.post(session, "Page.startScreencast", params);
}

async fn pace(cdp: Connection, session: String, mut arrived: mpsc::UnboundedReceiver<Arrival>) {
    let mut may_be_stale = false;
    loop {
        let arrival = match may_be_stale {
            true => timeout(STILL_TIME, arrived.recv()).await,
            false => Ok(arrived.recv().await),
        };
        match arrival {
            Ok(Some(Arrival { acknowledgement, differs })) => {
                may_be_stale = differs;
                sleep(FRAME_TIME).await;
                cdp.post(&session, "Page.screencastFrameAck", acknowledgement);
            }
            Ok(None) => return,
            Err(_) => {
                may_be_stale = false;
                start(&cdp, &session);
            }
        }
    }
}
