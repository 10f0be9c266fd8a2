//! What this machine can tell and show.

use std::{process::Stdio, time::Duration};

use tokio::{process::Command, time::timeout};

const PATIENCE: Duration = Duration::from_secs(3);

/// `None` if the program is missing, fails or hangs.
pub(super) async fn output(program: &str, args: &[&str]) -> Option<String> {
    let run = Command::new(program).args(args).stdin(Stdio::null()).kill_on_drop(true).output();
    let output = timeout(PATIENCE, run).await.ok()?.ok().filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

/// A machine without a desktop shows nothing.
pub(super) async fn notify(text: &str) {
    if cfg!(target_os = "macos") {
        let script = "on run words\ndisplay notification (item 1 of words) with title \"Touchline\"\nend run";
        output("osascript", &["-e", script, "--", text]).await;
    } else {
        output("notify-send", &["--", "Touchline", text]).await;
    }
}
