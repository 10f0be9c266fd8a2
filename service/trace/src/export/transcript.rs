//! A trace in Markdown, for people and for agents. What a page or a test wrote is always in a code span or block.

use std::fmt::Write;

use touchline_proto::{
    clip,
    v1::{ConsoleLevel, event::Kind},
};

use crate::Timeline;

const MAX_CHARS: usize = 300;
const MAX_NOTES_PER_STEP: usize = 20;

fn fence(text: &str, shortest: usize) -> String {
    "`".repeat(text.split(|c| c != '`').map(|run| run.len() + 1).fold(shortest, usize::max))
}

fn span(text: &str) -> String {
    let text = clip(text, MAX_CHARS).replace(char::is_control, " ");
    let (fence, gap) = (fence(&text, 1), if text.contains('`') { " " } else { "" });
    format!("{fence}{gap}{text}{gap}{fence}")
}

fn block(text: &str) -> String {
    let text = text.replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), "");
    format!("{0}text\n{1}\n{0}\n", fence(&text, 3), text.trim_end())
}

/// For each step, what the page did in it that a reader would want to know.
fn notes(timeline: &Timeline) -> Vec<Vec<(f64, String)>> {
    let events = timeline.events.iter().filter_map(|event| {
        let note = match event.item.kind.as_ref()? {
            Kind::Console(message) if message.level() >= ConsoleLevel::Warning => {
                let level = if message.level() == ConsoleLevel::Error { "error" } else { "warning" };
                format!("console {level}: {}", span(&message.text))
            }
            Kind::Dialog(dialog) => format!("dialog: {}", span(&dialog.message)),
            Kind::TabOpened(tab) => format!("tab opened: {}", span(&tab.url)),
            Kind::TabCrashed(_) => "the tab crashed".to_owned(),
            Kind::PageLoaded(load) => format!("loaded {} in {} ms", span(&load.url), load.load_ms),
            _ => return None,
        };
        Some((event.time_ms, note))
    });
    let requests = timeline.exchanges.iter().filter(|exchange| !exchange.item.inherited).filter_map(|exchange| {
        let request = exchange.item.request.as_ref().filter(|request| !request.url.ends_with("/favicon.ico"))?;
        let is_notable = request.failed() || matches!(&*request.resource_type, "fetch" | "xhr");
        is_notable.then(|| (exchange.time_ms, span(&request.in_words())))
    });
    let mut notes = vec![Vec::new(); timeline.actions.len().max(1)];
    events.chain(requests).for_each(|note| notes[timeline.step_at(note.0)].push(note));
    notes.iter_mut().for_each(|notes| notes.sort_by(|a, b| a.0.total_cmp(&b.0)));
    notes
}

pub(crate) fn of(timeline: &Timeline) -> String {
    let summary = &timeline.summary;
    let mut text =
        format!("# Trace of {}\n\n", span(if summary.name.is_empty() { &summary.id } else { &summary.name }));
    let began = summary.start_time.map(|time| touchline_proto::Timestamp { nanos: 0, ..time }).unwrap_or_default();
    let _ = writeln!(text, "{}, on {}, at {began}.\n", summary.verdict().word(), span(&summary.platforms.join(", ")));
    if !summary.warning.is_empty() {
        let _ = writeln!(text, "Warning: {}\n", span(&summary.warning));
    }
    for (number, (action, notes)) in (1..).zip(timeline.actions.iter().map(|action| &action.item).zip(notes(timeline)))
    {
        let words =
            [&action.target, &action.detail].into_iter().filter(|words| !words.is_empty()).map(|words| span(words));
        let title = action.title.replace(|c: char| !c.is_alphanumeric(), " ");
        let time = if action.finished { format!("({:.0} ms)", action.duration_ms) } else { "(unfinished)".into() };
        let _ = writeln!(
            text,
            "{number}. {}",
            [title].into_iter().chain(words).chain([time]).collect::<Vec<_>>().join(" ")
        );
        let indent = " ".repeat(number.to_string().len() + 2);
        for (_, note) in notes.iter().take(MAX_NOTES_PER_STEP) {
            let _ = writeln!(text, "{indent}- {note}");
        }
        if notes.len() > MAX_NOTES_PER_STEP {
            let _ = writeln!(text, "{indent}- and {} more", notes.len() - MAX_NOTES_PER_STEP);
        }
        if let Some(failure) = &action.failure {
            let place =
                action.stack.first().map(|site| format!(" at {}", span(&format!("{}:{}", site.file, site.line))));
            let cause = span(&format!("{}: {}", failure.reason, failure.message));
            let _ = writeln!(text, "{indent}- **failed**{}: {cause}", place.unwrap_or_default());
        }
    }
    if let Some(attempt) = summary.attempt.as_ref().filter(|attempt| !attempt.error.is_empty()) {
        let _ = write!(text, "\n## The test's error\n\n{}", block(&attempt.error));
    }
    if !timeline.output.is_empty() {
        let output: String = timeline.output.iter().map(|output| &*output.item.text).collect();
        let _ = write!(text, "\n## The test's output\n\n{}", block(&output));
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_leave_its_span_or_block() {
        assert_eq!(span("a `b`\n# c"), "`` a `b` # c ``");
        assert_eq!(block("```\n\u{1b}[2J"), "````text\n```\n[2J\n````\n");
    }
}
