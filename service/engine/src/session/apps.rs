//! A phone's apps, and the contexts within one.

use std::time::Duration;

use touchline_proto::{Error, Reason, Result, paging, v1::*};

use super::{
    Session,
    call::{LONG_WAIT, SHORT_WAIT, Setback, wait_time},
    touch,
};
use crate::{driver::Command, view::quote};

fn is_stopped(state: AppState) -> bool {
    matches!(state, AppState::NotInstalled | AppState::NotRunning)
}

/// The context that `wanted` names, in full or by its kind.
fn choose(wanted: &str, contexts: &[String]) -> Result<String, Setback> {
    let is_of_kind = |name: &&String| name.split('_').next().is_some_and(|kind| kind.eq_ignore_ascii_case(wanted));
    let named = contexts.iter().find(|name| *name == wanted);
    let error =
        |reason, what| Error::new(reason, format!("{what} {}; there are {}", quote(wanted), contexts.join(", ")));
    match (named, &contexts.iter().filter(is_of_kind).collect::<Vec<_>>()[..]) {
        (Some(name), _) | (_, &[name]) => Ok(name.clone()),
        (_, []) => Err(Setback::Wait(error(Reason::NotFound, "there is no context"))),
        _ => Err(Setback::Fail(error(Reason::Ambiguous, "several contexts are a"))),
    }
}

impl Session {
    /// The app that the session started.
    pub fn app_id(&self) -> Option<&str> {
        self.backend.device()?.app_id()
    }

    fn app<'a>(&'a self, named: &'a str) -> Result<&'a str> {
        let app_id = if named.is_empty() { self.device()?.app_id() } else { Some(named) };
        let app_id = app_id.ok_or_else(|| Error::invalid("app_id is required, since the session started no app"))?;
        // It reaches a shell on the device.
        match app_id.chars().all(|c| c.is_alphanumeric() || "._-".contains(c)) {
            true => Ok(app_id),
            false => Err(Error::invalid(format!("{} is not a package name or a bundle id", quote(app_id)))),
        }
    }

    async fn installed(&self, app_id: &str) -> Result<AppState> {
        match self.device()?.app_state(app_id).await? {
            AppState::NotInstalled => Err(Error::new(Reason::NotFound, format!("{app_id} is not installed"))),
            state => Ok(state),
        }
    }

    async fn is_in_front(&self, app_id: &str) -> Result<bool> {
        Ok(self.device()?.app_state(app_id).await? == AppState::Foreground)
    }

    pub async fn get_app_state(&self, request: GetAppStateRequest) -> Result<GetAppStateResponse> {
        let app_id = self.app(&request.app_id)?;
        Ok(GetAppStateResponse { state: self.until_ended(self.device()?.app_state(app_id)).await?.into() })
    }

    pub async fn activate_app(&self, request: ActivateAppRequest) -> Result<ActivateAppResponse> {
        let (app_id, call) = (self.app(&request.app_id)?, self.call("", request.timeout)?);
        let work = async {
            self.installed(app_id).await?;
            call.command(Command::Activate(app_id)).await?;
            call.see_that(|| self.is_in_front(app_id), &format!("{app_id} did not come to the front")).await
        };
        Ok(ActivateAppResponse { outcome: call.act(request.observe, work).await? })
    }

    pub async fn terminate_app(&self, request: TerminateAppRequest) -> Result<TerminateAppResponse> {
        let (app_id, call) = (self.app(&request.app_id)?, self.call("", request.timeout)?);
        let work = async {
            if is_stopped(self.installed(app_id).await?) {
                return Ok("it was not running".into());
            }
            call.command(Command::Terminate(app_id)).await?;
            let has_stopped = || async { Ok(is_stopped(self.device()?.app_state(app_id).await?)) };
            call.see_that(has_stopped, &format!("{app_id} is still running")).await
        };
        Ok(TerminateAppResponse { outcome: call.act(request.observe, work).await? })
    }

