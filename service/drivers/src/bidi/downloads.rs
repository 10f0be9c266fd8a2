//! The files that a session's pages download.

use std::path::PathBuf;

use serde_json::Value;
use touchline_engine::driver::Backend;
use touchline_proto::v1::{Download, DownloadState, event::Kind};

use super::{Context, Peer, tab::Tab};
use crate::json::Fields;

pub(super) struct Saving {
    tab_id: String,
    pub download: Download,
    pub path: Option<PathBuf>,
}

impl Context {
    pub(super) fn download_began(&self, tab: &Tab, params: &Value) {
        let mut downloads = self.downloads.lock();
        let download = Download {
            id: format!("d{}", downloads.len() + 1),
            url: params.text("url").to_owned(),
            file_name: params.text("suggestedFilename").to_owned(),
            state: DownloadState::Running.into(),
            size: 0,
        };
        self.journal().record(&tab.id, Kind::Download(download.clone()));
        downloads.push(Saving { tab_id: tab.id.clone(), download, path: None });
        tab.state.change(|state| state.note_download(true));
    }

    pub(super) fn download_ended(&self, params: &Value) {
        let mut downloads = self.downloads.lock();
        let is_it =
            |it: &&mut Saving| it.download.state() == DownloadState::Running && it.download.url == params.text("url");
        let Some(Saving { tab_id, download, path }) = downloads.iter_mut().find(is_it) else { return };
        *path = params["filepath"].as_str().filter(|_| self.commons.peer == Peer::LocalBrowser).map(PathBuf::from);
        download.size = path.as_ref().and_then(|path| path.metadata().ok()).map_or(0, |file| file.len());
        download.set_state(if params["status"] == "complete" {
            DownloadState::Completed
        } else {
            DownloadState::Failed
        });
        self.journal().record(tab_id, Kind::Download(download.clone()));
        self.tabs.find(|tab| tab.id == *tab_id).inspect(|tab| tab.state.change(|state| state.note_download(false)));
    }
}
