//! The time between a page asking for another and that one being parsed, in which a call would meet the wrong page.

use std::time::Duration;

use futures::FutureExt;
use serde_json::json;
use tokio::time::{Instant, timeout_at};
use touchline_proto::v1::LoadState;

use super::tab::{ANNOUNCEMENT_TIME, Navigation, State, Tab};

const RESPONSE_TIME: Duration = Duration::from_secs(5);
/// Short, since a page that is streamed can be used long before its end.
const PARSE_TIME: Duration = Duration::from_secs(1);

#[derive(Debug, Clone, Copy)]
pub(super) enum Transit {
    Asked(Instant),
    Committed(Instant),
}

impl State {
    /// Until when the present stage is waited for.
    fn transit_limit(&self) -> Option<Instant> {
        match (self.transit?, &self.navigation) {
            (Transit::Asked(at), Some(Navigation { asked: Some(_), .. })) => Some(at + ANNOUNCEMENT_TIME),
            (Transit::Asked(at), Some(_)) => Some(at + RESPONSE_TIME),
            (Transit::Committed(at), None) if self.loaded < LoadState::DomContentLoaded => Some(at + PARSE_TIME),
            _ => None,
        }
    }
}

impl Tab {
    /// The acknowledgement of input can overtake the news of the navigation that it caused. An answer of the page
    /// cannot, so one is asked for now, and is there by the next call.
    pub fn fence(&self) {
        let answer = self.cdp.send(&self.session, "Runtime.getIsolateId", json!({}));
        *self.fence.lock() = Some(answer.map(drop).boxed().shared());
    }

    pub async fn complete_transit(&self) {
        let fence = self.fence.lock().clone();
        let wait = async {
            // A navigation that is under way holds the answer back.
            if let Some(fence) = fence {
                tokio::select! {
                    () = fence => {}
                    _ = self.until(State::transit_limit) => {}
                }
            }
            let limit = || self.state.borrow().transit_limit().filter(|limit| *limit > Instant::now());
            while let Some(limit) = limit() {
                let _ =
                    timeout_at(limit, self.until(|state| (state.transit_limit() != Some(limit)).then_some(()))).await;
            }
            Ok(())
        };
        let _ = self.unless_blocked(wait).await;
    }
}
