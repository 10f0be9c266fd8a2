//! A token bucket.

use std::time::{Duration, Instant};

/// Calls that were not made for this long can be made at once.
const BURST: Duration = Duration::from_secs(2);

/// The time up to which the calls so far have used the rate.
#[derive(Default)]
pub struct Allowance(Option<Instant>);

impl Allowance {
    /// Returns whether there was a call left.
    pub fn spend(&mut self, per_second: u32, now: Instant) -> bool {
        let used_until = self.0.unwrap_or(now).max(now) + Duration::from_secs(1) / per_second;
        (used_until <= now + BURST).then(|| self.0 = Some(used_until)).is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_burst_is_followed_by_the_rate_and_refusals_cost_nothing() {
        let (mut allowance, mut now) = (Allowance::default(), Instant::now());
        for (pause, granted) in [(0, 20), (1, 10), (60, 20)] {
            now += Duration::from_secs(pause);
            assert_eq!((0..100).filter(|_| allowance.spend(10, now)).count(), granted);
        }
    }
}
