//! Replacing a control's value, in the way that its kind needs.

use touchline_proto::{
    Error, Reason, Result,
    v1::{FillRequest, FillResponse, OptionKey},
};
use unicode_segmentation::UnicodeSegmentation;

use super::{
    Session,
    call::{Call, unchecked},
    keyboard::{MAX_TYPED_CHARS, shown},
    resolve::{blocked, known_or, usable},
};
use crate::{
    input::{Caret, Delivery, Input},
    keys,
    model::{Field, FieldKind, Obstacle},
    query::normalize,
    selector::Target,
};

const MAX_SLIDER_STEPS: f64 = 2000.0;

#[derive(Debug, PartialEq)]
enum Agreement {
    Same,
    /// The page added a mask's separators, changed the case, or the like.
    Reformatted,
    Different,
}

fn agreement(kind: FieldKind, wanted: &str, actual: &str) -> Agreement {
    let lines = |text: &str| text.replace("\r\n", "\n").replace('\r', "\n");
    if lines(wanted) == actual || (kind == FieldKind::RichText && normalize(wanted) == normalize(actual)) {
        return Agreement::Same;
    }
    let substance = |text: &str| text.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    let number = |text: &str| text.trim().parse::<f64>().ok();
    let mut rest = actual.to_lowercase().into_bytes().into_iter();
    let keeps_all =
        wanted.to_lowercase().split_whitespace().flat_map(str::bytes).all(|byte| rest.any(|other| other == byte));
    // A mask may swap separators for its own, but a number that loses its sign or point is another number.
    let loses_separators = number(wanted).is_none() && !substance(wanted).is_empty() && wanted.is_ascii();
    let same_substance = substance(wanted) == substance(actual)
        && fraction(wanted).is_none_or(|digits| fraction(actual) == Some(digits))
        && (keeps_all || loses_separators);
    let same_number = number(wanted).is_some() && number(wanted) == number(&actual.replace(',', ""));
    let same_address = with_ascii_domain(wanted).is_some_and(|address| address == actual);
    if same_substance || same_number || same_address { Agreement::Reformatted } else { Agreement::Different }
}

/// An address as an email field gives it back.
fn with_ascii_domain(address: &str) -> Option<String> {
    let (name, domain) = address.rsplit_once('@')?;
    Some(format!("{name}@{}", url::Host::parse(domain).ok()?))
}

/// The cents of an amount such as "$12.50" or "12,5".
fn fraction(text: &str) -> Option<&str> {
    let text = text.trim_end_matches(|c: char| !c.is_ascii_digit());
    let (whole, digits) = text.rsplit_once(['.', ','])?;
    let is_only_mark = !whole.contains(&text[whole.len()..][..1]);
    (is_only_mark && digits.len() <= 2 && digits.bytes().all(|byte| byte.is_ascii_digit())).then_some(digits)
}

fn is_blank(value: &str) -> bool {
    !value.contains(char::is_alphanumeric)
}

/// A field that empties itself as the page shows something new, such as a tag, has used its text.
fn was_thrown_away(before: &Field, after: &Field) -> bool {
    (after.value == before.value || is_blank(&after.value)) && after.revision == before.revision
}

/// All that can be checked of a password which the platform does not tell. Platforms count characters differently.
fn count_dots(target: &Target, dots: &str, wanted: &str) -> Result<String> {
    let counts = [wanted.graphemes(true).count(), wanted.chars().count(), wanted.encode_utf16().count()];
    match counts.contains(&dots.chars().count()) {
        true => Ok(String::new()),
        false => {
            Err(Error::new(Reason::NoEffect, format!("{target} does not hold as many characters as it was given")))
        }
    }
}

/// Refuses a value that the field could only take a part of.
fn check_fit(target: &Target, field: &Field, value: &str) -> Result<()> {
    if field.kind == FieldKind::Number && !value.is_empty() && !value.parse::<f64>().is_ok_and(f64::is_finite) {
        return Err(Error::invalid(format!("{target} takes a number")));
    }
    if field.kind == FieldKind::Text && value.contains(['\n', '\r']) {
        return Err(Error::invalid(format!("{target} holds a single line; to press Enter, use submit")));
    }
    match field.max_length.filter(|max| value.encode_utf16().count() > *max) {
        Some(max) => {
            Err(Error::new(Reason::NoEffect, format!("{target} takes at most {max} characters; type can overflow it")))
        }
        None => Ok(()),
    }
}

