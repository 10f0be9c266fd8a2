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
/// Runs a program, and ends its whole process group when our end of the shell's input closes. The system closes that
/// even if we are killed. The first signal lets an X server remove its socket. `run` starts the program.
#[cfg(unix)]
const LEASH: &str = r#"stop() { trap '' TERM; kill -TERM 0; exec >&- 2>&-; sleep 1; kill -KILL 0; }
run "$@" </dev/null & trap '' TERM; exec >&- 2>&-; read -r _; stop"#;
const UNTIL_IT_EXITS: &str = r#"run() { "$@"; stop; }"#;
const TELLING_ITS_EXIT: &str = r#"run() { "$@" >/dev/null; echo $?; }"#;
const EXIT_TIME: Duration = Duration::from_millis(500);

/// A program with all that it starts. Dropping it ends them.
pub(crate) struct Leashed {
    child: Child,
    stderr: JoinHandle<String>,
}

impl Leashed {
    /// What the program has started ends with it.
    pub fn command(program: impl AsRef<OsStr>) -> Command {
        Self::wrapped(UNTIL_IT_EXITS, program)
    }

    /// For a program that may start another and exit, as the launchers of many apps do. See [`Self::exit_code`].
    pub fn launcher(program: impl AsRef<OsStr>) -> Command {
        let mut command = Self::wrapped(TELLING_ITS_EXIT, program);
        #[cfg(unix)]
        command.stdout(Stdio::piped());
        #[cfg(not(unix))]
        command.stdin(Stdio::null());
        command
    }

    #[cfg_attr(not(unix), allow(unused_variables))]
    fn wrapped(run: &str, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(if cfg!(unix) { OsStr::new("/bin/sh") } else { program.as_ref() });
        #[cfg(unix)]
        command.args(["-c", &format!("{run}\n{LEASH}"), "touchline"]).arg(program).process_group(0);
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

    /// Waits for the exit of a program from [`Self::launcher`]. It can be asked once.
    pub async fn exit_code(&mut self) -> Option<i32> {
        match self.take_stdout() {
            Some(told) => BufReader::new(told).lines().next_line().await.ok()??.parse().ok(),
            None => self.child.wait().await.ok()?.code(),
        }
    }

    /// Whether a process is the program, or on Unix one that it has started.
    pub fn owner_test(&self) -> impl Fn(u32) -> bool + use<> {
        let own = self.child.id();
        move |pid| own.is_some() && group_of(pid) == own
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

#[cfg(unix)]
fn group_of(pid: u32) -> Option<u32> {
    let group = rustix::process::getpgid(Some(rustix::process::Pid::from_raw(pid.try_into().ok()?)?)).ok()?;
    group.as_raw_pid().try_into().ok()
}

#[cfg(not(unix))]
fn group_of(pid: u32) -> Option<u32> {
    Some(pid)
}

/// Windows has no groups, but knows which process has started which.
#[cfg(not(unix))]
pub(crate) fn kill_group(leader: Option<u32>) {
    if let Some(id) = leader {
        let mut command = std::process::Command::new("taskkill");
        let _ =
            command.args(["/F", "/T", "/PID", &id.to_string()]).stdout(Stdio::null()).stderr(Stdio::null()).status();
    }
}

#[cfg(unix)]
pub(crate) fn kill_group(leader: Option<u32>) {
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
        let message = "a headed browser needs a display; give one, or set DISPLAY";
        return Err(Error::new(Reason::Unavailable, message).with("missing", "display"));
    }
    Ok(())
}
