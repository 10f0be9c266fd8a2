//! The tables of runs, their runners, their tests and the attempts of those.

use std::time::{Duration, SystemTime};

use prost::Message;
use rusqlite::{Connection, OptionalExtension, Row, TransactionBehavior, params};
use touchline_proto::{
    Error,
    paging::Page,
    v1::{Attempt, ListRunsRequest, ListTestsRequest, Run, Test, TestResult, Verdict},
};

use super::{Index, before, message, now_ms};
use crate::fault::{Fault, Result, not_found};

/// A runner whose service has not vouched for it in this time has died with it.
const RUNNER_LIFE_MS: i64 = 5000;

const RUN_COLUMNS: &str = "number, updated_ms, stop_asked, message, \
    EXISTS (SELECT 1 FROM runners WHERE run_id = runs.id AND alive_until_ms > ?1) AS is_alive, \
    EXISTS (SELECT 1 FROM runners WHERE run_id = runs.id) AS has_runners";

/// The runs of a store.
pub struct Runs<'i>(pub(crate) &'i Index);

impl Runs<'_> {
    /// Makes the run unless it exists, and counts `runner` among those that keep it going.
    pub fn join(&self, run: &Run, runner: &str) -> Result<Run, Error> {
        let new = Run { start_time: Some(SystemTime::now().into()), ..run.clone() };
        self.write(&run.id, |sql| {
            let words = format!("{}\n{}\n{}", run.id, run.name, run.runner).to_lowercase();
            let insert = "INSERT OR IGNORE INTO runs (id, updated_ms, words, message, owner) VALUES (?, 0, ?, ?, ?)";
            sql.execute(insert, params![run.id, words, new.encode_to_vec(), run.owner])?;
            sql.execute("INSERT INTO runners VALUES (?, ?, ?)", params![runner, run.id, now_ms() + RUNNER_LIFE_MS])
        })?;
        self.get(&run.id)
    }

    /// Vouches for the runner, and tells whether its run is to stop.
    pub fn renew(&self, run_id: &str, runner: &str) -> Result<bool, Error> {
        self.read(|sql| {
            let until = now_ms() + RUNNER_LIFE_MS;
            let update = "UPDATE runners SET alive_until_ms = ?1 WHERE id = ?2 AND alive_until_ms < ?1 - 1000";
            sql.execute(update, params![until, runner])?;
            Ok(sql.query_row("SELECT stop_asked FROM runs WHERE id = ?", [run_id], |row| row.get(0))?)
        })
    }

    /// An `error` becomes the run's if no test has been attempted.
    pub fn leave(&self, run_id: &str, runner: &str, error: &str) -> Result<(), Error> {
        self.write(run_id, |sql| {
            let select =
                "SELECT message FROM runs WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM attempts WHERE run_id = ?1)";
            if let Some(run) = sql.query_row(select, [run_id], message::<Run>).optional()?.filter(|_| !error.is_empty())
            {
                let run = Run { error: error.to_owned(), ..run };
                sql.execute("UPDATE runs SET message = ? WHERE id = ?", params![run.encode_to_vec(), run_id])?;
            }
            sql.execute("DELETE FROM runners WHERE id = ?", [runner])
        })
    }

    pub fn ask_to_stop(&self, run_id: &str) -> Result<(), Error> {
        self.write(run_id, |sql| sql.execute("UPDATE runs SET stop_asked = 1 WHERE id = ?", [run_id]))
    }

    pub fn put_tests(&self, run_id: &str, tests: &[Test]) -> Result<(), Error> {
        self.write(run_id, |sql| tests.iter().try_for_each(|test| put_test(sql, run_id, test)))
    }

    pub fn put_attempt(&self, attempt: &Attempt) -> Result<(), Error> {
        let (run_id, test) = (&attempt.run_id, attempt.test.clone().unwrap_or_default());
        let stored = Attempt { test: None, ..attempt.clone() }.encode_to_vec();
        self.write(run_id, |sql| {
            put_test(sql, run_id, &test)?;
            // The news that it is running may come after that of its end.
            let conflict = if attempt.verdict() == Verdict::Running { "IGNORE" } else { "REPLACE" };
            let insert = format!("INSERT OR {conflict} INTO attempts VALUES (?, ?, ?, ?)");
            if sql.prepare_cached(&insert)?.execute(params![run_id, test.id, attempt.number, stored])? > 0 {
                let update = "
                    UPDATE tests SET verdict = ?1 WHERE run_id = ?2 AND id = ?3
                    AND ?4 = (SELECT max(number) FROM attempts WHERE run_id = ?2 AND test_id = ?3)";
                sql.prepare_cached(update)?.execute(params![attempt.verdict, run_id, test.id, attempt.number])?;
            }
            Ok(())
        })
    }

    pub fn get(&self, id: &str) -> Result<Run, Error> {
        self.read(|sql| {
            let select = format!("SELECT {RUN_COLUMNS} FROM runs WHERE id = ?2");
            let found = sql.query_row(&select, params![now_ms(), id], |row| run(sql, row)).optional()?;
            found.ok_or_else(|| not_found(format!("there is no run {id:?}")))
        })
    }

    /// With an `owner`, only theirs.
    pub fn list(&self, request: &ListRunsRequest, owner: Option<&str>) -> Result<(Vec<Run>, String), Error> {
        let page = Page::new(request.page_size, &request.page_token)?;
        let select = format!(
            "SELECT {RUN_COLUMNS} FROM runs WHERE number < ?2 AND owner = ifnull(?5, owner)
             AND (instr(words, ?3) OR EXISTS (SELECT 1 FROM tests WHERE run_id = runs.id AND instr(tests.words, ?3)))
             ORDER BY number DESC LIMIT ?4"
        );
        self.read(|sql| {
            let values =
                params![now_ms(), before(page.after), request.contains.to_lowercase(), page.size as i64 + 1, owner];
            let keyed = |row: &Row| Ok((row.get::<_, i64>("number")? as u64, run(sql, row)?));
            Ok(page.take(sql.prepare_cached(&select)?.query_map(values, keyed)?.collect::<Result<Vec<_>, _>>()?))
        })
    }

    pub fn tests(&self, request: &ListTestsRequest) -> Result<(Vec<TestResult>, String), Error> {
        let page = Page::new(request.page_size, &request.page_token)?;
        let is_over = self.get(&request.run_id)?.verdict() != Verdict::Running;
        let select = "SELECT number, message FROM tests WHERE run_id = ? AND number > ? ORDER BY number LIMIT ?";
        self.read(|sql| {
            let values = params![request.run_id, page.after.unwrap_or(0) as i64, page.size as i64 + 1];
            let keyed = |row: &Row| {
                let test: Test = message(row)?;
                let attempts = attempts(sql, &request.run_id, &test.id, is_over)?;
                Ok((row.get::<_, i64>("number")? as u64, TestResult { test: Some(test), attempts }))
            };
            Ok(page.take(sql.prepare_cached(select)?.query_map(values, keyed)?.collect::<Result<Vec<_>, _>>()?))
        })
    }

    /// Forgets the runs from before that time that have ended and have no trace left.
    pub(crate) fn forget_before(&self, oldest_ms: i64) -> Result<()> {
        let delete = "
            DELETE FROM runs WHERE updated_ms < ? AND NOT EXISTS (SELECT 1 FROM traces WHERE run_id = runs.id)
            AND NOT EXISTS (SELECT 1 FROM runners WHERE run_id = runs.id AND alive_until_ms > ?)";
        Ok(self.0.sql()?.execute(delete, [oldest_ms, now_ms()]).map(drop)?)
    }

    fn read<T>(&self, read: impl FnOnce(&Connection) -> Result<T>) -> Result<T, Error> {
        Ok(read(&*self.0.sql()?)?)
    }

    /// Changes a run in one transaction.
    fn write<T>(&self, run_id: &str, change: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<(), Error> {
        let mut sql = self.0.sql()?;
        let write = || {
            let transaction = sql.transaction_with_behavior(TransactionBehavior::Immediate)?;
            change(&transaction)?;
            transaction.execute("UPDATE runs SET updated_ms = ? WHERE id = ?", params![now_ms(), run_id])?;
            transaction.commit()
        };
        Ok(write().map_err(Fault::from)?)
    }
}

