//! A service of each test's own, and a look at the processes and files that it has.

use std::{
    env,
    ffi::OsString,
    io::Write,
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use tempfile::TempDir;
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::{Child, Command},
};
use touchline_drivers::chromium::find_executable;
use touchline_sdk::{Client, Options, Session, v1};

use crate::{site::Site, steps::Steps};

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_touchline");

/// The value, or else the test is skipped aloud. In CI it fails instead.
macro_rules! need {
    ($found:expr, $what:expr) => {
        match $found {
            Some(found) => found,
            None => return $crate::rig::skip($what),
        }
    };
}
pub(crate) use need;

/// A rig with any browser, or with the full one.
macro_rules! rig {
    () => {
        $crate::rig::need!($crate::rig::Rig::start(true).await, "Chromium")
    };
    (full) => {
        $crate::rig::need!($crate::rig::Rig::start(false).await, "full Chromium")
    };
}
pub(crate) use rig;

#[expect(clippy::explicit_write, reason = "the test harness swallows what `eprintln!` prints")]
pub fn skip(what: &str) {
    assert!(env::var("CI").as_deref() != Ok("true"), "{what} is not installed");
    let test = std::thread::current();
    writeln!(std::io::stderr(), "SKIPPED {}: {what} is not installed", test.name().unwrap_or_default()).unwrap();
}

pub struct Rig {
    pub client: Client,
    pub site: Site,
    pub env: Vec<(OsString, OsString)>,
    folder: TempDir,
}

impl Rig {
    pub async fn start(shell_will_do: bool) -> Option<Self> {
        let browser = find_executable("", shell_will_do).ok()?;
        let folder = tempfile::tempdir_in("/tmp").unwrap();
        std::fs::create_dir(folder.path().join("tmp")).unwrap();
        let env: Vec<_> = [
            ("TEST_BROWSER", browser),
            ("TOUCHLINE_CHROMIUM", Path::new(env!("CARGO_MANIFEST_DIR")).join("../scripts/loopback-browser")),
            ("TMPDIR", folder.path().join("tmp")),
            ("TOUCHLINE_DATA_DIR", folder.path().join("data")),
            // Nothing listens on port 0, so no test reaches an Appium that this machine may have.
            ("APPIUM_URL", "127.0.0.1:0".into()),
        ]
        .map(|(name, value)| (name.into(), value.into()))
        .into();
        Some(Self { client: private_service(&env).await, site: Site::start().await, env, folder })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub async fn open(&self) -> Session {
        self.open_with(v1::BrowserOptions::default()).await.unwrap()
    }

    pub async fn open_with(&self, browser: v1::BrowserOptions) -> touchline_sdk::Result<Session> {
        self.client.open(v1::CreateSessionRequest { browser: Some(browser), ..Default::default() }).await
    }

    /// A new session that shows this markup.
    pub async fn show(&self, html: &str) -> Session {
        let session = self.open().await;
        session.goto(&self.site.page(html)).await.unwrap();
        session
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(PROGRAM);
        command
            .args(args)
            .envs(self.env.clone())
            .env_remove("TOUCHLINE_TOKEN")
            .env_remove("TOUCHLINE_URL")
            .kill_on_drop(true);
        command
    }

    /// A shared service on a free port, its URL and its token.
    pub async fn serve(&self, args: &[&str]) -> (Child, String, String) {
        let mut command = self.command(&["serve", "--listen", "127.0.0.1:0"]);
        let mut child = command.args(args).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let url = BufReader::new(child.stdout.take().unwrap()).lines().next_line().await.unwrap().unwrap();
        (child, url, std::fs::read_to_string(self.path("data/token")).unwrap().trim().to_owned())
    }

    /// The processes that the private service has started, with their command lines.
    pub async fn browser_processes(&self) -> Vec<(u32, String)> {
        descendants(self.client.private_process().unwrap()).await
    }

    pub fn temporary_files(&self) -> Vec<PathBuf> {
        fn walk(folder: &Path) -> Vec<PathBuf> {
            let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
            entries.flat_map(|entry| [vec![entry.path()], walk(&entry.path())].concat()).collect()
        }
        walk(&self.path("tmp"))
    }

    /// Ends the service, and checks that it left no process and no file.
    pub async fn finish(self) {
        let processes = self.browser_processes().await;
        self.client.close().await;
        assert_eq!(self.client.private_process(), None);
        all_exit(&processes).await;
        assert_eq!(self.temporary_files(), Vec::<PathBuf>::new());
    }
}

pub async fn private_service(env: &[(OsString, OsString)]) -> Client {
    Client::connect_with(Options { program: Some(PROGRAM.into()), env: env.to_vec(), ..Options::default() })
        .await
        .unwrap()
}

pub async fn connect(url: &str, token: &str) -> Client {
    Client::connect_with(Options { url: Some(url.into()), token: Some(token.into()), ..Options::default() })
        .await
        .unwrap()
}

/// Each living process: its id, its parent's, and its command line.
async fn processes() -> Vec<(u32, u32, String)> {
    let table = Command::new("ps").args(["-A", "-ww", "-o", "pid=,ppid=,stat=,args="]).output().await.unwrap().stdout;
    let row = |line: &str| {
        let mut words = line.split_whitespace();
        let (id, parent, state) = (words.next()?.parse().ok()?, words.next()?.parse().ok()?, words.next()?);
        (!state.starts_with('Z')).then(|| (id, parent, words.collect::<Vec<_>>().join(" ")))
    };
    String::from_utf8_lossy(&table).lines().filter_map(row).collect()
}

pub async fn descendants(root: u32) -> Vec<(u32, String)> {
    let (all, mut found, mut parents) = (processes().await, Vec::new(), vec![root]);
    while let Some(parent) = parents.pop() {
        for (id, _, command) in all.iter().filter(|process| process.1 == parent) {
            parents.push(*id);
            found.push((*id, command.clone()));
        }
    }
    found
}

pub async fn all_exit(started: &[(u32, String)]) {
    eventually("the processes to exit", async || {
        processes().await.iter().all(|living| started.iter().all(|(id, _)| *id != living.0))
    })
    .await;
}

pub async fn signal(name: &str, id: u32) {
    Command::new("kill").args([&format!("-{name}"), &id.to_string()]).status().await.unwrap();
}

pub async fn eventually(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    let wait = async {
        while !holds().await {
            tokio::time::sleep(Duration::from_millis(25)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(30), wait).await.unwrap_or_else(|_| panic!("gave up waiting for {what}"));
}
