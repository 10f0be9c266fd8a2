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

fn use_in_every_way(timeline: &Timeline) {
    use TraceFormat::{Har, Markdown, NodeTest, Pytest, Zip};
    for format in [Zip, Har, Markdown, Pytest, NodeTest] {
        let _ = timeline.export(format, io::sink());
    }
    touchline_trace::compare(timeline, timeline);
}

fn open(write: impl FnOnce(&mut std::fs::File) -> io::Result<()>) {
    let mut file = tempfile::tempfile().expect("there is a temporary folder");
    write(&mut file).expect("there is room");
    let store = Store::new(std::env::temp_dir(), Limits { max_age: Duration::MAX, max_bytes: 8 << 20 });
    let _ = store.look_into(file, use_in_every_way);
}

pub fn zip(bytes: &[u8]) {
    open(|file| file.write_all(bytes));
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

/// Beside the blobs of the seed, so that the events which name them are read on.
pub fn journal(bytes: &[u8]) {
    let mut seed =
        zip::ZipArchive::new(io::Cursor::new(include_bytes!("../../tests/formats/1/trace.zip"))).expect("it is a zip");
    for journal in [bytes.to_vec()].into_iter().chain(mended(bytes)) {
        open(|file| {
            let mut zip = ZipWriter::new(file);
            zip.start_file(
                "touchline/journal",
                SimpleFileOptions::default().compression_method(CompressionMethod::Stored),
            )?;
            zip.write_all(&journal)?;
            for index in 0..seed.len() {
                let entry = seed.by_index_raw(index)?;
                if entry.name_raw().starts_with(b"resources/") {
                    zip.raw_copy_file(entry)?;
                }
            }
            Ok(zip.finish().map(drop)?)
        });
    }
}
