//! The two ways to a browser: the pipe of one that we started, and a WebSocket.

use std::{io, pin::Pin};

use futures::{Sink, SinkExt, StreamExt, future::ready, stream::BoxStream};
use tokio::net::TcpStream;
use tokio_tungstenite::{
    MaybeTlsStream, WebSocketStream,
    tungstenite::{self, Message, protocol::WebSocketConfig},
};

pub type Socket = WebSocketStream<MaybeTlsStream<TcpStream>>;

pub(crate) async fn dial(url: &str) -> Result<Socket, tungstenite::Error> {
    let unlimited = WebSocketConfig::default().max_message_size(None).max_frame_size(None);
    Ok(tokio_tungstenite::connect_async_with_config(url, Some(unlimited), true).await?.0)
}

pub(crate) struct Transport {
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

    pub async fn web_socket(url: &str) -> Result<Self, tungstenite::Error> {
        let (sink, stream) = dial(url).await?.split();
        let texts = tokio_stream::StreamExt::map_while(stream, Result::ok).filter(|message| ready(message.is_text()));
        Ok(Self {
            sink: Box::pin(sink.sink_map_err(io::Error::other).with(|text: String| ready(Ok(Message::text(text))))),
            stream: texts.map(|message| message.into_data().into()).boxed(),
        })
    }
}
