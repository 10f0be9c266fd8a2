//! What the services of one machine share about devices: who holds one, the Appium session that was left on it, and
//! its ports. The system frees a lock when its process dies.

use std::{
    fs::{self, File, TryLockError},
    io::{self, Read, Seek, Write},
    path::PathBuf,
};

use sha2::{Digest, Sha256};
use touchline_drivers::webdriver::Server;

/// Appium's ranges have room for this many devices on a machine.
const PORT_SETS: u16 = 100;

/// Names a device, whichever server on its machine reaches it. It is a file's name.
#[derive(Debug, Clone, PartialEq)]
pub struct Key(String);

impl Key {
    pub fn new(server: &Server, device: &str) -> Self {
        let whole = format!("{} {}", server.machine(), device.to_lowercase());
        let readable = whole.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).take(80);
        Self(format!("{}-{}", readable.collect::<String>(), hex::encode(&Sha256::digest(&whole)[..6])))
    }
}

/// A session that has not been deleted.
#[derive(Debug, Clone, PartialEq)]
pub struct Leftover {
    /// Without credentials.
    pub server: String,
    pub session: String,
}

impl Leftover {
    fn parse(text: &str) -> Option<Self> {
        text.split_once('\n').map(|(server, session)| Self { server: server.into(), session: session.into() })
    }
}

#[derive(Clone)]
pub struct Locks(PathBuf);

#[derive(Debug)]
pub struct Lock(File);

impl Lock {
    fn read(&self) -> io::Result<String> {
        let (mut file, mut text) = (&self.0, String::new());
        file.rewind().and_then(|()| file.read_to_string(&mut text)).map(|_| text)
    }

    fn write(&self, text: &str) -> io::Result<()> {
        let mut file = &self.0;
        file.set_len(0).and_then(|()| file.rewind()).and_then(|()| file.write_all(text.as_bytes()))
    }

    pub fn leftover(&self) -> Option<Leftover> {
        Leftover::parse(&self.read().ok()?)
    }

    /// Without the note a session still ends, at its `newCommandTimeout`.
    pub fn note(&self, leftover: Option<Leftover>) {
        if let Err(error) = self.write(&leftover.map(|it| format!("{}\n{}", it.server, it.session)).unwrap_or_default())
        {
            tracing::warn!(%error, "could not note a device's session");
        }
    }
}

impl Drop for Lock {
    /// A program that is being started shares our files for a moment, so closing would not be enough.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

impl Locks {
    pub fn new(folder: PathBuf) -> Self {
        Self(folder)
    }

    fn open(&self, key: &Key) -> io::Result<File> {
        let open = || File::options().read(true).write(true).create(true).truncate(false).open(self.0.join(&key.0));
        let opened = open().or_else(|_| fs::create_dir_all(&self.0).and_then(|()| open()));
        opened.map_err(|error| {
            io::Error::new(error.kind(), format!("cannot lock a file in {}: {error}", self.0.display()))
        })
    }

    /// `None` while another holds it.
    pub fn try_take(&self, key: &Key) -> io::Result<Option<Lock>> {
        let file = self.open(key)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Lock(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    /// The device that has this Appium session.
    pub fn find(&self, session: &str) -> Option<(Key, Leftover)> {
        fs::read_dir(&self.0).ok()?.flatten().find_map(|entry| {
            let leftover =
                Leftover::parse(&fs::read_to_string(entry.path()).ok()?).filter(|it| it.session == session)?;
            Some((Key(entry.file_name().into_string().ok()?), leftover))
        })
    }

    /// A device keeps its set of ports, on which its agent may still listen from the last session, until `renew`.
    pub fn port_set(&self, server: &Server, device: &str, renew: bool) -> io::Result<u16> {
        let file = self.open(&Key::new(server, "port sets"))?;
        file.lock()?;
        let lock = Lock(file);
        // Oldest first.
        let mut sets: Vec<(String, u16)> = serde_json::from_str(&lock.read()?).unwrap_or_default();
        if let Some((_, set)) = sets.iter().find(|(id, _)| id == device && !renew) {
            return Ok(*set % PORT_SETS);
        }
        let next = sets.last().map_or(0, |(_, set)| set % PORT_SETS + 1);
        let unused = (next..next + PORT_SETS).map(|set| set % PORT_SETS).find(|set| sets.iter().all(|it| it.1 != *set));
        let set = unused.unwrap_or_else(|| sets.remove(0).1 % PORT_SETS);
        sets.retain(|(id, _)| id != device);
        sets.push((device.to_owned(), set));
        lock.write(&serde_json::to_string(&sets)?).map(|()| set)
    }
}
