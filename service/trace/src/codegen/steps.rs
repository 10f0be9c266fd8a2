//! Each action as the SDK call that repeats it.

use std::collections::HashMap;

use heck::ToShoutySnakeCase;
use prost::{Message, Name};
use touchline_proto::{
    ProtoDuration, json,
    v1::{expect_request::Condition, navigate_request::To, *},
};

use super::{
    browser, desktop,
    locators::{Refs, chain, pattern},
    phone, pointer,
    syntax::Expr,
};

pub(super) enum Statement {
    Call(Expr),
    /// A step that matters and cannot be written. The test fails there, so that it cannot pass without it.
    Missing(String),
    /// An assertion that did not hold. It becomes a comment, so that nobody takes the test to check it.
    Failed(String),
}

/// These change nothing and assert nothing, or are the head of the test.
const LOOKS: [&str; 16] = [
    "CreateSession",
    "GetAppState",
    "GetDeviceInfo",
    "GetLocation",
    "GetClipboard",
    "Snapshot",
    "Find",
    "FindText",
    "Read",
    "Screenshot",
    "PrintPdf",
    "GetStorageState",
    "ReadDownload",
    "StartPerformance",
    "StopPerformance",
    "GetPerformance",
];

#[derive(Default)]
struct Steps {
    /// Also for an action that names a ref whose element has gone by then.
    refs: Refs,
    /// The environment variables of secrets, by their numbers.
    secrets: HashMap<u32, String>,
    uploads: usize,
}

pub(super) fn statements<'a>(actions: impl Iterator<Item = &'a Action>) -> Vec<Statement> {
    let mut steps = Steps::default();
    let statement = |action: &Action| {
        for (name, locator) in &action.refs {
            let is_about_absence = action.method == "Expect" && steps.refs.contains_key(name);
            steps.refs.extend((!is_about_absence).then(|| (name.clone(), locator.clone())));
        }
        if action.method == "Expect" && action.failure.is_some() {
            return Some(Statement::Failed(action.in_words()));
        }
        let missing = || Statement::Missing(format!("write this step: {}", action.in_words()));
        (action.finished && action.failure.is_none() && !LOOKS.contains(&&*action.method))
            .then(|| steps.call(action).map_or_else(missing, Statement::Call))
    };
    actions.filter_map(statement).collect()
}

pub(super) fn request<M: Message + Name + Default>(action: &Action) -> Option<M> {
    json::read(&action.request_json).ok()
}

pub(super) fn number(value: impl Into<f64>) -> Expr {
    Expr::Number(value.into())
}

pub(super) fn point(point: Point) -> Expr {
    Expr::Pair([("x", point.x), ("y", point.y)])
}

pub(super) fn texts(texts: &[String]) -> Expr {
    match texts {
        [only] => (**only).into(),
        _ => Expr::List(texts.iter().map(|text| (**text).into()).collect()),
    }
}

/// The last word of an enum's value, as the SDKs take it.
pub(super) fn word(name: &str) -> Expr {
    Expr::Text(name.rsplit('_').next().unwrap_or_default().to_lowercase())
}

pub(super) fn given(text: &str) -> Option<Expr> {
    (!text.is_empty()).then(|| text.into())
}

pub(super) fn milliseconds(time: ProtoDuration) -> Expr {
    number(time.seconds as f64 * 1000.0 + f64::from(time.nanos / 1_000_000))
}

pub(super) fn waiting(call: Expr, timeout: Option<ProtoDuration>) -> Expr {
    call.with("timeout", timeout.map(milliseconds))
}

impl Steps {
    fn find(&self, locator: Option<&Locator>) -> Option<Expr> {
        chain(locator?, &self.refs)
    }

