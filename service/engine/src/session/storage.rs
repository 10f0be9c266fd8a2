//! What a browser keeps and pretends: cookies, local storage and emulation.

use touchline_proto::{
    Error, Result,
    v1::{
        Cookie, EmulateRequest, EmulateResponse, Emulation, GetStorageStateRequest, GetStorageStateResponse,
        OriginStorage, SetStorageStateRequest, SetStorageStateResponse, StorageState,
    },
};
use url::Url;

use super::{Session, call::LONG_WAIT};
use crate::emulation;

impl Session {
    pub async fn get_storage_state(&self, request: GetStorageStateRequest) -> Result<GetStorageStateResponse> {
        let browser = self.browser()?;
        self.bounded(async {
            let origins = if request.cookies_only { Vec::new() } else { browser.local_storage().await? };
            Ok(GetStorageStateResponse { state: Some(StorageState { cookies: browser.cookies().await?, origins }) })
        })
        .await
    }

    pub async fn set_storage_state(&self, request: SetStorageStateRequest) -> Result<SetStorageStateResponse> {
        let state = self.checked_storage(&request.state.unwrap_or_default())?;
        self.bounded(async {
            if request.clear {
                self.browser()?.clear_storage().await?;
            }
            self.add_storage(&state).await.map(|()| SetStorageStateResponse {})
        })
        .await
    }

    pub(super) async fn add_storage(&self, state: &StorageState) -> Result<()> {
        let state = self.checked_storage(state)?;
        self.browser()?.set_cookies(&state.cookies).await?;
        self.browser()?.set_local_storage(&state.origins).await
    }

    /// With the defaults filled in.
    fn checked_storage(&self, state: &StorageState) -> Result<StorageState> {
        let host = Url::parse(&self.url()).ok().and_then(|url| Some(url.host_str()?.to_owned()));
        let cookie = |cookie: &Cookie| {
            let refuse = |why: &str| Error::invalid(format!("the cookie {:?} {why}", cookie.name));
            if !["", "Strict", "Lax", "None"].contains(&cookie.same_site.as_str()) {
                return Err(refuse("has a same_site that is not Strict, Lax or None"));
            }
            let domain = Some(cookie.domain.clone()).filter(|domain| !domain.is_empty()).or(host.clone());
            let path = if cookie.path.is_empty() { "/".to_owned() } else { cookie.path.clone() };
            Ok(Cookie {
                domain: domain.ok_or_else(|| refuse("needs a domain, since no site is open"))?,
                path,
                ..cookie.clone()
            })
        };
        let origin = |storage: &OriginStorage| match Url::parse(&storage.origin) {
            Ok(url) if matches!(url.scheme(), "http" | "https") => {
                Ok(OriginStorage { origin: url.origin().ascii_serialization(), ..storage.clone() })
            }
            _ => Err(Error::invalid(format!("{:?} is not an origin such as https://example.com", storage.origin))),
        };
        Ok(StorageState {
            cookies: state.cookies.iter().map(cookie).collect::<Result<_>>()?,
            origins: state.origins.iter().map(origin).collect::<Result<_>>()?,
        })
    }

    pub async fn emulate(&self, request: EmulateRequest) -> Result<EmulateResponse> {
        let change = request.emulation.ok_or_else(|| Error::invalid("emulation is required"))?;
        let call = self.patient_call("", None, LONG_WAIT)?;
        let work = async { self.change_emulation(&change).await.map(|()| String::new()) };
        Ok(EmulateResponse { outcome: call.act(request.observe, work).await? })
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
