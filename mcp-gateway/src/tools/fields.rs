//! Setting controls.

use rmcp::model::JsonObject;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use touchline_sdk::{
    Error, Result,
    v1::{self, form_field::Content},
};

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

/// Set several fields in order, such as {"e3":"Ada","label=Size":"Large","e7":true}.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FillForm {
    fields: JsonObject,
}

pub fn form_field((target, value): (String, Value)) -> Result<v1::FormField> {
    let content = match value {
        Value::Bool(checked) => Content::Checked(checked),
        value => Content::Value(
            Text::deserialize(value)
                .map_err(|_| Error::invalid(format!("fill_form: {target} takes a string or a boolean")))?
                .0,
        ),
    };
    Ok(v1::FormField { locator: Some(target.as_str().into()), content: Some(content), secret: false })
}

impl Tool for FillForm {
    async fn run(self, context: &Context) -> Result<Reply> {
        let request = v1::FillFormRequest {
            fields: self.fields.into_iter().map(form_field).collect::<Result<_>>()?,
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
            _ => return Err(Error::invalid("select takes either value or values")),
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