impl Session {
    pub async fn fill(&self, request: FillRequest) -> Result<FillResponse> {
        let target = &Target::required(request.locator.as_ref())?;
        let value = request.value.as_str();
        if request.secret {
            self.journal().secrets.learn(value);
        }
        let call = self.call(&request.tab_id, request.timeout)?;
        let find = || async {
            let is_one_line = !value.contains(['\n', '\r']);
            let field = usable(target, call.field(target, is_one_line).await?)?;
            match field.kind {
                FieldKind::Checkbox | FieldKind::Radio | FieldKind::File | FieldKind::Other => {
                    Err(call.wrong_kind(target, field.id, "a field that takes a value").await)
                }
                _ if field.read_only => {
                    // To keep autofill out, some fields are read-only until they have the focus.
                    _ = call.surface.focus(field.id, Caret::Keep).await?;
                    Err(blocked(target, Obstacle::ReadOnly))
                }
                _ => Ok(field),
            }
        };
        let confirms = request.observe.is_some() && !request.submit;
        let work = async {
            let field = call.retry_on(target, find).await?;
            let secret = call.admit_secret(target, &field, value, request.secret)?;
            let note = match field.kind {
                FieldKind::Picker => call.set_picker(target, &field, value).await?,
                FieldKind::Slider => call.step_slider(target, &field, value).await?,
                FieldKind::Select | FieldKind::List => {
                    call.choose(target, &[value.to_owned()], OptionKey::Unspecified, confirms).await?
                }
                _ => call.enter_text(target, &field, value, secret).await?,
            };
            if request.submit {
                call.send_keys(target, field.id, Caret::Keep, &[keys::chord("Enter")?]).await?;
            } else if confirms
                && (field.kind.takes_text() || field.kind == FieldKind::Picker)
                && let Some(after) = call.settled_field(field.id).await
                && was_thrown_away(&field, &after)
            {
                call.verdict(target, &after, value, secret)?;
            }
            Ok(note)
        };
        Ok(FillResponse { outcome: call.act(request.observe, work).await? })
    }
}

