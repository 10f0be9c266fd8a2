//! Keeps two single clicks from becoming a double click, where the toolkit counts clicks by itself.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::{Instant, sleep_until};
use touchline_engine::model::Point;

/// On either axis.
const DOUBLE_CLICK_DISTANCE: f64 = 6.0;

#[derive(Default)]
pub(crate) struct LastClick(Mutex<Option<(Point, Instant)>>);

impl LastClick {
    pub fn note(&self, at: Point) {
        *self.0.lock() = Some((at, Instant::now()));
    }

    /// Returns once a click at that point counts as a first one.
    pub async fn wait_out(&self, at: Point, double_click_time: Duration) {
        let last = *self.0.lock();
        if let Some((spot, when)) = last
            && (spot.x - at.x).abs().max((spot.y - at.y).abs()) <= DOUBLE_CLICK_DISTANCE
        {
            sleep_until(when + double_click_time).await;
        }
    }
}
