//! The tools that pages and apps share.

use std::num::NonZeroU32;

use schemars::JsonSchema;
use serde::Deserialize;
use touchline_sdk::{
    Error, Reason, Result,
    v1::{self, Locator, State, TextMatch, expect_request::Condition, navigate_request::To},
    write_file,
};

use super::locator;
use crate::{
    context::Context,
    modes::{Nothing, actions},
    report::{self, Reply},
    tools::Text,
};

const TIMEOUT_MS: u64 = 3000;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Navigate {
    url: String,
}

pub async fn navigate(context: Context, it: Navigate) -> Result<Reply> {
    actions::navigate(&context, To::Url(it.url)).await
}

pub async fn accessibility(context: Context, _: Nothing) -> Result<Reply> {
    actions::snapshot(&context, None).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Scroll {
    /// (500)
    pixels: Option<NonZeroU32>,
}

pub async fn scroll(context: Context, it: Scroll, direction: v1::Direction) -> Result<Reply> {
    actions::scroll(&context, None, direction, it.pixels.map_or(500, u32::from)).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Element {
    selector: String,
    /// In milliseconds (3000)
    timeout: Option<u64>,
}

impl Element {
    async fn wait(&self, context: &Context) -> Result<()> {
        let context = context.clone().waiting(self.timeout.unwrap_or(TIMEOUT_MS));
        actions::wait(&context, Some(locator(&self.selector)), Condition::State(State::Attached.into())).await
    }
}

pub async fn find_element(context: Context, it: Element) -> Result<Reply> {
    it.wait(&context).await.map(|()| "Element found".into())
}

pub async fn is_displayed(context: Context, it: Element) -> Result<Reply> {
    it.wait(&context).await?;
    let is_shown = first(&context, locator(&it.selector)).await?.is_some();
    Ok(format!("{} is {}", it.selector, if is_shown { "displayed" } else { "not displayed" }).into())
}

pub async fn get_text(context: Context, it: Element) -> Result<Reply> {
    let context = context.waiting(it.timeout.unwrap_or(TIMEOUT_MS));
    let read = actions::read(&context, locator(&it.selector), String::new()).await?;
    // To Appium, what a field holds is its text.
    let is_phone = context.open()?.is_phone;
    Ok(format!("Text of {}: {}", it.selector, read.value.filter(|_| is_phone).unwrap_or(read.text)).into())
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Click {
    /// CSS, XPath, button=Exact text or a*=Part of it; in an app ~id, android=…, -ios predicate string:… or XPath
    selector: String,
    /// It is scrolled to whenever that is needed
    #[serde(rename = "scrollToView")]
    _scroll_to_view: Option<bool>,
    /// In milliseconds (3000)
    timeout: Option<u64>,
}

pub async fn click(context: Context, it: Click) -> Result<Reply> {
    let context = context.waiting(it.timeout.unwrap_or(TIMEOUT_MS));
    let target = locator(&it.selector);
    match actions::click(&context, target.clone().into(), &it.selector).await {
        Err(error) if error.reason == Reason::InvalidArgument => match first(&context, target.clone()).await? {
            Some(option) if option.role == "option" => choose(&context, target, option.name).await,
            _ => Err(error),
        },
        clicked => clicked,
    }
}

/// To WebDriver, a click on a native list's option chooses it.
async fn choose(context: &Context, option: Locator, label: String) -> Result<Reply> {
    let what = format!("Selected {}", report::quote(&label, 200));
    let request = v1::SelectRequest {
        locator: Some(Locator { within: Some(option.into()), .."./ancestor::select".into() }),
        options: vec![label],
        key: v1::OptionKey::Label.into(),
        observe: context.observe(),
        ..Default::default()
    };
    Ok(actions::done(what, context.call(request).await?.outcome))
}

/// Of those that show now.
async fn first(context: &Context, locator: Locator) -> Result<Option<v1::Element>> {
    let locator = Some(Locator { visible: Some(true), ..locator });
    Ok(context.call(v1::FindRequest { locator, page_size: 1, ..Default::default() }).await?.elements.pop())
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct ClickViaText {
    text: Option<Text>,
    selector: Option<String>,
    #[serde(rename = "scrollToView")]
    _scroll_to_view: Option<bool>,
    /// In milliseconds (3000)
    timeout: Option<u64>,
}

pub async fn click_via_text(context: Context, it: ClickViaText) -> Result<Reply> {
    let (locator, name) = match (it.text, it.selector) {
        (Some(Text(text)), None) => {
            let [whole, part] = [TextMatch::exact(&text), TextMatch::part(&text)]
                .map(|it| Locator { has_text: Some(it), .."a".into() });
            (if first(&context, whole.clone()).await?.is_some() { whole } else { part }, text)
        }
        (None, Some(selector)) => (locator(&selector), selector),
        _ => return Err(Error::invalid("click_via_text takes either text or selector")),
    };
    actions::click(&context.waiting(it.timeout.unwrap_or(TIMEOUT_MS)), locator.into(), &name).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct SetValue {
    selector: String,
    value: Text,
    #[serde(rename = "scrollToView")]
    _scroll_to_view: Option<bool>,
    /// In milliseconds (3000)
    timeout: Option<u64>,
}

pub async fn set_value(context: Context, it: SetValue) -> Result<Reply> {
    let context = context.waiting(it.timeout.unwrap_or(TIMEOUT_MS));
    actions::fill(&context, locator(&it.selector), &it.selector, it.value.0).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Screenshot {
    /// The file to write. Only a .png is replaced
    #[serde(alias = "filename")]
    output_path: Option<String>,
}

pub async fn screenshot(context: Context, it: Screenshot) -> Result<Reply> {
    let path = it.output_path.map(|path| context.new_file(&path, path.to_lowercase().ends_with(".png"))).transpose()?;
    let shot = actions::screenshot(&context, None).await?;
    let Some(path) = path else { return Ok(shot) };
    write_file(&path, futures::stream::iter(shot.images.into_iter().map(|(image, _)| Ok(image)))).await?;
    Ok(format!("Screenshot saved to {}", path.display()).into())
}
