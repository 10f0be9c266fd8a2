//! Programs that must not outlive the service.

use std::{env, ffi::OsStr, io, process::Stdio, time::Duration};

use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::{Child, ChildStderr, ChildStdout, Command},
    task::JoinHandle,
    time::timeout,
};
use touchline_proto::{Error, Reason, Result};

const LAST_WORDS: usize = 5;
/// Runs a program, and ends its whole process group when it exits or our end of the shell's input closes. The system
/// closes that even if we are killed. The first signal lets an X server remove its socket.
const LEASH: &str = r#"stop() { trap '' TERM; kill -TERM 0; exec >&- 2>&-; sleep 1; kill -KILL 0; }
( "$@" </dev/null; stop ) & trap '' TERM; exec >&- 2>&-; read -r _; stop"#;
const EXIT_TIME: Duration = Duration::from_millis(500);

/// A program with all that it starts. Dropping it ends them.
pub(crate) struct Leashed {
    child: Child,
    stderr: JoinHandle<String>,
}

impl Leashed {
    pub fn command(program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(if cfg!(unix) { OsStr::new("/bin/sh") } else { program.as_ref() });
        #[cfg(unix)]
        command.args(["-c", LEASH, "touchline"]).arg(program).process_group(0);
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).kill_on_drop(cfg!(not(unix)));
        command.env_remove("TOUCHLINE_TOKEN");
        command
    }

    /// `command` is from [`Self::command`].
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        let mut child = command.spawn()?;
        Ok(Self { stderr: tokio::spawn(last_words(child.stderr.take())), child })
    }

    pub fn take_stdout(&mut self) -> Option<ChildStdout> {
        self.child.stdout.take()
    }

    pub fn has_exited(&self) -> bool {
        self.stderr.is_finished()
    }

    /// Returns the last lines of its error output.
    pub async fn end(mut self) -> String {
        drop(self.child.stdin.take());
        // The output ends when the last of them has gone.
        let words = timeout(EXIT_TIME, &mut self.stderr).await;
        kill_group(self.child.id());
        let _ = self.child.kill().await;
        let words = match words {
            Err(_) => timeout(EXIT_TIME, self.stderr).await,
            words => words,
        };
        words.ok().and_then(Result::ok).unwrap_or_default()
    }
}

pub(crate) fn kill_group(leader: Option<u32>) {
    #[cfg(unix)]
    if let Some(group) = leader.and_then(|id| rustix::process::Pid::from_raw(id.try_into().ok()?)) {
        // It fails when the group is empty already.
        let _ = rustix::process::kill_process_group(group, rustix::process::Signal::KILL);
    }
}

pub(crate) async fn last_words(stderr: Option<ChildStderr>) -> String {
    let mut kept = Vec::new();
    let Some(mut lines) = stderr.map(|stderr| BufReader::new(stderr).split(b'\n')) else { return String::new() };
    while let Ok(Some(line)) = lines.next_segment().await {
        kept.push(String::from_utf8_lossy(&line).into_owned());
        kept.drain(..kept.len().saturating_sub(LAST_WORDS));
    }
    kept.join("\n")
}

/// For a headed browser. `named` is the session's own display, if it has one.
pub(crate) fn has_display(named: &str) -> Result<()> {
    let is_set = ["DISPLAY", "WAYLAND_DISPLAY"].iter().any(|name| env::var_os(name).is_some());
    if cfg!(target_os = "linux") && named.is_empty() && !is_set {
        return Err(Error::new(Reason::Unavailable, "a headed browser needs a display; give one, or set DISPLAY"));
    }
    Ok(())
}
