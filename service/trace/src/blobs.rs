//! A trace's bytes, each in a file that is named by their hash.

use std::{
    fs,
    io::{self, Write},
    path::PathBuf,
};

use sha2::{Digest, Sha256};
use touchline_proto::v1::{Blob, TraceEvent, trace_event::Kind};

use crate::fault::{Result, not_found};

const HASH_BYTES: usize = 16;

/// The first half of the SHA-256, in hex.
pub(crate) fn hash(content: &[u8]) -> String {
    hex::encode(&Sha256::digest(content)[..HASH_BYTES])
}

pub(crate) fn is_hash(name: &str) -> bool {
    name.len() == 2 * HASH_BYTES && name.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

pub(crate) fn named_in(event: &mut TraceEvent) -> Vec<&mut Blob> {
    match &mut event.kind {
        Some(Kind::Snapshot(snapshot)) => {
            snapshot.documents.iter_mut().flat_map(|each| each.nodes.iter_mut().chain(&mut each.screen)).collect()
        }
        Some(Kind::Frame(frame)) => frame.image.iter_mut().collect(),
        Some(Kind::Exchange(both)) => both.request_body.iter_mut().chain(&mut both.response_body).collect(),
        Some(Kind::Attachment(attachment)) => attachment.body.iter_mut().collect(),
        Some(Kind::Source(source)) => source.text.iter_mut().collect(),
        _ => Vec::new(),
    }
}

/// Images and fonts, which hold no text and are compressed already.
pub(crate) fn is_opaque(blob: &Blob) -> bool {
    let kind = blob.mime_type.as_str();
    ["image/", "font/", "video/", "audio/"].iter().any(|start| kind.starts_with(start)) && !kind.contains("svg")
}

pub(crate) struct Blobs(pub PathBuf);

impl Blobs {
    pub fn path(&self, hash: &str) -> Result<PathBuf> {
        let path = Some(self.0.join(hash)).filter(|path| is_hash(hash) && path.is_file());
        path.ok_or_else(|| not_found(format!("the trace has no blob {hash:?}")))
    }

    pub fn read(&self, blob: &Blob) -> Result<Vec<u8>> {
        Ok(fs::read(self.path(&blob.hash)?)?)
    }

    /// Moves the blob's content into its file. Gives the number of bytes that this added.
    pub fn store(&self, blob: &mut Blob) -> io::Result<u64> {
        let content = std::mem::take(&mut blob.content);
        (blob.hash, blob.size) = (hash(&content), content.len() as u64);
        let path = self.0.join(&blob.hash);
        if path.exists() {
            return Ok(0);
        }
        fs::create_dir_all(&self.0)?;
        // No event names it until it is whole, so it needs no other name meanwhile.
        let written = fs::File::create(&path)?.write_all(&content);
        written.inspect_err(|_| _ = fs::remove_file(&path)).map(|()| blob.size)
    }
}
