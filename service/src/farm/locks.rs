//! What the services of one machine share about devices: who holds one, who waits for it, the Appium session that was
//! left on it, and its ports. The system frees a lock when its process dies.

use std::{
    collections::BTreeSet,
    fs::{self, File, TryLockError},
    io::{self, Read, Seek, Write},
    ops::Range,
    path::PathBuf,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use sha2::{Digest, Sha256};
use touchline_drivers::webdriver::Server;

/// Appium's ranges have room for this many devices on a machine.
pub const PORT_SETS: u16 = 100;
const QUEUE: &str = "queue";
/// A notice is renewed at each try, so an older one is that of a service which has died or been stopped.
const NOTICE_LIFETIME: Duration = Duration::from_secs(3);

/// Names a device, whichever server on its machine reaches it. It is a file's name.
#[derive(Debug, Clone, PartialEq)]
pub struct Key(String);

impl Key {
    pub fn new(server: &Server, device: &str) -> Self {
        Self::of_claim(&format!("{} {}", server.machine(), device.to_lowercase()))
    }

    /// Of anything that the machine has only one of.
    pub fn of_claim(whole: &str) -> Self {
        let readable = whole.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).take(80);
        Self(format!("{}-{}", readable.collect::<String>(), hex::encode(&Sha256::digest(whole)[..6])))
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

/// A request's place among those of all services. Its notices keep later requests from a lock that it has failed to get.
pub struct Turn {
    /// Its name sorts by age.
    name: String,
    notices: BTreeSet<PathBuf>,
}

impl Turn {
    pub fn new(since: SystemTime, number: u64) -> Self {
        let micros = since.duration_since(UNIX_EPOCH).unwrap_or_default().as_micros();
        Self { name: format!("{micros:020}-{}-{number}", std::process::id()), notices: BTreeSet::new() }
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        self.notices.iter().for_each(|notice| _ = fs::remove_file(notice));
    }
}

#[derive(Debug)]
pub struct Lock {
    file: File,
    _kin: Option<Box<Lock>>,
}

impl Lock {
    fn read(&self) -> io::Result<String> {
        let (mut file, mut text) = (&self.file, String::new());
        file.rewind().and_then(|()| file.read_to_string(&mut text)).map(|_| text)
    }

    fn write(&self, text: &str) -> io::Result<()> {
        let mut file = &self.file;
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
        let _ = self.file.unlock();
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

    /// `None` while another holds the device, or has waited longer for it. `kin` is the key of a session that leaves
    /// the choice to Appium, which may choose this device. Without a `turn`, those who wait are passed.
    pub fn try_take(&self, key: &Key, kin: Option<&Key>, mut turn: Option<&mut Turn>) -> io::Result<Option<Lock>> {
        let mut held = None;
        for (key, is_shared) in kin.map(|kin| (kin, true)).into_iter().chain([(key, false)]) {
            let file = self.open(key)?;
            let taken = match &turn {
                Some(turn) if self.has_earlier_notice(key, turn) => Err(TryLockError::WouldBlock),
                _ if is_shared => file.try_lock_shared(),
                _ => file.try_lock(),
            };
            match taken {
                Ok(()) => held = Some(Lock { file, _kin: held.map(Box::new) }),
                Err(TryLockError::Error(error)) => return Err(error),
                Err(TryLockError::WouldBlock) => {
                    return turn.as_mut().map_or(Ok(()), |turn| self.give_notice(key, turn)).map(|()| None);
                }
            }
        }
        Ok(held)
    }

    fn give_notice(&self, key: &Key, turn: &mut Turn) -> io::Result<()> {
        let notice = self.0.join(QUEUE).join(format!("{}.{}", key.0, turn.name));
        fs::create_dir_all(self.0.join(QUEUE))?;
        File::create(&notice)?.set_modified(SystemTime::now())?;
        turn.notices.insert(notice);
        Ok(())
    }

    fn has_earlier_notice(&self, key: &Key, turn: &Turn) -> bool {
        fs::read_dir(self.0.join(QUEUE)).into_iter().flatten().flatten().any(|notice| {
            let name = notice.file_name().to_string_lossy().into_owned();
            if !name.split_once('.').is_some_and(|(wanted, whose)| wanted == key.0 && whose < turn.name.as_str()) {
                return false;
            }
            let age = notice.metadata().and_then(|it| it.modified()).ok().and_then(|time| time.elapsed().ok());
            let is_live = age.is_some_and(|age| age < NOTICE_LIFETIME);
            if !is_live {
                let _ = fs::remove_file(notice.path());
            }
            is_live
        })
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
    pub fn port_set(&self, server: &Server, device: &str, among: Range<u16>, renew: bool) -> io::Result<u16> {
        let file = self.open(&Key::new(server, "port sets"))?;
        file.lock()?;
        let lock = Lock { file, _kin: None };
        // Oldest first.
        let mut sets: Vec<(String, u16)> = serde_json::from_str(&lock.read()?).unwrap_or_default();
        if let Some((_, set)) = sets.iter().find(|(id, set)| id == device && among.contains(set) && !renew) {
            return Ok(*set);
        }
        let taken: Vec<_> = sets.iter().map(|(_, set)| *set).filter(|set| among.contains(set)).collect();
        let next = taken.last().map_or(among.start, |set| set + 1);
        let unused = (next..among.end).chain(among.start..next).find(|set| !taken.contains(set));
        let set = unused.or(taken.first().copied()).unwrap_or(among.start);
        sets.retain(|(id, other)| id != device && *other != set);
        sets.push((device.to_owned(), set));
        lock.write(&serde_json::to_string(&sets)?).map(|()| set)
    }
}