impl Call<'_> {
    fn verdict(&self, target: &Target, field: &Field, wanted: &str, secret: bool) -> Result<String> {
        self.note_secret(field, secret);
        let actual = shown(&field.value, secret);
        if field.dotted {
            return count_dots(target, &field.value, wanted);
        }
        match agreement(field.kind, wanted, &field.value) {
            Agreement::Same => Ok(String::new()),
            Agreement::Reformatted => Ok(format!("the {} wrote the value as {actual}", self.subject())),
            Agreement::Different if field.concealed => {
                Ok("the field hands its text on, so it could not be read back".into())
            }
            Agreement::Different => {
                let expected = shown(wanted, secret);
                let error = Error::new(Reason::NoEffect, format!("{target} holds {actual}, not {expected}"));
                Err(error.with("expected", expected).with("actual", actual))
            }
        }
    }

    pub async fn enter_text(&self, target: &Target, field: &Field, value: &str, secret: bool) -> Result<String> {
        check_fit(target, field, value)?;
        // Enter and Tab as keys would do more than type.
        let can_type = value.chars().count() <= MAX_TYPED_CHARS && !value.contains(char::is_control);
        if !(field.wants_keys && can_type && value.len() <= 200) {
            let after = self.replace_text(target, field, value).await?;
            let after = match known_or(after, self.field_again(field.id, target)).await {
                Ok(after) => after,
                Err(error) => return unchecked(Err(error)),
            };
            let result = self.verdict(target, &after, value, secret);
            if result.is_ok() || !(was_thrown_away(field, &after) && field.hears_keys && can_type) {
                return result;
            }
        }
        self.type_over(target, field, value).await?;
        unchecked(
            self.field_again(field.id, target).await.and_then(|after| self.verdict(target, &after, value, secret)),
        )
    }

    /// Gives the field as it is afterwards, if the driver has told.
    async fn replace_text(&self, target: &Target, field: &Field, value: &str) -> Result<Option<Field>> {
        if field.is_selected && !value.is_empty() {
            let (delivery, after) = self.sending(1, self.surface.insert(field.id, value), |sent| sent.0).await?;
            if !matches!(delivery, Delivery::Swallowed { .. }) {
                return Ok(after);
            }
        }
        let whole = if value.is_empty() { keys::chord("Delete")? } else { vec![Input::Text(value.to_owned())] };
        self.send_keys(target, field.id, Caret::SelectAll, &[whole]).await.map(|()| None)
    }

    /// Empties the field and types, key by key, for pages that hear nothing else.
    async fn type_over(&self, target: &Target, field: &Field, value: &str) -> Result<()> {
        let backspace = keys::chord("Backspace")?;
        let mut now = self.field_again(field.id, target).await?;
        if !now.value.is_empty() {
            self.send_keys(target, now.id, Caret::SelectAll, std::slice::from_ref(&backspace)).await?;
            let before = std::mem::replace(&mut now, self.field_again(field.id, target).await?);
            // Some masks ignore the selection, and delete one character a key.
            if !is_blank(&now.value) && now.value != before.value {
                let mut strokes = vec![keys::chord("End")?];
                strokes.resize(now.value.chars().count() + 1, backspace);
                self.send_keys(target, now.id, Caret::Keep, &strokes).await?;
            }
        }
        self.send_keys(target, now.id, Caret::Keep, &keys::strokes(value)).await
    }

    pub async fn set_picker(&self, target: &Target, field: &Field, value: &str) -> Result<String> {
        self.take_focus(target, field.id).await?;
        let set = self.surface.set_value(field.id, value).await;
        if !set.as_ref().is_err_and(|error| error.reason == Reason::InvalidArgument) {
            self.note_input(1);
        }
        let check = async {
            let written = set?;
            self.verdict(target, &self.field_again(field.id, target).await?, &written, false)
        };
        unchecked(check.await)
    }

    /// Learns the slider's step from one arrow key, and then presses the rest.
    async fn step_slider(&self, target: &Target, field: &Field, value: &str) -> Result<String> {
        let number = |text: &str| text.trim().parse::<f64>().ok().filter(|number| number.is_finite());
        let goal = number(value).ok_or_else(|| Error::invalid(format!("{target} takes a number")))?;
        let press = |from: f64, times: f64| async move {
            let key = keys::chord(if goal > from { "ArrowUp" } else { "ArrowDown" })?;
            self.send_keys(target, field.id, Caret::Keep, &vec![key; times as usize]).await?;
            Ok::<_, Error>(number(&self.field_again(field.id, target).await?.value).unwrap_or(from))
        };
        let mut at = number(&field.value).unwrap_or_default();
        if at != goal {
            let start = at;
            at = press(start, 1.0).await?;
            let steps = ((goal - at) / (at - start)).round();
            if (1.0..=MAX_SLIDER_STEPS).contains(&steps) {
                at = press(at, steps).await?;
            }
        }
        if (at - goal).abs() > 1e-9 {
            return Err(Error::new(
                Reason::NoEffect,
                format!("the arrow keys took {target} to {at}, not {goal}; try dragging it"),
            ));
        }
        Ok(String::new())
    }
}

#[cfg(test)]
mod tests {
    use super::{Agreement::*, *};

    #[test]
    fn formatting_is_told_from_loss() {
        for (wanted, actual, expected) in [
            ("a\r\nb", "a\nb", Same),
            ("445566", "44-55-66", Reformatted),
            ("555-0100", "(555) 0100", Reformatted),
            ("1250", "1,250.00", Reformatted),
            ("ab12", "AB12", Reformatted),
            ("", "__/__", Reformatted),
            ("a@bücher.example", "a@xn--bcher-kva.example", Reformatted),
            ("-2.5", "25", Different),
            ("$12.50", "1250", Different),
            ("12,50", "12.50", Reformatted),
            ("hi 🙂", "hi", Different),
            ("!?", "", Different),
            ("hello", "hell", Different),
        ] {
            assert_eq!(agreement(FieldKind::Text, wanted, actual), expected, "{wanted} as {actual}");
        }
    }
}
