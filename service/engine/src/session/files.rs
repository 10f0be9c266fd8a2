//! Files into and out of a page: uploads, downloads and PDFs.

use std::path::{Path, PathBuf};

use tokio::{fs, io::AsyncWriteExt};
use touchline_proto::{
    Error, Reason, Result, paging,
    v1::{
        Download, DownloadState, ListDownloadsRequest, ListDownloadsResponse, PrintPdfRequest, ReadDownloadRequest,
        UploadRequest, UploadResponse, event::Kind,
    },
};

use super::{
    Session,
    call::{Call, LONG_WAIT, Setback, wait_time},
    resolve::blocked,
};
use crate::{
    model::{FieldKind, NodeId, Obstacle},
    selector::Target,
};

const MAX_STAGED_BYTES: u64 = 1 << 30;
/// Width and height in inches.
const PAPERS: [(&str, f64, f64); 5] =
    [("A3", 11.69, 16.54), ("A4", 8.27, 11.69), ("A5", 5.83, 8.27), ("Letter", 8.5, 11.0), ("Legal", 8.5, 14.0)];

/// A file on its way in. It cannot be uploaded until it is finished.
pub struct StagedFile<'s> {
    session: &'s Session,
    path: PathBuf,
    file: fs::File,
}

fn unstored(error: std::io::Error) -> Error {
    Error::internal(format!("the file could not be stored: {error}"))
}

impl StagedFile<'_> {
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub async fn append(&mut self, chunk: &[u8]) -> Result<()> {
        let total = {
            let mut state = self.session.state.lock();
            state.staged_bytes += chunk.len() as u64;
            state.staged_bytes
        };
        if total > MAX_STAGED_BYTES {
            return Err(Error::new(Reason::LimitExceeded, "a session stages at most 1 GiB of files"));
        }
        self.file.write_all(chunk).await.map_err(unstored)
    }

    /// Returns the file's id.
    pub async fn finish(mut self) -> Result<String> {
        self.file.flush().await.map_err(unstored)?;
        let staged = &mut self.session.state.lock().staged;
        staged.push(self.path);
        Ok(format!("f{}", staged.len()))
    }
}

