//! Answers as the few lines that an agent reads. Whatever a page wrote is quoted, so that it stays on its line.

pub use touchline_proto::clip;
use touchline_sdk::{
    Error,
    v1::{Changes, ConsoleMessage, DownloadState, Event, NetworkRequest, Outcome, Tab, event::Kind},
};

pub const UNCHANGED: &str = "done; nothing on the page changed";
/// The key in an error's metadata for what happened around it.
pub const AFTERMATH: &str = "aftermath";
/// The most that the line which names a page takes.
pub const PAGE_LINE_CHARS: u32 = 300;
const MAX_EVENTS: usize = 12;

#[derive(Default)]
pub struct Reply {
    pub text: String,
    /// With their MIME types.
    pub images: Vec<(Vec<u8>, String)>,
    /// Texts that follow the images.
    pub captions: Vec<String>,
    /// A failure that comes with evidence.
    pub is_error: bool,
}

impl<T: Into<String>> From<T> for Reply {
    fn from(text: T) -> Self {
        Self { text: text.into(), ..Self::default() }
    }
}

pub fn is_line_break(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}' | '\u{2029}')
}

pub fn quote(text: &str, max_chars: usize) -> String {
    serde_json::Value::from(clip(text, max_chars).replace(['\u{85}', '\u{2028}', '\u{2029}'], "\n")).to_string()
}

/// The parts that are not empty, one to a line.
pub fn lines(parts: impl IntoIterator<Item = String>) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
}

pub fn tab(tab: &Tab) -> String {
    let title = if tab.title.is_empty() { String::new() } else { format!("{} ", clip(&quote(&tab.title, 80), 100)) };
    format!("{title}{}", clip(&tab.url, 180))
}

pub fn page(page: Option<&Tab>) -> String {
    match page {
        // The screen of a phone or a desktop has no URL, and its app for a title.
        Some(screen) if matches!(&*screen.id, "NATIVE_APP" | "screen") => format!("app: {}", quote(&screen.title, 200)),
        page => page.map(|page| format!("page: {}", tab(page))).unwrap_or_default(),
    }
}

pub fn request(request: &NetworkRequest) -> String {
    let result = match (request.status, request.failure.as_str()) {
        (0, "") => "pending".to_owned(),
        (0, failure) => failure.to_owned(),
        (status, failure) => format!("{status} {failure}").trim_end().to_owned(),
    };
    format!("#{} {} {} → {result}", request.id, request.method, clip(&request.url, 200))
}

pub fn console(message: &ConsoleMessage, max_chars: usize) -> String {
    let level = message.level().as_str_name().trim_start_matches("CONSOLE_LEVEL_").to_lowercase();
    let kind = if message.uncaught { "uncaught".to_owned() } else { format!("console {level}") };
    let source = if message.source.is_empty() { String::new() } else { format!(" at {}", clip(&message.source, 150)) };
    // The source says as much as the top of the stack does.
    let text = message.text.split("\n    at ").next().filter(|_| max_chars < 1000).unwrap_or(&message.text);
    format!("{kind}: {}{source}", quote(text, max_chars))
}

