//! The view of a session that a WebDriver client drives.

use async_trait::async_trait;
use futures::stream::BoxStream;
use touchline_proto::Result;

use super::Portrait;
use crate::journal::RequestHandle;

/// It does nothing that the client could notice. Elements go by the ids that WebDriver gave them.
#[async_trait]
pub trait Lookout: Send + Sync {
    /// The tab that the client is in.
    fn tab_id(&self) -> String;
    fn url(&self) -> String;
    /// Of that tab, as [`super::Surface::film`].
    fn film(&self) -> BoxStream<'static, Vec<u8>>;
    /// `None` if that cannot be told.
    async fn takes_password(&self, element: &str) -> Option<bool>;
    async fn portray(&self, target: Option<&str>) -> Result<Portrait>;
    async fn response_body(&self, _request: &RequestHandle) -> Option<Vec<u8>> {
        None
    }
}
