//! A service of the client's own. It ends when its standard input has anything to read or is closed, so it cannot
//! outlive even a killed client.

use std::{
    env,
    io::{BufRead, BufReader, Write},
    path::PathBuf,
    process::{ChildStdin, Command, Stdio},
    thread,
    time::Duration,
};

use tokio::{
    sync::{oneshot, watch},
    time::timeout,
};
use touchline_proto::{Error, Reason, Result};

use crate::{Options, token};

const START_TIME: Duration = Duration::from_secs(30);
const STOP_TIME: Duration = Duration::from_secs(15);

pub(crate) struct PrivateService {
    pub address: String,
    pub token: String,
    lifeline: ChildStdin,
    /// Its process id, until it exits.
    running: watch::Receiver<Option<u32>>,
}

fn find_program() -> Result<PathBuf> {
    let beside = env::current_exe().ok().and_then(|own| which::which(own.with_file_name("touchline")).ok());
    beside.or_else(|| which::which("touchline").ok()).ok_or_else(|| {
        Error::new(Reason::Unavailable, "the touchline program was not found; put it on PATH, or set TOUCHLINE_URL")
    })
}

impl PrivateService {
    pub async fn start(options: &Options) -> Result<Self> {
        let program = options.program.clone().map_or_else(find_program, Ok)?;
        let failed = |why: &dyn std::fmt::Display| {
            Error::new(Reason::Unavailable, format!("{} did not start: {why}", program.display()))
        };
        let token = token::generate();
        let mut command = Command::new(&program);
        command.args(["serve", "--private"]).args(options.restricted.then_some("--restricted"));
        command.envs(options.env.iter().cloned()).env(token::VARIABLE, &token);
        // Ctrl-C at a terminal is for the client, which may still want to use the service.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().map_err(|error| failed(&error))?;
        let pipes = child.stdin.take().zip(child.stdout.take());
        let (lifeline, stdout) = pipes.ok_or_else(|| failed(&"it has no pipes"))?;
        let ((announce, announced), (exited, running)) = (oneshot::channel(), watch::channel(Some(child.id())));
        // Not tokio's processes, whose SIGCHLD handler would contend with that of a host such as Node.
        thread::spawn(move || {
            let _ = announce.send(BufReader::new(stdout).lines().next());
            let _ = child.wait();
            exited.send_replace(None);
        });
        let address = timeout(START_TIME, announced).await.map_err(|error| failed(&error))?.ok().flatten();
        let address = address.and_then(Result::ok).ok_or_else(|| failed(&"it exited; see its error output"))?;
        Ok(Self { address, token, lifeline, running })
    }

    pub fn process_id(&self) -> Option<u32> {
        *self.running.borrow()
    }

    pub async fn stop(&self) {
        self.ask_to_stop();
        let _ = timeout(STOP_TIME, self.running.clone().wait_for(Option::is_none)).await;
    }

    /// Closing the pipe would not do while a forked child of ours holds it too.
    fn ask_to_stop(&self) {
        if self.process_id().is_some() {
            let _ = (&self.lifeline).write_all(b"\n");
        }
    }
}

impl Drop for PrivateService {
    fn drop(&mut self) {
        self.ask_to_stop();
    }
}
