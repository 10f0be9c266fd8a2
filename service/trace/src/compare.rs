//! Where two traces differ.
//!
//! Steps are aligned by what they do. A request, a message or a line on the screen that merely comes a step earlier or
//! later in one run is no difference, and neither is one that differs only in a time or a generated id.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::{Arc, LazyLock},
    time::{Duration, Instant},
};

use regex_lite::Regex;
use serde_json::Value;
use similar::{Algorithm, DiffOp};
use touchline_proto::{
    clip,
    v1::{Action, Aspect, Attempt, Difference, DocumentSnapshot, StepPair, event::Kind},
};

use crate::{
    Timeline,
    nodes::{self, Node},
};

const ALIGNMENT_TIME: Duration = Duration::from_secs(2);
const MAX_LINES: usize = 8;
const MAX_LINE_CHARS: usize = 200;

/// The text without what changes from run to run.
fn gist(text: &str) -> String {
    static NOISE: LazyLock<Regex> = LazyLock::new(|| {
        let patterns = [
            r"(localhost|127\.0\.0\.1|\[::1\]):\d+",
            r"\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b",
            r"\b\d{4}-\d\d-\d\dT[\d:.]+Z?",
            r"\b\d\d?:\d\d:\d\d(\.\d+)?\b",
            r"\b\d+(\.\d+)? ?ms\b",
            r"\b[0-9a-f]{16,}\b|\b\d{10,}\b|\b0\.\d{8,}\b",
        ];
        Regex::new(&format!("(?i){}", patterns.join("|"))).expect("the pattern is valid")
    });
    if text.contains(|c: char| c.is_ascii_digit()) {
        NOISE.replace_all(text, "…").into_owned()
    } else {
        text.to_owned()
    }
}

/// Things in words, each with its gist.
type Lines = Vec<(String, String)>;

fn with_gist(line: String) -> (String, String) {
    (gist(&line), line)
}

/// To get something twice is harmless. To send it twice may be the very fault.
fn number_repeats(requests: &mut Lines) {
    let mut counts = HashMap::<String, u32>::new();
    for (gist, line) in requests.iter_mut().filter(|(_, line)| !line.starts_with("GET ")) {
        let count = *counts.entry(gist.clone()).and_modify(|count| *count += 1).or_insert(1);
        if count > 1 {
            [gist, line].into_iter().for_each(|text| *text += &format!(" (number {count})"));
        }
    }
}

/// One trace, prepared.
struct Side<'t> {
    timeline: &'t Timeline,
    /// For each step, its requests and its console messages.
    happenings: [Vec<Lines>; 2],
    /// The gists of all of each.
    all: [HashSet<String>; 2],
    /// The texts of the latest documents, by their blobs' hashes.
    texts: HashMap<String, Arc<Document>>,
    /// What has been reported of its screen, and still shows.
    reported: HashSet<String>,
}

struct Document {
    lines: Lines,
    /// What each element is called.
    names: HashMap<u32, String>,
}

impl Document {
    fn read(json: Option<Vec<u8>>) -> Self {
        let (mut lines, mut names, mut skipped_depth) = (Vec::new(), HashMap::new(), None);
        for (place, node) in (0..).zip(nodes::parse(json)) {
            skipped_depth = skipped_depth.filter(|depth| node.depth() > *depth);
            match node {
                _ if skipped_depth.is_some() => {}
                Node::Text(_, text) if text.trim().is_empty() => {}
                Node::Text(_, text) => lines.push(with_gist(text.split_whitespace().collect::<Vec<_>>().join(" "))),
                Node::Element(_, _, ref attributes)
                    if let Some(line) = attributes.get("tl-line").and_then(Value::as_str) =>
                {
                    lines.push(with_gist(line.to_owned()));
                }
                Node::Element(depth, tag, attributes) => {
                    let style = attributes.get("style").and_then(Value::as_str).unwrap_or_default().replace(' ', "");
                    let is_hidden = attributes.contains_key("hidden") || style.contains("display:none");
                    skipped_depth = (is_hidden || matches!(&*tag, "head" | "style" | "textarea")).then_some(depth);
                    if matches!(&*tag, "input" | "textarea") && !is_hidden {
                        let name =
                            ["aria-label", "name", "placeholder", "type"].iter().find_map(|key| attributes.get(*key));
                        names.insert(place, name.and_then(Value::as_str).unwrap_or(&tag).to_owned());
                    }
                }
            }
        }
        Self { lines, names }
    }
}

