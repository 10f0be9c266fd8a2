//! A screen, and the way to its elements, for a trace.

use std::collections::HashMap;

use serde_json::{Map, Value, json};
use touchline_engine::{
    driver::Portrait,
    model::{Node, NodeId, Rect},
    plain_line,
};
use touchline_proto::{
    MASK, Result,
    v1::{Blob, DocumentSnapshot, Locator, NodeState, RoleQuery, Size, TextMatch, locator::By},
};

use touchline_engine::model::Markup;

use super::{Host, Screen, TreeSurface};

fn blob(mime_type: &str, content: Vec<u8>) -> Option<Blob> {
    Some(Blob { mime_type: mime_type.to_owned(), content, ..Blob::default() })
}

impl<H: Host> TreeSurface<H> {
    /// For each element, a locator that a person would write, and the best selector.
    pub(super) fn locators(&self, screen: &Screen, places: &[usize]) -> Vec<(Locator, String)> {
        let names = |place: usize| {
            let (naming, label) = (&screen.names[place], &screen.elements[place].label);
            let mut names = vec![&naming.name, &naming.caption, label];
            names.sort();
            names.dedup();
            names.into_iter().map(move |name| (screen.role(place), name))
        };
        let mut counts: HashMap<_, usize> = HashMap::new();
        let lines = screen.subtree(0).filter(|place| screen.names[*place].is_line);
        lines.flat_map(names).for_each(|key| *counts.entry(key).or_default() += 1);
        let locator = |(&place, selectors): (&usize, Vec<touchline_proto::v1::Selector>)| {
            let selector = selectors.into_iter().next().map(|best| best.selector).unwrap_or_default();
            let (role, name) = (screen.role(place), &screen.names[place].name);
            let is_told =
                screen.elements[place].is_control && !name.is_empty() && counts.get(&(role, name)) == Some(&1);
            let by_role =
                || RoleQuery { role: role.into(), name: Some(TextMatch::exact(name)), ..RoleQuery::default() };
            if selector.is_empty() && !is_told {
                let is_namesake = |other: &usize| {
                    screen.names[*other].is_line && screen.role(*other) == role && names(*other).any(|it| it.1 == name)
                };
                let nth = Some((0..place).filter(is_namesake).count() as i32);
                let by = if role == "text" { By::Text(TextMatch::exact(name)) } else { By::Role(by_role()) };
                return (Locator { nth, ..by.into() }, selector);
            }
            (if is_told { By::Role(by_role()) } else { By::Selector(selector.clone()) }.into(), selector)
        };
        places.iter().zip(self.host.selectors(screen, places)).map(locator).collect()
    }

    pub(super) async fn portrait(&self, target: Option<NodeId>, secret_fields: &[NodeId]) -> Result<Portrait> {
        let screen = self.shared_look().await?;
        // An app may forbid screenshots.
        let frame = screen.frame.get_or_try_init(|| self.host.frame()).await.map(|frame| frame.to_vec());
        let lines: Vec<_> = screen.subtree(0).filter(|place| screen.names[*place].is_line).collect();
        let mut locators: HashMap<_, _> = lines.iter().zip(self.locators(&screen, &lines)).collect();
        let node = |place: usize| {
            let element = &screen.elements[place];
            let is_secret = element.password || secret_fields.contains(&screen.ids[place]);
            let kept = element.attributes.iter().filter(|(_, value)| !value.is_empty()).map(|(name, value)| {
                (
                    name.clone(),
                    Value::from(if is_secret && Markup::VALUE_ATTRIBUTES.contains(&&**name) { MASK } else { value }),
                )
            });
            let mut attributes: Map<_, _> = kept.collect();
            if let Some(Rect { x, y, width, height }) = screen.reach[place].shown.filter(|_| !element.hidden) {
                attributes.insert("tl-box".into(), format!("{x} {y} {width} {height}").into());
            }
            if let Some((locator, selector)) = locators.remove(&place) {
                let node = screen.node(place);
                let line = plain_line(&Node { value: node.value.clone().filter(|_| !is_secret), ..node });
                let locator = touchline_proto::json::write(&locator).unwrap_or_default();
                attributes.extend(
                    [("tl-line", line), ("tl-selector", selector), ("tl-locator", locator)]
                        .map(|(name, text)| (name.into(), text.into())),
                );
            }
            json!([element.depth, element.tag, attributes])
        };
        let nodes: Value = screen.subtree(0).map(node).collect();
        let target = target.and_then(|target| screen.place(target).ok());
        let document = DocumentSnapshot {
            url: screen.app.clone(),
            nodes: blob("application/json", nodes.to_string().into()),
            screen: blob("image/jpeg", frame.unwrap_or_default()),
            viewport: Some(Size { width: screen.area.width as u32, height: screen.area.height as u32 }),
            states: Vec::from_iter(target.map(|at| NodeState {
                node: at as u32,
                target: true,
                ..NodeState::default()
            })),
            ..DocumentSnapshot::default()
        };
        Ok(Portrait { documents: vec![document], secrets: screen.secrets() })
    }
}
