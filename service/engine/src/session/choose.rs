//! Choosing options, in native lists and in those that the page draws.

use touchline_proto::{
    Error, Reason, Result,
    v1::{OptionKey, SelectRequest, SelectResponse},
};

use super::{
    Session,
    call::{Attempt, Call, Setback, unchecked},
    resolve::ids,
};
use crate::{
    driver::Landmark,
    model::{Description, Field, FieldKind, Flag, NodeId},
    query::{Query, RoleQuery, Search, TextMatch, normalize},
    selector::Target,
    view::{clip, quote},
};

const MAX_LISTED_OPTIONS: usize = 20;

impl Session {
    pub async fn select(&self, request: SelectRequest) -> Result<SelectResponse> {
        let target = Target::required(request.locator.as_ref())?;
        let call = self.call(&request.tab_id, request.timeout)?;
        let work = call.choose(&target, &request.options, request.key(), request.observe.is_some());
        Ok(SelectResponse { outcome: call.act(request.observe, work).await? })
    }
}

/// The index of the wanted option. Labels come before values, since snapshots show them.
fn pick<'o>(
    target: &Target,
    wanted: &str,
    key: OptionKey,
    options: impl Iterator<Item = (Option<&'o str>, &'o str)> + Clone,
) -> Attempt<usize> {
    let label = normalize(wanted);
    let by_label = || options.clone().position(|(_, other)| other == label);
    let by_value = || options.clone().position(|(value, _)| value == Some(wanted));
    let in_any_case = || options.clone().position(|(_, other)| other.to_lowercase() == label.to_lowercase());
    let (found, by) = match key {
        OptionKey::Unspecified => (by_label().or_else(by_value).or_else(in_any_case), ""),
        OptionKey::Label => (by_label(), ""),
        OptionKey::Value => (by_value(), "of value "),
        OptionKey::Index => (wanted.parse().ok().filter(|index| *index < options.clone().count()), "of index "),
    };
    found.ok_or_else(|| {
        let mut labels: Vec<_> = options.map(|(_, label)| label).collect();
        if labels.len() > MAX_LISTED_OPTIONS {
            labels.sort_by_cached_key(|other| strsim::levenshtein(&other.to_lowercase(), &label.to_lowercase()));
        }
        let listed: Vec<_> = labels.iter().take(MAX_LISTED_OPTIONS).map(|label| quote(&clip(label, 60))).collect();
        let message =
            format!("{target} has no option {by}{}; it has {}: {}", quote(wanted), labels.len(), listed.join(", "));
        Setback::Wait(Error::new(Reason::NotFound, message))
    })
}

/// The labels of a native list's chosen options, or what another control shows.
fn choice(field: &Field) -> Vec<&str> {
    match field.kind {
        FieldKind::Select => {
            field.options.iter().filter(|option| option.selected).map(|option| &*option.label).collect()
        }
        _ => vec![&field.value],
    }
}

fn set_back(target: &Target, field: &Field) -> Error {
    let labels: Vec<_> = choice(field).iter().map(|label| quote(&clip(label, 100))).collect();
    Error::new(Reason::NoEffect, format!("the page set {target} back to {}", labels.join(", ")))
}

