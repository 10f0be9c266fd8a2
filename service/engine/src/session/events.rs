//! Events as they happen.

use std::sync::Arc;

use futures::{Stream, StreamExt, stream};
use tokio::sync::broadcast::error::RecvError;
use touchline_proto::{
    Error, Reason, Result,
    v1::{Event, event::Kind},
};

use super::Session;

fn name(kind: &Kind) -> &'static str {
    match kind {
        Kind::Console(_) => "console",
        Kind::Request(_) => "request",
        Kind::Dialog(_) => "dialog",
        Kind::TabOpened(_) => "tab_opened",
        Kind::TabClosed(_) => "tab_closed",
        Kind::Download(_) => "download",
        Kind::FileChooser(_) => "file_chooser",
        Kind::TabCrashed(_) => "tab_crashed",
        Kind::PageLoaded(_) => "page_loaded",
    }
}

fn check(kinds: &[String]) -> Result<()> {
    let event = touchline_proto::descriptors().get_message_by_name("touchline.v1.Event");
    let fields = event.iter().flat_map(|event| event.fields()).filter(|field| field.containing_oneof().is_some());
    let known: Vec<_> = fields.map(|field| field.name().to_owned()).collect();
    match kinds.iter().find(|kind| !known.contains(kind)) {
        Some(other) => Err(Error::invalid(format!("kinds are among {}, and {other:?} is not", known.join(", ")))),
        None => Ok(()),
    }
}

impl Session {
    /// From now until the session ends: those of `kinds`, or with none all.
    pub fn events(self: Arc<Self>, kinds: Vec<String>) -> Result<impl Stream<Item = Result<Event>>> {
        check(&kinds)?;
        let receiver =
            self.journal().subscribe(move |kind| kinds.is_empty() || kinds.iter().any(|it| it == name(kind)));
        let events = stream::unfold((self, receiver), |(session, mut receiver)| async {
            let event = tokio::select! {
                biased;
                event = receiver.recv() => event,
                _ = session.ended() => return None,
            };
            let event = match event {
                Ok(event) => Ok(session.presented(event).await),
                Err(RecvError::Lagged(lost)) => {
                    Err(Error::new(Reason::LimitExceeded, format!("the reader fell {lost} events behind")))
                }
                Err(RecvError::Closed) => return None,
            };
            Some((event, (session, receiver)))
        });
        Ok(events.boxed())
    }
}
