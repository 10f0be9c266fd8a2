//! Calls to an SDK, and how each language writes them. Recorded text only ever becomes a string literal.

use std::collections::BTreeSet;

use heck::ToLowerCamelCase;
use touchline_proto::MASK;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Language {
    Python,
    Node,
}

#[derive(Debug, Clone)]
pub(super) enum Expr {
    Client,
    /// The session, which may be a phone or a desktop.
    Page,
    Text(String),
    /// The value of an environment variable.
    Variable(String),
    /// The same, parsed.
    JsonVariable(String),
    Number(f64),
    Bool(bool),
    Pattern {
        source: String,
        flags: String,
    },
    Json(serde_json::Value),
    List(Vec<Expr>),
    /// A tuple in Python, and an object in Node.
    Pair([(&'static str, f64); 2]),
    /// A dict, or an object.
    Map(Vec<(String, Expr)>),
    Expect(Box<Expr>),
    Call(Box<Call>),
    /// Where the SDKs differ in more than spelling: Python's, then Node's.
    Either(Box<[Expr; 2]>),
}

#[derive(Debug, Clone)]
pub(super) struct Call {
    on: Expr,
    /// As Python spells it.
    method: String,
    arguments: Vec<Expr>,
    options: Vec<(&'static str, Expr)>,
}

impl From<&str> for Expr {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl Expr {
    pub fn call(self, method: &str, arguments: impl IntoIterator<Item = Expr>) -> Self {
        let arguments = arguments.into_iter().collect();
        Self::Call(Box::new(Call { on: self, method: method.to_owned(), arguments, options: Vec::new() }))
    }

    /// Adds a keyword argument to a call, if there is a value.
    pub fn with(mut self, name: &'static str, value: Option<Expr>) -> Self {
        match &mut self {
            Self::Call(call) => call.options.extend(value.map(|value| (name, value))),
            Self::Either(both) => **both = (**both).clone().map(|each| each.with(name, value.clone())),
            _ => {}
        }
        self
    }

    pub fn with_flag(self, name: &'static str, is_set: bool) -> Self {
        self.with(name, is_set.then_some(Self::Bool(true)))
    }
}

/// A literal that means the same in both languages, and hides nothing from a reader.
pub(super) fn quote(text: &str) -> String {
    let mark = if text.contains('"') && !text.contains('\'') { '\'' } else { '"' };
    let escaped = |c: char| match c {
        '\n' => r"\n".to_owned(),
        '\t' => r"\t".to_owned(),
        _ if c == mark || c == '\\' => format!("\\{c}"),
        '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}' => {
            format!("\\u{:04x}", c as u32)
        }
        _ if c.is_control() => format!("\\u{:04x}", c as u32),
        _ => c.to_string(),
    };
    format!("{mark}{}{mark}", text.chars().map(escaped).collect::<String>())
}

/// Writes expressions, and notes what the file must declare for them.
pub(super) struct Writer {
    language: Language,
    page: &'static str,
    pub variables: BTreeSet<String>,
    pub has_json: bool,
    pub has_patterns: bool,
    pub has_assertions: bool,
    masks: usize,
}

impl Writer {
    pub fn new(language: Language, page: &'static str) -> Self {
        Self {
            language,
            page,
            variables: BTreeSet::new(),
            has_json: false,
            has_patterns: false,
            has_assertions: false,
            masks: 0,
        }
    }

    pub fn write(&mut self, expression: &Expr) -> String {
        let is_python = self.language == Language::Python;
        let either = |python: &str, node: &str| if is_python { python } else { node }.to_owned();
        match expression {
            Expr::Client => either("touchline_client", "client"),
            Expr::JsonVariable(name) => {
                self.has_json = true;
                format!("{}({})", either("json.loads", "JSON.parse"), self.write(&Expr::Variable(name.clone())))
            }
            Expr::Page => self.page.to_owned(),
            Expr::Text(text) => self.text(text),
            Expr::Variable(name) => {
                self.variables.insert(name.clone());
                either(&format!("os.environ[{}]", quote(name)), &format!("env({})", quote(name)))
            }
            Expr::Number(number) => number.to_string(),
            Expr::Bool(value) => either(if *value { "True" } else { "False" }, &value.to_string()),
            Expr::Pattern { source, flags } => {
                self.has_patterns = true;
                let named: Vec<_> = flags.chars().map(|flag| format!("re.{}", flag.to_ascii_uppercase())).collect();
                let flags = (!flags.is_empty()).then(|| either(&named.join(" | "), &quote(flags)));
                let arguments = Vec::from_iter([self.text(source)].into_iter().chain(flags));
                format!("{}({})", either("re.compile", "new RegExp"), arguments.join(", "))
            }
            Expr::Json(value) => match value {
                serde_json::Value::Null => either("None", "null"),
                serde_json::Value::Bool(value) => self.write(&Expr::Bool(*value)),
                serde_json::Value::Number(number) => number.to_string(),
                serde_json::Value::String(text) => self.text(text),
                serde_json::Value::Array(items) => {
                    self.write(&Expr::List(items.iter().cloned().map(Expr::Json).collect()))
                }
                serde_json::Value::Object(items) => self.write(&Expr::Map(
                    items.iter().map(|(key, item)| (key.clone(), Expr::Json(item.clone()))).collect(),
                )),
            },
            Expr::List(items) => {
                format!("[{}]", items.iter().map(|item| self.write(item)).collect::<Vec<_>>().join(", "))
            }
            Expr::Pair([(a, first), (b, second)]) => {
                either(&format!("({first}, {second})"), &format!("{{ {a}: {first}, {b}: {second} }}"))
            }
            Expr::Map(items) => {
                let items: Vec<_> =
                    items.iter().map(|(key, item)| format!("{}: {}", quote(key), self.write(item))).collect();
                format!("{{{0}{1}{0}}}", either("", " "), items.join(", "))
            }
            Expr::Expect(subject) => {
                self.has_assertions = true;
                format!("expect({})", self.write(subject))
            }
            Expr::Call(call) => self.call(call),
            Expr::Either(both) => self.write(&both[usize::from(!is_python)]),
        }
    }

    /// What was masked within it comes from the environment.
    fn text(&mut self, text: &str) -> String {
        let mut terms = Vec::new();
        for (place, part) in text.split(MASK).enumerate() {
            if place > 0 {
                self.masks += 1;
                terms.push(self.write(&Expr::Variable(format!("MASKED_{}", self.masks))));
            }
            terms.extend((!part.is_empty() || text.is_empty()).then(|| quote(part)));
        }
        terms.join(" + ")
    }

    fn call(&mut self, Call { on, method, arguments, options }: &Call) -> String {
        let on = self.write(on);
        let mut arguments: Vec<_> = arguments.iter().map(|argument| self.write(argument)).collect();
        let options: Vec<_> = options.iter().map(|(name, value)| (name, self.write(value))).collect();
        if self.language == Language::Python {
            arguments.extend(options.iter().map(|(name, value)| format!("{name}={value}")));
            return format!("{on}.{method}({})", arguments.join(", "));
        }
        let options: Vec<_> =
            options.iter().map(|(name, value)| format!("{}: {value}", name.to_lower_camel_case())).collect();
        arguments.extend((!options.is_empty()).then(|| format!("{{ {} }}", options.join(", "))));
        let parts: Vec<_> =
            method.replace("not_to_", "not.to_").split('.').map(|part| part.to_lower_camel_case()).collect();
        format!("{on}.{}({})", parts.join(".").replace("Url", "URL"), arguments.join(", "))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_literal_is_one_line_that_reads_back_as_its_text(text in "(?s).{0,12}|[\"'\\\\\n\u{2028}a]{0,8}") {
            let literal = quote(&text);
            prop_assert_eq!(literal.find(['\n', '\r', '\u{2028}']), None);
            let json = match literal.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\'')) {
                Some(inner) => format!("\"{}\"", inner.replace('"', "\\\"")),
                None => literal,
            };
            prop_assert_eq!(serde_json::from_str::<String>(&json).unwrap(), text);
        }
    }
}
