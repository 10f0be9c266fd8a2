//! Each function gives bytes to one parser, and to what reads its result. An error is fine, and a panic is a find.

use std::{
    io::{self, Write},
    time::Duration,
};

use prost::Message;
use touchline_drivers::appium::{Os, exercise_source};
use touchline_proto::v1::{Locator, TraceEvent, TraceFormat, trace_event::Kind};
use touchline_trace::{Limits, Store, Timeline};
use zip::{CompressionMethod, ZipWriter, write::SimpleFileOptions};

const JOURNAL_HEADER_BYTES: usize = 24;

pub fn selector(bytes: &[u8]) {
    for locator in [Locator::from(&*String::from_utf8_lossy(bytes))].into_iter().chain(Locator::decode(bytes)) {
        touchline_engine::in_words(&locator);
        let _ = touchline_trace::format_locator(&locator);
    }
}

pub fn page_source(bytes: &[u8]) {
    for os in [Os::Android, Os::Ios] {
        let _ = exercise_source(os, &String::from_utf8_lossy(bytes));
    }
}

/// One way for each input, since all of them would take most of the time.
fn use_somehow(timeline: &Timeline, choice: usize) {
    use TraceFormat::{Har, Markdown, NodeTest, Pytest, Zip};
    match [Zip, Har, Markdown, Pytest, NodeTest].get(choice % 6) {
        Some(&format) => drop(timeline.export(format, io::sink())),
        None => drop(touchline_trace::compare(timeline, timeline)),
    }
}

fn open(choice: usize, write: impl FnOnce(&mut std::fs::File) -> io::Result<()>) {
    let mut file = tempfile::tempfile().expect("there is a temporary folder");
    write(&mut file).expect("there is room");
    let store = Store::new(std::env::temp_dir(), Limits { max_age: Duration::MAX, max_bytes: 8 << 20 });
    let _ = store.look_into(file, |timeline| use_somehow(timeline, choice));
}

pub fn zip(bytes: &[u8]) {
    open(bytes.len(), |file| file.write_all(bytes));
}

/// The events that can be read, with right checksums and a summary, which a fuzzer would hardly ever hit on.
fn mended(journal: &[u8]) -> Option<Vec<u8>> {
    let (header, mut rest) = journal.split_at_checked(JOURNAL_HEADER_BYTES)?;
    let events = std::iter::from_fn(|| {
        let (length, after) = rest.split_first_chunk()?;
        let event;
        (event, rest) = after.get(4..)?.split_at_checked(u32::from_le_bytes(*length) as usize)?;
        Some(event)
    });
    let summary = TraceEvent { kind: Some(Kind::Summary(Default::default())), ..Default::default() }.encode_to_vec();
    let sound: Vec<_> = events.filter(|event| !event.is_empty() && TraceEvent::decode(*event).is_ok()).collect();
    let framed =
        |event: &[u8]| [&(event.len() as u32).to_le_bytes(), &crc32fast::hash(event).to_le_bytes(), event].concat();
    Some(header.iter().copied().chain([&summary[..]].into_iter().chain(sound).flat_map(framed)).collect())
}

/// Mostly mended, and beside those blobs of the seed that it names, so that their events are read on.
pub fn journal(bytes: &[u8]) {
    let mut seed =
        zip::ZipArchive::new(io::Cursor::new(include_bytes!("../../tests/formats/1/trace.zip"))).expect("it is a zip");
    let journal = mended(bytes).filter(|_| !bytes.len().is_multiple_of(5)).unwrap_or_else(|| bytes.to_vec());
    let text = String::from_utf8_lossy(&journal);
    open(bytes.len(), |file| {
        let mut zip = ZipWriter::new(file);
        let stored = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
        zip.start_file("touchline/journal", stored)?;
        zip.write_all(&journal)?;
        for index in 0..seed.len() {
            let entry = seed.by_index_raw(index)?;
            let name = entry.name_raw().strip_prefix(b"resources/");
            if name.is_some_and(|name| text.contains(&*String::from_utf8_lossy(name))) {
                zip.raw_copy_file(entry)?;
            }
        }
        Ok(zip.finish().map(drop)?)
    });
}
