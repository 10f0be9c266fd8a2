//! What pages are made to see: the device, the place and the size of the window.

use std::time::Duration;

use tokio::time::{Instant, sleep};
use touchline_proto::{
    Error, Result,
    v1::{EmulateRequest, EmulateResponse, Emulation, MoveWindowRequest, ResizeWindowRequest, ResizeWindowResponse},
};

use super::{Session, call::LONG_WAIT};
use crate::emulation;

const RESIZE_TIME: Duration = Duration::from_secs(1);

impl Session {
    pub async fn emulate(&self, request: EmulateRequest) -> Result<EmulateResponse> {
        let change = request.emulation.ok_or_else(|| Error::invalid("emulation is required"))?;
        let call = self.patient_call("", None, LONG_WAIT)?;
        let work = async { self.change_emulation(&change).await.map(|()| String::new()) };
        Ok(EmulateResponse { outcome: call.act(request.observe, work).await? })
    }

    pub async fn resize_window(&self, request: ResizeWindowRequest) -> Result<ResizeWindowResponse> {
        let size = request.size.ok_or_else(|| Error::invalid("size is required"))?;
        emulation::check_window(size)?;
        if self.backend.desktop().is_some() {
            let request = MoveWindowRequest { size: Some(size), observe: request.observe, ..Default::default() };
            return Ok(ResizeWindowResponse { outcome: self.move_window(request).await?.outcome });
        }
        let call = self.patient_call(&request.tab_id, None, LONG_WAIT)?;
        let work = async {
            if !self.has("headed") {
                self.change_emulation(&Emulation { viewport: Some(size), ..Emulation::default() }).await?;
                return Ok(String::new());
            }
            let (page, seen) = (call.page()?, || async { Some(call.surface.viewport().await.ok()?.visible) });
            let before = seen().await;
            page.resize_window(size).await?;
            // The page hears of it a moment later, unless the window had that size, or may not have it.
            let deadline = Instant::now() + RESIZE_TIME;
            while before.is_some() && seen().await == before && Instant::now() < deadline {
                sleep(RESIZE_TIME / 50).await;
            }
            Ok(seen()
                .await
                .map(|now| format!("the viewport is {:.0} x {:.0}", now.width, now.height))
                .unwrap_or_default())
        };
        Ok(ResizeWindowResponse { outcome: call.act(request.observe, work).await? })
    }

    pub(super) async fn change_emulation(&self, change: &Emulation) -> Result<()> {
        let (browser, mut settings) = (self.browser()?, self.settings.lock().await);
        let state = emulation::apply(&settings.emulation, change)?;
        if let Err(error) = browser.emulate(&state).await {
            // A part may have been taken before the rest was refused.
            browser.emulate(&settings.emulation).await?;
            return Err(error);
        }
        settings.emulation = state;
        Ok(())
    }
}
