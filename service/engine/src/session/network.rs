//! The console and the network: reading what happened, and mocking what will.

use touchline_proto::{
    Error, Reason, Result, paging,
    v1::{
        AddRouteRequest, AddRouteResponse, GetRequestRequest, GetRequestResponse, ListConsoleMessagesRequest,
        ListConsoleMessagesResponse, ListRequestsRequest, ListRequestsResponse, NetworkRequest, RemoveRoutesRequest,
        RemoveRoutesResponse,
    },
};

use super::Session;
use crate::{journal::Exchange, route};

impl Session {
    pub async fn list_console_messages(
        &self,
        request: ListConsoleMessagesRequest,
    ) -> Result<ListConsoleMessagesResponse> {
        self.catch_up().await;
        let (records, secrets) = (self.journal().records(), &self.journal().secrets);
        let needle = request.contains.to_lowercase();
        let in_tab =
            records.console.iter().filter(|(tab_id, _)| request.tab_id.is_empty() || *tab_id == request.tab_id);
        let wanted = in_tab.filter(|(_, message)| message.level >= request.level).filter_map(|(_, message)| {
            let mut message = message.clone();
            secrets.mask_in_place(&mut message.text);
            message.source = secrets.mask_payload(&message.source);
            message.text.to_lowercase().contains(&needle).then_some((message.id, message))
        });
        let (messages, next_page_token) = paging::page(wanted, request.page_size, &request.page_token)?;
        Ok(ListConsoleMessagesResponse { messages, next_page_token })
    }

    pub async fn list_requests(&self, request: ListRequestsRequest) -> Result<ListRequestsResponse> {
        self.catch_up().await;
        let records = self.journal().records();
        let exchanges = records.exchanges.iter().map(|(_, exchange)| exchange);
        let wanted = exchanges
            .filter(|exchange| request.tab_id.is_empty() || exchange.tab_id == request.tab_id)
            .map(|exchange| &exchange.request)
            .filter(|made| !request.failed_only || made.failed())
            .filter(|made| request.resource_types.is_empty() || request.resource_types.contains(&made.resource_type))
            .map(|made| (made.id, self.masked_request(made)))
            .filter(|(_, made)| route::url_matches(&request.url_pattern, &made.url));
        let (requests, next_page_token) = paging::page(wanted, request.page_size, &request.page_token)?;
        Ok(ListRequestsResponse { requests, next_page_token })
    }

    fn masked_request(&self, request: &NetworkRequest) -> NetworkRequest {
        NetworkRequest { url: self.journal().secrets.mask_payload(&request.url), ..request.clone() }
    }

    fn look_up(&self, request: &GetRequestRequest) -> Result<Exchange> {
        let mut records = self.journal().records();
        let unknown =
            |what: String| Error::new(Reason::NotFound, format!("there is no request {what} among the latest 1,000"));
        match (request.id, &*request.url_pattern, request.index) {
            (0, "", None) => Err(Error::invalid("a request's id, url_pattern or index is required")),
            (id, "", None) => {
                records.exchange(id).map(|(_, exchange)| exchange.clone()).ok_or_else(|| unknown(id.to_string()))
            }
            (0, pattern, index) => {
                let is_match = |it: &&Exchange| route::url_matches(pattern, &self.masked_request(&it.request).url);
                let found: Vec<_> = records.exchanges.iter().map(|(_, exchange)| exchange).filter(is_match).collect();
                let index = index.unwrap_or(-1) as isize;
                let place = usize::try_from(index).ok().or(found.len().checked_add_signed(index));
                place.and_then(|place| found.get(place)).map(|it| (*it).clone()).ok_or_else(|| match found.len() {
                    0 => unknown(format!("that matches {pattern:?}")),
                    count => unknown(format!("at index {index}: {count} match")),
                })
            }
            _ => Err(Error::invalid("id names a request by itself, without url_pattern and index")),
        }
    }

    pub async fn get_request(&self, request: GetRequestRequest) -> Result<GetRequestResponse> {
        self.catch_up().await;
        let exchange = self.look_up(&request)?;
        let body = self.bounded(async { Ok(self.response_body(exchange.request.id).await) }).await?;
        let secrets = &self.journal().secrets;
        Ok(GetRequestResponse {
            request: Some(self.masked_request(&exchange.request)),
            request_headers: secrets.mask_headers(&exchange.request_headers),
            response_headers: secrets.mask_headers(&exchange.response_headers),
            request_body: secrets.mask_body(&exchange.request_body),
            response_body: body.map(|body| secrets.mask_body(&body)),
        })
    }

    /// As it came, unmasked. `None` when the browser does not hold it.
    pub async fn response_body(&self, id: u64) -> Option<Vec<u8>> {
        let exchange = self
            .journal()
            .records()
            .exchange(id)
            .map(|(_, exchange)| (exchange.request.status, exchange.handle.clone()));
        // The browser keeps one body for all the hops of a redirect: the last one's.
        let (_, handle) = exchange.filter(|(status, _)| !matches!(status, 0 | 301..=303 | 307 | 308))?;
        match self.backend.lookout() {
            Some(lookout) => lookout.response_body(&handle).await,
            None => self.backend.browser()?.response_body(&handle).await,
        }
    }

    pub async fn add_route(&self, request: AddRouteRequest) -> Result<AddRouteResponse> {
        let route = request.route.ok_or_else(|| Error::invalid("route is required"))?;
        route::check(&route)?;
        let mut settings = self.settings.lock().await;
        let routes = [&settings.routes[..], &[route]].concat();
        self.bounded(self.browser()?.set_routes(&routes)).await?;
        settings.routes = routes;
        Ok(AddRouteResponse {})
    }

    pub async fn remove_routes(&self, request: RemoveRoutesRequest) -> Result<RemoveRoutesResponse> {
        let mut settings = self.settings.lock().await;
        let goes = |route: &mut touchline_proto::v1::Route| {
            request.url_pattern.is_empty() || route.url_pattern == request.url_pattern
        };
        let removed = settings.routes.extract_if(.., goes).count().try_into().unwrap_or(u32::MAX);
        self.bounded(self.browser()?.set_routes(&settings.routes)).await.map(|()| RemoveRoutesResponse { removed })
    }
}
