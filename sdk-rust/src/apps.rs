//! Sends apps to the service, each once.

use std::{
    collections::HashMap,
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use tempfile::NamedTempFile;
use tokio::time::Instant;
use touchline_proto::{
    Error, Result, to_wire,
    v1::{App, InstallAppRequest, InstallAppResponse, StageAppRequest, app::Source},
};
use walkdir::WalkDir;
use zip::{ZipWriter, write::SimpleFileOptions};

use crate::{Client, files::file_error};

/// The service keeps an app for an hour after its last use.
const REUSE_TIME: Duration = Duration::from_secs(50 * 60);
const INSTALL_TIME: Duration = Duration::from_secs(300);

/// Changes when the app is built again: its size, and the time of its newest part.
type Stamp = (u64, Option<SystemTime>);

/// The apps that a client has sent, by their paths.
pub(crate) type Staged = tokio::sync::Mutex<HashMap<PathBuf, (Stamp, String, Instant)>>;

fn stamp(path: &Path) -> io::Result<Stamp> {
    WalkDir::new(path).into_iter().try_fold((0, None), |(bytes, newest): Stamp, entry| {
        let metadata = entry?.metadata()?;
        Ok((bytes + metadata.len(), newest.max(metadata.modified().ok())))
    })
}

/// A simulator's app is a folder, which Appium takes as a zip with that folder at the top.
fn zipped(folder: &Path) -> io::Result<NamedTempFile> {
    let mut zip = ZipWriter::new(NamedTempFile::new()?);
    for entry in WalkDir::new(folder).sort_by_file_name() {
        let entry = entry?;
        let name = entry.path().strip_prefix(folder.parent().unwrap_or(folder)).map_err(io::Error::other)?;
        let options =
            SimpleFileOptions::default().compression_level(Some(1)).large_file(entry.metadata()?.len() >> 31 > 0);
        #[cfg(unix)]
        let options =
            options.unix_permissions(std::os::unix::fs::PermissionsExt::mode(&entry.metadata()?.permissions()));
        if entry.file_type().is_dir() {
            zip.add_directory_from_path(name, options)?;
        } else if entry.file_type().is_symlink() {
            zip.add_symlink_from_path(name, fs::read_link(entry.path())?, options)?;
        } else {
            zip.start_file_from_path(name, options)?;
            io::copy(&mut File::open(entry.path())?, &mut zip)?;
        }
    }
    Ok(zip.finish()?)
}

async fn off_thread<T: Send + 'static>(path: &Path, work: fn(&Path) -> io::Result<T>) -> Result<T> {
    let owned = path.to_owned();
    let done = tokio::task::spawn_blocking(move || work(&owned)).await;
    done.map_err(|error| Error::internal(error.to_string()))?.map_err(|error| file_error("read", path, error))
}

impl Client {
    /// Sends an app's file or `.app` folder to the service, unless it has it already, and returns its id.
    pub async fn stage_app(&self, path: &Path) -> Result<String> {
        let path: PathBuf =
            std::path::absolute(path).map_err(|error| file_error("read", path, error))?.components().collect();
        let is_folder = path.is_dir();
        if is_folder && !path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("app")) {
            return Err(file_error("install", &path, "it is a folder, and not an .app"));
        }
        let (stamp, mut staged) = (off_thread(&path, stamp).await?, self.staged_apps.lock().await);
        if let Some((_, id, _)) =
            staged.get(&path).filter(|(known, _, at)| *known == stamp && at.elapsed() < REUSE_TIME)
        {
            return Ok(id.clone());
        }
        let zip = if is_folder { Some(off_thread(&path, zipped).await?) } else { None };
        let first = StageAppRequest { name: path.display().to_string(), chunk: Vec::new() };
        let wrap = |chunk| StageAppRequest { name: String::new(), chunk };
        let id = self.send_file(zip.as_ref().map_or(&path, NamedTempFile::path), Some(first), wrap).await?.staged_id;
        staged.insert(path, (stamp, id.clone(), Instant::now()));
        Ok(id)
    }

    pub(crate) async fn install_app(&self, request: InstallAppRequest) -> Result<InstallAppResponse> {
        let timeout = request.timeout.or(Some(to_wire(INSTALL_TIME)));
        self.with_app(request.app.clone(), |app| self.call(InstallAppRequest { app, timeout, ..request.clone() })).await
    }

    /// Makes a call with `app`, which is staged first if its location is on this machine.
    pub(crate) async fn with_app<T, F: Future<Output = Result<T>>>(
        &self,
        app: Option<App>,
        call: impl Fn(Option<App>) -> F,
    ) -> Result<T> {
        let path = match app.as_ref().and_then(|app| app.source.as_ref()) {
            Some(Source::Location(location)) if Path::new(location).exists() => Path::new(location),
            _ => return call(app).await,
        };
        let attempt =
            || async { call(Some(App { source: Some(Source::StagedId(self.stage_app(path).await?)) })).await };
        match attempt().await {
            // The service has been restarted.
            Err(error) if error.metadata.contains_key("staged_id") => {
                self.staged_apps.lock().await.clear();
                attempt().await
            }
            result => result,
        }
    }
}