impl<'t> Side<'t> {
    fn new(timeline: &'t Timeline) -> Self {
        let requests = timeline.exchanges.iter().filter(|exchange| !exchange.item.inherited).filter_map(|exchange| {
            let request = exchange.item.request.as_ref().filter(|request| !request.url.ends_with("/favicon.ico"))?;
            // Whether a request was still under way at the end, or came from the cache, is a matter of timing.
            let is_telling = request.failed() || matches!(&*request.resource_type, "document" | "fetch" | "xhr");
            let essence =
                if request.failed() { request.in_words() } else { format!("{} {}", request.method, request.url) };
            is_telling.then(|| (exchange.time_ms, (gist(&essence), request.in_words())))
        });
        let messages = timeline.events.iter().filter_map(|event| match event.item.kind.as_ref()? {
            Kind::Console(message) => Some((event.time_ms, with_gist(message.text.lines().next()?.to_owned()))),
            _ => None,
        });
        let mut happenings = [requests.collect::<Vec<_>>(), messages.collect()].map(|happenings| {
            let mut steps = vec![Lines::new(); timeline.actions.len().max(1)];
            happenings.into_iter().for_each(|(time, line)| steps[timeline.step_at(time)].push(line));
            steps
        });
        let mut all = happenings.each_ref().map(|steps| steps.concat());
        happenings[0].iter_mut().chain([&mut all[0]]).for_each(number_repeats);
        let all = all.map(|lines| lines.into_iter().map(|(gist, _)| gist).collect());
        Self { timeline, happenings, all, texts: HashMap::new(), reported: HashSet::new() }
    }

    fn action(&self, step: usize) -> &'t Action {
        &self.timeline.actions[step].item
    }

    /// `None` when the step has no such snapshot.
    fn screen(&mut self, step: usize, after: bool) -> Option<Lines> {
        let snapshot = self.timeline.snapshots.get(&(self.timeline.actions.get(step)?.item.id, after))?;
        Some(snapshot.item.documents.iter().flat_map(|document| self.lines_of(document)).collect())
    }

    fn lines_of(&mut self, snapshot: &DocumentSnapshot) -> Lines {
        if self.texts.len() > 64 {
            self.texts.clear();
        }
        let read = || Arc::new(Document::read(self.timeline.content(snapshot.nodes.as_ref())));
        let document = self.texts.entry(snapshot.nodes.iter().map(|blob| &*blob.hash).collect()).or_insert_with(read);
        let fields = snapshot.states.iter().filter_map(|state| {
            let name = document.names.get(&state.node)?;
            let value = state.value.as_ref().filter(|value| !value.is_empty()).map(|value| format!("{name}: {value}"));
            value.or_else(|| (state.checked == Some(true)).then(|| format!("{name}: checked")))
        });
        document.lines.iter().cloned().chain(fields.map(with_gist)).collect()
    }

    /// The gists of all that showed in the step, and in those on either side of it.
    fn screens_around(&mut self, step: usize) -> HashSet<String> {
        let moments =
            [(step.saturating_sub(1), true), (step, false), (step, true), (step + 1, false), (step + 1, true)];
        moments.into_iter().filter_map(|(step, after)| self.screen(step, after)).flatten().map(|line| line.0).collect()
    }

    /// What shows after the step and not around the other's: the lines that are new, and those reported before.
    fn own_screen(&mut self, step: usize, other: &mut Side, others_step: usize) -> Option<(Lines, Lines)> {
        let (shown, _) = self.screen(step, true).zip(other.screen(others_step, true))?;
        let theirs = other.screens_around(others_step);
        let own: Lines = shown.into_iter().filter(|(gist, _)| !theirs.contains(gist)).collect();
        let reported = std::mem::replace(&mut self.reported, own.iter().map(|(gist, _)| gist.clone()).collect());
        Some(own.into_iter().partition(|(gist, _)| !reported.contains(gist)))
    }

    /// What happened in the step, and never in the other trace.
    fn own_happenings(&self, kind: usize, step: Option<usize>, other: &Side) -> Vec<String> {
        let lines = step.into_iter().flat_map(|step| &self.happenings[kind][step]);
        let mut seen = BTreeSet::new();
        lines
            .filter(|(gist, _)| !other.all[kind].contains(gist) && seen.insert(gist))
            .map(|line| line.1.clone())
            .collect()
    }
}

