//! Text for a terminal.

use std::{io::Write, time::SystemTime};

use anyhow::Result;
use touchline_proto::Timestamp;

/// A reader that has had enough, such as `head`, is no error.
pub fn print(text: &str) -> Result<()> {
    match std::io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

pub fn warn_of_missing(replicas: &[String]) {
    if !replicas.is_empty() {
        eprintln!("touchline: the list lacks what is on {}, which did not answer", printable(&replicas.join(", ")));
    }
}

/// A page's text must not steer the terminal.
pub fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

pub fn age(since: Option<Timestamp>) -> String {
    let age = since.and_then(|time| SystemTime::try_from(time).ok()?.elapsed().ok());
    format!("{}s", age.unwrap_or_default().as_secs())
}

pub fn table<const N: usize>(head: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let rows: Vec<_> =
        [head.map(str::to_owned)].into_iter().chain(rows.map(|row| row.map(|cell| printable(&cell)))).collect();
    let widths: [_; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    let line = |row: &[String; N]| {
        let cells: String = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
        format!("{}\n", cells.trim_end())
    };
    rows.iter().map(line).collect()
}
