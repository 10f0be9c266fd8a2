//! Parses selector strings. CSS and XPath are left for the back end to judge.

use touchline_proto::Result;

use super::{Selector, invalid};
use crate::{
    query::{Query, RoleQuery, TextMatch},
    view::{Ref, quote},
};

/// WAI-ARIA's roles, then the four that snapshots add.
const ROLES: &str = "alert alertdialog application article banner blockquote button caption cell checkbox code \
    columnheader combobox complementary contentinfo definition deletion dialog directory document emphasis feed figure \
    form grid gridcell group heading img insertion link list listbox listitem log main mark marquee math menu menubar \
    menuitem menuitemcheckbox menuitemradio meter navigation note option paragraph progressbar radio radiogroup region \
    row rowgroup rowheader scrollbar search searchbox separator slider spinbutton status strong subscript superscript \
    switch tab table tablist tabpanel term textbox time timer toolbar tooltip tree treegrid treeitem \
    canvas clickable iframe window";

const NATIVE_PREFIXES: [(&str, &str); 7] = [
    ("~", "accessibility id"),
    ("id=", "id"),
    ("android=", "-android uiautomator"),
    ("-ios predicate string:", "-ios predicate string"),
    ("-ios class chain:", "-ios class chain"),
    ("ocr=", "ocr"),
    ("ocr*=", "ocr part"),
];

pub(super) fn parse(source: &str) -> Result<Selector> {
    let source = source.trim();
    if let Some(reference) = Ref::parse(source) {
        return Ok(Selector::Ref(reference));
    }
    parse_query(source).map(Selector::Query).map_err(|why| invalid(source, &why))
}

fn parse_query(source: &str) -> Result<Query, String> {
    if source.is_empty() {
        return Err("the selector is empty".into());
    }
    if ["/", "./", "../", "("].iter().any(|start| source.starts_with(start)) || source == ".." {
        return Ok(Query::Xpath(source.to_owned()));
    }
    for (prefix, strategy) in NATIVE_PREFIXES {
        if let Some(value) = source.strip_prefix(prefix) {
            return Ok(Query::Native { strategy, value: value.to_owned() });
        }
    }
    let is_prefix = |head: &str| head.chars().all(|c| c.is_alphanumeric() || "-_.#".contains(c));
    let split = source.split_once('=').map(|(head, rest)| (head.strip_suffix('*').unwrap_or(head), head, rest));
    let Some((prefix, head, rest)) = split.filter(|(prefix, ..)| is_prefix(prefix)) else {
        return Ok(Query::Css(source.to_owned()));
    };
    if rest.trim().is_empty() {
        return Err(format!("nothing follows {head}="));
    }
    let text = TextMatch { text: rest.to_owned(), partial: head != prefix, ..TextMatch::default() };
    Ok(match prefix {
        "role" | "testid" | "css" | "xpath" if text.partial => return Err(format!("{prefix} takes =, not *=")),
        "role" => Query::Role(parse_role(rest)?),
        "testid" => Query::TestId(text.text),
        "css" => Query::Css(text.text),
        "xpath" => Query::Xpath(text.text),
        "label" => Query::Label(text),
        "text" => Query::Text(text),
        "placeholder" => Query::Placeholder(text),
        "" => Query::TaggedText { css: "a".into(), text },
        css => Query::TaggedText { css: css.to_owned(), text },
    })
}

pub(super) fn check_role(role: &str) -> Result<(), String> {
    if ROLES.split_whitespace().any(|known| known == role) {
        return Ok(());
    }
    let closest = ROLES.split_whitespace().min_by_key(|known| strsim::levenshtein(known, role)).unwrap_or_default();
    Err(format!("{} is not a role; the closest is {closest}", quote(role)))
}

fn parse_role(source: &str) -> Result<RoleQuery, String> {
    let (role, mut rest) = source.split_at(source.find(['[', ' ']).unwrap_or(source.len()));
    check_role(role)?;
    let mut query = RoleQuery { role: role.to_owned(), ..RoleQuery::default() };
    while !rest.trim().is_empty() {
        let (attribute, after) = parse_attribute(rest.trim_start())?;
        rest = after;
        let value = attribute.value.as_ref().map(|value| value.text.as_str());
        let flag = || match value {
            None | Some("true") => Ok(Some(true)),
            Some("false") => Ok(Some(false)),
            Some(other) => Err(format!("{} is true or false, not {}", attribute.name, quote(other))),
        };
        match attribute.name {
            "name" => query.name = Some(attribute.value.clone().ok_or("name needs a value")?),
            "level" => query.level = Some(value.and_then(|level| level.parse().ok()).ok_or("level needs a number")?),
            "checked" => query.checked = flag()?,
            "disabled" => query.disabled = flag()?,
            "expanded" => query.expanded = flag()?,
            "pressed" => query.pressed = flag()?,
            "selected" => query.selected = flag()?,
            other => {
                let known = "name, level, checked, disabled, expanded, pressed and selected";
                return Err(format!("{} is unknown; a role takes {known}", quote(other)));
            }
        }
    }
    Ok(query)
}