fn result(action: &Action) -> String {
    let response: Value = serde_json::from_str(&action.response_json).unwrap_or_default();
    let keys: &[&str] = match &*action.method {
        "Read" => &["text", "value", "attribute"],
        "Evaluate" => &["json"],
        "Find" => &["count"],
        "Navigate" => &["status"],
        "GetAppState" => &["state"],
        "GetLocation" => &["location"],
        _ => &[],
    };
    let values: Vec<_> = keys.iter().filter_map(|key| Some(format!("{key} {}", response.get(key)?))).collect();
    match &action.failure {
        Some(failure) => format!("{}: {}", failure.reason, failure.message.lines().next().unwrap_or_default()),
        None if !action.finished => "unfinished".into(),
        None if values.is_empty() => "succeeded".into(),
        None => values.join(", "),
    }
}

/// Pairs the steps that are the same, and between those the ones that are at least of one kind.
fn align(left: &Timeline, right: &Timeline) -> Vec<(Option<usize>, Option<usize>)> {
    let keys = |timeline: &Timeline, key: fn(&Action) -> String| -> Vec<_> {
        timeline.actions.iter().map(|action| key(&action.item)).collect()
    };
    let levels: [fn(&Action) -> String; 3] = [
        |action| gist(&action.in_words()),
        |action| format!("{} {}", action.method, action.target),
        |action| action.method.clone(),
    ];
    let levels = levels.map(|key| (keys(left, key), keys(right, key)));
    let mut pairs = Vec::new();
    pair_up(&levels, 0..left.actions.len(), 0..right.actions.len(), Instant::now() + ALIGNMENT_TIME, &mut pairs);
    pairs
}

fn pair_up(
    levels: &[(Vec<String>, Vec<String>)],
    left: std::ops::Range<usize>,
    right: std::ops::Range<usize>,
    deadline: Instant,
    pairs: &mut Vec<(Option<usize>, Option<usize>)>,
) {
    let Some(((old, new), looser)) = levels.split_first().filter(|_| !left.is_empty() && !right.is_empty()) else {
        return pairs.extend(left.map(|step| (Some(step), None)).chain(right.map(|step| (None, Some(step)))));
    };
    for operation in similar::capture_diff_deadline(Algorithm::Myers, old, left, new, right, Some(deadline)) {
        let (_, left, right) = operation.as_tag_tuple();
        match operation {
            DiffOp::Equal { .. } => pairs.extend(left.map(Some).zip(right.map(Some))),
            _ => pair_up(looser, left, right, deadline, pairs),
        }
    }
}

fn difference(aspect: Aspect, [left, right]: [Vec<String>; 2]) -> Option<Difference> {
    let text = |lines: &[String]| {
        let more = (lines.len() > MAX_LINES).then(|| format!("and {} more", lines.len() - MAX_LINES));
        let shown = lines.iter().take(MAX_LINES).map(|line| clip(line, MAX_LINE_CHARS).replace('\n', " "));
        shown.chain(more).collect::<Vec<_>>().join("\n")
    };
    (left != right).then(|| Difference { aspect: aspect.into(), left: text(&left), right: text(&right) })
}

