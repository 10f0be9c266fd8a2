//! Snapshots, and reading elements.

use futures::future::{OptionFuture, join_all, try_join_all};
use touchline_proto::{
    Error, Reason, Result, paging,
    v1::{Element, FindRequest, FindResponse, ReadRequest, ReadResponse, SnapshotRequest, SnapshotResponse, State},
};

use super::{
    Session,
    call::{Attempt, Call, LONG_WAIT, SHORT_WAIT, Setback},
    resolve::known_or,
};
use crate::{
    driver::Landmark,
    model::{Description, Facts, Field, FieldKind, Flag, NodeId, Place, Reading},
    query::Probe,
    selector::Target,
    view::{self, Baseline, Selection, Writer},
};

impl Session {
    pub async fn snapshot(&self, request: SnapshotRequest) -> Result<SnapshotResponse> {
        let budget = view::budget(request.max_chars)?;
        let target = Target::optional(request.locator.as_ref())?;
        let cursor = (!request.cursor.is_empty()).then(|| request.cursor.parse()).transpose();
        let cursor =
            cursor.map_err(|_| Error::invalid(format!("cursor {:?} is not from a snapshot", request.cursor)))?;
        let selection = Selection { find: Some(request.find.trim()).filter(|find| !find.is_empty()), cursor };
        let call = match target {
            Some(_) => self.call(&request.tab_id, request.timeout)?,
            None => self.patient_call(&request.tab_id, request.timeout, LONG_WAIT)?,
        };
        let look = || async {
            Ok(match (call.root(target.as_ref()).await?, call.surface.native()) {
                (root, Some(_)) if request.containers => call.outline(root, true).await?,
                (None, _) => call.tree().await?,
                (root, _) => call.subtree(root, false).await?,
            })
        };
        let mut tree = call.run(call.retry_on_any(target.as_ref(), look)).await?;
        tree.unread.take().map_or(Ok(()), Err)?;
        tree.nodes.retain(|node| !request.viewport_only || node.place != Place::OffScreen);
        if let Some(cursor) = cursor.filter(|cursor| *cursor > tree.nodes.len()) {
            return Err(Error::invalid(format!(
                "cursor {cursor} is past the end: there are {} lines now",
                tree.nodes.len()
            )));
        }
        let tab = Some(self.describe_tab(&*call.surface).await);

        let state = &mut *self.state.lock();
        let mut writer = Writer { refs: &mut state.refs, secrets: &self.journal().secrets };
        let snapshot = view::snapshot(&tree.nodes, selection, budget, &mut writer);
        if target.is_none()
            && !request.viewport_only
            && !request.containers
            && selection.find.is_none()
            && cursor.is_none()
        {
            let known = state.views.entry(call.surface.id().to_owned()).or_default();
            known.baseline = Some(Baseline::new(tree.nodes, &snapshot.shown, &state.refs));
            known.url = call.surface.page().map(|page| page.url()).unwrap_or_default();
        }
        let next_cursor = snapshot.next_cursor.map(|line| line.to_string()).unwrap_or_default();
        Ok(SnapshotResponse { text: snapshot.text, next_cursor, tab })
    }

    pub async fn find(&self, request: FindRequest) -> Result<FindResponse> {
        let target = Target::required(request.locator.as_ref())?;
        let mut call = self.patient_call(&request.tab_id, None, SHORT_WAIT)?;
        call.proves_absence = true;
        let attempt = || async {
            let found = call.matches(&target).await?;
            let ids = (0..).zip(found.iter().map(|found| found.id));
            let (ids, next_page_token) = paging::page(ids, request.page_size, &request.page_token)?;
            let mut described = call.surface.describe(&ids, found.len() > 1).await?;
            join_all(described.iter_mut().flatten().map(|description| call.place_on_surface(description))).await;
            self.state.lock().refs.note_twins(described.iter().flatten().map(|description| &description.node));
            if ids.iter().any(|id| self.journal().secrets.is_secret_field(*id)) {
                call.note_value("", true);
            }
            let texts = if request.text { call.readings(&ids).await? } else { Vec::new() };
            let texts = texts.into_iter().map(|reading| reading.text).chain(std::iter::repeat(String::new()));
            let markups = if request.markup { call.markups(&ids).await? } else { Vec::new() };
            let markups = markups.into_iter().map(Some).chain(std::iter::repeat(None));
            let element = |((description, text), markup): ((&Option<_>, _), _)| {
                Some(Element { text, markup, ..self.element(description.as_ref()?, None) })
            };
            let elements = described.iter().zip(texts).zip(markups).filter_map(element).collect();
            Ok(FindResponse { elements, next_page_token, count: found.len().try_into().unwrap_or(u32::MAX) })
        };
        call.run(call.retry(attempt)).await
    }

