//! `setup` and `uninstall`: this program's entry in Claude's configuration. All else in the file stays as it is.

use std::{
    env, fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail};
use serde::Serialize;
use serde_json::{Value, json, value::RawValue};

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

#[derive(Serialize)]
#[serde(untagged)]
enum Part {
    Kept(Box<RawValue>),
    Servers(Fields),
}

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
        // A link stays a link, also one to a file that is not there yet.
        let dangling = |_| fs::read_link(&file).map(|target| file.with_file_name(target));
        Ok(file.canonicalize().or_else(dangling).unwrap_or(file))
    }
}

fn read(file: &Path) -> Result<(Fields, Fields)> {
    let text = match fs::read(file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
        bytes => touchline_sdk::decode_text(&bytes?).map_err(anyhow::Error::msg)?,
    };
    let all: Fields = if text.trim().is_empty() { Fields::new() } else { serde_json::from_str(&text)? };
    let servers = all.get(SERVERS).map(|servers| serde_json::from_str::<Option<_>>(servers.get())).transpose();
    Ok((all.clone(), servers.with_context(|| format!("{SERVERS} is not an object"))?.flatten().unwrap_or_default()))
}

/// `change` gives the entry that is to take the place of the one that is there. Returns whether the two differ.
fn edit(file: &Path, change: impl FnOnce(Option<Value>) -> Result<Option<Value>>) -> Result<bool> {
    let (all, mut servers) =
        read(file).with_context(|| format!("{} is left as it is, since it cannot be read", file.display()))?;
    let before = servers.get(NAME).map(|entry| serde_json::from_str(entry.get())).transpose()?;
    match change(before.clone())? {
        same if same == before => return Ok(false),
        Some(entry) => {
            servers.insert(NAME.into(), RawValue::from_string(format!("{entry:#}").replace('\n', "\n    "))?)
        }
        None => servers.shift_remove(NAME),
    };
    let mut all: indexmap::IndexMap<_, _> = all.into_iter().map(|(name, value)| (name, Part::Kept(value))).collect();
    all.insert(SERVERS.into(), Part::Servers(servers));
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
    let is_changed = edit(&file, |entry| {
        let mut entry = entry.unwrap_or_else(|| json!({ "command": program, "args": [] }));
        if entry["command"].as_str().is_none_or(|known| Path::new(known).file_stem() != Path::new(program).file_stem())
        {
            bail!(
                "{} has an entry {NAME} that does not start this program, and is left as it is; to replace that, run uninstall first",
                file.display()
            );
        }
        entry["command"] = program.into();
        if !args.is_empty() {
            entry["args"] = args.into();
        }
        Ok(Some(entry))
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
        match edit(&file, |_| Ok(None))? {
            true => println!("Removed {NAME} from {}.", file.display()),
            false => println!("{NAME} is not registered with {}.", client.name()),
        }
    }
    Ok(())
}
