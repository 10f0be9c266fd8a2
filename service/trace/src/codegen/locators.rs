//! A locator as a chain of SDK calls.

use std::collections::BTreeMap;

use touchline_proto::v1::{Locator, TextMatch, locator::By};

use super::syntax::Expr;

/// For each ref, the locator that stands in for it.
pub(super) type Refs = BTreeMap<String, Locator>;

pub(super) fn pattern(wanted: &TextMatch) -> Expr {
    let flags = [(wanted.ignore_case, 'i'), (wanted.multiline, 'm'), (wanted.dot_all, 's')];
    let source = match (wanted.regex, wanted.partial) {
        (true, _) => wanted.text.clone(),
        (_, true) => escape(&wanted.text),
        _ => format!("^{}$", escape(&wanted.text)),
    };
    Expr::Pattern { source, flags: flags.into_iter().filter_map(|(is_set, flag)| is_set.then_some(flag)).collect() }
}

fn escape(text: &str) -> String {
    text.chars().flat_map(|c| r"\^$.|?*+()[]{}".contains(c).then_some('\\').into_iter().chain([c])).collect()
}

/// The argument of a `get_by_*`, and whether it needs `exact`. A part is matched in any case, as those do.
fn wanted(text: &TextMatch) -> (Expr, bool) {
    match text {
        TextMatch { regex: false, partial: true, .. } => ((*text.text).into(), false),
        TextMatch { regex: false, ignore_case: false, .. } => ((*text.text).into(), true),
        _ => (pattern(text), false),
    }
}

/// `None` if it has a ref that nothing stands in for, or cannot be said with an SDK.
pub(super) fn chain(locator: &Locator, refs: &Refs) -> Option<Expr> {
    let scope = match (&locator.within, &locator.frame) {
        (Some(outer), _) => chain(outer, refs)?,
        (_, Some(frame)) => match &frame.by {
            Some(By::Selector(selector)) if frame.reference().is_none() => {
                Expr::Page.call("frame_locator", [(**selector).into()])
            }
            _ => chain(frame, refs)?,
        },
        _ => Expr::Page,
    };
    let by_text = |scope: Expr, method, text| {
        let (text, exact) = wanted(text);
        scope.call(method, [text]).with_flag("exact", exact)
    };
    let mut found = match locator.by.as_ref()? {
        _ if let Some(name) = locator.reference() => chain(refs.get(name)?, &Refs::new())?,
        By::Selector(selector) => scope.call("locator", [(**selector).into()]),
        By::Label(text) => by_text(scope, "get_by_label", text),
        By::Text(text) => by_text(scope, "get_by_text", text),
        By::Placeholder(text) => by_text(scope, "get_by_placeholder", text),
        By::TestId(id) => scope.call("get_by_test_id", [(**id).into()]),
        By::Among(inner) => chain(inner, refs)?,
        By::Role(query) => {
            let (name, exact) = query.name.as_ref().map(wanted).unzip();
            let named = scope.call("get_by_role", [(*query.role).into()]).with("name", name);
            let states = [
                ("checked", query.checked),
                ("disabled", query.disabled),
                ("expanded", query.expanded),
                ("pressed", query.pressed),
                ("selected", query.selected),
            ];
            let named = named.with_flag("exact", exact == Some(true));
            (states.into_iter().fold(named, |call, (name, state)| call.with(name, state.map(Expr::Bool))))
                .with("level", query.level.map(|level| Expr::Number(level.into())))
        }
    };
    let part = |text: &TextMatch| if text.partial && !text.regex { (*text.text).into() } else { pattern(text) };
    let inner =
        |locator: &Option<Box<Locator>>| locator.as_ref().map_or(Some(None), |inner| chain(inner, refs).map(Some));
    let filters = [
        ("has_text", locator.has_text.as_ref().map(part)),
        ("has_not_text", locator.has_not_text.as_ref().map(part)),
        ("has", inner(&locator.has)?),
        ("has_not", inner(&locator.has_not)?),
        ("visible", locator.visible.map(Expr::Bool)),
    ];
    if filters.iter().any(|(_, value)| value.is_some()) {
        found = filters.into_iter().fold(found.call("filter", []), |call, (name, value)| call.with(name, value));
    }
    Some(locator.nth.into_iter().fold(found, |found, nth| found.call("nth", [Expr::Number(nth.into())])))
}
