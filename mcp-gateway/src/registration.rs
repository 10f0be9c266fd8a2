//! `setup` and `uninstall`: this program's entry in Claude's configuration. All else in the file stays as it is.

use std::{
    env, fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail};
use serde_json::{Map, Value, json, value::RawValue};

const NAME: &str = "touchline";
const SERVERS: &str = "mcpServers";

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Client {
    /// Claude Code, in all of this user's projects
    Code,
    /// Claude Desktop
    Desktop,
}

/// An object whose values keep their spelling, so that no number is rounded.
type Fields = indexmap::IndexMap<String, Box<RawValue>>;

impl Client {
    fn name(self) -> &'static str {
        ["Claude Code", "Claude Desktop"][self as usize]
    }

    fn file(self) -> Result<PathBuf> {
        let folders = directories::BaseDirs::new().context("this user has no home folder")?;
        let named = env::var_os("CLAUDE_CONFIG_DIR").filter(|folder| !folder.is_empty()).map(PathBuf::from);
        let file = match self {
            Self::Code => named.unwrap_or_else(|| folders.home_dir().to_owned()).join(".claude.json"),
            Self::Desktop => folders.config_dir().join("Claude/claude_desktop_config.json"),
        };
        // A link stays a link.
        Ok(file.canonicalize().unwrap_or(file))
    }
}

fn read(file: &Path) -> Result<(Fields, Map<String, Value>)> {
    let text = match fs::read(file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
        bytes => touchline_sdk::decode_text(&bytes?).map_err(anyhow::Error::msg)?,
    };
    let all: Fields = if text.trim().is_empty() { Fields::new() } else { serde_json::from_str(&text)? };
    let servers = all.get(SERVERS).map(|servers| serde_json::from_str::<Option<_>>(servers.get())).transpose();
    Ok((all.clone(), servers.with_context(|| format!("{SERVERS} is not an object"))?.flatten().unwrap_or_default()))
}

/// Returns whether `change` has changed anything.
fn edit(file: &Path, change: impl FnOnce(&mut Map<String, Value>)) -> Result<bool> {
    let (mut all, before) =
        read(file).with_context(|| format!("{} is left as it is, since it cannot be read", file.display()))?;
    let mut servers = before.clone();
    change(&mut servers);
    if servers == before {
        return Ok(false);
    }
    all.insert(SERVERS.into(), RawValue::from_string(format!("{:#}", Value::from(servers)).replace('\n', "\n  "))?);
    let write = || {
        let folder = file.parent().unwrap_or(file);
        fs::create_dir_all(folder)?;
        let mut draft = tempfile::NamedTempFile::new_in(folder)?;
        writeln!(draft, "{}", serde_json::to_string_pretty(&all)?)?;
        if let Ok(former) = fs::metadata(file) {
            draft.as_file().set_permissions(former.permissions())?;
        }
        draft.as_file().sync_all()?;
        io::Result::Ok(draft.persist(file)?)
    };
    write().map(|_| true).with_context(|| format!("cannot write {}", file.display()))
}

/// An entry that is there keeps its `env`, and its `args` unless new ones are given.
pub fn setup(client: Client, args: Vec<String>) -> Result<()> {
    let (file, program) = (client.file()?, env::current_exe()?);
    let Some(program) = program.to_str() else { bail!("the path {} is not Unicode", program.display()) };
    let is_changed = edit(&file, |servers| {
        let entry = servers.entry(NAME).or_insert(Value::Null);
        if entry.get("command").is_none() {
            *entry = json!({ "command": "", "args": [] });
        }
        entry["command"] = program.into();
        if !args.is_empty() {
            entry["args"] = args.into();
        }
    })?;
    match is_changed {
        true => println!("Registered {NAME} in {}. Restart {} to use it.", file.display(), client.name()),
        false => println!("{NAME} is already registered in {}.", file.display()),
    }
    Ok(())
}

/// With no client named, from both.
pub fn uninstall(client: Option<Client>) -> Result<()> {
    for client in client.map_or(vec![Client::Code, Client::Desktop], |client| vec![client]) {
        let file = client.file()?;
        match edit(&file, |servers| drop(servers.shift_remove(NAME)))? {
            true => println!("Removed {NAME} from {}.", file.display()),
            false => println!("{NAME} is not registered with {}.", client.name()),
        }
    }
    Ok(())
}
