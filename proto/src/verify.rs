//! The rules of a verification, which a client checks before it starts any browser.

use std::time::Duration;

use crate::{Error, Result, clip, from_wire, mask_credentials, v1::VerifyRequest};

const MAX_ASSERTIONS: usize = 50;
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

fn check_url(url: &str) -> Result<()> {
    let shown = || format!("{:?}", clip(&mask_credentials(url), 200));
    if !["http://", "https://"].iter().any(|scheme| url.to_lowercase().starts_with(scheme)) {
        return Err(Error::invalid(format!("url starts with http:// or https://, and {} does not", shown())));
    }
    url::Url::parse(url).map(drop).map_err(|error| Error::invalid(format!("url {} is not a URL: {error}", shown())))
}

impl VerifyRequest {
    /// Gives the time that it has.
    pub fn check(&self) -> Result<Duration> {
        if !self.url.is_empty() {
            check_url(self.url.trim())?;
        }
        if !(1..=MAX_ASSERTIONS).contains(&self.assertions.len()) {
            return Err(Error::invalid(format!(
                "assertions has 1 to {MAX_ASSERTIONS} expressions, not {}",
                self.assertions.len()
            )));
        }
        if let Some(place) = self.assertions.iter().position(|assertion| assertion.trim().is_empty()) {
            return Err(Error::invalid(format!("assertion {} is empty", place + 1)));
        }
        match self.timeout.map_or(Ok(DEFAULT_TIMEOUT), |timeout| from_wire("timeout", timeout))? {
            time if (1.0..=300.0).contains(&time.as_secs_f64()) => Ok(time),
            time => Err(Error::invalid(format!("timeout is between 1 and 300 seconds, not {time:?}"))),
        }
    }
}

/// Such as "1 of 3 assertions failed".
pub fn tally(failed: usize, all: usize, noun: &str) -> String {
    match (failed, all) {
        (0, 1) => format!("The {noun} passed"),
        (_, 1) => format!("The {noun} failed"),
        (0, _) => format!("All {all} {noun}s passed"),
        _ => format!("{failed} of {all} {noun}s failed"),
    }
}