/// A side with nothing new may have shown its counterpart a step sooner.
fn screen_difference(sides: [(Lines, Lines); 2]) -> Option<Difference> {
    let has_news = sides.iter().any(|(new, _)| !new.is_empty());
    let lines =
        |(new, old): (Lines, Lines)| if new.is_empty() { old } else { new }.into_iter().map(|line| line.1).collect();
    has_news.then(|| difference(Aspect::Screen, sides.map(lines)))?
}

/// A test can fail on an assertion of its own, which is no step.
fn verdict_difference(timelines: [&Timeline; 2]) -> Option<Difference> {
    let [left, right] = timelines.map(|timeline| timeline.summary.attempt.as_ref().filter(|it| it.test.is_some()));
    let (left, right) = left.zip(right).filter(|(left, right)| left.verdict != right.verdict)?;
    let account = |attempt: &Attempt| {
        // pytest marks the lines that are no source.
        let cause = attempt.error.lines().find_map(|line| line.strip_prefix("E ")).or(attempt.error.lines().next());
        [format!("test {}", attempt.verdict().word())].into_iter().chain(cause.map(|line| line.trim().into())).collect()
    };
    difference(Aspect::Result, [left, right].map(account))
}

pub fn compare(left: &Timeline, right: &Timeline) -> Vec<StepPair> {
    let (steps, mut left, mut right) = (align(left, right), Side::new(left), Side::new(right));
    let pair = |(ours, theirs): (Option<usize>, Option<usize>)| {
        let actions = [ours.map(|step| left.action(step)), theirs.map(|step| right.action(step))];
        let unless_alike = |aspect, words: fn(&Action) -> String| {
            let [left, right] = actions.map(|action| action.map(words));
            (left.as_deref().map(gist) != right.as_deref().map(gist))
                .then(|| difference(aspect, [left, right].map(Vec::from_iter)))?
        };
        let happenings = [(0, Aspect::Requests), (1, Aspect::Console)].map(|(kind, aspect)| {
            difference(aspect, [left.own_happenings(kind, ours, &right), right.own_happenings(kind, theirs, &left)])
        });
        let only_looks = actions.iter().flatten().all(|action| matches!(&*action.method, "Snapshot" | "Screenshot"));
        let action = unless_alike(Aspect::Action, Action::in_words).filter(|_| !only_looks);
        let mut differences = Vec::from_iter([action].into_iter().chain(happenings).flatten());
        if let Some((ours, theirs)) = ours.zip(theirs) {
            let screens = left.own_screen(ours, &mut right, theirs).zip(right.own_screen(theirs, &mut left, ours));
            differences.extend(screens.and_then(|screens| screen_difference(screens.into())));
            differences.extend(unless_alike(Aspect::Result, result));
        }
        let [left, right] = actions.map(|action| {
            let Action { id, method, title, target, detail, failure, .. } = action?.clone();
            Some(Action { id, method, title, target, detail, failure, ..Action::default() })
        });
        StepPair { left, right, differences }
    };
    let mut pairs: Vec<_> = steps.into_iter().map(pair).collect();
    let has_result = |pair: &StepPair| pair.differences.iter().any(|each| each.aspect() == Aspect::Result);
    if let Some(last) = pairs.last_mut().filter(|last| !has_result(last)) {
        last.differences.extend(verdict_difference([left.timeline, right.timeline]));
    }
    pairs
}

#[cfg(test)]
mod tests {
    use super::gist;

    #[test]
    fn times_and_generated_ids_are_noise_but_amounts_are_not() {
        let one =
            "GET http://127.0.0.1:4100/o/0b7e6a52-1f3c-4d2e-9a40-5c1d2e3f4a5b?t=1766660000123 at 10:04:59 in 12 ms";
        let other =
            "GET http://127.0.0.1:39/o/ffffffff-0000-4d2e-9a40-5c1d2e3f4a5b?t=1766669999999 at 9:15:01 in 7.5ms";
        assert_eq!(gist(one), gist(other));
        assert_eq!(gist("Total 12,500.00 for order 20261 at 10:30"), "Total 12,500.00 for order 20261 at 10:30");
    }
}
