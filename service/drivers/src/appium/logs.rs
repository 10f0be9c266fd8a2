//! The device's log, as the session's console.

use std::sync::Arc;

use serde_json::{Value, json};
use touchline_proto::v1::{ConsoleLevel, ConsoleMessage};

use super::Link;
use crate::{json::Fields, webdriver::Ask};

/// A phone can log thousands of lines a second. The latest are kept.
const MAX_LINES_AT_ONCE: usize = 500;
const CRASH_TAG: &str = "AndroidRuntime";

pub(super) struct Logs {
    link: Arc<Link>,
    /// Held during a fetch, which keeps the lines in order.
    is_offered: tokio::sync::Mutex<bool>,
}

/// `12-31 23:59:59.000  123  456 E Tag: text` as its level, tag and text.
fn logcat(line: &str) -> Option<(ConsoleLevel, &str, &str)> {
    let rest = (0..4).try_fold(line, |rest, _| Some(rest.trim_start().split_once(' ')?.1))?;
    let (letter, rest) = rest.trim_start().split_once(' ')?;
    let (tag, text) = rest.split_once(':')?;
    let level = match letter {
        "V" | "D" => ConsoleLevel::Debug,
        "I" => ConsoleLevel::Info,
        "W" => ConsoleLevel::Warning,
        "E" | "F" | "A" => ConsoleLevel::Error,
        _ => return None,
    };
    Some((level, tag.trim(), text.strip_prefix(' ').unwrap_or(text)))
}

fn messages<'l>(lines: impl Iterator<Item = &'l str>) -> Vec<ConsoleMessage> {
    let mut all: Vec<ConsoleMessage> = Vec::new();
    for line in lines {
        let syslog = || {
            if line.contains("<Error>") || line.contains("<Fault>") { ConsoleLevel::Error } else { ConsoleLevel::Info }
        };
        let (level, tag, text) = logcat(line).unwrap_or_else(|| (syslog(), "", line));
        let uncaught = tag == CRASH_TAG && text.starts_with("FATAL EXCEPTION");
        match all.last_mut() {
            // Appium's own server logs what it types.
            _ if tag == "appium" => {}
            Some(crash) if crash.uncaught && tag == CRASH_TAG && !uncaught => crash.text += &format!("\n{text}"),
            _ => {
                all.push(ConsoleMessage { id: 0, level: level.into(), text: text.into(), source: tag.into(), uncaught })
            }
        }
    }
    all
}

impl Logs {
    pub fn new(link: Arc<Link>) -> Self {
        Self { link, is_offered: true.into() }
    }

    /// Returns whether Appium was asked. It is not asked again once it has refused.
    pub async fn fetch(&self) -> bool {
        let mut is_offered = self.is_offered.lock().await;
        if !*is_offered {
            return false;
        }
        if let Err(is_outage) = self.take().await {
            *is_offered = is_outage;
        }
        true
    }

    pub fn kind(&self) -> &'static str {
        self.link.os.either("logcat", "syslog")
    }

    /// Records the entries that Appium has not given to anyone yet. The error tells whether there was an outage.
    pub async fn take(&self) -> Result<Vec<Value>, bool> {
        match self.link.remote.try_send(Ask::post("se/log", json!({ "type": self.kind() })).into_chore()).await {
            Ok(Value::Array(entries)) => {
                self.record(&entries);
                Ok(entries)
            }
            answer => Err(answer.is_err_and(|fault| fault.is_outage())),
        }
    }

    pub fn record(&self, entries: &[Value]) {
        let mut all = messages(entries.iter().map(|entry| entry.text("message")));
        let mut excess = all.len().saturating_sub(MAX_LINES_AT_ONCE);
        all.retain(|message| {
            excess = excess.saturating_sub(1);
            excess == 0 || message.uncaught
        });
        all.into_iter().for_each(|message| self.link.journal.record_device_log(message));
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_logcat_line_keeps_its_text(tag in "[A-Z][a-z.]{0,8}", text in r"\PC{0,30}") {
            let line = format!("12-31 23:59:59.000  123   456 W {tag}  : {text}");
            prop_assert_eq!(logcat(&line), Some((ConsoleLevel::Warning, &*tag, &*text)));
        }

        #[test]
        fn no_line_is_lost(line in "[ :EIé0-9]{0,24}") {
            prop_assert_eq!(messages([&*line].into_iter()).len(), 1);
        }
    }
}
