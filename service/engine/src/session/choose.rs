//! Choosing options, and checking boxes.

use touchline_proto::{
    Error, Reason, Result,
    v1::{CheckRequest, CheckResponse, SelectRequest, SelectResponse},
};

use super::{
    Session,
    call::{Attempt, Call, Setback, unchecked},
    pointer::PLAIN_CLICK,
};
use crate::{
    driver::Landmark,
    model::{Description, Field, FieldKind, Flag, NodeId},
    query::{Query, RoleQuery, Search, normalize},
    selector::Target,
    view::{clip, quote},
};

const MAX_LISTED_OPTIONS: usize = 20;

impl Session {
    pub async fn select(&self, request: SelectRequest) -> Result<SelectResponse> {
        let target = Target::required(request.locator.as_ref())?;
        let call = self.call(&request.tab_id, request.timeout)?;
        Ok(SelectResponse { outcome: call.act(request.observe, call.choose(&target, &request.options)).await? })
    }

    pub async fn check(&self, request: CheckRequest) -> Result<CheckResponse> {
        let target = &Target::required(request.locator.as_ref())?;
        let wanted = request.checked.unwrap_or(true);
        let word = |checked| match checked {
            Some(true) => "checked",
            Some(false) => "unchecked",
            None => "mixed",
        };
        let call = self.call(&request.tab_id, request.timeout)?;
        let toggle = || async {
            let field = call.surface.field(call.one(target).await?).await?;
            match field.kind {
                FieldKind::Checkbox | FieldKind::Radio if field.checked == Some(wanted) => return Ok(None),
                FieldKind::Radio if !wanted => {
                    return Err(Error::invalid("a radio button is unchecked by checking another").into());
                }
                FieldKind::Checkbox | FieldKind::Radio => _ = call.click(target, field.id, None, &PLAIN_CLICK).await?,
                _ => return Err(call.wrong_kind(target, field.id, "a checkbox, radio button or switch").await),
            }
            Ok(Some(field))
        };
        let changed = async |before: &Field| {
            // Rows shift when one is ticked off, so another element is no evidence.
            let after = call.surface.field(before.id).await.map_err(Setback::Fail)?;
            let message = format!("{target} was clicked, but is still {}", word(before.checked));
            if after.checked == before.checked {
                Err(Setback::Wait(Error::new(Reason::NoEffect, message)))
            } else {
                Ok(after.checked)
            }
        };
        let work = async {
            // From mixed, the first click may lead the other way.
            for round in 0..2 {
                let Some(before) = call.retry_on(target, toggle).await? else {
                    return Ok(if round == 0 {
                        format!("it was {} already", word(Some(wanted)))
                    } else {
                        String::new()
                    });
                };
                match call.retry(|| changed(&before)).await {
                    Ok(checked) if checked != Some(wanted) => {}
                    other => return unchecked(other.map(|_| String::new())),
                }
            }
            Err(Error::new(Reason::NoEffect, format!("two clicks did not leave {target} {}", word(Some(wanted)))))
        };
        Ok(CheckResponse { outcome: call.act(request.observe, work).await? })
    }
}

/// The index of the option whose value is `wanted`, or else whose label is, or else whose label is in another case.
fn pick<'o>(
    target: &Target,
    wanted: &str,
    options: impl Iterator<Item = (Option<&'o str>, &'o str)> + Clone,
) -> Attempt<usize> {
    let label = normalize(wanted);
    let found = (options.clone().position(|(value, _)| value == Some(wanted)))
        .or_else(|| options.clone().position(|(_, other)| other == label))
        .or_else(|| options.clone().position(|(_, other)| other.to_lowercase() == label.to_lowercase()));
    found.ok_or_else(|| {
        let mut labels: Vec<_> = options.map(|(_, label)| label).collect();
        if labels.len() > MAX_LISTED_OPTIONS {
            labels.sort_by_cached_key(|other| strsim::levenshtein(&other.to_lowercase(), &label.to_lowercase()));
        }
        let listed: Vec<_> = labels.iter().take(MAX_LISTED_OPTIONS).map(|label| quote(&clip(label, 60))).collect();
        let message =
            format!("{target} has no option {}; it has {}: {}", quote(wanted), labels.len(), listed.join(", "));
        Setback::Wait(Error::new(Reason::NotFound, message))
    })
}

