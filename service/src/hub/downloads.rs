//! Selenium's managed downloads: a client lists, fetches and deletes what its browser has saved.

use std::{
    fs,
    io::{self, Cursor},
    path::{Path, PathBuf},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use http::Method;
use serde_json::{Value, json};
use touchline_drivers::{json::Fields, relay::Command};
use zip::{ZipWriter, write::SimpleFileOptions};

use super::reply::{Code, Refusal};

/// Without those that are still arriving. Firefox holds the name of one with an empty file.
fn names(folder: &Path) -> io::Result<Vec<String>> {
    let all: Vec<_> = fs::read_dir(folder)?.flatten().filter_map(|it| it.file_name().into_string().ok()).collect();
    let is_arriving = |name: &str| name.ends_with(".crdownload") || name.ends_with(".part") || name.starts_with('.');
    let is_held = |name: &str| {
        all.iter().any(|it| it.ends_with(".part")) && fs::metadata(folder.join(name)).is_ok_and(|it| it.len() == 0)
    };
    let mut names: Vec<_> = all.iter().filter(|name| !is_arriving(name) && !is_held(name)).cloned().collect();
    names.sort();
    Ok(names)
}

fn zipped(folder: &Path, name: &str) -> io::Result<String> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    zip.start_file(name, SimpleFileOptions::default())?;
    io::copy(&mut fs::File::open(folder.join(name))?, &mut zip)?;
    Ok(BASE64_STANDARD.encode(zip.finish()?.into_inner()))
}

pub async fn serve(folder: Option<PathBuf>, command: Command) -> Result<Value, Refusal> {
    let unasked = || Refusal::invalid("the session was opened without se:downloadsEnabled");
    let unread = |error: io::Error| Refusal::new(Code::UnknownError, format!("the downloads cannot be read: {error}"));
    let folder = folder.ok_or_else(unasked)?;
    let work = move || {
        let (names, name) = (names(&folder).map_err(unread)?, command.parameters.text("name"));
        match command.method {
            Method::POST if names.iter().any(|known| known == name) => {
                Ok(json!({ "filename": name, "contents": zipped(&folder, name).map_err(unread)? }))
            }
            Method::POST => Err(Refusal::invalid(format!("there is no download {name:?}; there are {names:?}"))),
            Method::DELETE => {
                names.iter().try_for_each(|name| fs::remove_file(folder.join(name))).map_err(unread)?;
                Ok(Value::Null)
            }
            _ => Ok(json!({ "names": names })),
        }
    };
    tokio::task::spawn_blocking(work).await.map_err(|error| unread(error.into()))?
}
