//! `verify_safari`.

use std::path::Path;

use schemars::JsonSchema;
use serde::Deserialize;
use touchline_sdk::{Error, Result, v1};

use super::{browser, platform};
use crate::{
    context::Context,
    report::{self, Reply},
    tools::verify::{failure, plan},
};

// Claude refuses a larger image, and with it the rest of the conversation.
const MAX_IMAGE_BYTES: usize = 3_750_000;
const MAX_IMAGE_SIDE: usize = 8000;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Verify {
    /// http or https
    url: String,
    /// 1 to 50 expressions, each of which has to be truthy
    assertions: Vec<String>,
    /// Take one (true)
    screenshot: Option<bool>,
    /// Keep the page's HTML (false)
    #[serde(default)]
    html_dump: bool,
    /// In seconds, from 1 to 300 (30)
    timeout: Option<f64>,
    /// Show a banner in the page (true)
    overlay: Option<bool>,
    /// Tell the desktop how it ended (true)
    notifications: Option<bool>,
    /// (extension)
    mode: Option<Way>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Way {
    Extension,
    Webdriver,
}

pub fn timeout_ms(seconds: Option<f64>) -> Result<u64> {
    let seconds = Some(seconds.unwrap_or(30.0)).filter(|seconds| (1.0..=300.0).contains(seconds));
    Ok((seconds.ok_or_else(|| Error::invalid("timeout is in seconds, from 1 to 300"))? * 1000.0) as u64)
}

pub async fn verify(context: Context, it: Verify) -> Result<Reply> {
    let context = context.waiting(timeout_ms(it.timeout)?);
    let Verify { url, assertions, screenshot, html_dump, overlay, .. } = it;
    let shared = plan(&context, it.notifications)?;
    let mut plan = v1::VerificationPlan { urls: vec![url], assertions, screenshot, html_dump, overlay, ..shared };
    touchline_sdk::verify::check(&plan)?;
    let own = platform(&context, "safari");
    // A machine has one session of either at a time, and the other tools may hold that.
    let is_shared = matches!(platform(&context, ""), "safari" | "extension");
    let report = match it.mode {
        Some(Way::Webdriver) if !is_shared => {
            plan.platforms.push(own.into());
            context.connection.client().await?.verify(&plan).await?
        }
        _ => live(context).await?.open()?.session.verify(&plan).await?,
    };
    let text = if report.passed { report.markdown.clone() } else { report::failure(&failure(&report)) };
    let mut reply = Reply { is_error: !report.passed, ..text.into() };
    for name in report.checks.iter().map(|check| &check.screenshot_path).filter(|name| !name.is_empty()) {
        match tokio::fs::read(Path::new(&report.folder).join(name)).await {
            Ok(image) if fits(&image) => reply.images.push((image, "image/png".into())),
            _ => reply.captions.push(format!("The screenshot cannot be shown here; it is {name} in the report")),
        }
    }
    Ok(reply)
}

/// A verification reports a browser that has gone as a failed check, so that is found out first.
async fn live(context: Context) -> Result<Context> {
    let known = browser(context.clone()).await?;
    match known.call(v1::GetSessionRequest::default()).await {
        Ok(_) => Ok(known),
        Err(_) => browser(context).await,
    }
}

fn fits(image: &[u8]) -> bool {
    image.len() <= MAX_IMAGE_BYTES
        && imagesize::blob_size(image).is_ok_and(|it| it.width.max(it.height) <= MAX_IMAGE_SIDE)
}
