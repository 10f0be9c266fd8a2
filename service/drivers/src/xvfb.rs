//! A private X server, for a browser that cannot run without a display.

use std::{io, path::Path, process::Stdio};

use tokio::io::{AsyncBufReadExt, BufReader};
use x11rb::{
    connection::Connection,
    protocol::xproto::ConnectionExt,
    reexports::x11rb_protocol::parse_display::ConnectAddress,
    rust_connection::{DefaultStream, RustConnection},
};

use crate::process::Leashed;

const X_SCHEME: &[u8] = b"MIT-MAGIC-COOKIE-1";

/// Starts an X server that only readers of the file `authority` can use. Gives its display, such as ":1".
pub(crate) async fn start(program: &Path, authority: &Path) -> io::Result<(Leashed, String)> {
    // Any address and any display; then the scheme and the secret, each after its length.
    let secret = uuid::Uuid::new_v4().into_bytes();
    tokio::fs::write(authority, [b"\xff\xff\0\0\0\0\0\x12", X_SCHEME, b"\0\x10", &secret].concat()).await?;
    let mut command = Leashed::command(program);
    command
        .args(["-displayfd", "1", "-nolisten", "tcp", "-noreset", "-screen", "0", "2560x1600x24", "-auth"])
        .arg(authority);
    let mut server = Leashed::spawn(command.stdout(Stdio::piped()))?;
    let stdout = server.take_stdout().ok_or(io::ErrorKind::BrokenPipe)?;
    match BufReader::new(stdout).lines().next_line().await? {
        Some(number) => {
            let display = format!(":{}", number.trim());
            let parking = tokio::task::spawn_blocking(move || park_pointer(number.trim(), &secret));
            parking.await?.map_err(io::Error::other)?;
            Ok((server, display))
        }
        None => Err(io::Error::other(server.end().await)),
    }
}

/// With no window manager, the window under the pointer has the focus. In the corner it is over a toolbar, not a page.
fn park_pointer(display: &str, secret: &[u8]) -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
    let address = ConnectAddress::Socket(format!("/tmp/.X11-unix/X{display}"));
    let (stream, _) = DefaultStream::connect(&address)?;
    let x = RustConnection::connect_to_stream_with_auth_info(stream, 0, X_SCHEME.into(), secret.into())?;
    Ok(x.warp_pointer(x11rb::NONE, x.setup().roots[0].root, 0, 0, 0, 0, 1, 1)?.check()?)
}
