//! Selectors on a UI tree. Only XPath and the platform's query languages are left to the host.

use std::collections::BTreeSet;

use touchline_engine::{
    model::{Found, Match, NodeId},
    query::{Query, RoleQuery, Search, TextMatch},
};
use touchline_proto::{Error, Reason, Result};

use super::{Element, Host, Screen, TreeSurface};

pub(crate) fn no_such_selectors(kind: &str) -> Error {
    let advice = "use role=, label=, text= or testid=; on a phone also ~ or XPath, or switch to a webview; on a desktop also ocr=";
    Error::new(Reason::InvalidSelector, format!("this native screen has no {kind} selectors; {advice}"))
}

/// As `filter`, with a test that may fail.
fn passing(places: impl IntoIterator<Item = usize>, test: impl Fn(usize) -> Result<bool>) -> Result<Vec<usize>> {
    places.into_iter().filter_map(|place| test(place).map(|holds| holds.then_some(place)).transpose()).collect()
}

fn matches_any<'t>(wanted: &TextMatch, texts: impl IntoIterator<Item = &'t String>) -> Result<bool> {
    let mut verdicts = texts.into_iter().filter(|text| !text.is_empty()).map(|text| wanted.matches(text));
    verdicts.find(|verdict| *verdict != Ok(false)).unwrap_or(Ok(false))
}

impl Screen {
    /// Without those that hold another.
    fn innermost(&self, places: Vec<usize>) -> Vec<usize> {
        let next = places.iter().skip(1).copied().chain([usize::MAX]);
        places.iter().zip(next).filter(|(place, next)| *next >= self.elements[**place].end).map(|it| *it.0).collect()
    }

    fn has_role(&self, place: usize, query: &RoleQuery, despite_modal: bool) -> Result<bool> {
        let (element, naming, reach) = (&self.elements[place], &self.names[place], &self.reach[place]);
        let states = [
            (query.checked, element.checked == Some(true)),
            (query.disabled, element.disabled),
            (query.selected, element.selected),
            (query.pressed, element.selected || element.pressed),
            (query.expanded, element.expanded == Some(true)),
        ];
        let fits = self.role(place) == query.role
            && (naming.is_line || (despite_modal && reach.behind_modal))
            && (reach.is_visible() || reach.behind_modal)
            && query.level.is_none()
            && states.into_iter().all(|(wanted, holds)| wanted.is_none_or(|wanted| wanted == holds));
        match &query.name {
            Some(name) if fits && !name.text.is_empty() => {
                matches_any(name, [&naming.name, &naming.caption, &element.label])
            }
            Some(name) if fits => name.matches(&naming.name),
            _ => Ok(fits),
        }
    }

    /// `None` for a query that only the host can answer.
    pub(super) fn select(&self, query: &Query, among: &[usize], despite_modal: bool) -> Result<Option<Vec<usize>>> {
        let all = || {
            among.iter().copied().filter(|place| !self.elements[*place].is_unlisted || matches!(query, Query::Among(_)))
        };
        let whose = |test: &dyn Fn(&Element) -> bool| all().filter(|place| test(&self.elements[*place])).collect();
        let saying = |wanted: &TextMatch, part: fn(&Element) -> Option<&String>| {
            passing(all(), |place| matches_any(wanted, part(&self.elements[place])))
        };
        Ok(Some(match query {
            Query::Role(query) => passing(all(), |place| self.has_role(place, query, despite_modal))?,
            Query::Text(wanted) => match saying(wanted, |it| Some(&it.text))? {
                // Some toolkits give their texts only as labels.
                none if none.is_empty() => {
                    self.innermost(saying(wanted, |it| Some(&it.label).filter(|_| !it.takes_text()))?)
                }
                found => self.innermost(found),
            },
            Query::Label(wanted) => {
                let is_labelled = |place: usize| {
                    let element = &self.elements[place];
                    let label = Some(&element.label).filter(|label| element.is_control || **label != element.text);
                    matches_any(wanted, label.into_iter().chain(element.field.map(|_| &self.names[place].name)))
                };
                self.innermost(passing(all(), is_labelled)?)
            }
            Query::Placeholder(wanted) => saying(wanted, |it| Some(&it.placeholder))?,
            Query::TestId(id) | Query::Native { strategy: "id", value: id } => {
                whose(&|it| !id.is_empty() && (it.test_id == *id || it.short_id() == id))
            }
            Query::Native { strategy: "accessibility id", value } => {
                whose(&|it| !value.is_empty() && it.attribute("content-desc").or(it.attribute("name")) == Some(value))
            }
            Query::Among(ids) => {
                let places: BTreeSet<_> = ids.iter().filter_map(|id| self.place(*id).ok()).collect();
                all().filter(|place| places.contains(place)).collect()
            }
            Query::TaggedText { .. } => return Err(no_such_selectors("CSS")),
            Query::Css(_) | Query::Xpath(_) | Query::Native { .. } => return Ok(None),
        }))
    }
}