impl Call<'_> {
    /// With `confirms`, it also waits to see that the page does not take the choice back.
    pub async fn choose(&self, target: &Target, wanted: &[String], key: OptionKey, confirms: bool) -> Result<String> {
        let find = || async {
            let field = self.usable_field(target).await?;
            if field.kind != FieldKind::Select && !field.has_options {
                return Err(self.wrong_kind(target, field.id, "a select, combobox or listbox").await);
            }
            if !field.multiple && wanted.len() != 1 {
                return Err(Error::invalid(format!("{target} takes one option, not {}", wanted.len())).into());
            }
            let is_native = field.kind == FieldKind::Select || !field.options.is_empty();
            if !is_native && matches!(key, OptionKey::Value | OptionKey::Index) {
                return Err(Error::invalid(format!("the page draws {target} itself, so choose by label")).into());
            }
            Ok((is_native.then(|| self.native_indexes(target, &field, wanted, key)).transpose()?, field))
        };
        let (indexes, field) = self.retry_on(target, find).await?;
        if field.kind == FieldKind::Picker && field.options.is_empty() {
            return self.set_picker(target, &field, &wanted[0]).await;
        }
        let mut note = String::new();
        match indexes.as_deref() {
            Some(&[suggestion]) if field.kind != FieldKind::Select => {
                note = self.enter_text(target, &field, &field.options[suggestion].value, false).await?;
            }
            Some(indexes) => note = self.choose_native(target, &field, indexes).await?,
            None => {
                for label in wanted {
                    note = self.choose_drawn(target, &field, label).await?;
                }
            }
        }
        if confirms
            && self.surface.field(field.id).await.is_ok_and(|now| choice(&now) != choice(&field))
            && self.settled_field(field.id).await.is_some_and(|later| choice(&later) == choice(&field))
        {
            return Err(set_back(target, &field));
        }
        Ok(note)
    }

    fn native_indexes(&self, target: &Target, field: &Field, wanted: &[String], key: OptionKey) -> Attempt<Vec<usize>> {
        let options = field.options.iter().map(|option| (Some(option.value.as_str()), option.label.as_str()));
        let index = |wanted: &String| match pick(target, wanted, key, options.clone())? {
            index if field.options[index].disabled => Err(Setback::Wait(Error::new(
                Reason::NotActionable,
                format!("the option {} is disabled or hidden", quote(wanted)),
            ))),
            index => Ok(index),
        };
        wanted.iter().map(index).collect()
    }

    async fn choose_native(&self, target: &Target, field: &Field, indexes: &[usize]) -> Result<String> {
        self.take_focus(target, field.id).await?;
        self.note_input(1);
        let set = async {
            self.surface.set_selected(field.id, indexes).await?;
            let after = self.field_again(field.id, target).await?;
            let options = field.options.iter().enumerate().filter(|(index, _)| indexes.contains(index));
            let took = options.map(|(_, option)| option.label.as_str()).eq(choice(&after));
            if took { Ok(String::new()) } else { Err(set_back(target, &after)) }
        };
        unchecked(set.await)
    }

    /// Opens a list that the page draws, and clicks the option, as a person would.
    async fn choose_drawn(&self, target: &Target, field: &Field, label: &str) -> Result<String> {
        let control = self.description(field.id).await?.node;
        let is_shut = &*control.role != "listbox" && !control.has(Flag::Expanded);
        let mut others = Vec::new();
        if is_shut {
            others = self.options_in(None).await?;
            self.retry(|| self.click(target, field.id)).await?;
        }
        let find_option = || self.drawn_option(target, field.id, label, &others);
        if field.kind.takes_text() && !field.read_only && find_option().await.is_err() {
            self.enter_text(target, field, label, false).await?;
        }
        let option_target = Target::of(Query::Role(RoleQuery::default()), format!("the option {}", quote(label)));
        let click = || async {
            let (id, option) = find_option().await?;
            let mentions = self.mentions(&option.node.name).await?;
            // In a list of several, another click would let go of it.
            if !(field.multiple && option.node.has(Flag::Selected)) {
                self.click(&option_target, id).await?;
            }
            Ok((id, option.node, mentions))
        };
        let (id, clicked, mentions) = self.retry(click).await?;
        let took = || async {
            let option = self.surface.describe(&[id], false).await?.pop().flatten();
            let is_marked =
                option.as_ref().is_some_and(|option| option.node.has(Flag::Selected) || option.node.has(Flag::Checked));
            let after = self.field_again(field.id, target).await.map_err(Setback::Fail)?;
            let closed = option.is_none_or(|option| !option.visible);
            let shows_it = after.value.lines().any(|line| normalize(line) == *clicked.name);
            if is_marked || (closed && (shows_it || clicked.has(Flag::Selected))) {
                Ok(String::new())
            } else if closed && self.mentions(&clicked.name).await?.iter().any(|id| !mentions.contains(id)) {
                // A control that takes several shows them beside its field.
                Ok(String::new())
            } else if closed && after.value != field.value && !after.value.is_empty() {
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

    async fn mentions(&self, text: &str) -> Result<Vec<NodeId>> {
        let query = Query::Text(TextMatch { text: text.to_owned(), ..TextMatch::default() });
        let found = self.surface.find(&query.into()).await?.matches;
        Ok(found.iter().filter(|found| found.visible).map(|found| found.id).collect())
    }

    async fn options_in(&self, popup: Option<NodeId>) -> Result<Vec<NodeId>> {
        let query = Query::Role(RoleQuery { role: "option".into(), ..RoleQuery::default() });
        let search = Search { within: popup.map(|popup| vec![popup]), ..query.into() };
        Ok(ids(&self.surface.find(&search).await?.matches))
    }

    /// `others` showed before the control was opened. Unless it names its list, they are taken for another's.
    async fn drawn_option(
        &self,
        target: &Target,
        control: NodeId,
        label: &str,
        others: &[NodeId],
    ) -> Attempt<(NodeId, Description)> {
        let popup = self.surface.landmark(Landmark::PopupOf(control)).await?;
        let mut ids = self.options_in(popup).await?;
        ids.retain(|id| popup.is_some() || !others.contains(id));
        let described = ids.iter().copied().zip(self.surface.describe(&ids, false).await?);
        // Those of a native list have no box.
        let drawn = described.filter_map(|(id, option)| Some((id, option.filter(|option| option.bounds.width > 0.0)?)));
        let mut options: Vec<_> = drawn.collect();
        let index =
            pick(target, label, OptionKey::Unspecified, options.iter().map(|(_, option)| (None, &*option.node.name)))?;
        Ok(options.swap_remove(index))
    }
}
