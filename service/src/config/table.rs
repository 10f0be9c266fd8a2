//! Reads TOML key by key, and gathers every mistake with its line. No message repeats a value, which may be a password.

use std::{cell::RefCell, fmt, time::Duration};

use serde_json::{Map, Value};
use toml::{
    Spanned,
    de::{DeTable, DeValue},
};

const MAX_SECONDS: f64 = 86_400.0;
/// From 0 to 1: how alike two words are, at least, if one is a slip for the other.
const LIKENESS: f64 = 0.8;

#[derive(Debug, Clone, PartialEq)]
pub struct Mistake {
    pub line: usize,
    /// With the names of the tables around it. Empty for a mistake in the syntax.
    pub key: String,
    pub what: String,
}

impl fmt::Display for Mistake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { line, key, what } = self;
        if key.is_empty() { write!(f, "{line}: {what}") } else { write!(f, "{line}: {key} {what}") }
    }
}

pub struct Document<'d> {
    text: &'d str,
    mistakes: RefCell<Vec<Mistake>>,
}

pub struct Table<'d> {
    document: &'d Document<'d>,
    entries: &'d DeTable<'d>,
    path: String,
    start: usize,
    /// The keys that were asked for. Any other is a mistake.
    known: Vec<&'d str>,
    missing: Vec<(&'d str, &'d str)>,
}

fn nearest<'w>(word: &str, known: impl Iterator<Item = &'w str>) -> Option<&'w str> {
    let word = word.to_lowercase();
    let likeness = |known: &str| {
        let is_part = known.split('_').any(|part| part == word) || word.ends_with(known);
        strsim::jaro_winkler(&word, known).max(if is_part { LIKENESS } else { 0.0 })
    };
    known.filter(|known| likeness(known) >= LIKENESS).max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
}

fn to_json(value: &DeValue) -> Value {
    match value {
        DeValue::String(text) => Value::from(&**text),
        DeValue::Integer(number) => i64::from_str_radix(number.as_str(), number.radix()).ok().into(),
        DeValue::Float(number) => number.as_str().parse::<f64>().ok().into(),
        DeValue::Boolean(flag) => Value::from(*flag),
        DeValue::Datetime(time) => time.to_string().into(),
        DeValue::Array(items) => items.iter().map(|item| to_json(item.get_ref())).collect(),
        DeValue::Table(entries) => entries.iter().map(|(key, it)| (&**key.get_ref(), to_json(it.get_ref()))).collect(),
    }
}

impl<'d> Document<'d> {
    pub fn read<T>(text: &str, reader: impl FnOnce(&mut Table) -> T) -> Result<T, Vec<Mistake>> {
        let document = Document { text, mistakes: RefCell::default() };
        let read = match DeTable::parse(text) {
            Ok(root) => Some(document.table(root.get_ref(), String::new(), 0, reader)),
            Err(error) => {
                let at = error.span().map_or(0, |span| span.start);
                let line = text[..text.floor_char_boundary(at)].rsplit('\n').next().unwrap_or_default();
                let key = line.split_once('=').map_or("", |(key, _)| key.trim());
                document.note(at, key.to_owned(), format!("is not valid TOML: {}", error.message()));
                None
            }
        };
        let mut mistakes = document.mistakes.take();
        mistakes.sort_by_key(|mistake| mistake.line);
        read.filter(|_| mistakes.is_empty()).ok_or(mistakes)
    }

    fn note(&self, at: usize, key: String, what: String) {
        let line = 1 + self.text.bytes().take(at).filter(|byte| *byte == b'\n').count();
        self.mistakes.borrow_mut().push(Mistake { line, key, what });
    }

    fn table<T>(
        &'d self,
        entries: &'d DeTable,
        path: String,
        start: usize,
        reader: impl FnOnce(&mut Table<'d>) -> T,
    ) -> T {
        let mut table = Table { document: self, entries, path, start, known: Vec::new(), missing: Vec::new() };
        let read = reader(&mut table);
        table.finish();
        read
    }
}

impl<'d> Table<'d> {
    fn note(&self, at: usize, key: &str, what: String) {
        self.document.note(at, format!("{}{key}", self.path), what);
    }

    /// A misspelt key is one mistake, and not also a missing one.
    fn finish(mut self) {
        let mut is_misspelt = false;
        for key in self.entries.keys().filter(|key| !self.known.contains(&&**key.get_ref())) {
            let advice = match nearest(key.get_ref(), self.known.iter().copied()) {
                Some(meant) => {
                    is_misspelt = true;
                    format!("did you mean {meant}?")
                }
                None => format!("here there are {}", self.known.join(", ")),
            };
            self.note(key.span().start, key.get_ref(), format!("is not a setting; {advice}"));
        }
        for (key, why) in std::mem::take(&mut self.missing).into_iter().filter(|_| !is_misspelt) {
            self.note(self.start, key, format!("is missing; {why}"));
        }
    }

    /// For a mistake in the table as a whole.
    pub fn refuse(&self, what: String) {
        self.document.note(self.start, self.path.trim_end_matches('.').to_owned(), what);
    }

    pub fn has(&self, key: &str) -> bool {
        self.entries.contains_key(key)
    }

    pub fn require(&mut self, key: &'d str, why: &'d str) {
        if !self.has(key) {
            self.missing.push((key, why));
        }
    }