struct Attribute<'a> {
    name: &'a str,
    value: Option<TextMatch>,
}

/// `[name]`, `[name=value]` or `[name*="value" i]`, and what follows it.
fn parse_attribute(source: &str) -> Result<(Attribute<'_>, &str), String> {
    const UNCLOSED: &str = "a [ is not closed";
    let inside = source.strip_prefix('[').ok_or_else(|| format!("expected [name=\"…\"], found {}", quote(source)))?;
    let (name, rest) = inside.split_at(inside.find(['=', '*', ']']).ok_or(UNCLOSED)?);
    let name = name.trim();
    if let Some(after) = rest.strip_prefix(']') {
        return Ok((Attribute { name, value: None }, after));
    }
    let partial = rest.starts_with('*');
    let rest = rest[usize::from(partial)..].strip_prefix('=').ok_or("expected = after *")?.trim_start();
    let (text, rest) = if rest.starts_with(['"', '\'']) {
        quoted(rest).ok_or("a quote is not closed")?
    } else {
        let (bare, rest) = rest.split_at(rest.find(']').ok_or(UNCLOSED)?);
        (bare.trim().to_owned(), rest)
    };
    let (suffix, after) = rest.split_once(']').ok_or(UNCLOSED)?;
    match suffix.trim() {
        "" | "i" => {
            let value = TextMatch { text, partial, ignore_case: suffix.contains('i'), ..TextMatch::default() };
            Ok((Attribute { name, value: Some(value) }, after))
        }
        other => Err(format!("expected ], found {}; write a quote inside a name as \\\"", quote(other))),
    }
}

/// The string in the quotes that `source` starts with, and what follows them.
pub(crate) fn quoted(source: &str) -> Option<(String, &str)> {
    let mut chars = source.char_indices();
    let (_, mark) = chars.next().filter(|(_, mark)| matches!(mark, '"' | '\''))?;
    let mut text = String::new();
    loop {
        match chars.next()? {
            (at, c) if c == mark => return Some((text, &source[at + 1..])),
            (_, '\\') => match chars.next()?.1 {
                escaped @ ('"' | '\'' | '\\') => text.push(escaped),
                other => text.extend(['\\', other]),
            },
            (_, c) => text.push(c),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use touchline_proto::Reason;

    use super::*;

    fn exact(text: &str) -> TextMatch {
        TextMatch { text: text.into(), ..TextMatch::default() }
    }

    #[test]
    fn each_form_is_told_from_css() {
        let tagged = |css: &str, text| Query::TaggedText { css: css.into(), text };
        for (source, query) in [
            ("input[name=q]", Query::Css("input[name=q]".into())),
            ("a[href*=docs]", Query::Css("a[href*=docs]".into())),
            ("(//a)[2]", Query::Xpath("(//a)[2]".into())),
            ("label=a=b", Query::Label(exact("a=b"))),
            ("button=Save", tagged("button", exact("Save"))),
            ("a*=more", tagged("a", TextMatch { partial: true, ..exact("more") })),
            ("~login", Query::Native { strategy: "accessibility id", value: "login".into() }),
        ] {
            assert_eq!(parse(source), Ok(Selector::Query(query)), "{source}");
        }
        assert_eq!(parse(" e12 "), Ok(Selector::Ref(Ref(12))));
    }

    #[test]
    fn a_role_takes_a_name_and_states() {
        let name = Some(TextMatch { text: "a]b".into(), partial: true, ignore_case: true, ..TextMatch::default() });
        let query = RoleQuery { role: "tab".into(), name, selected: Some(false), ..RoleQuery::default() };
        assert_eq!(parse("role=tab[name*='a]b' i][selected=false]"), Ok(Selector::Query(Query::Role(query))));
    }

    #[test]
    fn a_bad_selector_names_its_fault() {
        for (source, cause) in [
            ("", "empty"),
            ("text=", "nothing follows"),
            ("role=buton", "closest is button"),
            ("role=button[name=\"Save]", "quote is not closed"),
            ("role=button[title=x]", "\"title\" is unknown"),
            ("role=button \"Save\"", "expected [name="),
        ] {
            let error = parse(source).unwrap_err();
            assert_eq!(error.reason, Reason::InvalidSelector);
            assert!(error.message.contains(cause), "{source}: {error}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_string_parses_or_is_refused(source in r#"(role=tab|text\*?=|a)?[\[\]=*"'\\ ainmeé語]{0,16}"#) {
            if let Err(error) = parse(&source) {
                prop_assert_eq!(error.reason, Reason::InvalidSelector);
            }
        }

        #[test]
        fn a_name_copied_from_a_snapshot_comes_back_whole(name in r#"[\PC"'\\\]]{0,20}"#) {
            let query = RoleQuery { role: "link".into(), name: Some(exact(&name)), ..RoleQuery::default() };
            prop_assert_eq!(parse(&format!("role=link[name={}]", quote(&name))), Ok(Selector::Query(Query::Role(query))));
        }
    }
}
