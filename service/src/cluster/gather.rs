//! Calls to other replicas in a client's name, and lists that cover them all.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, VecDeque},
    sync::Arc,
    time::Duration,
};

use axum::body::Body;
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use futures::{FutureExt, StreamExt, TryStreamExt, future::join_all, stream::BoxStream};
use http::{header::AUTHORIZATION, uri::PathAndQuery};
use tonic::{Request, client::Grpc};
use touchline_proto::{
    Error, MAX_MESSAGE_BYTES, Reason, Result, Rpc, StrictCodec, Timestamp, Unary, paging::Page, v1::*,
};
use tower::{service_fn, util::BoxCloneService};

use super::{Cluster, Hop, Peer, link::Break};
use crate::visit::Visit;

/// A list does not wait longer for one replica's part.
const LISTING_TIME: Duration = Duration::from_secs(3);

/// A request for a page of a list.
pub trait Listing: Unary + Clone + Sync {
    type Item: Send;

    /// The size and the token.
    fn paging(&mut self) -> (&mut u32, &mut String);
    /// The items, the next token, and the replicas that are missing.
    fn parts(response: &mut Self::Response) -> (&mut Vec<Self::Item>, &mut String, &mut Vec<String>);
    /// Lower comes first.
    fn rank(item: &Self::Item) -> impl Ord + use<Self>;
}

fn instant(time: Option<Timestamp>) -> Option<(i64, i32)> {
    time.map(|time| (time.seconds, time.nanos))
}

macro_rules! listings {
    ($($request:ty: $items:ident of $item:ty, by $rank:expr;)*) => {$(
        impl Listing for $request {
            type Item = $item;

            fn paging(&mut self) -> (&mut u32, &mut String) {
                (&mut self.page_size, &mut self.page_token)
            }

            fn parts(it: &mut Self::Response) -> (&mut Vec<$item>, &mut String, &mut Vec<String>) {
                (&mut it.$items, &mut it.next_page_token, &mut it.unreachable_replicas)
            }

            fn rank(item: &$item) -> impl Ord + use<> {
                let rank: fn(&$item) -> _ = $rank;
                rank(item)
            }
        }
    )*};
}

listings! {
    ListSessionsRequest: sessions of Session, by |it| instant(it.create_time);
    ListTracesRequest: traces of Trace, by |it| Reverse(instant(it.start_time));
    ListRunsRequest: runs of Run, by |it| Reverse(instant(it.start_time));
    ListDevicesRequest: devices of Device, by |it| it.pool.clone();
    ListQueueRequest: entries of QueueEntry, by |it| instant(it.since);
}

/// One replica's page.
struct Part<I> {
    replica: String,
    token: String,
    items: Vec<I>,
    next: String,
}

/// The first `size` of lists that are each in order, with the list that each is from.
fn merge<I, K: Ord>(
    lists: impl Iterator<Item = impl IntoIterator<Item = I>>,
    size: usize,
    rank: impl Fn(&I) -> K,
) -> Vec<(usize, I)> {
    let mut lists: Vec<_> = lists.map(VecDeque::from_iter).collect();
    let next = || {
        let first = (0..lists.len()).filter_map(|index| Some((rank(lists[index].front()?), index))).min()?.1;
        Some((first, lists[first].pop_front()?))
    };
    std::iter::from_fn(next).take(size).collect()
}

type Channel = BoxCloneService<http::Request<tonic::body::Body>, http::Response<hyper::body::Incoming>, Break>;

impl Cluster {
    fn channel(&self, peer: &Arc<Peer>, visit: &Visit) -> Grpc<Channel> {
        let (link, peer, authorization) = (self.link.clone(), peer.clone(), visit.authorization.clone());
        let send = move |mut request: http::Request<tonic::body::Body>| {
            let (link, peer) = (link.clone(), peer.clone());
            request.headers_mut().extend(authorization.clone().map(|value| (AUTHORIZATION, value)));
            Hop::default().add_to(request.headers_mut());
            async move { link.send(&peer, request.map(Body::new)).await }
        };
        Grpc::new(BoxCloneService::new(service_fn(send))).max_decoding_message_size(MAX_MESSAGE_BYTES)
    }

