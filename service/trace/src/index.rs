//! The SQLite index of traces and runs, which several processes share.

mod runs;
mod traces;

use std::{
    path::{Path, PathBuf},
    time::{Duration, Instant, SystemTime},
};

use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use prost::Message;
use rusqlite::{Connection, ErrorCode, Row, TransactionBehavior, types::Type};

pub use self::runs::Runs;
use crate::{
    FORMAT,
    fault::{Fault, Result},
};

const BUSY_TIME: Duration = Duration::from_secs(10);

/// Columns are for searching. All else is in the encoded message of each row.
const SCHEMA: &str = "
    CREATE TABLE traces (
        number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, stored_ms INTEGER NOT NULL,
        is_open INTEGER NOT NULL, pinned INTEGER NOT NULL DEFAULT 0, size INTEGER NOT NULL, words TEXT NOT NULL,
        session_ids TEXT NOT NULL, run_id TEXT NOT NULL, test_id TEXT NOT NULL, attempt INTEGER NOT NULL,
        message BLOB NOT NULL
    );
    CREATE INDEX traces_of_test ON traces (run_id, test_id);
    CREATE INDEX traces_by_state ON traces (is_open, pinned, stored_ms, size);
    CREATE TABLE runs (
        number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, updated_ms INTEGER NOT NULL,
        stop_asked INTEGER NOT NULL DEFAULT 0, words TEXT NOT NULL, message BLOB NOT NULL
    );
    CREATE TABLE runners (
        id TEXT PRIMARY KEY, run_id TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE, alive_until_ms INTEGER NOT NULL
    );
    CREATE TABLE tests (
        number INTEGER PRIMARY KEY AUTOINCREMENT, run_id TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
        id TEXT NOT NULL, verdict INTEGER NOT NULL DEFAULT 0, words TEXT NOT NULL, message BLOB NOT NULL,
        UNIQUE (run_id, id)
    );
    CREATE TABLE attempts (
        run_id TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE, test_id TEXT NOT NULL, number INTEGER NOT NULL,
        message BLOB NOT NULL, PRIMARY KEY (run_id, test_id, number)
    );
";

pub(crate) struct Index {
    folder: PathBuf,
    /// Opened at its first use, so that a service that records nothing touches nothing.
    connection: Mutex<Option<Connection>>,
}

impl Index {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, connection: Mutex::default() }
    }

    fn sql(&self) -> Result<MappedMutexGuard<'_, Connection>> {
        let mut held = self.connection.lock();
        let connection = held.take().map_or_else(|| open(&self.folder), Ok)?;
        Ok(MutexGuard::map(held, |held| held.insert(connection)))
    }
}

/// Makes a folder that only its user can read.
pub(crate) fn make_private_folder(path: &Path) -> std::io::Result<()> {
    let mut builder = std::fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

fn open(folder: &Path) -> Result<Connection> {
    make_private_folder(folder)?;
    let mut connection = Connection::open(folder.join("index.sqlite"))?;
    connection.busy_timeout(BUSY_TIME)?;
    // Two processes that both find the file new do not wait for each other here.
    let began = Instant::now();
    let settings = "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON";
    while let Err(error) = connection.execute_batch(settings) {
        if error.sqlite_error_code() != Some(ErrorCode::DatabaseBusy) || began.elapsed() > BUSY_TIME {
            return Err(error.into());
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    match transaction.pragma_query_value(None, "user_version", |row| row.get(0))? {
        0 => transaction.execute_batch(&format!("{SCHEMA} PRAGMA user_version = {FORMAT}"))?,
        FORMAT => {}
        found => return Err(Fault::Newer { what: "the trace store", found }),
    }
    // An index without these columns is of the same format: all that it holds has no owner.
    for table in ["traces", "runs"] {
        // Not `column_exists`, which answers from the schema as it was before another process changed it.
        if !transaction.prepare("SELECT 1 FROM pragma_table_info(?1) WHERE name = 'owner'")?.exists([table])? {
            transaction.execute_batch(&format!("ALTER TABLE {table} ADD COLUMN owner TEXT NOT NULL DEFAULT ''"))?;
        }
    }
    transaction.commit()?;
    Ok(connection)
}

fn message<M: Message + Default>(row: &Row) -> rusqlite::Result<M> {
    let decoded = M::decode(row.get_ref("message")?.as_blob()?);
    decoded.map_err(|error| rusqlite::Error::FromSqlConversionFailure(0, Type::Blob, error.into()))
}

pub(crate) fn epoch_ms(time: SystemTime) -> i64 {
    time.duration_since(SystemTime::UNIX_EPOCH).map_or(0, |since| since.as_millis() as i64)
}

fn now_ms() -> i64 {
    epoch_ms(SystemTime::now())
}

/// The `after` of a page as a bound for a list that starts with the newest.
fn before(after: Option<u64>) -> i64 {
    after.and_then(|after| after.try_into().ok()).unwrap_or(i64::MAX)
}

#[cfg(test)]
mod tests {
    use std::{sync::Barrier, thread};

    #[test]
    fn many_may_find_the_index_new_at_once() {
        for _ in 0..20 {
            let (folder, start) = (tempfile::tempdir().unwrap(), Barrier::new(4));
            let open = || {
                start.wait();
                super::open(folder.path()).unwrap();
            };
            thread::scope(|threads| (0..4).for_each(|_| _ = threads.spawn(open)));
        }
    }
}
