//! Locators, once they are known to be well formed.

mod syntax;

use std::fmt;

use prost::Message;
use touchline_proto::{
    Error, Reason, Result,
    v1::{Locator, locator::By},
};

pub(crate) use self::syntax::quoted;
use self::syntax::{check_role, parse};
use crate::{
    query::{Query, TextMatch},
    view::{Ref, quote},
};

/// With all that narrows it.
const MAX_LOCATOR_BYTES: usize = 64 << 10;

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Selector {
    Ref(Ref),
    Query(Query),
    Among(Box<Target>),
}

/// A locator that is known to be well formed.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Target {
    pub selector: Selector,
    pub within: Option<Box<Target>>,
    pub frame: Option<Box<Target>>,
    /// Each keeps the matches that pass it, or with `false` those that do not.
    pub filters: Vec<(Filter, bool)>,
    pub nth: Option<i32>,
    /// It came as a string, in which quotes may be syntax and not text.
    pub is_written: bool,
    /// The selector as the caller wrote it.
    label: String,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Filter {
    Text(TextMatch),
    Has(Box<Target>),
    Visible,
}

impl Target {
    pub fn required(locator: Option<&Locator>) -> Result<Self> {
        Self::optional(locator)?.ok_or_else(|| Error::invalid("locator is required"))
    }

    pub fn optional(locator: Option<&Locator>) -> Result<Option<Self>> {
        let Some(locator) = locator else { return Ok(None) };
        if locator.encoded_len() > MAX_LOCATOR_BYTES {
            return Err(Error::new(
                Reason::LimitExceeded,
                format!("a selector may have {} KiB", MAX_LOCATOR_BYTES >> 10),
            ));
        }
        let text = |prefix: &str, wanted: &touchline_proto::v1::TextMatch, query: fn(TextMatch) -> Query| {
            let (operator, wanted) = (if wanted.partial { "*=" } else { "=" }, TextMatch::from(wanted));
            let label =
                format!("{prefix}{operator}{}", if wanted.regex { wanted.to_string() } else { wanted.text.clone() });
            (Selector::Query(query(wanted)), label)
        };
        let (selector, label) = match locator.by.as_ref().ok_or_else(|| invalid("", "the locator has no selector"))? {
            By::Selector(source) => (parse(source)?, source.trim().to_owned()),
            By::Label(wanted) => text("label", wanted, Query::Label),
            By::Text(wanted) => text("text", wanted, Query::Text),
            By::Placeholder(wanted) => text("placeholder", wanted, Query::Placeholder),
            By::TestId(id) => (Selector::Query(Query::TestId(id.clone())), format!("testid={id}")),
            By::Among(inner) => {
                let inner = Self::required(Some(inner))?;
                let label = inner.to_string();
                (Selector::Among(inner.into()), label)
            }
            By::Role(query) => {
                check_role(&query.role).map_err(|why| invalid(&query.role, &why))?;
                let operator = |name: &touchline_proto::v1::TextMatch| if name.partial { "*=" } else { "=" };
                let name = query.name.as_ref().map(|name| format!("[name{}{}]", operator(name), TextMatch::from(name)));
                let name = name.unwrap_or_default();
                (Selector::Query(Query::Role(query.into())), format!("role={}{name}", query.role))
            }
        };
        let nested = |locator: &Option<Box<Locator>>| Ok::<_, Error>(Self::optional(locator.as_deref())?.map(Box::new));
        let filters = [
            locator.has_text.as_ref().map(|text| (Filter::Text(text.into()), true)),
            locator.has_not_text.as_ref().map(|text| (Filter::Text(text.into()), false)),
            nested(&locator.has)?.map(|inner| (Filter::Has(inner), true)),
            nested(&locator.has_not)?.map(|inner| (Filter::Has(inner), false)),
            locator.visible.map(|wanted| (Filter::Visible, wanted)),
        ];
        let target = Self {
            selector,
            within: nested(&locator.within)?,
            frame: nested(&locator.frame)?,
            filters: filters.into_iter().flatten().collect(),
            nth: locator.nth,
            is_written: matches!(locator.by, Some(By::Selector(_))),
            label,
        };
        if target.within.is_some() && matches!(target.selector, Selector::Ref(_)) {
            return Err(invalid(&target.label, "a ref names one element, and cannot be searched for within another"));
        }
        Ok(Some(target))
    }

    /// Stands in where the caller named no element.
    pub fn focused() -> Self {
        Self::of(Query::Css(":focus".into()), "the focused element".into())
    }

    pub fn of(query: Query, label: String) -> Self {
        Self {
            selector: Selector::Query(query),
            within: None,
            frame: None,
            filters: Vec::new(),
            nth: None,
            is_written: false,
            label,
        }
    }

    /// Whether the caller has chosen the frame, and not left it to the search.
    pub fn names_its_frame(&self) -> bool {
        self.any_step(&|step| matches!(step.selector, Selector::Ref(_)) || step.frame.is_some())
    }

    /// Whether its matches in several elements at once could be told apart by where they are: it neither counts
    /// matches nor leads out of the element.
    pub fn stays_within(&self) -> bool {
        !self.any_step(&|step| match &step.selector {
            _ if step.nth.is_some() => true,
            Selector::Query(Query::Css(css)) => css.starts_with(['+', '~']) || css.contains(":scope"),
            selector => matches!(selector, Selector::Query(Query::Xpath(_))),
        })
    }

    pub fn names_a_role(&self) -> bool {
        self.any_step(&|step| {
            let has_role = |(filter, _): &_| matches!(filter, Filter::Has(inner) if inner.names_a_role());
            matches!(step.selector, Selector::Query(Query::Role(_))) || step.filters.iter().any(has_role)
        })
    }

    fn any_step(&self, test: &dyn Fn(&Self) -> bool) -> bool {
        test(self)
            || matches!(&self.selector, Selector::Among(inner) if inner.any_step(test))
            || self.within.as_ref().is_some_and(|outer| outer.any_step(test))
    }

    /// What is searched for, before any filter.
    pub fn query(&self) -> Option<&Query> {
        match &self.selector {
            Selector::Ref(_) => None,
            Selector::Query(query) => Some(query),
            Selector::Among(inner) => inner.query(),
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.label)?;
        for (filter, wanted) in &self.filters {
            let either = |yes, no| if *wanted { yes } else { no };
            match filter {
                Filter::Text(text) => write!(f, " {} text {text}", either("with", "without"))?,
                Filter::Has(inner) => write!(f, " that {} {inner}", either("has", "lacks"))?,
                Filter::Visible => write!(f, " that is {}", either("visible", "hidden"))?,
            }
        }
        if let Some(nth) = self.nth {
            write!(f, " (nth {nth})")?;
        }
        self.within.iter().chain(&self.frame).try_for_each(|outer| write!(f, " in {outer}"))
    }
}

/// A locator as messages name it.
pub fn in_words(locator: &Locator) -> String {
    match (Target::required(Some(locator)), &locator.by) {
        (Ok(target), _) => target.to_string(),
        (_, Some(By::Selector(malformed))) => malformed.clone(),
        _ => String::new(),
    }
}

fn invalid(source: &str, why: &str) -> Error {
    let message = if source.is_empty() { why.to_owned() } else { format!("{}: {why}", quote(source)) };
    Error::new(Reason::InvalidSelector, message)
}
