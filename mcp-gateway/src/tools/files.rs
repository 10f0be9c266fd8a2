//! Local files into and out of the browser.

use schemars::JsonSchema;
use serde::Deserialize;
use touchline_sdk::{Error, Reason, Result, login, v1, write_file};

use super::Tool;
use crate::{
    context::Context,
    report::{self, Reply},
};

/// Give local files to a file input, or to the button that asks for them.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Upload {
    paths: Vec<String>,
    target: Option<String>,
}

impl Tool for Upload {
    async fn run(self, context: &Context) -> Result<Reply> {
        let mut file_ids = Vec::new();
        for path in &self.paths {
            file_ids.push(context.open()?.session.stage_file(&context.path(path)?).await?);
        }
        let request = v1::UploadRequest {
            locator: self.target.as_deref().map(Into::into),
            file_ids,
            timeout: context.timeout(),
            observe: context.observe(),
            ..Default::default()
        };
        Ok(context.reply(context.call(request).await?.outcome))
    }
}

/// Write a file: a download (the next unsaved, or by name), the page as PDF or PNG, or the login state.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Save {
    what: Subject,
    path: String,
    name: Option<String>,
    #[serde(default)]
    overwrite: bool,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Subject {
    Download,
    Pdf,
    Png,
    Login,
}

impl Tool for Save {
    async fn run(self, context: &Context) -> Result<Reply> {
        let (open, path, timeout) = (context.open()?, context.new_file(&self.path, self.overwrite)?, context.timeout());
        match self.what {
            Subject::Download => {
                let download_id = match &self.name {
                    Some(name) => download_named(context, name).await?,
                    None => String::new(),
                };
                open.session
                    .save_download(
                        v1::ReadDownloadRequest { download_id, timeout, unread: true, ..Default::default() },
                        &path,
                    )
                    .await?;
            }
            Subject::Pdf => open.session.save_pdf(v1::PrintPdfRequest { timeout, ..Default::default() }, &path).await?,
            Subject::Png => {
                let shot = context
                    .call(v1::ScreenshotRequest {
                        area: Some(v1::screenshot_request::Area::FullPage(true)),
                        timeout,
                        ..Default::default()
                    })
                    .await?;
                write_file(&path, futures::stream::iter([Ok(shot.image)])).await?;
            }
            Subject::Login => {
                login::save(context.call(v1::GetStorageStateRequest::default()).await?.state.unwrap_or_default(), &path)
                    .await?
            }
        }
        Ok(report::saved(&path).into())
    }
}

async fn download_named(context: &Context, name: &str) -> Result<String> {
    let downloads = context.call(v1::ListDownloadsRequest { page_size: 1000, ..Default::default() }).await?.downloads;
    downloads.iter().rfind(|download| download.file_name == name).map(|download| download.id.clone()).ok_or_else(|| {
        let names: Vec<_> = downloads.iter().map(|download| report::quote(&download.file_name, 100)).collect();
        Error::new(
            Reason::NotFound,
            format!("no download is named {name:?}; there are {}: {}", names.len(), names.join(", ")),
        )
    })
}
