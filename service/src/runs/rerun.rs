//! Runs a test again, with the command that its runner has registered on this machine.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom},
    process::Stdio,
    sync::Arc,
    time::Duration,
};

use tokio::process::{Child, Command};
use tokio_util::sync::CancellationToken;
use touchline_proto::{
    Error, Reason, Result,
    v1::{RerunTestRequest, Retention, Run},
};
use touchline_sdk::rerun::{self, Rerun};
use uuid::Uuid;

use super::Runs;
use crate::teams::{Principal, Role};

/// How long a runner gets to stop by itself.
const STOPPING_TIME: Duration = Duration::from_secs(10);
const KEPT_OUTPUT_BYTES: u64 = 4000;

impl Runs {
    pub fn mark_rerunnable(&self, run: Run, reader: &Principal) -> Run {
        Run { can_rerun: reader.role == Role::Operator && rerun::is_registered(&self.data_dir, &run.id), ..run }
    }

    pub async fn rerun(self: &Arc<Self>, RerunTestRequest { run_id, test_id }: RerunTestRequest) -> Result<Run> {
        let (data_dir, token) = (self.data_dir.clone(), self.token.clone());
        let (original, registered, output) = self
            .with_store(move |store| {
                let run = store.runs().get(&run_id)?;
                Ok((run, rerun::find(&data_dir, &run_id, &test_id, &token)?, store.scratch_file()?))
            })
            .await?;
        let run = Run {
            id: Uuid::new_v4().simple().to_string().split_off(20),
            name: original.name,
            runner: original.runner,
            retention: Retention::On.into(),
            rerun_of: original.id,
            ..Run::default()
        };
        self.join(run, |membership| {
            let (started, stop) = (start(&registered, &membership.run().id, &output), membership.stop.clone());
            async move {
                match started {
                    Ok(child) => see_out(child, stop, output).await.unwrap_or_else(|error| error.to_string()),
                    Err(error) => error.message,
                }
            }
        })
        .await
    }
}

fn start(Rerun { folder, env, command }: &Rerun, run_id: &str, output: &File) -> Result<Child> {
    let (program, arguments) =
        command.split_first().ok_or_else(|| Error::invalid("the registered command is empty"))?;
    let spawn = || {
        let mut runner = Command::new(program);
        runner
            .args(arguments)
            .current_dir(folder)
            .env_remove("TOUCHLINE_URL")
            .envs(env)
            .env(rerun::RUN_ID_VARIABLE, run_id);
        runner.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output.try_clone()?).kill_on_drop(true).spawn()
    };
    spawn().map_err(|error| {
        Error::new(Reason::Unavailable, format!("{program} did not start in {}: {error}", folder.display()))
    })
}

/// Gives how it ended, and the end of its output.
async fn see_out(mut child: Child, stop: CancellationToken, mut output: File) -> io::Result<String> {
    let overdue = async {
        stop.cancelled().await;
        tokio::time::sleep(STOPPING_TIME).await;
    };
    let status = tokio::select! {
        status = child.wait() => status?,
        () = overdue => return child.kill().await.map(|()| String::new()),
    };
    let mut tail = Vec::new();
    output.seek(SeekFrom::Start(output.metadata()?.len().saturating_sub(KEPT_OUTPUT_BYTES)))?;
    output.read_to_end(&mut tail)?;
    Ok(format!("The runner reported no test, and ended with {status}.\n\n{}", String::from_utf8_lossy(&tail).trim()))
}