    fn take<T>(
        &mut self,
        key: &'d str,
        read: impl FnOnce(&Self, &'d Spanned<DeValue<'d>>) -> Result<T, String>,
    ) -> Option<T> {
        self.known.push(key);
        let value = self.entries.get(key)?;
        read(self, value).map_err(|what| self.note(value.span().start, key, what)).ok()
    }

    /// A number counts as the text that spells it, so that the version 17.10 is not 17.1.
    fn spelling(&self, value: &'d Spanned<DeValue>) -> Result<&'d str, String> {
        match value.get_ref() {
            DeValue::String(text) if text.trim().is_empty() => Err("is empty".into()),
            DeValue::String(text) => Ok(text.trim()),
            DeValue::Integer(_) | DeValue::Float(_) => Ok(&self.document.text[value.span()]),
            other => Err(format!("takes a text or a number, not this {}", other.type_str())),
        }
    }

    pub fn parsed<T>(&mut self, key: &'d str, parse: impl FnOnce(&str) -> Result<T, String>) -> Option<T> {
        self.take(key, |table, value| parse(table.spelling(value)?))
    }

    pub fn text(&mut self, key: &'d str) -> Option<String> {
        self.parsed(key, |text| Ok(text.to_owned()))
    }

    /// One text will do for a list of one.
    pub fn all_parsed<T>(&mut self, key: &'d str, parse: impl Fn(&str) -> Result<T, String>) -> Vec<T> {
        let read = |table: &Self, value: &'d Spanned<DeValue>| {
            let items = value.get_ref().as_array().map_or(std::slice::from_ref(value), |items| items);
            items.iter().map(|item| parse(table.spelling(item)?)).collect()
        };
        self.take(key, read).unwrap_or_default()
    }

    pub fn texts(&mut self, key: &'d str) -> Vec<String> {
        self.all_parsed(key, |text| Ok(text.to_owned()))
    }

    pub fn count(&mut self, key: &'d str) -> Option<u32> {
        let positive = |text: &str| text.replace('_', "").parse().ok().filter(|count| *count > 0);
        self.parsed(key, |text| positive(text).ok_or_else(|| "is a whole number from 1".into()))
    }

    pub fn flag(&mut self, key: &'d str) -> Option<bool> {
        self.take(key, |_, value| value.get_ref().as_bool().ok_or_else(|| "is true or false, without quotes".into()))
    }

    pub fn seconds(&mut self, key: &'d str) -> Option<Duration> {
        self.parsed(key, |text| match text.parse() {
            Ok(seconds @ 0.1..=MAX_SECONDS) => Ok(Duration::from_secs_f64(seconds)),
            _ => Err(format!("is a number from 0.1 to {MAX_SECONDS}")),
        })
    }

    /// In any case.
    pub fn choice<T: Copy>(&mut self, key: &'d str, choices: &[(&str, T)]) -> Option<T> {
        self.parsed(key, |text| {
            let chosen = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(text));
            chosen.map(|(_, value)| *value).ok_or_else(|| {
                let names = || choices.iter().map(|(name, _)| *name);
                let advice = nearest(text, names()).map(|meant| format!("; did you mean \"{meant}\"?"));
                format!("is one of {}{}", names().collect::<Vec<_>>().join(", "), advice.unwrap_or_default())
            })
        })
    }

    /// A table whose keys are not ours to check.
    pub fn json(&mut self, key: &'d str) -> Map<String, Value> {
        let read = |_: &Self, value: &Spanned<DeValue>| match to_json(value.get_ref()) {
            Value::Object(entries) => Ok(entries),
            _ => Err("takes a table, such as { noReset = true }".into()),
        };
        self.take(key, read).unwrap_or_default()
    }

    fn inner<T>(&self, key: &str, value: &'d Spanned<DeValue>, reader: impl FnOnce(&mut Self) -> T) -> Option<T> {
        let entries = value.get_ref().as_table()?;
        Some(self.document.table(entries, format!("{}{key}.", self.path), value.span().start, reader))
    }

    pub fn table<T>(&mut self, key: &'d str, reader: impl FnOnce(&mut Self) -> T) -> Option<T> {
        self.take(key, |table, value| {
            table.inner(key, value, reader).ok_or_else(|| format!("takes a table, under [{}{key}]", table.path))
        })
    }

    pub fn tables<T>(&mut self, key: &'d str, mut reader: impl FnMut(&mut Self) -> T) -> Vec<T> {
        let read = |table: &Self, value: &'d Spanned<DeValue>| {
            let items = value.get_ref().as_array();
            let all = items.and_then(|items| items.iter().map(|item| table.inner(key, item, &mut reader)).collect());
            all.ok_or_else(|| format!("takes a list of tables, each under [[{}{key}]]", table.path))
        };
        self.take(key, read).unwrap_or_default()
    }

    /// For a table of tables whose names are the user's.
    pub fn each<T>(&mut self, reader: impl Fn(&str, &mut Self) -> T) -> Vec<T> {
        let names = self.entries.keys().map(|key| &**key.get_ref());
        let read = |name| {
            self.take(name, |table, value| {
                let read = table.inner(name, value, |inner| reader(name, inner));
                read.ok_or_else(|| format!("is outside any table that has a name, such as [{}lab]", table.path))
            })
        };
        names.filter_map(read).collect()
    }
}
