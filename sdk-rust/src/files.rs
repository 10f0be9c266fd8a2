//! Local files to and from a service.

use std::{
    io,
    path::Path,
    pin::pin,
    sync::{Arc, OnceLock},
};

use futures::{Stream, StreamExt, TryStreamExt, future::ready, stream};
use tokio::{fs, io::AsyncWriteExt};
use tokio_util::io::ReaderStream;
use touchline_proto::{
    CHUNK_BYTES, Error, Result, Rpc,
    v1::{
        Download, ExportTraceRequest, ImportTraceRequest, PrintPdfRequest, ReadDownloadRequest, StageFileRequest,
        Trace, TraceFormat,
    },
};

use crate::{Client, Session};

pub(crate) fn file_error(verb: &str, path: &Path, error: impl std::fmt::Display) -> Error {
    Error::invalid(format!("cannot {verb} {}: {error}", path.display()))
}

/// Editors and shells on Windows save with a byte order mark, or as UTF-16.
pub fn decode_text(bytes: &[u8]) -> Result<String, String> {
    let wide = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16(&bytes.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>()).ok()
    };
    let text = match bytes {
        [0xFF, 0xFE, ..] | [_, 0, ..] => wide(bytes, u16::from_le_bytes),
        [0xFE, 0xFF, ..] | [0, ..] => wide(bytes, u16::from_be_bytes),
        _ => String::from_utf8(bytes.to_vec()).ok(),
    };
    Ok(text.ok_or("it is neither UTF-8 nor UTF-16")?.trim_start_matches('\u{feff}').to_owned())
}

/// Writes a file that only its user can read, whole or not at all. Missing folders are made.
pub async fn write_file(path: &Path, chunks: impl Stream<Item = Result<Vec<u8>>>) -> Result<()> {
    let unwritten = |error: io::Error| file_error("write", path, error);
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    if fs::metadata(path).await.is_ok_and(|metadata| metadata.is_dir()) {
        return Err(file_error("write", path, "it is a folder"));
    }
    fs::create_dir_all(folder).await.map_err(unwritten)?;
    let (file, draft) = tempfile::NamedTempFile::new_in(folder).map_err(unwritten)?.into_parts();
    let (mut file, mut chunks) = (fs::File::from_std(file), pin!(chunks));
    while let Some(chunk) = chunks.try_next().await? {
        file.write_all(&chunk).await.map_err(unwritten)?;
    }
    file.flush().await.map_err(unwritten)?;
    draft.persist(path).map_err(|failure| unwritten(failure.error))
}

impl Client {
    /// Sends `first`, if there is one, and then the file's chunks.
    pub(crate) async fn send_file<R: Rpc>(
        &self,
        path: &Path,
        first: Option<R>,
        wrap: fn(Vec<u8>) -> R,
    ) -> Result<R::Response> {
        let file = fs::File::open(path).await.map_err(|error| file_error("read", path, error))?;
        if !file.metadata().await.is_ok_and(|metadata| metadata.is_file()) {
            return Err(file_error("read", path, "it is not a file"));
        }
        let failure = Arc::new(OnceLock::new());
        let noted = failure.clone();
        let chunks = ReaderStream::with_capacity(file, CHUNK_BYTES).filter_map(move |chunk| {
            ready(chunk.map_err(|error| noted.set(error)).ok().map(|chunk| wrap(chunk.into())))
        });
        let response = self.send_all(stream::iter(first).chain(chunks)).await;
        failure.get().map_or(response, |error| Err(file_error("read", path, error)))
    }

    /// Stores an exported zip on the service.
    pub async fn import_trace(&self, path: &Path) -> Result<Trace> {
        Ok(self.send_file(path, None, |chunk| ImportTraceRequest { chunk }).await?.trace.unwrap_or_default())
    }

    /// Unless the request names a format, the ending of `path` does, and an unknown one gives a zip.
    pub async fn save_trace(&self, mut request: ExportTraceRequest, path: &Path) -> Result<()> {
        if request.format() == TraceFormat::Unspecified {
            request.set_format(TraceFormat::of_path(path).unwrap_or_default());
        }
        write_file(path, self.stream(request).await?.map_ok(|message| message.chunk)).await
    }
}

impl Session {
    /// Sends a file to the service, and returns its id for an upload.
    pub async fn stage_file(&self, path: &Path) -> Result<String> {
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let first = self.address(StageFileRequest { name, ..StageFileRequest::default() });
        let wrap = |chunk| StageFileRequest { chunk, ..StageFileRequest::default() };
        Ok(self.client.send_file(path, Some(first), wrap).await?.file_id)
    }

    /// Saves what the session has recorded, in the format that the ending of `path` names.
    pub async fn save_trace(&self, path: &Path) -> Result<()> {
        self.client.save_trace(self.address(ExportTraceRequest::default()), path).await
    }

    /// Waits for a download to complete, and saves it.
    pub async fn save_download(&self, request: ReadDownloadRequest, path: &Path) -> Result<Download> {
        let mut download = None;
        let chunks = self.stream(request).await?.map_ok(|message| {
            download = download.take().or(message.download);
            message.chunk
        });
        write_file(path, chunks).await?;
        Ok(download.unwrap_or_default())
    }

    pub async fn save_pdf(&self, request: PrintPdfRequest, path: &Path) -> Result<()> {
        write_file(path, self.stream(request).await?.map_ok(|message| message.chunk)).await
    }
}
