//! Selenium's upload: a client sends a file in a zip, and then types the path that it gets into a file input.

use std::io::{Cursor, Read};

use touchline_drivers::json::decode;
use touchline_engine::Session;
use zip::ZipArchive;

use super::reply::{Code, Refusal};

const CHUNK_BYTES: u64 = 1 << 20;

/// Gives the file's path on this machine. It goes with the session.
pub async fn store(session: &Session, zip_in_base64: &str) -> Result<String, Refusal> {
    let unreadable = |why: &dyn std::fmt::Display| Refusal::invalid(format!("`file` must be a zip in base64: {why}"));
    let unstored = |error: touchline_proto::Error| Refusal::new(Code::UnknownError, error.message);
    let zipped = decode(zip_in_base64).map_err(|_| unreadable(&"it is not base64"))?;
    let mut archive = ZipArchive::new(Cursor::new(zipped)).map_err(|error| unreadable(&error))?;
    let count = archive.len();
    let is_file = |index: &usize| archive.by_index_raw(*index).is_ok_and(|entry| entry.is_file());
    let files: Vec<_> = (0..count).filter(is_file).collect();
    let [index] = files[..] else {
        return Err(Refusal::invalid(format!("the zip must hold one file, and it holds {}", files.len())));
    };
    let mut entry = archive.by_index(index).map_err(|error| unreadable(&error))?;
    let whole = String::from_utf8_lossy(entry.name_raw()).into_owned();
    let name = whole.rsplit(['/', '\\']).next().unwrap_or_default();
    let mut staged = session.stage_file(name).await.map_err(|error| Refusal::invalid(error.message))?;
    loop {
        let mut chunk = Vec::new();
        if (&mut entry).take(CHUNK_BYTES).read_to_end(&mut chunk).map_err(|error| unreadable(&error))? == 0 {
            break;
        }
        staged.append(&chunk).await.map_err(unstored)?;
    }
    let path = staged.path().display().to_string();
    staged.finish().await.map_err(unstored)?;
    Ok(path)
}