impl Call<'_> {
    pub async fn choose(&self, target: &Target, wanted: &[String]) -> Result<String> {
        let find = || async {
            let field = self.usable_field(target).await?;
            if field.kind != FieldKind::Select && !field.has_options {
                return Err(self.wrong_kind(target, field.id, "a select, combobox or listbox").await);
            }
            if !field.multiple && wanted.len() != 1 {
                return Err(Error::invalid(format!("{target} takes one option, not {}", wanted.len())).into());
            }
            let native = (field.kind == FieldKind::Select).then(|| self.native_indexes(target, &field, wanted));
            Ok((native.transpose()?, field))
        };
        match self.retry_on(target, find).await? {
            (Some(indexes), field) => self.choose_native(target, &field, &indexes).await,
            (None, field) => {
                let mut note = String::new();
                for label in wanted {
                    note = self.choose_drawn(target, &field, label).await?;
                }
                Ok(note)
            }
        }
    }

    fn native_indexes(&self, target: &Target, field: &Field, wanted: &[String]) -> Attempt<Vec<usize>> {
        let options = field.options.iter().map(|option| (Some(option.value.as_str()), option.label.as_str()));
        let index = |wanted: &String| match pick(target, wanted, options.clone())? {
            index if field.options[index].disabled => Err(Setback::Wait(Error::new(
                Reason::NotActionable,
                format!("the option {} is disabled", quote(wanted)),
            ))),
            index => Ok(index),
        };
        wanted.iter().map(index).collect()
    }

    async fn choose_native(&self, target: &Target, field: &Field, indexes: &[usize]) -> Result<String> {
        self.take_focus(target, field.id).await?;
        self.note_input(1);
        let labels = |field: &Field, chosen: &dyn Fn(usize) -> bool| {
            let options = field.options.iter().enumerate().filter(|(index, _)| chosen(*index));
            options.map(|(_, option)| quote(&option.label)).collect::<Vec<_>>().join(", ")
        };
        let set = async {
            self.surface.set_selected(field.id, indexes).await?;
            let after = self.field_again(field.id, target).await?;
            let actual = labels(&after, &|index| after.options[index].selected);
            if actual == labels(field, &|index| indexes.contains(&index)) {
                return Ok(String::new());
            }
            Err(Error::new(Reason::NoEffect, format!("the page set {target} back to {actual}")))
        };
        unchecked(set.await)
    }

    /// Opens a list that the page draws, and clicks the option, as a person would.
    async fn choose_drawn(&self, target: &Target, field: &Field, label: &str) -> Result<String> {
        let control = self.description(field.id).await?.node;
        if &*control.role != "listbox" && !control.has(Flag::Expanded) {
            self.retry(|| self.click(target, field.id, None, &PLAIN_CLICK)).await?;
        }
        if field.kind.takes_text() && !field.read_only && self.drawn_option(target, field.id, label).await.is_err() {
            self.enter_text(target, field, label, false).await?;
        }
        let option_target = Target::of(Query::Role(RoleQuery::default()), format!("the option {}", quote(label)));
        let click = || async {
            let (id, option) = self.drawn_option(target, field.id, label).await?;
            // In a list of several, another click would let go of it.
            if !(field.multiple && option.node.has(Flag::Selected)) {
                self.click(&option_target, id, None, &PLAIN_CLICK).await?;
            }
            Ok((id, option.node.name))
        };
        let (id, name) = self.retry(click).await?;
        let took = || async {
            let option = self.surface.describe(&[id], false).await?.pop().flatten();
            let is_marked =
                option.as_ref().is_some_and(|option| option.node.has(Flag::Selected) || option.node.has(Flag::Checked));
            let after = self.field_again(field.id, target).await.map_err(Setback::Fail)?;
            let closed = option.is_none_or(|option| !option.visible);
            if is_marked || (closed && normalize(&after.value).contains(&*name)) {
                Ok(String::new())
            } else if closed && (after.value != field.value || field.kind.takes_text()) {
                Ok(format!("the control now shows {}", quote(&clip(&after.value, 100))))
            } else {
                Err(Setback::Wait(Error::new(
                    Reason::NoEffect,
                    format!("{option_target} was clicked, but {target} did not take it"),
                )))
            }
        };
        unchecked(self.retry(took).await)
    }

    async fn drawn_option(&self, target: &Target, control: NodeId, label: &str) -> Attempt<(NodeId, Description)> {
        let within = self.surface.landmark(Landmark::PopupOf(control)).await?.map(|popup| vec![popup]);
        let query = Query::Role(RoleQuery { role: "option".into(), ..RoleQuery::default() });
        let ids: Vec<_> =
            self.surface.find(&Search { within, ..query.into() }).await?.iter().map(|found| found.id).collect();
        let described = ids.iter().copied().zip(self.surface.describe(&ids, false).await?);
        let mut options: Vec<_> = described.filter_map(|(id, option)| Some((id, option?))).collect();
        let index = pick(target, label, options.iter().map(|(_, option)| (None, &*option.node.name)))?;
        Ok(options.swap_remove(index))
    }
}
