//! The app's windows. Each has its own corner for the screen's.

use std::time::Duration;

use async_trait::async_trait;
use serde_json::{Value, json};
use touchline_engine::{
    driver::{Desktop, Display, TextBox, Window, WindowCommand},
    model::{Point, Readiness, Rect},
};
use touchline_proto::{
    Result,
    v1::{Launch, RunningApp},
};

use super::{
    app::{App, absent, fraction},
    description::object,
    views,
};
use crate::{
    json::Fields,
    tree::{Element, Host},
};

#[async_trait]
impl Desktop for App {
    async fn displays(&self) -> Result<Vec<Display>> {
        Err(absent("displays"))
    }

    async fn windows(&self) -> Result<Vec<Window>> {
        let describe = |sent: &Value| {
            let told = object(sent.clone())?;
            Ok(Window {
                id: told.text("id").into(),
                title: told.text("title").into(),
                app: self.info.text("appName").into(),
                pid: self.info.number("pid") as u32,
                bounds: Rect { x: 0.0, y: 0.0, ..views::rect(&told["frame"]) },
                is_active: told["isKey"] == true,
                is_hidden: told["isVisible"] == false,
                ..Window::default()
            })
        };
        let mut windows = self
            .ask("Window.list", json!({}))
            .await?
            .list("windows")
            .iter()
            .map(describe)
            .collect::<Result<Vec<_>>>()?;
        windows.sort_by_key(|window| (!window.is_active, window.is_hidden));
        Ok(windows)
    }

    fn selected(&self, windows: &[Window]) -> Vec<Window> {
        windows.to_vec()
    }

    fn select(&self, _: &Window) {}

    fn about(&self, _: &Window) -> RunningApp {
        RunningApp {
            bundle_id: self.info.text("bundleId").into(),
            version: self.info.text("version").into(),
            ..RunningApp::default()
        }
    }

    async fn perform(&self, window: &Window, command: WindowCommand) -> Result<()> {
        match command {
            WindowCommand::Activate => self.act("Window.focus", json!({ "windowId": window.id })).await,
            WindowCommand::Place(to) if to.corner() == Point::default() => {
                self.act(
                    "Window.resize",
                    json!({ "windowId": window.id, "width": fraction(to.width), "height": fraction(to.height) }),
                )
                .await
            }
            _ => Err(absent("way to move or close a window")),
        }
    }

    async fn launch(&self, _: &Launch, _: Duration) -> Result<Window> {
        Err(absent("way to launch an app"))
    }

    async fn uncover(&self, window: &Window, _: Option<Point>) -> Result<Readiness<()>> {
        if window.is_active {
            Ok(Ok(()))
        } else {
            Desktop::perform(self, window, WindowCommand::Activate).await.map(Ok)
        }
    }

    async fn labels(&self, _: Option<&Window>) -> Result<Vec<TextBox>> {
        let label = |element: Element| {
            let text = element.value.filter(|_| !element.password).unwrap_or(element.text);
            (!element.hidden).then_some(TextBox { text, bounds: element.bounds, confidence: 1.0 })
        };
        Ok(self.source().await?.elements.into_iter().filter_map(label).collect())
    }

    async fn read(&self, _: Rect) -> Result<Vec<TextBox>> {
        Err(absent("OCR"))
    }

    async fn spot(&self, _: Rect, _: &str) -> Result<Vec<TextBox>> {
        Err(absent("OCR"))
    }
}
