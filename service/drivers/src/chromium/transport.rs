//! The two ways to a browser: the pipe of one that we started, and a WebSocket.

use std::{io, pin::Pin};

use futures::{Sink, SinkExt, StreamExt, future::ready, stream::BoxStream};
use http_body_util::{BodyExt, Empty};
use hyper_util::{client::legacy::Client, rt::TokioExecutor};
use tokio_tungstenite::tungstenite::{Bytes, Message, protocol::WebSocketConfig};
use touchline_proto::{Error, Reason, Result};

use crate::json::Fields;

pub(super) struct Transport {
    pub sink: Pin<Box<dyn Sink<String, Error = io::Error> + Send>>,
    pub stream: BoxStream<'static, Vec<u8>>,
}

impl Transport {
    /// Each message ends with a zero byte.
    #[cfg(unix)]
    pub fn pipe(socket: tokio::net::UnixStream) -> Self {
        use tokio::io::{AsyncBufReadExt, BufReader};
        use tokio_util::codec::{AnyDelimiterCodec, FramedWrite};

        let (reader, writer) = socket.into_split();
        let sink = FramedWrite::new(writer, AnyDelimiterCodec::new(vec![0], vec![0]));
        let sink = SinkExt::<String>::sink_map_err(sink, io::Error::other);
        let messages = tokio_stream::wrappers::SplitStream::new(BufReader::with_capacity(1 << 16, reader).split(0));
        Self { sink: Box::pin(sink), stream: tokio_stream::StreamExt::map_while(messages, Result::ok).boxed() }
    }

    /// `address` is the browser's `ws:` URL, or the `http:` one that tells it.
    pub async fn web_socket(address: &str) -> Result<Self> {
        let unreachable = |error: &dyn std::fmt::Display| {
            let advice = "start the browser with --remote-debugging-port and its own --user-data-dir";
            Error::new(Reason::Unavailable, format!("no browser answers at {address} ({error}); {advice}"))
        };
        let url = match address.split_once("://") {
            Some(("ws", _)) => address.to_owned(),
            Some(("http", _)) => socket_url(address).await.map_err(|error| unreachable(&error))?,
            _ => {
                return Err(Error::invalid(format!(
                    "attach_url starts with http:// or ws://, and {address:?} does not"
                )));
            }
        };
        let unlimited = WebSocketConfig::default().max_message_size(None).max_frame_size(None);
        let connected = tokio_tungstenite::connect_async_with_config(url, Some(unlimited), true).await;
        let (sink, stream) = connected.map_err(|error| unreachable(&error))?.0.split();
        let texts = tokio_stream::StreamExt::map_while(stream, Result::ok).filter(|message| ready(message.is_text()));
        Ok(Self {
            sink: Box::pin(sink.sink_map_err(io::Error::other).with(|text: String| ready(Ok(Message::text(text))))),
            stream: texts.map(|message| message.into_data().into()).boxed(),
        })
    }
}

async fn socket_url(address: &str) -> Result<String, Box<dyn std::error::Error + Send + Sync>> {
    let client = Client::builder(TokioExecutor::new()).build_http::<Empty<Bytes>>();
    let response = client.get(format!("{}/json/version", address.trim_end_matches('/')).parse()?).await?;
    let version: serde_json::Value = serde_json::from_slice(&response.into_body().collect().await?.to_bytes())?;
    Ok(version.text("webSocketDebuggerUrl").to_owned())
}