    fn value(&mut self, action: &Action, text: &str) -> Expr {
        if action.secret_number == 0 {
            return text.into();
        }
        // Named after its field, where that has a name.
        let field = action.target.split('"').nth(1).or(action.target.rsplit(['=', '#']).next()).unwrap_or_default();
        let mut name = field.replace(|c: char| !c.is_ascii_alphabetic(), " ").to_shouty_snake_case();
        let is_fit = (3..=30).contains(&name.len());
        // By such a word it is known for a credential, and is no variable of the system's.
        if !name.contains("PASS") && !name.contains("SECRET") {
            name += "_SECRET";
        }
        if !is_fit || self.secrets.values().any(|taken| *taken == name) {
            name = format!("SECRET_{}", action.secret_number);
        }
        Expr::Variable(self.secrets.entry(action.secret_number).or_insert(name).clone())
    }

    fn call(&mut self, action: &Action) -> Option<Expr> {
        // The SDKs act on the selected tab.
        let fields: serde_json::Value = serde_json::from_str(&action.request_json).ok()?;
        if fields.get("tabId").is_some() && action.method != "SelectTab" {
            return None;
        }
        Some(match &*action.method {
            "Navigate" => {
                let request: NavigateRequest = request(action)?;
                let call = match request.to.as_ref()? {
                    To::Url(url) => Expr::Page.call("goto", [(**url).into()]),
                    To::History(step) if *step == History::Back as i32 => Expr::Page.call("go_back", []),
                    To::History(step) if *step == History::Forward as i32 => Expr::Page.call("go_forward", []),
                    To::History(_) => Expr::Page.call("reload", []),
                };
                let until = match request.wait_until() {
                    LoadState::Commit => Some("commit".into()),
                    LoadState::DomContentLoaded => Some("domcontentloaded".into()),
                    _ => None,
                };
                waiting(call.with("wait_until", until), request.timeout)
            }
            "Click" | "Hover" | "Drag" | "Scroll" => pointer::gesture(action, &self.refs)?,
            "Fill" | "Type" | "Press" | "Select" | "Check" | "Upload" => self.field(action)?,
            "Focus" => self.find(request::<FocusRequest>(action)?.locator.as_ref())?.call("focus", []),
            "Expect" => self.assertion(action)?,
            "Evaluate" => {
                let request: EvaluateRequest = request(action)?;
                let on = if request.locator.is_some() { self.find(request.locator.as_ref())? } else { Expr::Page };
                let argument = serde_json::from_str(&request.argument_json).ok().map(Expr::Json);
                on.call("evaluate", [(*request.script).into()].into_iter().chain(argument))
            }
            "LongPress" | "Swipe" | "Pinch" => phone::gesture(action, &self.refs)?,
            "SetClipboard" => {
                let SetClipboardRequest { text, secret, .. } = request(action)?;
                Expr::Page.call("set_clipboard", [self.value(action, &text)]).with_flag("secret", secret)
            }
            _ => browser::command(action).or_else(|| phone::command(action)).or_else(|| desktop::command(action))?,
        })
    }

