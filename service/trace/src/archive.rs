//! A trace as a zip. Our journal is `touchline/journal` and its blobs are `resources/<hash>`. All other entries are
//! made from those, for other readers, and are ignored on the way in.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::{self, File},
    io::{self, BufWriter, Read, Write},
};

use touchline_proto::{
    Error, MAX_MESSAGE_BYTES, Reason,
    v1::{Blob, Trace, TraceEvent, Verdict, trace_event::Kind},
};
use zip::{CompressionMethod, ZipArchive, ZipWriter, result::ZipError, write::SimpleFileOptions};

use crate::{
    Cursor, Store, Timeline, blobs,
    export::{playwright, transcript},
    fault::{Fault, Result},
    journal,
    recording::tally,
    store::Folder,
};

const JOURNAL: &str = "touchline/journal";
/// Twice as fast as the default, and nearly as small.
const DEFLATE_LEVEL: i64 = 3;

pub(crate) fn resource(name: &str) -> String {
    format!("resources/{name}")
}

/// Writes one entry after another.
pub(crate) struct Entries<W: Write>(ZipWriter<zip::write::StreamWriter<W>>);

impl<W: Write> Entries<W> {
    pub fn add(&mut self, name: &str, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
        self.add_at(DEFLATE_LEVEL, name, write)
    }

    fn add_at(&mut self, level: i64, name: &str, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
        // Never "stored": streaming readers cannot find the end of such an entry.
        let options = SimpleFileOptions::default().compression_method(CompressionMethod::Deflated);
        self.0.start_file(name, options.compression_level(Some(level))).map_err(io::Error::from)?;
        let mut buffered = BufWriter::with_capacity(64 << 10, &mut self.0);
        write(&mut buffered)?;
        Ok(buffered.into_inner().map(drop).map_err(|failure| failure.into_error())?)
    }
}

pub(crate) fn export(timeline: &Timeline, out: impl Write) -> Result<()> {
    let mut zip = Entries(ZipWriter::new_stream(out));
    playwright::write(timeline, &mut zip)?;
    zip.add("transcript.md", |out| Ok(out.write_all(transcript::of(timeline).as_bytes())?))?;
    // With whether each is worth compressing.
    let mut named = BTreeMap::new();
    zip.add(JOURNAL, |out| {
        let mut bytes = journal::header(0);
        Cursor::new(timeline.folder.journal()).for_each(|mut event| {
            named.extend(blobs::named_in(&mut event).iter().map(|blob| (blob.hash.clone(), !blobs::is_opaque(blob))));
            journal::append(&mut bytes, &event);
            Ok(out.write_all(&std::mem::take(&mut bytes))?)
        })?;
        let summary = Some(Kind::Summary(Trace { pinned: false, ..timeline.summary.clone() }));
        journal::append(&mut bytes, &TraceEvent { kind: summary, ..TraceEvent::default() });
        Ok(out.write_all(&bytes)?)
    })?;
    for (hash, is_text) in named {
        let mut file = File::open(timeline.folder.blobs().path(&hash)?)?;
        let level = if is_text { DEFLATE_LEVEL } else { 1 };
        zip.add_at(level, &resource(&hash), |out| Ok(io::copy(&mut file, out).map(drop)?))?;
    }
    Ok(zip.0.finish().map_err(io::Error::from)?.flush()?)
}

/// Unpacks entries within a budget. The sizes that a zip declares are not believed.
struct Unpacker {
    zip: ZipArchive<File>,
    budget: u64,
    unpacked: u64,
}

impl Unpacker {
    fn copy(&mut self, name: &str, max_bytes: u64, out: &mut impl Write) -> Result<()> {
        let damaged = |cause: &dyn std::fmt::Display| Fault::Damaged(format!("{name}: {cause}"));
        let room = max_bytes.min(self.budget - self.unpacked);
        let mut entry = self.zip.by_name(name).map_err(|error| damaged(&error))?.take(room.saturating_add(1));
        let (mut chunk, mut size) = (vec![0; 64 << 10], 0);
        while let length @ 1.. = entry.read(&mut chunk).map_err(|error| damaged(&error))? {
            size += length as u64;
            if size > room {
                let limit = if room == max_bytes { max_bytes } else { self.budget };
                let message = format!("the zip is too large: with {name} it unpacks to more than {} MiB", limit >> 20);
                return Err(Error::new(Reason::LimitExceeded, message).into());
            }
            out.write_all(&chunk[..length])?;
        }
        self.unpacked += size;
        Ok(())
    }