    pub async fn background_app(&self, request: BackgroundAppRequest) -> Result<BackgroundAppResponse> {
        let time = request.duration.map(|time| touch::duration(Some(time), Duration::ZERO)).transpose()?;
        let call = self.call("", request.timeout)?;
        call.allow(time.unwrap_or_default());
        let work = async {
            let app_id = match self.app_id() {
                Some(app_id) if self.is_in_front(app_id).await? => app_id,
                _ => return call.command(Command::Background(time)).await,
            };
            call.command(Command::Background(time)).await?;
            let otherwise = if time.is_some() { "did not come back" } else { "is still in front" };
            let is_as_asked = || async { Ok(self.is_in_front(app_id).await? == time.is_some()) };
            call.see_that(is_as_asked, &format!("{app_id} {otherwise}")).await
        };
        Ok(BackgroundAppResponse { outcome: call.act(request.observe, work).await? })
    }

    /// `location` is where Appium finds the request's app.
    pub async fn install_app(&self, request: InstallAppRequest, location: &str) -> Result<InstallAppResponse> {
        let call = self.patient_call("", request.timeout, LONG_WAIT)?;
        let work = call.command(Command::Install { location, time: wait_time(request.timeout, LONG_WAIT)? });
        Ok(InstallAppResponse { outcome: call.act(request.observe, work).await? })
    }

    pub async fn remove_app(&self, request: RemoveAppRequest) -> Result<RemoveAppResponse> {
        let (app_id, call) = (self.app(&request.app_id)?, self.call("", request.timeout)?);
        let has_gone = || async { Ok(self.device()?.app_state(app_id).await? == AppState::NotInstalled) };
        let work = async {
            if has_gone().await? {
                return Ok("it was not installed".into());
            }
            call.command(Command::Remove(app_id)).await?;
            call.see_that(has_gone, &format!("{app_id} is still installed")).await
        };
        Ok(RemoveAppResponse { outcome: call.act(request.observe, work).await? })
    }

    pub async fn open_deep_link(&self, request: OpenDeepLinkRequest) -> Result<OpenDeepLinkResponse> {
        if crate::url::web_url(&request.url).is_some() {
            self.destination(&request.url)?;
        }
        if let Err(error) = url::Url::parse(&request.url) {
            return Err(Error::invalid(format!("{} is not a URL: {error}", quote(&request.url))));
        }
        let app_id = (!request.app_id.is_empty()).then(|| self.app(&request.app_id)).transpose()?;
        let call = self.call("", request.timeout)?;
        let work = call.command(Command::DeepLink { url: &request.url, app_id });
        Ok(OpenDeepLinkResponse { outcome: call.act(request.observe, work).await? })
    }

    pub async fn list_contexts(&self, request: ListContextsRequest) -> Result<ListContextsResponse> {
        let all = self.until_ended(self.device()?.contexts()).await?;
        let (contexts, next_page_token) = paging::page((0..).zip(all), request.page_size, &request.page_token)?;
        Ok(ListContextsResponse { contexts, next_page_token, selected: self.surface("")?.id().to_owned() })
    }

    pub async fn switch_context(&self, request: SwitchContextRequest) -> Result<SwitchContextResponse> {
        let device = self.device()?;
        let finder = self.patient_call("", request.timeout, SHORT_WAIT)?;
        // The native context is always there, and listing the others takes a phone seconds.
        let native: Vec<_> = self.backend.surfaces().first().map(|first| first.id().to_owned()).into_iter().collect();
        let look = || async {
            match choose(&request.context, &native) {
                Err(_) => choose(&request.context, &device.contexts().await?),
                found => found,
            }
        };
        let context = self.until_ended(finder.retry(look)).await?;
        let call = self.call(&context, request.timeout)?;
        let work = async {
            if let Some(page) = call.surface.page() {
                page.bring_to_front().await?;
            }
            self.turn_to(&*call.surface);
            Ok(String::new())
        };
        Ok(SwitchContextResponse { outcome: call.act(request.observe, work).await?, context })
    }
}
