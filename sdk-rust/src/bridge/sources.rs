//! The source files that a full trace's calls came from. They are sent last, when the secrets in them are known.

use std::collections::{BTreeSet, HashMap};

use parking_lot::Mutex;
use touchline_proto::v1::{AddToTraceRequest, Blob, Caller, SourceFile};

use crate::Client;

const MAX_FILES: usize = 50;
const MAX_FILE_BYTES: u64 = 1 << 20;

/// By the session's id.
#[derive(Default)]
pub(super) struct Sources(Mutex<HashMap<String, BTreeSet<String>>>);

impl Sources {
    pub fn keep_for(&self, session_id: &str) {
        self.0.lock().insert(session_id.to_owned(), BTreeSet::new());
    }

    pub fn note(&self, session_id: &str, caller: &Caller) {
        if let Some(files) = self.0.lock().get_mut(session_id).filter(|files| files.len() < MAX_FILES) {
            files.extend(caller.stack.iter().map(|site| site.file.clone()));
        }
    }

    /// A trace without its sources is still worth having, so this cannot fail.
    pub async fn send(&self, client: &Client, session_id: &str) {
        let files = self.0.lock().get(session_id).cloned().unwrap_or_default();
        let mut sources = Vec::new();
        for file in files {
            let fits = tokio::fs::metadata(&file).await.is_ok_and(|it| it.is_file() && it.len() <= MAX_FILE_BYTES);
            if fits && let Ok(content) = tokio::fs::read(&file).await {
                sources.push(SourceFile {
                    file,
                    text: Some(Blob { mime_type: "text/plain".into(), content, ..Blob::default() }),
                });
            }
        }
        if !sources.is_empty() {
            let _ = client
                .call(AddToTraceRequest { session_id: session_id.to_owned(), sources, attachments: Vec::new() })
                .await;
        }
    }

    pub fn forget(&self, session_id: &str) {
        self.0.lock().remove(session_id);
    }
}