    /// No entry's name becomes a path: the journal has ours, and a blob that of its checked hash.
    fn unpack(&mut self, folder: &Folder) -> Result<Trace> {
        self.copy(JOURNAL, u64::MAX, &mut File::create(folder.journal())?)?;
        let (mut cursor, journal_bytes) = (Cursor::new(folder.journal()), self.unpacked);
        let (mut summary, mut counted, mut hashes) = (None, Trace::default(), BTreeSet::new());
        cursor.for_each(|mut event| {
            hashes.extend(blobs::named_in(&mut event).iter().map(|blob| blob.hash.clone()));
            tally(&mut counted, &event);
            if let Some(Kind::Summary(stored)) = event.kind {
                summary = Some(stored);
            }
            Ok(())
        })?;
        let whole = summary.filter(|_| cursor.offset() == journal_bytes);
        let summary =
            whole.ok_or_else(|| Fault::Damaged(format!("{JOURNAL} breaks off at byte {}", cursor.offset())))?;
        for hash in hashes {
            let mut blob = Blob::default();
            self.copy(&resource(&hash), MAX_MESSAGE_BYTES as u64, &mut blob.content)?;
            if blobs::hash(&blob.content) != hash {
                return Err(Fault::Damaged(format!(
                    "{} does not have the content that it is named for",
                    resource(&hash)
                )));
            }
            folder.blobs().store(&mut blob)?;
        }
        // The run and the sessions are another store's, or else have this trace already.
        let attempt = summary.attempt.map(|attempt| touchline_proto::v1::Attempt { run_id: String::new(), ..attempt });
        let (action_count, failed_action_count) = (counted.action_count, counted.failed_action_count);
        let size = self.unpacked;
        Ok(Trace {
            attempt,
            session_ids: Vec::new(),
            pinned: false,
            size,
            action_count,
            failed_action_count,
            ..summary
        })
    }
}

impl Store {
    fn unpacker(&self, zip: File) -> Result<Unpacker, Error> {
        let unreadable = |error: ZipError| Error::invalid(format!("this is not a zip, or a damaged one: {error}"));
        let zip = ZipArchive::new(zip).map_err(unreadable)?;
        if zip.index_for_name(JOURNAL).is_none() {
            return Err(Error::invalid(format!("the zip is not a trace of Touchline's: it has no {JOURNAL}")));
        }
        Ok(Unpacker { zip, budget: self.limits.max_bytes, unpacked: 0 })
    }

    pub fn import(&self, zip: File, owner: &str) -> Result<Trace, Error> {
        let (mut unpacker, id) = (self.unpacker(zip)?, self.new_id());
        let folder = self.folder(&id);
        let store = || {
            let _claim = folder.claim()?;
            let mut trace = Trace { id, owner: owner.to_owned(), ..unpacker.unpack(&folder)? };
            if trace.verdict() == Verdict::Running {
                trace.set_verdict(Verdict::Ended);
            }
            self.index.put_trace(&trace).map(|()| trace)
        };
        // The limits wait for the next recording, so that looking at a zip removes nothing.
        Ok(store().inspect_err(|_| _ = fs::remove_dir_all(&folder.0))?)
    }

    /// Lets `look` see the trace in a zip, which is not stored.
    pub fn look_into<T>(&self, zip: File, look: impl FnOnce(&Timeline) -> T) -> Result<T, Error> {
        let (mut unpacker, scratch) = (self.unpacker(zip)?, tempfile::tempdir().map_err(Fault::from)?);
        let folder = Folder(scratch.path().to_owned());
        let trace = unpacker.unpack(&folder)?;
        Ok(look(&Timeline::read(folder, trace)?))
    }
}