    pub async fn read(&self, request: ReadRequest) -> Result<ReadResponse> {
        let target = Target::optional(request.locator.as_ref())?;
        let call = self.call(&request.tab_id, request.timeout)?;
        let attempt = || async {
            let reading = Some((request.attribute.clone(), request.html));
            let (id, facts) = match &target {
                Some(target) => {
                    call.one_with(target, Probe { field: true, description: true, reading, ..Probe::default() }).await?
                }
                None => (call.one_or(None, Landmark::Root).await?, Facts::default()),
            };
            let (reading, mut description, field) = tokio::try_join!(
                known_or(facts.reading, call.surface.read(id, &request.attribute, request.html)),
                known_or(facts.description, call.description(id)),
                known_or(facts.field, call.surface.field(id)),
            )?;
            reading.value.iter().filter(|_| reading.password).for_each(|value| self.journal().secrets.learn(value));
            let is_secret = reading.password || self.journal().secrets.is_secret_field(id);
            call.note_value(reading.value.as_deref().unwrap_or_default(), is_secret);
            call.place_on_surface(&mut description).await;
            let element = Some(self.element(&description, Some(&field)));
            Ok(ReadResponse {
                element,
                text: reading.text,
                value: reading.value,
                attribute: reading.attribute,
                html: reading.html,
            })
        };
        call.run(call.retry_on_any(target.as_ref(), attempt)).await
    }

    pub(super) fn element(&self, description: &Description, field: Option<&Field>) -> Element {
        let (node, secrets) = (&description.node, &self.journal().secrets);
        let mut writer = Writer { refs: &mut self.state.lock().refs, secrets };
        Element {
            line: writer.write(node),
            r#ref: writer.refs.peek(node).map(|reference| reference.to_string()).unwrap_or_default(),
            role: node.role.to_string(),
            name: secrets.mask(&*node.name).into_owned(),
            states: states(description, field).map(i32::from).collect(),
            bounds: Some(description.bounds.into()),
            text: String::new(),
            markup: None,
        }
    }
}

impl Call<'_> {
    /// Puts the bounds in the coordinates that the pointer takes. They are empty if the element has just gone.
    pub async fn place_on_surface(&self, description: &mut Description) {
        if let Some(id) = description.node.id.filter(|id| self.surface.is_framed(*id)) {
            description.bounds = self.surface.bounds(id).await.unwrap_or_default();
        }
    }
}

/// `field` is the control that the element is or stands for, as a label does.
pub(super) fn states(description: &Description, field: Option<&Field>) -> impl Iterator<Item = State> + use<> {
    let has = |flag| description.node.has(flag);
    let control_is = |test: fn(&Field) -> bool| field.is_some_and(test);
    let states = [
        (State::Attached, true),
        (State::Visible, description.visible),
        (State::Enabled, !has(Flag::Disabled) && !control_is(|field| field.disabled)),
        (State::Editable, description.editable),
        (State::Checked, has(Flag::Checked) || has(Flag::Pressed) || control_is(|field| field.checked == Some(true))),
        (State::Checkable, control_is(|field| matches!(field.kind, FieldKind::Checkbox | FieldKind::Radio))),
        (State::Focused, description.focused),
        (State::Selected, has(Flag::Selected)),
        (State::Expanded, has(Flag::Expanded)),
    ];
    states.into_iter().filter_map(|(state, holds)| holds.then_some(state))
}

impl Call<'_> {
    pub async fn description(&self, id: NodeId) -> Result<Description> {
        let description = self.surface.describe(&[id], false).await?.pop().flatten();
        description.ok_or_else(|| Error::new(Reason::StaleRef, "the element was removed"))
    }

    /// A field that was given a secret counts as a password field.
    pub async fn reading(&self, target: &Target, attribute: &str) -> Attempt<Reading> {
        let probe = Probe { reading: Some((attribute.to_owned(), false)), ..Probe::default() };
        let (id, facts) = self.one_with(target, probe).await?;
        let reading = known_or(facts.reading, self.surface.read(id, attribute, false)).await?;
        Ok(Reading { password: reading.password || self.session.journal().secrets.is_secret_field(id), ..reading })
    }

    pub async fn readings(&self, ids: &[NodeId]) -> Result<Vec<Reading>> {
        let mut readings =
            try_join_all(ids.iter().map(|id| self.surface.read(*id, "", false)).collect::<Vec<_>>()).await?;
        for (id, reading) in ids.iter().zip(&mut readings) {
            reading.password |= self.session.journal().secrets.is_secret_field(*id);
        }
        Ok(readings)
    }

    /// The element that `target` names, if there is a target.
    pub async fn root(&self, target: Option<&Target>) -> Attempt<Option<NodeId>> {
        OptionFuture::from(target.map(|target| self.one(target))).await.transpose()
    }

    /// The element that `target` names, or with none the landmark.
    pub async fn one_or(&self, target: Option<&Target>, landmark: Landmark) -> Attempt<NodeId> {
        match target {
            Some(target) => self.one(target).await,
            None => {
                let empty = || Setback::Wait(Error::new(Reason::NotFound, "the document is empty"));
                self.surface.landmark(landmark).await?.ok_or_else(empty)
            }
        }
    }

    pub async fn retry_on_any<T, A: Future<Output = Attempt<T>>>(
        &self,
        target: Option<&Target>,
        attempt: impl FnMut() -> A,
    ) -> Result<T> {
        match target {
            Some(target) => self.retry_on(target, attempt).await,
            None => self.retry(attempt).await,
        }
    }
}