    /// The answers of an RPC of either kind.
    pub fn stream<R: Rpc + Sync>(
        &self,
        peer: &Arc<Peer>,
        visit: &Visit,
        request: R,
    ) -> BoxStream<'static, Result<R::Response>>
    where
        R::Response: Sync,
    {
        let (mut grpc, path) = (self.channel(peer, visit), PathAndQuery::from_static(R::PATH));
        let started = async move { grpc.server_streaming(Request::new(request), path, StrictCodec::default()).await };
        let answers = started.boxed().into_stream().map_ok(tonic::Response::into_inner).try_flatten().err_into();
        let peer = peer.clone();
        let lost = futures::stream::once(async move {
            peer.lost().await;
            Some(Err(Error::new(Reason::Unavailable, format!("the replica {} is down", peer.name))))
        });
        let ending = answers.map(Some).chain(futures::stream::iter([None]));
        futures::stream::select(ending, lost)
            .take_while(|it| std::future::ready(it.is_some()))
            .filter_map(std::future::ready)
            .boxed()
    }

    pub async fn call<R: Unary + Sync>(&self, peer: &Arc<Peer>, visit: &Visit, request: R) -> Result<R::Response>
    where
        R::Response: Sync,
    {
        let answer = tokio::time::timeout(LISTING_TIME, self.stream(peer, visit, request).next()).await.ok().flatten();
        answer.unwrap_or_else(|| Err(Error::new(Reason::Unavailable, format!("the replica {} is silent", peer.name))))
    }

    /// A page of all replicas' items. Its token holds each one's own, so it is as steady as those are.
    pub async fn gather<R: Listing, F: Future<Output = Result<R::Response>>>(
        &self,
        visit: &Visit,
        mut request: R,
        here: impl Fn(R) -> F,
    ) -> Result<R::Response>
    where
        R::Response: Sync,
    {
        let (size, token) = request.paging();
        let size = Page::new(*size, "")?.size;
        let tokens: BTreeMap<String, String> = match token.is_empty() {
            true => self
                .peers()
                .iter()
                .map(|it| &*it.name)
                .chain([self.replica()])
                .map(|it| (it.into(), String::new()))
                .collect(),
            false => (BASE64_URL_SAFE_NO_PAD.decode(&token).ok().and_then(|json| serde_json::from_slice(&json).ok()))
                .ok_or_else(|| Error::invalid(format!("page_token {token:?} is not from an earlier page")))?,
        };
        let (request, here) = (&request, &here);
        let fetch = move |replica: String, token: String, size: usize| async move {
            let mut request = request.clone();
            let paging = request.paging();
            (*paging.0, *paging.1) = (size as u32, token.clone());
            let peer = self.peers.lock().get(&replica).cloned();
            let mut response = match peer {
                _ if replica == self.replica() => here(request).await?,
                Some(peer) if let Ok(response) = self.call(&peer, visit, request).await => response,
                _ => return Ok(Err(replica)),
            };
            let (items, next, _) = R::parts(&mut response);
            Ok::<_, Error>(Ok(Part { replica, token, items: std::mem::take(items), next: std::mem::take(next) }))
        };
        let mut response = R::Response::default();
        let (items, next_token, missing) = R::parts(&mut response);
        let mut keep = |fetched: Vec<Result<Result<Part<R::Item>, String>>>| -> Result<Vec<_>> {
            let fetched = fetched.into_iter().collect::<Result<Vec<_>>>()?;
            Ok(fetched.into_iter().filter_map(|part| part.map_err(|replica| missing.push(replica)).ok()).collect())
        };
        let parts = keep(join_all(tokens.into_iter().map(|(replica, token)| fetch(replica, token, size))).await)?;

        // A replica of which only some items fit is asked again for just those, which gives the token after them.
        let mut counts = vec![0; parts.len()];
        merge(parts.iter().map(|part| &part.items), size, |item| R::rank(item))
            .iter()
            .for_each(|(part, _)| counts[*part] += 1);
        let mut tokens = BTreeMap::new();
        let mut trimming = Vec::new();
        for (part, count) in parts.into_iter().zip(counts) {
            match count {
                0 if !part.items.is_empty() => _ = tokens.insert(part.replica, part.token),
                _ => trimming.push(async move {
                    if count < part.items.len() { fetch(part.replica, part.token, count).await } else { Ok(Ok(part)) }
                }),
            }
        }
        let parts = keep(join_all(trimming).await)?;
        tokens.extend(parts.iter().filter(|it| !it.next.is_empty()).map(|it| (it.replica.clone(), it.next.clone())));
        items.extend(merge(parts.into_iter().map(|part| part.items), size, R::rank).into_iter().map(|(_, item)| item));
        if !tokens.is_empty() {
            *next_token = BASE64_URL_SAFE_NO_PAD.encode(serde_json::json!(tokens).to_string());
        }
        Ok(response)
    }
}
