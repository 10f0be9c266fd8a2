//! `touchline sessions`.

use anyhow::Result;
use touchline_proto::clip;
use touchline_sdk::v1::{CloseSessionRequest, ListSessionsRequest, Session};

use super::{
    output::{age, print, table},
    service::{Service, list},
};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  touchline sessions
  touchline sessions --close ID")]
pub struct Options {
    #[command(flatten)]
    service: Service,
    /// Close this session
    #[arg(long, value_name = "ID")]
    close: Option<String>,
}

pub async fn run(options: Options) -> Result<()> {
    let client = options.service.connect().await?;
    if let Some(session_id) = options.close {
        client.call(CloseSessionRequest { session_id, detach: None }).await?;
        return Ok(());
    }
    let row = |session: Session| {
        let place = if session.url.is_empty() { session.device_id } else { clip(&session.url, 100).into_owned() };
        [session.id, session.platform, session.owner, age(session.create_time), place]
    };
    print(&table(
        ["ID", "PLATFORM", "TEAM", "AGE", "URL OR DEVICE"],
        list!(client, ListSessionsRequest, sessions, unreachable_replicas).into_iter().map(row),
    ))
}