/// What happened, and which of our tools to answer it with.
fn event(event: &Event) -> Option<(String, &'static str)> {
    Some(match event.kind.as_ref()? {
        Kind::Console(message) => (console(message, 300), ""),
        Kind::Request(failed) if failed.body_start.is_empty() => (format!("request failed: {}", request(failed)), ""),
        Kind::Request(failed) => {
            (format!("request failed: {} {}", request(failed), quote(&failed.body_start, 300)), "")
        }
        Kind::Dialog(dialog) => {
            let offer = if dialog.default_text.is_empty() {
                String::new()
            } else {
                format!(" offering {}", quote(&dialog.default_text, 200))
            };
            let (kind, message) = (&dialog.kind, quote(&dialog.message, 1000));
            match dialog.accepted {
                None => (format!("dialog open: {kind} {message}{offer}"), "; answer it with dialog"),
                Some(true) => (format!("dialog accepted: {kind} {message}"), ""),
                Some(false) => {
                    (format!("dialog dismissed: {kind} {message}{offer}"), "; to accept, call dialog first and repeat")
                }
            }
        }
        Kind::TabOpened(opened) => (format!("tab {} opened: {}", opened.index, tab(opened)), "; select it with tabs"),
        Kind::TabClosed(closed) => (format!("tab {} closed: {}", closed.index, tab(closed)), ""),
        Kind::TabCrashed(crashed) => (format!("tab {} crashed", crashed.index), "; navigate revives it"),
        Kind::Download(file) => {
            let name = quote(&file.file_name, 200);
            match file.state() {
                DownloadState::Completed => (format!("downloaded: {name}, {} bytes", file.size), "; keep it with save"),
                DownloadState::Failed => (format!("download failed: {name}"), ""),
                _ => (format!("downloading: {name}"), "; save waits for it"),
            }
        }
        Kind::PageLoaded(load) => (format!("loaded {}", clip(&load.url, 200)), ""),
        Kind::FileChooser(_) => ("file chooser open".to_owned(), "; answer it with upload"),
    })
}

/// `advises`: the client has our own tools.
pub fn events(events: &[Event], advises: bool) -> Vec<String> {
    let advised = |(fact, advice): (String, &str)| if advises { fact + advice } else { fact };
    // A poll that keeps failing differs only in its number.
    let gist = |line: &str| line.split(' ').filter(|word| !word.starts_with('#')).collect::<String>();
    let mut distinct: Vec<(String, usize, bool)> = Vec::new();
    for (line, event) in events.iter().filter_map(|each| Some((advised(event(each)?), each))) {
        match distinct.iter_mut().find(|(known, ..)| gist(known) == gist(&line)) {
            Some((_, count, _)) => *count += 1,
            None => distinct.push((line, 1, matches!(event.kind, Some(Kind::Console(_) | Kind::Request(_))))),
        }
    }
    let mut errors = 0;
    distinct.retain(|(_, _, is_error)| {
        errors += usize::from(*is_error);
        !is_error || errors <= MAX_EVENTS
    });
    let more = (errors > MAX_EVENTS)
        .then(|| advised((format!("and {} more errors", errors - MAX_EVENTS), "; see console and network")));
    distinct
        .into_iter()
        .map(|(line, count, _)| if count > 1 { format!("{line} (×{count})") } else { line })
        .chain(more)
        .collect()
}

pub fn changes(changes: &Changes) -> String {
    let text = if changes.is_snapshot && changes.text.is_empty() {
        "(the page shows nothing)".to_owned()
    } else {
        changes.text.clone()
    };
    let messages = changes.passing_messages.iter().map(|message| format!("came and went: {}", quote(message, 200)));
    let unfinished = changes.unfinished.iter().take(5).map(|work| format!("still under way: {work}"));
    lines(
        [page(changes.tab.as_ref()), text]
            .into_iter()
            .chain(messages)
            .chain(events(&changes.events, true))
            .chain(unfinished),
    )
}

pub fn outcome(outcome: Option<Outcome>) -> String {
    let Outcome { note, changes: changed } = outcome.unwrap_or_default();
    let note = if note.is_empty() { note } else { format!("note: {note}") };
    lines([note, changed.as_ref().map(changes).unwrap_or_default()])
}

pub fn failure(error: &Error) -> String {
    let earlier = error
        .log
        .iter()
        .filter(|line| !error.message.contains(line.as_str()))
        .take(3)
        .map(|line| format!("before that: {line}"));
    let sent = error.input_sent
        && !matches!(error.reason, touchline_sdk::Reason::NavigationFailed | touchline_sdk::Reason::Unavailable);
    let sent = sent.then(|| "input was sent, so look before you repeat it".to_owned());
    lines([error.to_string()].into_iter().chain(earlier).chain(sent).chain(error.metadata.get(AFTERMATH).cloned()))
}

pub fn saved(path: &std::path::Path) -> String {
    format!("saved {}, {} bytes", path.display(), path.metadata().map_or(0, |file| file.len()))
}
