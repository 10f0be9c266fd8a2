//! The file of a trace's events: a header, and then each event behind its length and its CRC-32.
//!
//! It is only appended to, so a writer that is killed leaves at worst half an event at the end, which readers ignore.
//! Masking a secret that was learnt late replaces the whole file, under a new edition.

use std::{
    fs::File,
    io::{self, BufReader, Read, Seek, SeekFrom},
    path::PathBuf,
};

use prost::Message;
use touchline_proto::v1::TraceEvent;

use crate::{
    FORMAT,
    fault::{Fault, Result},
};

const MAGIC: &[u8; 16] = b"touchline trace\n";
const HEADER_BYTES: u64 = 24;
/// Keeps a batch within what a gRPC client accepts by default.
const BATCH_BYTES: u64 = 1 << 20;
const MAX_EVENT_BYTES: u32 = touchline_proto::MAX_MESSAGE_BYTES as u32;

pub(crate) fn header(edition: u32) -> Vec<u8> {
    [&MAGIC[..], &FORMAT.to_le_bytes(), &edition.to_le_bytes()].concat()
}

pub(crate) fn append(journal: &mut Vec<u8>, event: &TraceEvent) {
    let bytes = event.encode_to_vec();
    journal.extend((bytes.len() as u32).to_le_bytes());
    journal.extend(crc32fast::hash(&bytes).to_le_bytes());
    journal.extend(bytes);
}

fn read_pair(source: &mut impl Read) -> io::Result<[u32; 2]> {
    let mut halves = [[0; 4]; 2];
    source.read_exact(halves.as_flattened_mut()).map(|()| halves.map(u32::from_le_bytes))
}

/// Gives the edition.
fn read_header(source: &mut impl Read) -> Result<u32> {
    let mut magic = [0; MAGIC.len()];
    match source.read_exact(&mut magic).and_then(|()| read_pair(source)) {
        Ok([found, _]) if magic == *MAGIC && found > FORMAT => Err(Fault::Newer { what: "the trace", found }),
        Ok([_, edition]) if magic == *MAGIC => Ok(edition),
        Err(error) if error.kind() != io::ErrorKind::UnexpectedEof => Err(error.into()),
        _ => Err(Fault::Damaged("its journal has no header".into())),
    }
}

/// The next event and its length in the file. `None` at the end of what is whole.
fn read_event(source: &mut impl Read) -> io::Result<Option<(TraceEvent, u64)>> {
    let [length, checksum] = match read_pair(source) {
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => return Ok(None),
        prefix => prefix?,
    };
    let mut bytes = Vec::new();
    source.take(length.min(MAX_EVENT_BYTES).into()).read_to_end(&mut bytes)?;
    // After a power cut a file may end in zeros, which would pass for empty events.
    let is_whole = length > 0 && bytes.len() == length as usize && crc32fast::hash(&bytes) == checksum;
    Ok(is_whole.then(|| TraceEvent::decode(&*bytes).ok()).flatten().map(|event| (event, 8 + u64::from(length))))
}

/// A place in a journal that may still be growing.
pub struct Cursor {
    path: PathBuf,
    edition: Option<u32>,
    offset: u64,
    events_read: u64,
}

impl Cursor {
    pub(crate) fn new(path: PathBuf) -> Self {
        Self { path, edition: None, offset: HEADER_BYTES, events_read: 0 }
    }

    /// Empty when there are no more for now.
    pub fn next_events(&mut self) -> touchline_proto::Result<Vec<TraceEvent>> {
        Ok(self.read()?)
    }

    pub(crate) fn read(&mut self) -> Result<Vec<TraceEvent>> {
        let mut file = BufReader::new(File::open(&self.path)?);
        let edition = read_header(&mut file)?;
        if self.edition.replace(edition).is_some_and(|known| known != edition) {
            self.offset = HEADER_BYTES;
            for _ in 0..self.events_read {
                self.offset += read_event(&mut file)?.map_or(0, |(_, length)| length);
            }
        }
        let (mut events, start) = (Vec::new(), file.seek(SeekFrom::Start(self.offset))?);
        while self.offset - start < BATCH_BYTES
            && let Some((event, length)) = read_event(&mut file)?
        {
            events.push(event);
            (self.offset, self.events_read) = (self.offset + length, self.events_read + 1);
        }
        Ok(events)
    }

    pub(crate) fn for_each(&mut self, mut visit: impl FnMut(TraceEvent) -> Result<()>) -> Result<()> {
        loop {
            let events = self.read()?;
            if events.is_empty() {
                return Ok(());
            }
            events.into_iter().try_for_each(&mut visit)?;
        }
    }

    /// How many bytes of the file have been read.
    pub(crate) fn offset(&self) -> u64 {
        self.offset
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn events(texts: &[String]) -> Vec<TraceEvent> {
        texts.iter().map(|text| TraceEvent { time_ms: 1.0, tab_id: text.clone(), ..TraceEvent::default() }).collect()
    }

    fn journal(edition: u32, events: &[TraceEvent]) -> Vec<u8> {
        let mut bytes = header(edition);
        events.iter().for_each(|event| append(&mut bytes, event));
        bytes
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_cut_or_changed_journal_gives_the_events_before_the_damage(
            texts in prop::collection::vec(".{0,20}", 1..8), at: prop::sample::Index, is_cut: bool,
        ) {
            let (file, events) = (tempfile::NamedTempFile::new().unwrap(), events(&texts));
            let mut bytes = journal(0, &events);
            let at = HEADER_BYTES as usize + at.index(bytes.len() - HEADER_BYTES as usize);
            if is_cut { bytes.truncate(at) } else { bytes[at] ^= 0x55 }
            std::fs::write(&file, bytes).unwrap();
            let whole = (0..=events.len()).rfind(|count| journal(0, &events[..*count]).len() <= at).unwrap();
            prop_assert_eq!(Cursor::new(file.path().into()).read().unwrap(), &events[..whole]);
        }
    }

    #[test]
    fn a_reader_keeps_its_place_in_a_new_edition() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut cursor = Cursor::new(file.path().into());
        std::fs::write(&file, journal(0, &events(&["a long secret".into()]))).unwrap();
        assert_eq!(cursor.read().unwrap().len(), 1);
        let masked = events(&["•••".into(), "next".into()]);
        std::fs::write(&file, journal(1, &masked)).unwrap();
        assert_eq!(cursor.read().unwrap(), masked[1..]);
    }
}