fn put_test(sql: &Connection, run_id: &str, test: &Test) -> rusqlite::Result<()> {
    let insert = "
        INSERT INTO tests (run_id, id, words, message) VALUES (?1, ?2, ?3, ?4)
        ON CONFLICT (run_id, id) DO UPDATE SET words = ?3, message = ?4";
    let words = format!("{} {}", test.suites.join(" "), test.name).to_lowercase();
    sql.prepare_cached(insert)?.execute(params![run_id, test.id, words, test.encode_to_vec()]).map(drop)
}

fn attempts(sql: &Connection, run_id: &str, test_id: &str, run_is_over: bool) -> rusqlite::Result<Vec<Attempt>> {
    let select = "
        SELECT message, (
            SELECT id FROM traces WHERE run_id = ?1 AND test_id = ?2 AND attempt = attempts.number ORDER BY number DESC
        ) AS trace_id FROM attempts WHERE run_id = ?1 AND test_id = ?2 ORDER BY number";
    let attempt = |row: &Row| {
        let trace_id = row.get::<_, Option<String>>("trace_id")?.unwrap_or_default();
        let mut attempt = Attempt { trace_id, ..message(row)? };
        if run_is_over && attempt.verdict() == Verdict::Running {
            attempt.set_verdict(Verdict::Interrupted);
        }
        Ok(attempt)
    };
    sql.prepare_cached(select)?.query_map([run_id, test_id], attempt)?.collect()
}

fn run(sql: &Connection, row: &Row) -> rusqlite::Result<Run> {
    let mut run: Run = message(row)?;
    let mut select = sql.prepare_cached("SELECT verdict, count(*) FROM tests WHERE run_id = ? GROUP BY verdict")?;
    let counts: Vec<(i32, u32)> = select.query_map([&run.id], |row| row.try_into())?.collect::<Result<_, _>>()?;
    let count =
        |wanted: Verdict| counts.iter().find(|(verdict, _)| *verdict == wanted as i32).map_or(0, |found| found.1);
    run.test_count = counts.iter().map(|(_, count)| count).sum();
    (run.passed_count, run.failed_count, run.skipped_count) =
        (count(Verdict::Passed), count(Verdict::Failed), count(Verdict::Skipped));
    let updated = SystemTime::UNIX_EPOCH + Duration::from_millis(row.get::<_, i64>("updated_ms")? as u64);
    run.update_time = Some(updated.into());
    let is_complete = run.passed_count + run.skipped_count == run.test_count && !row.get::<_, bool>("has_runners")?;
    run.set_verdict(match run.passed_count {
        _ if row.get("is_alive")? => Verdict::Running,
        _ if row.get("stop_asked")? => Verdict::Interrupted,
        _ if run.failed_count > 0 || !run.error.is_empty() => Verdict::Failed,
        _ if !is_complete => Verdict::Interrupted,
        0 => Verdict::Ended,
        _ => Verdict::Passed,
    });
    Ok(run)
}
