//! The table of traces.

use prost::Message;
use rusqlite::{OptionalExtension, Row, params};
use touchline_proto::{
    paging::Page,
    v1::{ListTracesRequest, Trace, Verdict},
};

use super::{Index, before, message, now_ms};
use crate::fault::Result;

fn trace(row: &Row) -> rusqlite::Result<Trace> {
    Ok(Trace { pinned: row.get("pinned")?, ..message(row)? })
}

impl Index {
    /// Adds or updates it. Whether it is pinned stays as it is.
    pub fn put_trace(&self, trace: &Trace) -> Result<()> {
        let attempt = trace.attempt.clone().unwrap_or_default();
        let test = attempt.test.unwrap_or_default();
        let words =
            [&trace.id, &trace.name, &test.suites.join(" "), &trace.platforms.join(" "), trace.verdict().word()];
        let sql = "
            INSERT INTO traces
            (id, stored_ms, is_open, size, words, session_ids, run_id, test_id, attempt, message, owner)
            VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11) ON CONFLICT (id) DO UPDATE
            SET stored_ms = ?2, is_open = ?3, size = ?4, words = ?5, session_ids = ?6, message = ?10";
        self.sql()?.prepare_cached(sql)?.execute(params![
            trace.id,
            now_ms(),
            trace.verdict() == Verdict::Running,
            trace.size as i64,
            words.join("\n").to_lowercase(),
            format!(" {} ", trace.session_ids.join(" ")),
            attempt.run_id,
            test.id,
            attempt.number,
            trace.encode_to_vec(),
            trace.owner,
        ])?;
        Ok(())
    }

    pub fn trace(&self, id: &str) -> Result<Option<Trace>> {
        Ok(self.sql()?.query_row("SELECT pinned, message FROM traces WHERE id = ?", [id], trace).optional()?)
    }

    pub fn latest_trace_of(&self, session_id: &str) -> Result<Option<Trace>> {
        let sql = "SELECT pinned, message FROM traces WHERE instr(session_ids, ?) ORDER BY number DESC LIMIT 1";
        Ok(self.sql()?.query_row(sql, [format!(" {session_id} ")], trace).optional()?)
    }

    pub fn traces(&self, request: &ListTracesRequest, owner: Option<&str>) -> Result<(Vec<Trace>, String)> {
        let page = Page::new(request.page_size, &request.page_token)?;
        let sql = "
            SELECT number, pinned, message FROM traces
            WHERE number < ?1 AND instr(words, ?2) AND ?3 IN ('', run_id) AND pinned >= ?4
            AND owner = ifnull(?6, owner) ORDER BY number DESC LIMIT ?5";
        let contains = request.contains.to_lowercase();
        let values =
            params![before(page.after), contains, request.run_id, request.pinned_only, page.size as i64 + 1, owner];
        let keyed = |row: &Row| Ok((row.get::<_, i64>("number")? as u64, trace(row)?));
        Ok(page.take(self.sql()?.prepare_cached(sql)?.query_map(values, keyed)?.collect::<Result<Vec<_>, _>>()?))
    }

    pub fn open_traces(&self) -> Result<Vec<String>> {
        self.ids("SELECT id FROM traces WHERE is_open", [])
    }

    /// The unpinned traces of a test's attempts before that one.
    pub fn earlier_traces(&self, run_id: &str, test_id: &str, attempt: u32) -> Result<Vec<String>> {
        let sql =
            "SELECT id FROM traces WHERE run_id = ? AND test_id = ? AND attempt < ? AND NOT pinned AND NOT is_open";
        self.ids(sql, params![run_id, test_id, attempt])
    }

    /// Those that are older than `oldest_ms`, or that do not fit beside the newer ones. Pinned ones do not count.
    pub fn excess_traces(&self, oldest_ms: i64, max_bytes: u64) -> Result<Vec<String>> {
        let (oldest, total): (i64, i64) = self.sql()?.query_row(
            "SELECT ifnull(min(stored_ms), ?), ifnull(sum(size), 0) FROM traces WHERE is_open = 0 AND pinned = 0",
            [oldest_ms],
            |row| row.try_into(),
        )?;
        if oldest >= oldest_ms && total as u64 <= max_bytes {
            return Ok(Vec::new());
        }
        let sql = "
            SELECT id FROM (
                SELECT id, stored_ms, size, sum(size) OVER (ORDER BY stored_ms DESC, number DESC) AS total
                FROM traces WHERE is_open = 0 AND pinned = 0
            ) WHERE stored_ms < ?1 OR (total > ?2 AND total > size)";
        self.ids(sql, [oldest_ms, max_bytes.try_into().unwrap_or(i64::MAX)])
    }

    pub fn pin(&self, id: &str, pinned: bool) -> Result<()> {
        Ok(self.sql()?.execute("UPDATE traces SET pinned = ? WHERE id = ?", params![pinned, id]).map(drop)?)
    }

    pub fn remove_trace(&self, id: &str) -> Result<()> {
        Ok(self.sql()?.execute("DELETE FROM traces WHERE id = ?", [id]).map(drop)?)
    }

    fn ids(&self, sql: &str, values: impl rusqlite::Params) -> Result<Vec<String>> {
        Ok(self.sql()?.prepare_cached(sql)?.query_map(values, |row| row.get(0))?.collect::<Result<_, _>>()?)
    }
}
