//! Setting controls.

use schemars::JsonSchema;
use serde::Deserialize;
use touchline_sdk::{Result, v1};

use super::{Text, Tool};
use crate::{context::Context, report::Reply};

/// Set the value of a text field, editor, slider or date (2031-04-09). submit presses Enter; secret masks the value.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Fill {
    target: String,
    value: Text,
    #[serde(default)]
    submit: bool,
    #[serde(default)]
    secret: bool,
}

impl Tool for Fill {
    async fn run(self, context: &Context) -> Result<Reply> {
        let request = v1::FillRequest {
            locator: Some(self.target.as_str().into()),
            value: self.value.0,
            submit: self.submit,
            secret: self.secret,
            timeout: context.timeout(),
            observe: context.observe(),
            ..Default::default()
        };
        Ok(context.reply(context.call(request).await?.outcome))
    }
}

/// Choose an option of a select, combobox or listbox, by its label or value; several with values.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Select {
    target: String,
    #[serde(alias = "label")]
    value: Option<Text>,
    values: Option<Vec<Text>>,
}

impl Tool for Select {
    async fn run(self, context: &Context) -> Result<Reply> {
        let options = match (self.value, self.values) {
            (Some(value), None) => vec![value],
            (None, Some(values)) => values,
            _ => return Err(touchline_sdk::Error::invalid("select takes either value or values")),
        };
        let request = v1::SelectRequest {
            locator: Some(self.target.as_str().into()),
            options: options.into_iter().map(|option| option.0).collect(),
            timeout: context.timeout(),
            observe: context.observe(),
            ..Default::default()
        };
        Ok(context.reply(context.call(request).await?.outcome))
    }
}

/// Check a checkbox, radio button or switch; checked: false unchecks it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Check {
    target: String,
    checked: Option<bool>,
}

impl Tool for Check {
    async fn run(self, context: &Context) -> Result<Reply> {
        let request = v1::CheckRequest {
            locator: Some(self.target.as_str().into()),
            checked: self.checked,
            timeout: context.timeout(),
            observe: context.observe(),
            ..Default::default()
        };
        Ok(context.reply(context.call(request).await?.outcome))
    }
}
