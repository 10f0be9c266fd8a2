//! How a test is run again. A runner writes that into the data folder, and a service that shares the folder reads it.
//! No command ever crosses the API, so a caller can start only what this user's own runners have registered.

use std::{
    collections::BTreeMap,
    fs,
    io::Write,
    path::{Path, PathBuf},
    time::Duration,
};

use serde::{Deserialize, Serialize};
use touchline_proto::{Error, Reason, Result};

use crate::files::file_error;

/// Tells a rerun's runner which run to join.
pub const RUN_ID_VARIABLE: &str = "TOUCHLINE_RUN_ID";
/// Tells it the test's id, for a runner whose own filters cannot tell all tests apart.
pub const TEST_ID_VARIABLE: &str = "TOUCHLINE_TEST_ID";
/// Stands for the service's token in a registered variable.
const TOKEN_MARK: &str = "<the service's token>";
const FOLDER: &str = "reruns";
const CREDENTIAL_WORDS: [&str; 10] =
    ["MASKED_", "PASS", "PWD", "SECRET", "TOKEN", "KEY", "AUTH_", "CREDENTIAL", "COOKIE", "_PW"];

/// One line of a run's file. A later one adds to those before it.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Registration {
    pub folder: Option<PathBuf>,
    pub env: BTreeMap<String, String>,
    /// The program and its arguments, by the test's id.
    pub commands: BTreeMap<String, Vec<String>>,
    /// The service's. A variable that holds it, as a WebDriver URL does, is stored without it.
    #[serde(skip_serializing)]
    pub token: String,
}

#[derive(Debug, Default)]
pub struct Rerun {
    pub folder: PathBuf,
    pub env: BTreeMap<String, String>,
    pub command: Vec<String>,
}

pub fn check_run_id(id: &str) -> Result<()> {
    let is_sound =
        (1..=64).contains(&id.len()) && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    is_sound
        .then_some(())
        .ok_or_else(|| Error::invalid(format!("a run's id is 1 to 64 letters, digits, - and _, not {id:?}")))
}

fn file(data_dir: &Path, run_id: &str) -> Result<PathBuf> {
    check_run_id(run_id).map(|()| data_dir.join(FOLDER).join(run_id))
}

fn is_credential(name: &str, value: &str) -> bool {
    let has_user =
        value.split_once("://").is_some_and(|(_, rest)| rest.split('/').next().is_some_and(|host| host.contains('@')));
    has_user || CREDENTIAL_WORDS.iter().any(|word| name.to_uppercase().contains(word))
}

/// Variables that look like credentials are left out: a rerun has those of the service.
pub fn register(data_dir: &Path, run_id: &str, mut registration: Registration) -> Result<()> {
    let token = &registration.token;
    registration.env.retain(|name, value| {
        let is_in_url = value.contains(&format!(":{token}@"));
        let holds_token = !token.is_empty() && (value == token || is_in_url);
        if holds_token {
            *value = if is_in_url {
                value.replace(&format!(":{token}@"), &format!(":{TOKEN_MARK}@"))
            } else {
                TOKEN_MARK.into()
            };
        }
        holds_token || !is_credential(name, value)
    });
    let file = file(data_dir, run_id)?;
    let append = || {
        fs::create_dir_all(data_dir.join(FOLDER))?;
        let mut options = fs::OpenOptions::new();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        options
            .append(true)
            .create(true)
            .open(&file)?
            .write_all((serde_json::to_string(&registration)? + "\n").as_bytes())
    };
    append().map_err(|error| file_error("write", &file, error))
}

pub fn is_registered(data_dir: &Path, run_id: &str) -> bool {
    file(data_dir, run_id).is_ok_and(|file| file.is_file())
}

pub fn find(data_dir: &Path, run_id: &str, test_id: &str, token: &str) -> Result<Rerun> {
    let lines = fs::read_to_string(file(data_dir, run_id)?).unwrap_or_default();
    let mut found = Rerun::default();
    for mut line in lines.lines().filter_map(|line| serde_json::from_str::<Registration>(line).ok()) {
        found.env.append(&mut line.env);
        found.folder = line.folder.unwrap_or(found.folder);
        found.command = line.commands.remove(test_id).unwrap_or(found.command);
    }
    found.env.values_mut().for_each(|value| *value = value.replace(TOKEN_MARK, token));
    found.env.insert(TEST_ID_VARIABLE.into(), test_id.into());
    let message = format!("no runner that shares this service's data folder has registered a rerun of {test_id:?}");
    if found.command.is_empty() { Err(Error::new(Reason::NotFound, message)) } else { Ok(found) }
}

/// Removes the registrations that are older than `age`, of runs that have gone.
pub fn forget(data_dir: &Path, age: Duration, has_gone: impl Fn(&str) -> bool) {
    for entry in fs::read_dir(data_dir.join(FOLDER)).into_iter().flatten().flatten() {
        let written = entry.metadata().and_then(|metadata| metadata.modified());
        if written.is_ok_and(|time| time.elapsed().is_ok_and(|since| since > age))
            && has_gone(&entry.file_name().to_string_lossy())
        {
            let _ = fs::remove_file(entry.path());
        }
    }
}
