//! Each action as the SDK call that repeats it.

use std::collections::HashMap;

use heck::ToShoutySnakeCase;
use prost::{Message, Name};
use touchline_proto::{
    ProtoDuration, json,
    v1::{expect_request::Condition, navigate_request::To, position::At, *},
};

use super::{
    desktop,
    locators::{Refs, chain, pattern},
    phone::{self, lasting},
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

fn texts(texts: &[String]) -> Expr {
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

/// In the selected app's window, which another run has too.
fn is_in_own_window(position: &Position) -> bool {
    position.space() == Space::Window && position.window_id.is_empty()
}

fn waiting(call: Expr, timeout: Option<ProtoDuration>) -> Expr {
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
            "Click" | "Hover" | "Drag" | "Scroll" => self.pointer(action)?,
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
            _ => browser(action).or_else(|| phone::command(action)).or_else(|| desktop::command(action))?,
        })
    }

    fn pointer(&self, action: &Action) -> Option<Expr> {
        // A point of a screenshot means nothing in another run, so the one that it led to is taken.
        let aim = |position: &Position, on_element: &str, on_point: &str| match position.at.as_ref()? {
            At::Locator(locator) => {
                Some(self.find(Some(locator))?.call(on_element, []).with("position", position.offset.map(point)))
            }
            At::Point(at) if is_in_own_window(position) => {
                Some(Expr::Page.call("mouse_in", []).call(on_point, [number(at.x), number(at.y)]))
            }
            At::Point(_) => {
                action.point.map(|at| Expr::Page.call(&format!("mouse.{on_point}"), [number(at.x), number(at.y)]))
            }
        };
        let button = |button: Button| (button > Button::Left).then(|| word(button.as_str_name()));
        Some(match &*action.method {
            "Click" => {
                let request: ClickRequest = request(action)?;
                let is_double =
                    request.count == 2 && request.modifiers.is_empty() && request.button <= Button::Left as i32;
                let position = request.position.as_ref()?;
                if is_double && matches!(position.at, Some(At::Locator(_))) {
                    return aim(position, "dblclick", "");
                }
                let keys = Expr::List(request.modifiers.iter().map(|key| (**key).into()).collect());
                aim(position, "click", "click")?
                    .with("button", button(request.button()))
                    .with("click_count", (request.count > 1).then(|| number(request.count)))
                    .with("modifiers", (!request.modifiers.is_empty()).then_some(keys))
            }
            "Hover" => aim(&request::<HoverRequest>(action)?.position?, "hover", "move")?,
            "Drag" => {
                let request: DragRequest = request(action)?;
                let held = button(request.button());
                let drag_request::End::Destination(to) = request.end? else { return None };
                let from = request.source?;
                let call = match (from.at.as_ref()?, to.at.as_ref()?) {
                    (At::Locator(source), At::Locator(target)) => (self.find(Some(source))?)
                        .call("drag_to", [self.find(Some(target))?])
                        .with("duration", request.duration.map(milliseconds))
                        .with("source_position", from.offset.map(point))
                        .with("target_position", to.offset.map(point)),
                    (At::Point(start), At::Point(end)) if is_in_own_window(&from) && is_in_own_window(&to) => {
                        Expr::Page.call("mouse_in", []).call("drag", [point(*start), point(*end)])
                    }
                    // Where such points were on the screen is not known.
                    _ if [&from, &to].iter().any(|it| {
                        it.origin.is_some()
                            || it.scale != 0.0
                            || it.space() == Space::Window
                            || !it.window_id.is_empty()
                    }) =>
                    {
                        return None;
                    }
                    (At::Point(start), At::Point(end)) if request.duration.is_some() => {
                        lasting(Expr::Page.call("drag", [point(*start), point(*end)]), request.duration)
                    }
                    (At::Point(start), At::Point(end)) => Expr::Page.call("mouse.drag", [point(*start), point(*end)]),
                    _ => return None,
                };
                call.with("button", held)
            }
            _ => {
                let request: ScrollRequest = request(action)?;
                let direction = word(request.direction().as_str_name());
                let at = request.position.and_then(|position| position.at);
                if let Some(until) = &request.until {
                    let within = if let Some(At::Locator(list)) = &at { Some(self.find(Some(list))?) } else { None };
                    let call = self
                        .find(Some(until))?
                        .call("scroll_until_visible", (request.direction != 0).then_some(direction));
                    return Some(call.with("within", within));
                }
                let call = match at {
                    Some(At::Locator(locator)) if request.direction == 0 => {
                        self.find(Some(&locator))?.call("scroll_into_view_if_needed", [])
                    }
                    Some(At::Locator(locator)) => self.find(Some(&locator))?.call("scroll", [direction]),
                    Some(At::Point(_)) => {
                        Expr::Page.call("mouse.scroll", [direction]).with("at", action.point.map(point))
                    }
                    None => Expr::Page.call("mouse.scroll", [direction]),
                };
                call.with("distance", (request.distance > 0).then(|| number(request.distance)))
            }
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

/// Tabs, dialogs, mocks, emulation and verifications.
fn browser(action: &Action) -> Option<Expr> {
    Some(match &*action.method {
        "OpenTab" => Expr::Page.call("open_tab", []),
        "CloseTab" => Expr::Page.call("close_tab", []),
        "SelectTab" => {
            let tab = json::read::<SelectTabResponse>(&action.response_json).ok()?.tab?;
            Expr::Page.call("select_tab", [number(tab.index)])
        }
        "AnswerDialog" => match request::<AnswerDialogRequest>(action)? {
            AnswerDialogRequest { accept: true, text, .. } => Expr::Page.call("accept_dialog", text.map(Expr::Text)),
            _ => Expr::Page.call("dismiss_dialog", []),
        },
        "AddRoute" => {
            let route = request::<AddRouteRequest>(action)?.route?;
            let call = Expr::Page.call("route", [(*route.url_pattern).into()]).with("method", given(&route.method));
            let route::Answer::Response(mock) = route.answer? else { return Some(call.with_flag("abort", true)) };
            let headers: Vec<_> = mock.headers.into_iter().map(|(name, value)| (name, Expr::Text(value))).collect();
            call.with("status", (mock.status > 0).then(|| number(mock.status)))
                .with("headers", (!headers.is_empty()).then_some(Expr::Map(headers)))
                .with("body", given(std::str::from_utf8(&mock.body).ok()?))
        }
        "ResizeWindow" => {
            let Size { width, height } = request::<ResizeWindowRequest>(action)?.size?;
            Expr::Page.call("resize_window", [number(width), number(height)])
        }
        "Verify" => {
            let VerifyRequest { url, assertions, timeout, .. } = request(action)?;
            waiting(Expr::Page.call("verify", [texts(&assertions)]).with("url", given(&url)), timeout)
        }
        "RemoveRoutes" => Expr::Page.call("unroute", given(&request::<RemoveRoutesRequest>(action)?.url_pattern)),
        "ClearCookies" => {
            let ClearCookiesRequest { name, host, .. } = request(action)?;
            Expr::Page.call("clear_cookies", []).with("name", given(&name)).with("host", given(&host))
        }
        "SetStorageState" => Expr::Page.call("set_storage_state", [Expr::Variable("SAVED_LOGIN".into())]),
        "Emulate" => {
            let wanted = request::<EmulateRequest>(action)?.emulation?;
            let size = wanted.viewport.map(|it| Expr::Pair([("width", it.width.into()), ("height", it.height.into())]));
            let place =
                wanted.geolocation.map(|it| Expr::Pair([("latitude", it.latitude), ("longitude", it.longitude)]));
            let options = [
                ("viewport", size),
                ("device", wanted.device.map(Expr::Text)),
                ("scale", wanted.scale.map(Expr::Number)),
                ("mobile", wanted.mobile.map(Expr::Bool)),
                ("user_agent", wanted.user_agent.map(Expr::Text)),
                ("locale", wanted.locale.map(Expr::Text)),
                ("time_zone", wanted.time_zone.map(Expr::Text)),
                ("geolocation", place),
                ("color_scheme", wanted.color_scheme.map(Expr::Text)),
                ("offline", wanted.offline.map(Expr::Bool)),
            ];
            options.into_iter().fold(Expr::Page.call("emulate", []), |call, (name, value)| call.with(name, value))
        }
        _ => return None,
    })
}
