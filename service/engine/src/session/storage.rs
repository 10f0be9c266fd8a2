//! What a browser keeps: cookies and local storage.

use serde_json::json;
use touchline_proto::{
    Error, Reason, Result,
    v1::{
        ClearCookiesRequest, ClearCookiesResponse, Cookie, GetStorageStateRequest, GetStorageStateResponse,
        OriginStorage, SetStorageStateRequest, SetStorageStateResponse, StorageState,
    },
};
use url::Url;

use super::Session;
use crate::{
    driver::{Storage, lacking},
    url::web_url,
};

/// Not by property, which would miss a key such as "length".
const READ_LOCAL_STORAGE: &str = "JSON.stringify(Array.from({ length: localStorage.length }, (_, at) => localStorage.key(at))\
    .map(name => [name.toWellFormed(), localStorage.getItem(name).toWellFormed()]))";

impl Session {
    pub async fn get_storage_state(&self, request: GetStorageStateRequest) -> Result<GetStorageStateResponse> {
        self.bounded(async {
            let origins = if request.cookies_only { Vec::new() } else { self.local_storage().await? };
            Ok(GetStorageStateResponse {
                state: Some(StorageState { cookies: self.storage()?.cookies().await?, origins }),
            })
        })
        .await
    }

    pub async fn set_storage_state(&self, request: SetStorageStateRequest) -> Result<SetStorageStateResponse> {
        let state = self.checked_storage(&request.state.unwrap_or_default())?;
        self.bounded(async {
            if request.clear {
                self.storage()?.clear_cookies().await?;
                self.visit(&self.in_every_origin("localStorage.clear(), ''")?).await?;
            }
            self.add_storage(&state).await.map(|()| SetStorageStateResponse {})
        })
        .await
    }

    pub async fn clear_cookies(&self, request: ClearCookiesRequest) -> Result<ClearCookiesResponse> {
        let (storage, ClearCookiesRequest { name, host, .. }) = (self.storage()?, &request);
        let is_meant = |it: &Cookie| (name.is_empty() || it.name == *name) && (host.is_empty() || it.is_for(host));
        self.bounded(async {
            let all = storage.cookies().await?;
            let meant: Vec<_> = all.iter().filter(|cookie| is_meant(cookie)).collect();
            if meant.len() == all.len() {
                storage.clear_cookies().await?;
            } else {
                for cookie in &meant {
                    storage.set_cookie(&Cookie { expires: Some(1.0), ..(*cookie).clone() }).await;
                }
            }
            match storage.cookies().await?.iter().find(|cookie| meant.contains(cookie)) {
                Some(kept) => Err(Error::new(Reason::NoEffect, format!("the cookie {:?} is still there", kept.name))),
                None => Ok(ClearCookiesResponse { removed: meant.len() as u32 }),
            }
        })
        .await
    }

    pub(super) async fn add_storage(&self, state: &StorageState) -> Result<()> {
        let state = self.checked_storage(state)?;
        self.add_cookies(&state.cookies).await?;
        let write = |storage: &OriginStorage| {
            let entries = json!(storage.local_storage.iter().collect::<Vec<_>>());
            (
                storage.origin.clone(),
                format!("{entries}.forEach(([name, value]) => localStorage.setItem(name, value)), ''"),
            )
        };
        self.visit(&state.origins.iter().map(write).collect::<Vec<_>>()).await.map(drop)
    }

    fn storage(&self) -> Result<&dyn Storage> {
        self.browser()?.storage().ok_or_else(|| lacking("storage"))
    }

    async fn add_cookies(&self, cookies: &[Cookie]) -> Result<()> {
        let refused = |cookie: &Cookie| {
            let rules = "check its domain, its characters, and that SameSite=None goes with secure";
            Error::invalid(format!("the browser refused the cookie {:?}; {rules}", cookie.name))
        };
        for cookie in cookies {
            if !self.storage()?.set_cookie(cookie).await {
                return Err(refused(cookie));
            }
        }
        // One that has expired is meant to be dropped.
        let kept = self.storage()?.cookies().await?;
        let now = std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64();
        let is_lost = |cookie: &&Cookie| {
            cookie.expires.is_none_or(|at| at > now + 1.0) && kept.iter().all(|other| other.name != cookie.name)
        };
        cookies.iter().find(is_lost).map_or(Ok(()), |cookie| Err(refused(cookie)))
    }

    fn in_every_origin(&self, expression: &str) -> Result<Vec<(String, String)>> {
        Ok(self.storage()?.origins().into_iter().map(|origin| (origin, expression.to_owned())).collect())
    }

    async fn visit(&self, visits: &[(String, String)]) -> Result<Vec<String>> {
        if visits.is_empty() {
            return Ok(Vec::new());
        }
        let explained = |((origin, _), result): (&(String, String), Result<String, String>)| {
            result.map_err(|cause| Error::invalid(format!("the local storage of {origin} cannot be used: {cause}")))
        };
        visits.iter().zip(self.storage()?.visit(visits).await?).map(explained).collect()
    }

    async fn local_storage(&self) -> Result<Vec<OriginStorage>> {
        let visits = self.in_every_origin(READ_LOCAL_STORAGE)?;
        let listings = self.visit(&visits).await?;
        let storage = |((origin, _), json): ((String, String), String)| {
            let entries: Vec<(String, String)> = serde_json::from_str(&json).unwrap_or_default();
            OriginStorage { origin, local_storage: entries.into_iter().collect() }
        };
        Ok(visits.into_iter().zip(listings).map(storage).filter(|storage| !storage.local_storage.is_empty()).collect())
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
        let origin = |storage: &OriginStorage| match web_url(&storage.origin) {
            Some(url) => Ok(OriginStorage { origin: url.origin().ascii_serialization(), ..storage.clone() }),
            None => Err(Error::invalid(format!("{:?} is not an origin such as https://example.com", storage.origin))),
        };
        Ok(StorageState {
            cookies: state.cookies.iter().map(cookie).collect::<Result<_>>()?,
            origins: state.origins.iter().map(origin).collect::<Result<_>>()?,
        })
    }
}
