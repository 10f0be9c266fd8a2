//! A private X server, for a private desktop, or a browser that cannot run without a display.

use std::{io, path::Path, process::Stdio};

use tokio::io::{AsyncBufReadExt, BufReader};
use touchline_proto::v1::Size;

use crate::process::Leashed;

const X_SCHEME: &[u8] = b"MIT-MAGIC-COOKIE-1";

/// Starts an X server that only readers of the file `authority` can use. Gives its display, such as ":1", and
/// the cookie that is in that file.
pub(crate) async fn start(program: &Path, authority: &Path, size: Size) -> io::Result<(Leashed, String, [u8; 16])> {
    // Any address and any display; then the scheme and the secret, each after its length.
    let secret = uuid::Uuid::new_v4().into_bytes();
    tokio::fs::write(authority, [b"\xff\xff\0\0\0\0\0\x12", X_SCHEME, b"\0\x10", &secret].concat()).await?;
    let mut command = Leashed::command(program);
    command
        .args([
            "-displayfd",
            "1",
            "-nolisten",
            "tcp",
            "-noreset",
            "-screen",
            "0",
            &format!("{}x{}x24", size.width, size.height),
            "-auth",
        ])
        .arg(authority);
    let mut server = Leashed::spawn(command.stdout(Stdio::piped()))?;
    let stdout = server.take_stdout().ok_or(io::ErrorKind::BrokenPipe)?;
    match BufReader::new(stdout).lines().next_line().await? {
        Some(number) => {
            let display = format!(":{}", number.trim());
            let named = display.clone();
            let parking = tokio::task::spawn_blocking(move || touchline_desktop::park_pointer(&named, secret));
            parking.await?.map_err(io::Error::other)?;
            Ok((server, display, secret))
        }
        None => Err(io::Error::other(server.end().await)),
    }
}
