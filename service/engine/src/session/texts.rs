//! Finding a text on a desktop.

use touchline_proto::{
    Error, Reason, Result,
    v1::{self, FindTextRequest, FindTextResponse, TextSource, find_text_request::Area},
};

use super::{Session, call::LONG_WAIT};
use crate::{driver::TextBox, query::normalize};

const MAX_MATCHES: usize = 1000;

impl Session {
    pub(super) fn presented_texts(&self, texts: Vec<TextBox>) -> Vec<v1::TextBox> {
        let present = |TextBox { text, bounds, confidence }| v1::TextBox {
            text: self.secrets().mask(text).into_owned(),
            bounds: Some(bounds.into()),
            confidence,
        };
        texts.into_iter().take(MAX_MATCHES).map(present).collect()
    }

    pub async fn find_text(&self, request: FindTextRequest) -> Result<FindTextResponse> {
        let plain = |text: &str| normalize(text).to_lowercase();
        let (desktop, wanted, only) = (self.desktop()?, plain(&request.text), request.source());
        if wanted.is_empty() {
            return Err(Error::invalid("text is required"));
        }
        let call = self.patient_call("", request.timeout, LONG_WAIT)?;
        let work = async {
            let (area, window) = match &request.area {
                Some(Area::WindowId(id)) => self.uncovered_window(id).await.map(|it| (it.bounds, Some(it)))?,
                Some(Area::DisplayId(id)) => (self.display(id).await?.bounds, None),
                None => (call.surface.viewport().await?.page, None),
            };
            if only != TextSource::Ocr {
                let is_untold = |error: &Error| {
                    matches!(error.reason, Reason::Unsupported | Reason::Unavailable | Reason::TabClosed)
                };
                let mut labels = match desktop.labels(window.as_ref()).await {
                    Err(error) if only == TextSource::Unspecified && is_untold(&error) => Vec::new(),
                    labels => labels?,
                };
                labels.retain(|label| area.contains(label.bounds.centre()) && plain(&label.text).contains(&wanted));
                if !labels.is_empty() || only == TextSource::Accessibility || !self.has("ocr") {
                    return Ok((labels, TextSource::Accessibility));
                }
            }
            Ok((desktop.spot(area, &wanted).await?, TextSource::Ocr))
        };
        let (mut matches, source) = call.run(work).await?;
        let is_part = |found: &TextBox| plain(&found.text) != wanted;
        matches
            .sort_by(|one, other| is_part(one).cmp(&is_part(other)).then(other.confidence.total_cmp(&one.confidence)));
        Ok(FindTextResponse { matches: self.presented_texts(matches), source: source.into() })
    }
}
