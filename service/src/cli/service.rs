//! The running service that a command asks.

use touchline_sdk::{Client, Options, Result};

use super::DEFAULT_ADDRESS;

#[derive(clap::Args)]
pub struct Service {
    /// The service; its token is TOUCHLINE_TOKEN, or the one in the data folder
    #[arg(long, env = "TOUCHLINE_URL", default_value_t = format!("http://{DEFAULT_ADDRESS}"))]
    url: String,
}

impl Service {
    pub async fn connect(self) -> Result<Client> {
        Client::connect_with(Options { url: Some(self.url), ..Options::from_env() }).await
    }
}

/// The items of all pages.
macro_rules! list {
    ($client:expr, $request:ident, $items:ident $(, $unreachable:ident)?) => {{
        let (mut all, mut request) = (Vec::new(), $request::default());
        loop {
            let page = $client.call(request.clone()).await?;
            $(super::output::warn_of_missing(&page.$unreachable);)?
            all.extend(page.$items);
            if page.next_page_token.is_empty() {
                break all;
            }
            request.page_token = page.next_page_token;
        }
    }};
}
pub(super) use list;
