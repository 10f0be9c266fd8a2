//! `touchline sessions`.

use std::{io::Write, time::SystemTime};

use anyhow::Result;
use touchline_sdk::{
    Client,
    v1::{CloseSessionRequest, ListSessionsRequest},
};

use super::DEFAULT_ADDRESS;

#[derive(clap::Args)]
pub struct Options {
    /// The service
    #[arg(long, env = "TOUCHLINE_URL", default_value_t = format!("http://{DEFAULT_ADDRESS}"))]
    url: String,
    /// Close this session
    #[arg(long, value_name = "ID")]
    close: Option<String>,
}

pub async fn run(options: Options) -> Result<()> {
    let client =
        Client::connect_with(touchline_sdk::Options { url: Some(options.url), ..touchline_sdk::Options::from_env() })
            .await?;
    if let Some(session_id) = options.close {
        client.call(CloseSessionRequest { session_id }).await?;
        return Ok(());
    }
    let mut table = format!("{:<26} {:<10} {:>7}  URL\n", "ID", "PLATFORM", "AGE");
    let mut request = ListSessionsRequest::default();
    loop {
        let page = client.call(request.clone()).await?;
        for session in page.sessions {
            let age = session
                .create_time
                .and_then(|time| SystemTime::try_from(time).ok()?.elapsed().ok())
                .unwrap_or_default();
            table +=
                &format!("{:<26} {:<10} {:>6}s  {:.100}\n", session.id, session.platform, age.as_secs(), session.url);
        }
        if page.next_page_token.is_empty() {
            return Ok(std::io::stdout().write_all(table.as_bytes())?);
        }
        request.page_token = page.next_page_token;
    }
}
