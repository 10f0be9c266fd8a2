//! A phone's screen, buttons, sensors, clipboard and alerts.

use parking_lot::Mutex;
use touchline_proto::{
    Error, Reason, Result,
    v1::{press_button_request::Button, *},
};

use super::{
    Session,
    call::{Call, Setback},
};
use crate::{
    driver::{self, Command},
    input::Delivery,
};

impl Call<'_> {
    /// Gives an empty note.
    pub async fn command(&self, command: Command<'_>) -> Result<String> {
        let device = self.session.device()?;
        device.check(command)?;
        self.sending(1, device.perform(command), |()| Delivery::Landed).await.map(|()| String::new())
    }

    /// Waits for a command's effect. Gives an empty note.
    pub async fn see_that<H: Future<Output = Result<bool>>>(
        &self,
        holds: impl Fn() -> H,
        otherwise: &str,
    ) -> Result<String> {
        let look = || async {
            holds().await?.then(String::new).ok_or_else(|| Setback::Wait(Error::new(Reason::NoEffect, otherwise)))
        };
        self.retry(look).await
    }
}

impl Session {
    pub async fn get_device_info(&self, _: GetDeviceInfoRequest) -> Result<GetDeviceInfoResponse> {
        Ok(GetDeviceInfoResponse { info: Some(self.until_ended(self.device()?.info()).await?) })
    }

    pub async fn set_orientation(&self, request: SetOrientationRequest) -> Result<SetOrientationResponse> {
        let wanted = request.orientation();
        if wanted == Orientation::Unspecified {
            return Err(Error::invalid("orientation is required"));
        }
        let call = self.call("", request.timeout)?;
        let work = async {
            call.command(Command::Rotate(wanted)).await?;
            // The pixels of a screenshot from before mean nothing now.
            self.state.lock().views.values_mut().for_each(|view| view.screenshot = None);
            let has_turned = || async { Ok(self.device()?.orientation().await? == wanted) };
            call.see_that(has_turned, "the screen did not turn; the app may not allow it").await
        };
        Ok(SetOrientationResponse { outcome: call.act(request.observe, work).await? })
    }

    pub async fn set_locked(&self, request: SetLockedRequest) -> Result<SetLockedResponse> {
        let (wanted, call) = (request.locked.unwrap_or(true), self.call("", request.timeout)?);
        let work = async {
            call.command(Command::Lock(wanted)).await?;
            let otherwise =
                if wanted { "the screen did not lock" } else { "the screen is still locked; it may need a code" };
            call.see_that(|| async { Ok(self.device()?.is_locked().await? == wanted) }, otherwise).await
        };
        Ok(SetLockedResponse { outcome: call.act(request.observe, work).await? })
    }

    pub async fn shake(&self, request: ShakeRequest) -> Result<ShakeResponse> {
        let call = self.call("", request.timeout)?;
        Ok(ShakeResponse { outcome: call.act(request.observe, call.command(Command::Shake)).await? })
    }

    pub async fn press_button(&self, request: PressButtonRequest) -> Result<PressButtonResponse> {
        let command = match &request.button {
            Some(Button::Name(name)) => Command::Button(name),
            Some(Button::KeyCode(code)) => Command::KeyCode(*code),
            None => return Err(Error::invalid("a button's name or a key code is required")),
        };
        let call = self.call("", request.timeout)?;
        Ok(PressButtonResponse { outcome: call.act(request.observe, call.command(command)).await? })
    }

    pub async fn hide_keyboard(&self, request: HideKeyboardRequest) -> Result<HideKeyboardResponse> {
        let call = self.call("", request.timeout)?;
        let is_hidden = || async { Ok(!self.device()?.is_keyboard_shown().await?) };
        let work = async {
            if is_hidden().await? {
                return Ok("it was hidden already".into());
            }
            call.command(Command::HideKeyboard).await?;
            call.see_that(is_hidden, "the keyboard still shows").await
        };
        Ok(HideKeyboardResponse { outcome: call.act(request.observe, work).await? })
    }

    pub async fn open_notifications(&self, request: OpenNotificationsRequest) -> Result<OpenNotificationsResponse> {
        let call = self.call("", request.timeout)?;
        let work = call.command(Command::OpenNotifications);
        Ok(OpenNotificationsResponse { outcome: call.act(request.observe, work).await? })
    }

    pub async fn get_location(&self, _: GetLocationRequest) -> Result<GetLocationResponse> {
        Ok(GetLocationResponse { location: Some(self.until_ended(self.device()?.location()).await?) })
    }

    pub async fn set_location(&self, request: SetLocationRequest) -> Result<SetLocationResponse> {
        let is_on_earth =
            |at: &Location| at.latitude.abs() <= 90.0 && at.longitude.abs() <= 180.0 && at.altitude.is_finite();
        let location = request.location.filter(is_on_earth).ok_or_else(|| {
            Error::invalid("location needs a latitude from -90 to 90, and a longitude from -180 to 180")
        })?;
        let call = self.call("", request.timeout)?;
        Ok(SetLocationResponse { outcome: call.act(request.observe, call.command(Command::Locate(location))).await? })
    }

    pub async fn get_clipboard(&self, _: GetClipboardRequest) -> Result<GetClipboardResponse> {
        Ok(GetClipboardResponse { text: self.until_ended(self.device()?.clipboard()).await? })
    }

    pub async fn set_clipboard(&self, request: SetClipboardRequest) -> Result<SetClipboardResponse> {
        let call = self.call("", request.timeout)?;
        call.note_value(&request.text, request.secret);
        if request.secret {
            self.secrets().learn(&request.text);
        }
        let work = async {
            call.command(Command::Copy(&request.text)).await?;
            let holds_it = || async { Ok(self.device()?.clipboard().await? == request.text) };
            call.see_that(holds_it, "the clipboard does not hold the text; a real iPhone guards it").await
        };
        Ok(SetClipboardResponse { outcome: call.act(request.observe, work).await? })
    }

    pub(super) async fn answer_alert(
        &self,
        device: &dyn driver::Device,
        request: AnswerDialogRequest,
    ) -> Result<AnswerDialogResponse> {
        let call = self.call(&request.tab_id, request.timeout)?;
        call.note_value("", false);
        let answered = Mutex::new(None);
        let work = async {
            let none = || Setback::Wait(Error::new(Reason::NotFound, "no alert is open"));
            let message = call.retry(|| async { device.alert().await?.ok_or_else(none) }).await?;
            let message = self.secrets().mask(message).into_owned();
            *answered.lock() = Some(Dialog { kind: "alert".into(), message, ..Dialog::default() });
            call.command(Command::AnswerAlert { accept: request.accept, text: request.text.as_deref() }).await
        };
        Ok(AnswerDialogResponse { outcome: call.act(request.observe, work).await?, dialog: answered.into_inner() })
    }
}
