//! A service of the client's own. It ends when its standard input does, so it cannot outlive even a killed client.

use std::{env, path::PathBuf, process::Stdio, sync::Mutex, time::Duration};

use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::{ChildStdin, Command},
    sync::watch,
    time::timeout,
};
use touchline_proto::{Error, Reason, Result};

use crate::{Options, token};

const START_TIME: Duration = Duration::from_secs(30);
const STOP_TIME: Duration = Duration::from_secs(15);

pub(crate) struct PrivateService {
    pub address: String,
    pub token: String,
    lifeline: Mutex<Option<ChildStdin>>,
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
        command
            .envs(options.env.iter().cloned())
            .env(token::VARIABLE, &token)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        // Ctrl-C at a terminal is for the client, which may still want to use the service.
        #[cfg(unix)]
        command.process_group(0);
        let mut child = command.spawn().map_err(|error| failed(&error))?;
        let (lifeline, stdout) = (child.stdin.take(), child.stdout.take().ok_or_else(|| failed(&"it has no output"))?);
        let (exited, running) = watch::channel(child.id());
        tokio::spawn(async move {
            let _ = child.wait().await;
            exited.send_replace(None);
        });
        let announced =
            timeout(START_TIME, BufReader::new(stdout).lines().next_line()).await.map_err(|error| failed(&error))?;
        let address =
            announced.map_err(|error| failed(&error))?.ok_or_else(|| failed(&"it exited; see its error output"))?;
        Ok(Self { address, token, lifeline: Mutex::new(lifeline), running })
    }

    pub fn process_id(&self) -> Option<u32> {
        *self.running.borrow()
    }

    pub async fn stop(&self) {
        drop(self.lifeline.lock().ok().and_then(|mut lifeline| lifeline.take()));
        let _ = timeout(STOP_TIME, self.running.clone().wait_for(Option::is_none)).await;
    }
}
