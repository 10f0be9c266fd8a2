//! Apps that clients have staged. Appium may be on another machine, so it downloads them, from a URL that cannot be
//! guessed.

use std::{
    collections::HashMap,
    io,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use axum::Router;
use futures::{Stream, TryStreamExt};
use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use tokio::{
    fs,
    io::AsyncWriteExt,
    net::{TcpListener, UdpSocket, lookup_host},
    time::Instant,
};
use touchline_drivers::webdriver::Server;
use touchline_engine::Access;
use touchline_proto::{Error, Reason, Result, v1::app::Source};
use tower_http::services::ServeDir;
use uuid::Uuid;

use crate::{
    cluster::{self, Cluster},
    config::Config,
};

/// An .app is a folder, and comes as a zip.
const ENDINGS: [&str; 5] = [".apk", ".apks", ".ipa", ".app", ".zip"];
const MAX_APP_BYTES: u64 = 4 << 30;
const MAX_BYTES_IN_ALL: u64 = 16 << 30;
const LIFETIME: Duration = Duration::from_secs(3600);

pub struct Apps {
    folder: PathBuf,
    access: Access,
    cluster: Option<Arc<Cluster>>,
    /// Part of each id, so that having an app is not enough to know its URL.
    salt: Uuid,
    staged: Mutex<HashMap<String, Staged>>,
    /// One for each of this machine's addresses that an Appium server has needed.
    listeners: tokio::sync::Mutex<HashMap<IpAddr, SocketAddr>>,
}

struct Staged {
    /// As the client called it.
    name: String,
    /// Appium goes by the ending.
    file: String,
    bytes: u64,
    last_used: Instant,
    /// Those under which other replicas have staged it.
    foreign_ids: Vec<String>,
}

fn unstored(error: io::Error) -> Error {
    Error::internal(format!("the app cannot be stored: {error}"))
}

/// This machine's address on the way to `server`. Connecting a UDP socket sends nothing.
async fn address_towards(server: &Server) -> io::Result<IpAddr> {
    if server.is_local() {
        return Ok(Ipv4Addr::LOCALHOST.into());
    }
    let peer = lookup_host(server.authority()).await?.next().ok_or(io::ErrorKind::AddrNotAvailable)?;
    let any: IpAddr = if peer.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
    let socket = UdpSocket::bind((any, 0)).await?;
    socket.connect(peer).await?;
    Ok(socket.local_addr()?.ip())
}

/// Otherwise it is a path on Appium's machine.
pub fn is_app_url(location: &str) -> bool {
    // A single letter is a drive of Windows.
    url::Url::parse(location).is_ok_and(|url| url.scheme().len() > 1 && url.scheme() != "file")
}

impl Apps {
    pub fn new(folder: PathBuf, access: Access, cluster: Option<Arc<Cluster>>) -> Self {
        Self { folder, access, cluster, salt: Uuid::new_v4(), staged: Mutex::default(), listeners: Default::default() }
    }

    pub fn routes(&self) -> Router {
        Router::new().nest_service("/apps", ServeDir::new(&self.folder).append_index_html_on_directories(false))
    }

    /// The same app gets the same id, and so Appium downloads it once.
    pub async fn stage(&self, name: &str, mut chunks: impl Stream<Item = Result<Vec<u8>>> + Unpin) -> Result<String> {
        let ending = ENDINGS.into_iter().find(|ending| name.to_lowercase().ends_with(ending));
        let ending = ending
            .ok_or_else(|| Error::invalid(format!("an app is a {} file, and {name:?} is none", ENDINGS.join(", "))))?;
        let room = MAX_BYTES_IN_ALL.saturating_sub(self.sweep()).min(MAX_APP_BYTES);
        fs::create_dir_all(&self.folder).await.map_err(unstored)?;
        let (file, draft) =
            tempfile::Builder::new().rand_bytes(32).tempfile_in(&self.folder).map_err(unstored)?.into_parts();
        let (mut file, mut bytes) = (fs::File::from_std(file), 0);
        let mut hash = Sha256::new_with_prefix(self.salt).chain_update(name);
        while let Some(chunk) = chunks.try_next().await? {
            bytes += chunk.len() as u64;
            if bytes > room {
                return Err(Error::new(
                    Reason::LimitExceeded,
                    format!("there is room for an app of {} MiB", room >> 20),
                ));
            }
            hash.update(&chunk);
            file.write_all(&chunk).await.map_err(unstored)?;
        }
        file.flush().await.map_err(unstored)?;
        if bytes == 0 {
            return Err(Error::invalid(format!("{name} is empty")));
        }
        let id = cluster::id_prefix(self.cluster.as_deref()) + &hex::encode(&hash.finalize()[..16]);
        let (file, mut staged) = (format!("{id}{}", ending.replace(".app", ".zip")), self.staged.lock());
        if !staged.contains_key(&id) {
            draft.persist(self.folder.join(&file)).map_err(|failure| unstored(failure.error))?;
        }
        let foreign_ids = staged.remove(&id).map(|known| known.foreign_ids).unwrap_or_default();
        staged
            .insert(id.clone(), Staged { name: name.to_owned(), file, bytes, last_used: Instant::now(), foreign_ids });
        Ok(id)
    }

    /// Returns the size of those that stay.
    pub(super) fn sweep(&self) -> u64 {
        let mut staged = self.staged.lock();
        for (_, unused) in staged.extract_if(|_, app| app.last_used.elapsed() > LIFETIME) {
            let _ = std::fs::remove_file(self.folder.join(unused.file));
        }
        staged.values().map(|app| app.bytes).sum()
    }

    fn with_staged<T>(&self, id: &str, read: impl FnOnce(&mut Staged) -> T) -> Result<T> {
        let mut staged = self.staged.lock();
        let missing = || Error::new(Reason::NotFound, format!("no staged app has the id {id:?}; stage it again"));
        let found =
            staged.iter_mut().find(|(own, app)| *own == id || app.foreign_ids.iter().any(|foreign| foreign == id));
        let (_, app) = found.ok_or_else(|| missing().with("staged_id", id))?;
        app.last_used = Instant::now();
        Ok(read(app))
    }

    /// As the client called it, and as it is served.
    pub fn names(&self, id: &str) -> Result<(String, String)> {
        self.with_staged(id, |staged| (staged.name.clone(), staged.file.clone()))
    }

    /// Copies an app that was staged on another replica, unless that has been done.
    async fn fetch(&self, id: &str) -> Result<()> {
        if let Some(cluster) = self.cluster.as_ref().filter(|_| self.names(id).is_err())
            && let Some((name, chunks)) = cluster.fetch_app(id).await
        {
            self.with_staged(&self.stage(&name, chunks).await?, |copy| copy.foreign_ids.push(id.to_owned()))?;
        }
        Ok(())
    }

    /// Where the client has the app.
    pub fn origin(&self, app: &Source) -> Source {
        match app {
            Source::StagedId(id) => self.with_staged(id, |it| Source::Location(it.name.clone())).unwrap_or(app.clone()),
            Source::Location(_) => app.clone(),
        }
    }

    pub(super) fn check(&self, app: &Source) -> Result<()> {
        match app {
            Source::StagedId(id) if self.cluster.as_ref().is_some_and(|it| it.owner_of(id).is_some()) => Ok(()),
            Source::StagedId(id) => self.with_staged(id, |_| ()),
            Source::Location(location) if self.access == Access::Private || is_app_url(location) => Ok(()),
            Source::Location(location) => Err(Error::new(
                Reason::PermissionDenied,
                format!(
                    "{location:?} is no URL and no file of the client's; only a private service takes a path on Appium's machine"
                ),
            )),
        }
    }

    /// Where `server` finds it.
    pub(super) async fn location(&self, app: &Source, server: &Server, config: &Config) -> Result<String> {
        let file = match app {
            Source::Location(location) => return Ok(location.clone()),
            Source::StagedId(id) => self.fetch(id).await.and_then(|()| self.names(id))?.1,
        };
        let unserved = |error| Error::new(Reason::Unavailable, format!("cannot serve the app to {server}: {error}"));
        let base = match config.public_url.clone().filter(|_| self.access == Access::Shared) {
            Some(url) => url,
            None => format!("http://{}", self.listen_for(server).await.map_err(unserved)?),
        };
        Ok(format!("{base}/apps/{file}"))
    }

    async fn listen_for(&self, server: &Server) -> io::Result<SocketAddr> {
        let (ip, mut listeners) = (address_towards(server).await?, self.listeners.lock().await);
        if let Some(address) = listeners.get(&ip) {
            return Ok(*address);
        }
        let listener = TcpListener::bind((ip, 0)).await?;
        let address = listener.local_addr()?;
        tokio::spawn(axum::serve(listener, self.routes()).into_future());
        listeners.insert(ip, address);
        Ok(address)
    }
}
