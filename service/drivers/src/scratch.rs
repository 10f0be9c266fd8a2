//! A service's temporary files. A lock marks the folder as in use, so what a killed service left can be swept.

use std::{
    env,
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

use tempfile::TempDir;
use touchline_proto::Error;

const PREFIX: &str = "touchline-";
const LOCK: &str = "touchline.lock";
/// Sockets go in here, ours and Chromium's, and a socket's path has about 100 bytes.
const MAX_PARENT_BYTES: usize = 32;

pub struct Scratch {
    folder: TempDir,
    _lock: File,
    made: AtomicU64,
}

impl Scratch {
    pub fn create() -> io::Result<Self> {
        let too_long = cfg!(unix) && env::temp_dir().as_os_str().len() > MAX_PARENT_BYTES;
        let parent = if too_long { PathBuf::from("/tmp") } else { env::temp_dir() };
        sweep(&parent);
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let folder = builder.prefix(PREFIX).tempdir_in(parent)?;
        // It gets its name only once it is held, or another service could sweep it in between.
        let unnamed = folder.path().join("new");
        let lock = File::create(&unnamed)?;
        lock.lock()?;
        fs::rename(unnamed, folder.path().join(LOCK))?;
        Ok(Self { folder, _lock: lock, made: AtomicU64::new(0) })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub(crate) fn session_folder(&self) -> Result<PathBuf, Error> {
        self.new_folder().map_err(|error| Error::internal(format!("no folder for the session: {error}")))
    }

    pub(crate) fn new_folder(&self) -> io::Result<PathBuf> {
        let folder = self.path().join(self.made.fetch_add(1, Relaxed).to_string());
        fs::create_dir(&folder).map(|()| folder)
    }
}

fn sweep(parent: &Path) {
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        let is_ours = entry.file_name().to_string_lossy().starts_with(PREFIX)
            && entry.file_type().is_ok_and(|kind| kind.is_dir());
        if is_ours && File::open(entry.path().join(LOCK)).is_ok_and(|lock| lock.try_lock().is_ok()) {
            // Another service may be sweeping it too.
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}

/// Removes a folder that processes were writing to until a moment ago.
pub(crate) async fn remove(folder: &Path) {
    for attempt in 1..=10 {
        match tokio::fs::remove_dir_all(folder).await {
            Err(error) if error.kind() != io::ErrorKind::NotFound && attempt == 10 => {
                tracing::warn!(folder = %folder.display(), %error, "could not remove a folder");
            }
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                tokio::time::sleep(std::time::Duration::from_millis(50)).await
            }
            _ => return,
        }
    }
}