    fn field(&mut self, action: &Action) -> Option<Expr> {
        let element_or_page = |steps: &Self, locator: Option<&Locator>, methods: [&str; 2], argument| match locator {
            Some(_) => Some(steps.find(locator)?.call(methods[0], [argument])),
            None => Some(Expr::Page.call(methods[1], [argument])),
        };
        Some(match &*action.method {
            "Fill" => {
                let FillRequest { locator, value, submit, secret, .. } = request(action)?;
                let call = self.find(locator.as_ref())?.call("fill", [self.value(action, &value)]);
                call.with_flag("submit", submit).with_flag("secret", secret)
            }
            "Type" => {
                let TypeRequest { locator, text, secret, .. } = request(action)?;
                let text = self.value(action, &text);
                element_or_page(self, locator.as_ref(), ["press_sequentially", "keyboard.type"], text)?
                    .with_flag("secret", secret)
            }
            "Press" => {
                let PressRequest { locator, key, count, .. } = request(action)?;
                let key = self.value(action, &key);
                element_or_page(self, locator.as_ref(), ["press", "keyboard.press"], key)?
                    .with("count", (count > 1).then(|| number(count)))
            }
            "Check" => {
                let CheckRequest { locator, checked, .. } = request(action)?;
                self.find(locator.as_ref())?.call(if checked == Some(false) { "uncheck" } else { "check" }, [])
            }
            "Select" => {
                let request: SelectRequest = request(action)?;
                let list = self.find(request.locator.as_ref())?;
                let key = match request.key() {
                    OptionKey::Unspecified => return Some(list.call("select_option", [texts(&request.options)])),
                    OptionKey::Label => "label",
                    OptionKey::Value => "value",
                    OptionKey::Index => "index",
                };
                let option =
                    |text: &String| text.parse::<u32>().ok().filter(|_| key == "index").map_or((**text).into(), number);
                let options = || request.options.iter().map(option);
                let python = list.clone().call("select_option", []).with(key, Some(Expr::List(options().collect())));
                let keyed = options().map(|option| Expr::Map(vec![(key.to_owned(), option)])).collect();
                Expr::Either([python, list.call("select_option", [Expr::List(keyed)])].into())
            }
            _ => {
                let UploadRequest { locator, file_ids, .. } = request(action)?;
                let paths = file_ids.iter().map(|_| {
                    self.uploads += 1;
                    Expr::Variable(format!("UPLOAD_{}", self.uploads))
                });
                let paths = Expr::List(paths.collect());
                element_or_page(self, locator.as_ref(), ["set_input_files", "choose_files"], paths)?
            }
        })
    }

    fn assertion(&mut self, action: &Action) -> Option<Expr> {
        let request: ExpectRequest = request(action)?;
        let whole = |wanted: &TextMatch| wanted.regex || wanted.partial || wanted.ignore_case;
        let mut text =
            |wanted: &TextMatch| if whole(wanted) { pattern(wanted) } else { self.value(action, &wanted.text) };
        let (name, arguments): (&str, Vec<Expr>) = match request.condition.as_ref()? {
            Condition::Script(script) if request.locator.is_none() && !request.negate => {
                return Some(waiting(Expr::Page.call("wait_for_function", [(**script).into()]), request.timeout));
            }
            Condition::Script(_) => return None,
            Condition::State(state) => match State::try_from(*state).ok()? {
                State::Attached => ("to_be_attached", vec![]),
                State::Visible => ("to_be_visible", vec![]),
                State::Enabled => ("to_be_enabled", vec![]),
                State::Editable => ("to_be_editable", vec![]),
                State::Checked => ("to_be_checked", vec![]),
                State::Focused => ("to_be_focused", vec![]),
                _ => return None,
            },
            Condition::Text(wanted) if wanted.partial && !wanted.regex && !wanted.ignore_case => {
                ("to_contain_text", vec![text(&TextMatch::exact(&*wanted.text))])
            }
            Condition::Text(wanted) => ("to_have_text", vec![text(wanted)]),
            Condition::Texts(wanted) => ("to_have_text", vec![Expr::List(wanted.texts.iter().map(text).collect())]),
            Condition::Value(wanted) => ("to_have_value", vec![text(wanted)]),
            Condition::Attribute(wanted) => (
                "to_have_attribute",
                [(*wanted.name).into()].into_iter().chain(wanted.value.as_ref().map(text)).collect(),
            ),
            Condition::Count(count) => ("to_have_count", vec![number(*count)]),
            Condition::Url(wanted) => ("to_have_url", vec![text(wanted)]),
            Condition::Title(wanted) => ("to_have_title", vec![text(wanted)]),
        };
        let is_about_page = matches!(name, "to_have_url" | "to_have_title");
        let subject = if is_about_page { Expr::Page } else { self.find(request.locator.as_ref())? };
        let method = match (name, request.negate) {
            ("to_be_visible", true) => "to_be_hidden".to_owned(),
            ("to_be_enabled", true) => "to_be_disabled".to_owned(),
            _ => format!("{}{name}", if request.negate { "not_" } else { "" }),
        };
        Some(waiting(Expr::Expect(subject.into()).call(&method, arguments), request.timeout))
    }
}