impl<H: Host> TreeSurface<H> {
    pub(super) async fn search(&self, search: &Search) -> Result<Found> {
        if self.host.prepare(&search.query).await? {
            self.sight.expire();
        }
        let screen = self.screen().await?;
        // An app with no window left has no elements, but of one that tells none nothing is known.
        let needs_tree = search.query.pixels().is_none() && !matches!(search.query, Query::Among(_));
        if let Some(unread) = screen.unread.as_ref().filter(|unread| needs_tree && unread.reason != Reason::TabClosed) {
            return Err(unread.clone());
        }
        let places = |ids: &[NodeId]| ids.iter().map(|id| screen.place(*id)).collect::<Result<Vec<_>>>();
        let scopes = search.within.as_deref().map(places).transpose()?;
        let among: Vec<_> = match &scopes {
            Some(scopes) => {
                let inside = scopes.iter().flat_map(|scope| screen.subtree(*scope).skip(1));
                inside.collect::<BTreeSet<_>>().into_iter().collect()
            }
            None => screen.subtree(0).collect(),
        };
        let mut found = match screen.select(&search.query, &among, search.despite_modal)? {
            Some(found) => found,
            None => self.ask_host(&screen, &search.query, scopes.as_deref(), &among).await?,
        };
        if let Some(wanted) = &search.has_text {
            found = passing(found, |place| wanted.matches(&screen.text(place)))?;
        }
        if let Some(inner) = search.containing.as_deref().map(places).transpose()? {
            let holders: BTreeSet<_> = inner.iter().flat_map(|inner| screen.lineage_of(*inner).skip(1)).collect();
            found.retain(|place| holders.contains(place));
        }
        let found = found.into_iter().map(|at| {
            let (control, words) = (screen.control_around(at), screen.elements[at].words());
            let is_echo = control != at && !words.is_empty() && words == screen.elements[control].words();
            Match {
                id: screen.ids[at],
                visible: screen.reach[at].is_visible(),
                echoes: is_echo.then(|| screen.ids[control]),
            }
        });
        Ok(Found { matches: found.collect(), ..Found::default() })
    }

    async fn ask_host(
        &self,
        screen: &Screen,
        query: &Query,
        scopes: Option<&[usize]>,
        among: &[usize],
    ) -> Result<Vec<usize>> {
        let (strategy, value) = match (query, scopes) {
            // It may lead out of its scope.
            (Query::Xpath(path), Some(scopes)) if path.starts_with('.') => {
                let starts: Vec<_> = scopes.iter().map(|scope| self.host.xpath(screen, *scope)).collect();
                return self.host.search(screen, "xpath", &format!("({})/{path}", starts.join(" | "))).await;
            }
            (Query::Native { strategy, value }, _) => (*strategy, value),
            (Query::Xpath(path), _) => ("xpath", path),
            (Query::Css(css), _) => ("CSS", css),
            _ => return Ok(Vec::new()),
        };
        let mut found = self.host.search(screen, strategy, value).await?;
        found.retain(|place| among.binary_search(place).is_ok());
        Ok(found)
    }
}