impl Session {
    pub async fn stage_file(&self, name: &str) -> Result<StagedFile<'_>> {
        if Path::new(name).file_name().is_none_or(|plain| plain != name) || name.contains('\0') || name.len() > 255 {
            return Err(Error::invalid(format!(
                "{name:?} is not a file's name, without a folder and within 255 bytes"
            )));
        }
        // Each file has its own folder, since the page sees the name.
        let folder = self.unused_folder();
        fs::create_dir(&folder).await.map_err(unstored)?;
        let path = folder.join(name);
        Ok(StagedFile { session: self, file: fs::File::create(&path).await.map_err(unstored)?, path })
    }

    fn unused_folder(&self) -> PathBuf {
        self.backend.folder().join(format!("upload-{}", uuid::Uuid::new_v4().simple()))
    }

    /// A folder that holds the files, for an input that asks for one.
    async fn gather(&self, files: &[PathBuf]) -> std::io::Result<PathBuf> {
        let folder = self.unused_folder().join("upload");
        fs::create_dir_all(&folder).await?;
        for file in files {
            fs::hard_link(file, folder.join(file.file_name().unwrap_or_default())).await?;
        }
        Ok(folder)
    }

    pub async fn upload(&self, request: UploadRequest) -> Result<UploadResponse> {
        let target = Target::optional(request.locator.as_ref())?;
        let staged = |id: &String| {
            let index = id.strip_prefix('f').and_then(|number| number.parse::<usize>().ok()?.checked_sub(1));
            let path = index.and_then(|index| self.state.lock().staged.get(index).cloned());
            path.ok_or_else(|| Error::new(Reason::NotFound, format!("no staged file has the id {id:?}")))
        };
        let mut files = request.file_ids.iter().map(staged).collect::<Result<Vec<_>>>()?;
        let call = self.call(&request.tab_id, request.timeout)?;
        let work = async {
            let input = call.file_input(target.as_ref()).await?;
            let field = call.surface.field(input).await?;
            if field.takes_folder && !files.is_empty() {
                self.need("folders")?;
                files = vec![self.gather(&files).await.map_err(unstored)?];
            } else if files.len() > 1 && !field.multiple {
                return Err(Error::invalid(format!("this input takes one file, not {}", files.len())));
            }
            call.note_input(1);
            // The chooser has been answered, so it is no news.
            self.journal().records().unreported.retain(|event| !matches!(event.kind, Some(Kind::FileChooser(_))));
            let set = match files.is_empty() {
                true => call.surface.set_value(input, "").await.map(drop),
                false => call.page()?.set_files(input, &files).await,
            };
            match set {
                Err(error) if error.reason != Reason::DialogOpen => Err(error),
                _ => Ok(String::new()),
            }
        };
        Ok(UploadResponse { outcome: call.act(request.observe, work).await? })
    }

    pub async fn list_downloads(&self, request: ListDownloadsRequest) -> Result<ListDownloadsResponse> {
        let all = self.journal().records().downloads.clone();
        let (downloads, next_page_token) = paging::page((0..).zip(all), request.page_size, &request.page_token)?;
        Ok(ListDownloadsResponse {
            downloads: downloads.into_iter().map(|download| self.masked(download)).collect(),
            next_page_token,
        })
    }

    fn masked(&self, download: Download) -> Download {
        Download { url: self.journal().secrets.mask_payload(&download.url), ..download }
    }

    /// Waits for a download to complete, and opens it.
    pub async fn read_download(&self, request: ReadDownloadRequest) -> Result<(Download, fs::File)> {
        let browser = self.browser()?;
        self.need("downloads")?;
        let look = || {
            let downloads = self.journal().records().downloads.clone();
            let read = &mut self.state.lock().read_downloads;
            let download = match &*request.download_id {
                "" if request.unread => downloads.iter().find(|download| !read.contains(&download.id)),
                id => downloads.iter().rfind(|download| id.is_empty() || download.id == id),
            };
            read.extend(download.filter(|it| it.state() != DownloadState::Running).map(|ended| ended.id.clone()));
            let error = |reason, what: &str| Error::new(reason, what);
            match download.map(|download| (download.state(), download)) {
                Some((DownloadState::Completed, download)) => Ok(download.clone()),
                Some((DownloadState::Failed, _)) => {
                    Err(Setback::Fail(error(Reason::NavigationFailed, "the download failed")))
                }
                Some(_) => Err(Setback::Wait(error(Reason::Timeout, "the download is still running"))),
                None if request.download_id.is_empty() && !downloads.is_empty() => {
                    Err(Setback::Wait(error(Reason::NotFound, "no new download has started")))
                }
                None if request.download_id.is_empty() => {
                    Err(Setback::Wait(error(Reason::NotFound, "no download has started")))
                }
                None => Err(Setback::Fail(error(Reason::NotFound, "no download has that id"))),
            }
        };
        let download = self.poll(wait_time(request.timeout, LONG_WAIT)?, look).await?;
        let file = fs::File::open(browser.download_path(&download.id).unwrap_or_default()).await;
        Ok((
            self.masked(download),
            file.map_err(|error| Error::internal(format!("the download cannot be read: {error}")))?,
        ))
    }

    pub async fn print_pdf(&self, request: PrintPdfRequest) -> Result<Vec<u8>> {
        let paper =
            PAPERS.iter().find(|paper| paper.0.eq_ignore_ascii_case(&request.paper)).map(|paper| (paper.1, paper.2));
        if paper.is_none() && !request.paper.is_empty() {
            return Err(Error::invalid(format!("paper is A3, A4, A5, Letter or Legal, not {:?}", request.paper)));
        }
        let call = self.patient_call(&request.tab_id, request.timeout, LONG_WAIT)?;
        call.run(call.page()?.print(request.landscape, paper)).await
    }
}

impl Call<'_> {
    /// The input that `target` is, or that clicking it asks files for. It need not be visible.
    async fn file_input(&self, target: Option<&Target>) -> Result<NodeId> {
        let page = self.page()?;
        let mut none =
            Error::new(Reason::NotFound, "no file chooser is open; name the input, or the button that opens one");
        if let Some(target) = target {
            let attempt = || async {
                let id = self.one(target).await?;
                let field = self.surface.field(id).await?;
                page.take_file_chooser().await?;
                match field.kind {
                    FieldKind::File if field.disabled => Err(blocked(target, Obstacle::Disabled)),
                    FieldKind::File => Ok(Some(field.id)),
                    _ => self.click(target, id).await.map(|_| None),
                }
            };
            if let Some(input) = self.retry_on(target, attempt).await? {
                return Ok(input);
            }
            none = Error::new(
                Reason::NoEffect,
                format!("{target} is no file input, and clicking it opened no file chooser"),
            );
        }
        self.retry(|| async { page.take_file_chooser().await?.ok_or_else(|| Setback::Wait(none.clone())) }).await
    }
}
