//! What a request is about, and so which replica it is for.

use axum::body::{Body, Bytes};
use futures::{StreamExt, stream};
use http::{Method, request::Parts};
use prost_reflect::{DynamicMessage, MethodDescriptor};
use touchline_proto::{MAX_MESSAGE_BYTES, descriptors};

use super::Stored;
use crate::hub;

/// A flag, and the message's length.
const FRAME_HEAD_BYTES: usize = 5;

#[derive(Debug, PartialEq)]
pub enum Subject {
    /// Any replica answers it, and asks the others if it has to.
    None,
    NewSession,
    Session(String),
    Stored(Stored),
    /// It is made if no replica has it.
    RunToJoin(String),
}

fn method(path: &str) -> Option<MethodDescriptor> {
    let (service, name) = path.trim_start_matches('/').split_once('/')?;
    descriptors().get_service_by_name(service)?.methods().find(|method| method.name() == name)
}

/// `path` has dots between its fields. `None` for an empty text too.
fn text(message: &DynamicMessage, path: &str) -> Option<String> {
    match path.split_once('.') {
        Some((outer, rest)) => text(message.get_field_by_name(outer)?.as_message()?, rest),
        None => Some(message.get_field_by_name(path)?.as_str()?.to_owned()).filter(|text| !text.is_empty()),
    }
}

fn of_message(method: &MethodDescriptor, message: Bytes) -> Option<Subject> {
    let request = DynamicMessage::decode(method.input(), message).ok()?;
    let field = |path| text(&request, path);
    Some(match (method.parent_service().name(), method.name()) {
        (_, "CreateSession") => Subject::NewSession,
        (_, "JoinRun") => Subject::RunToJoin(field("run.id")?),
        (_, "ListTraces") => Subject::None,
        ("TraceService", name) if name != "AddToTrace" => {
            let trace = field("trace_id").or(field("left_trace_id")).map(Stored::Trace);
            let run = field("run_id").or(field("attempt.run_id")).map(Stored::Run);
            Subject::Stored(trace.or(run).or(field("session_id").map(Stored::Session))?)
        }
        _ => Subject::Session(field("session_id")?),
    })
}

/// Reads as far as the first message, and gives the body back whole. What is malformed is left to the handler.
pub async fn of_grpc(head: &Parts, body: Body) -> (Subject, Body) {
    let Some(method) = method(head.uri.path()) else { return (Subject::None, body) };
    let (mut rest, mut read) = (body.into_data_stream(), Vec::new());
    let end = |read: &[u8]| Some(FRAME_HEAD_BYTES + u32::from_be_bytes(*read.get(1..)?.first_chunk()?) as usize);
    let mut failure = None;
    while end(&read).is_none_or(|end| read.len() < end && end <= FRAME_HEAD_BYTES + MAX_MESSAGE_BYTES) {
        match rest.next().await {
            Some(Ok(chunk)) => read.extend(chunk),
            ended => {
                failure = ended;
                break;
            }
        }
    }
    let read = Bytes::from(read);
    let message = end(&read).filter(|end| *end <= read.len()).map(|end| read.slice(FRAME_HEAD_BYTES..end));
    let subject = message.and_then(|message| of_message(&method, message)).unwrap_or(Subject::None);
    (subject, Body::from_stream(stream::iter([Ok(read)].into_iter().chain(failure)).chain(rest)))
}

pub fn of_webdriver(head: &Parts) -> Subject {
    match hub::route_of(head.uri.path()).split_once('/') {
        Some(("session", rest)) => Subject::Session(rest.to_owned()),
        None if hub::route_of(head.uri.path()) == "session" && head.method == Method::POST => Subject::NewSession,
        _ => Subject::None,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use prost::Message;
    use touchline_proto::{Rpc, v1::ExportTraceRequest};

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_body_goes_on_whole_however_it_is_cut(id in r"\PC{1,20}", size in 1..40usize, lost in 0..30usize) {
            let message = ExportTraceRequest { trace_id: id.clone(), ..Default::default() }.encode_to_vec();
            let whole = [&[0], &(message.len() as u32).to_be_bytes()[..], &message].concat();
            let sent = whole[..whole.len().saturating_sub(lost)].to_vec();
            let chunks: Vec<Result<_, axum::Error>> = sent.chunks(size).map(|chunk| Ok(chunk.to_vec())).collect();
            let head = http::Request::post(ExportTraceRequest::PATH).body(()).unwrap().into_parts().0;
            let (subject, body) = futures::executor::block_on(of_grpc(&head, Body::from_stream(stream::iter(chunks))));
            prop_assert_eq!(subject, if lost == 0 { Subject::Stored(Stored::Trace(id)) } else { Subject::None });
            prop_assert_eq!(futures::executor::block_on(axum::body::to_bytes(body, usize::MAX)).unwrap(), sent);
        }
    }
}
