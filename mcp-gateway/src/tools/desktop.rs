//! A desktop's apps and windows, and finding a text on it.

use schemars::JsonSchema;
use serde::Deserialize;
use touchline_sdk::{Error, Result, v1};

use super::{Text, Tool};
use crate::{
    context::Context,
    report::{self, Reply},
};

const MAX_TITLE_CHARS: usize = 100;
const MAX_MATCHES: usize = 30;

fn place(bounds: Option<v1::Rect>) -> String {
    let v1::Rect { x, y, width, height } = bounds.unwrap_or_default();
    format!("{width:.0}x{height:.0} at {x:.0},{y:.0}")
}

fn window_line(window: &v1::Window) -> String {
    let [title, app] = [&window.title, &window.app].map(|text| report::quote(text, MAX_TITLE_CHARS));
    let flags = [(window.selected, " [selected]"), (window.active, " [active]"), (window.hidden, " [hidden]")];
    let flags: String = flags.into_iter().filter_map(|(holds, flag)| holds.then_some(flag)).collect();
    format!("window {} {title} of {app} (pid {}) {}{flags}", window.id, window.pid, place(window.bounds))
}

fn with_window(window: Option<v1::Window>, outcome: Option<v1::Outcome>) -> Reply {
    report::lines(window.iter().map(window_line).chain([report::outcome(outcome)])).into()
}

/// `to_pixels` gives the numbers that the agent is to use for a point of the screen.
pub(super) fn text_line(found: &v1::TextBox, to_pixels: impl Fn(f64, f64) -> (f64, f64)) -> String {
    let v1::Rect { x, y, width, height } = found.bounds.unwrap_or_default();
    let (x, y) = to_pixels(x + width / 2.0, y + height / 2.0);
    format!("{} at {x:.0},{y:.0}", report::quote(&found.text, 200))
}

/// List a desktop's windows or displays; or focus, move or close a window, by window_id or title. Snapshots, targets
/// and keys go to the app that was last launched, focused or clicked.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Windows {
    action: Option<Action>,
    window_id: Option<Text>,
    title: Option<String>,
    /// For list and focus: the app's name
    app: Option<String>,
    x: Option<f64>,
    y: Option<f64>,
    width: Option<u32>,
    height: Option<u32>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    List,
    Displays,
    Focus,
    Move,
    Close,
}

fn both<T>(names: &str, one: Option<T>, other: Option<T>) -> Result<Option<(T, T)>> {
    if one.is_some() == other.is_some() {
        Ok(one.zip(other))
    } else {
        Err(Error::invalid(format!("{names} go together")))
    }
}

impl Tool for Windows {
    async fn run(self, context: &Context) -> Result<Reply> {
        let (timeout, observe, session_id) = (context.timeout(), context.observe(), String::new());
        let (id, title, action) = (self.window_id.map(|id| id.0), self.title, self.action.unwrap_or(Action::List));
        let named = [&id, &title, &self.app].into_iter().flatten().count();
        match action {
            _ if named > 1 => Err(Error::invalid("give one of window_id, title and app")),
            Action::Move | Action::Close if self.app.is_some() => {
                Err(Error::invalid("name that window by window_id or title"))
            }
            Action::List | Action::Displays if id.is_some() || title.is_some() => {
                Err(Error::invalid("say what to do with that window: focus, move or close"))
            }
            Action::List => {
                let listed = context
                    .call(v1::ListWindowsRequest { app: self.app.unwrap_or_default(), ..Default::default() })
                    .await?;
                let text = report::lines(listed.windows.iter().map(window_line));
                Ok(if text.is_empty() { "no window is open".into() } else { text.into() })
            }
            Action::Displays => {
                let line = |it: &v1::Display| {
                    format!(
                        "display {} {}, scale {}{}",
                        it.id,
                        place(it.bounds),
                        it.scale,
                        if it.main { " [main]" } else { "" }
                    )
                };
                Ok(report::lines(context.call(v1::ListDisplaysRequest::default()).await?.displays.iter().map(line))
                    .into())
            }
            Action::Focus => {
                use v1::focus_window_request::Which;
                let which = id.map(Which::WindowId).or(title.map(Which::Title)).or(self.app.map(Which::App));
                let done = context.call(v1::FocusWindowRequest { session_id, timeout, observe, which }).await?;
                Ok(with_window(done.window, done.outcome))
            }
            Action::Move => {
                use v1::move_window_request::Which;
                let which = id.map(Which::WindowId).or(title.map(Which::Title));
                let position = both("x and y", self.x, self.y)?.map(|(x, y)| v1::Point { x, y });
                let size = both("width and height", self.width, self.height)?
                    .map(|(width, height)| v1::Size { width, height });
                let done =
                    context.call(v1::MoveWindowRequest { session_id, timeout, observe, which, position, size }).await?;
                Ok(with_window(done.window, done.outcome))
            }
            Action::Close => {
                use v1::close_window_request::Which;
                let which = id.map(Which::WindowId).or(title.map(Which::Title));
                let done = context.call(v1::CloseWindowRequest { session_id, timeout, observe, which }).await?;
                Ok(report::lines(["closed".into(), report::outcome(done.outcome)]).into())
            }
        }
    }
}

/// Start a desktop program, without a shell. It ends with the session.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Launch {
    app: String,
    #[serde(default)]
    args: Vec<String>,
}

impl Tool for Launch {
    async fn run(self, context: &Context) -> Result<Reply> {
        let launch = Some(v1::Launch { app: self.app, args: self.args, ..Default::default() });
        let request = v1::LaunchAppRequest {
            launch,
            timeout: context.timeout(),
            observe: context.observe(),
            ..Default::default()
        };
        let done = context.call(request).await?;
        Ok(with_window(done.window, done.outcome))
    }
}

/// Quit a desktop app: the selected one, or by app or pid. force loses what it has not saved.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Quit {
    app: Option<String>,
    pid: Option<u32>,
    #[serde(default)]
    force: bool,
}

impl Tool for Quit {
    async fn run(self, context: &Context) -> Result<Reply> {
        use v1::quit_app_request::Which;
        if self.app.is_some() && self.pid.is_some() {
            return Err(Error::invalid("give either app or pid"));
        }
        let which = self.app.map(Which::App).or(self.pid.map(Which::Pid));
        let request = v1::QuitAppRequest { which, force: self.force, timeout: context.timeout(), ..Default::default() };
        Ok(format!("{} has quit", report::quote(&context.call(request).await?.app, MAX_TITLE_CHARS)).into())
    }
}

/// Where a part of a text shows on a desktop, by accessibility or else by OCR. To click a text that is in no snapshot,
/// the target ocr=Text or ocr*=part is enough.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FindText {
    text: Text,
    window_id: Option<Text>,
}

impl Tool for FindText {
    async fn run(self, context: &Context) -> Result<Reply> {
        let area = self.window_id.map(|id| v1::find_text_request::Area::WindowId(id.0));
        let found = context
            .call(v1::FindTextRequest { text: self.text.0, area, timeout: context.timeout(), ..Default::default() })
            .await?;
        let source = if found.source() == v1::TextSource::Ocr { "OCR" } else { "accessibility" };
        let heading = match found.matches.len() {
            0 => format!("no match; {source} was asked last"),
            count => format!("{count} by {source}, for space=\"screen\":"),
        };
        let lines = found.matches.iter().take(MAX_MATCHES).map(|found| text_line(found, |x, y| (x, y)));
        Ok(report::lines([heading].into_iter().chain(lines)).into())
    }
}
