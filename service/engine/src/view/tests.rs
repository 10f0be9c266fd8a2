use proptest::prelude::*;

use super::*;
use crate::model::{Flag, NodeId, Place};

fn text(name: &str) -> Node {
    Node { role: "text".into(), name: name.into(), ..Node::default() }
}

fn button(id: u64, name: &str) -> Node {
    Node { role: "button".into(), id: Some(NodeId(id)), ..text(name) }
}

/// The diff from `before` to `after`, when every element that left the tree is gone.
fn changes(before: Vec<Node>, after: &[Node]) -> String {
    let (mut refs, secrets) = (Refs::default(), Secrets::default());
    refs.update(&before);
    let shown =
        snapshot(&before, Selection::default(), usize::MAX, &mut Writer { refs: &mut refs, secrets: &secrets }).shown;
    let baseline = Baseline::new(before, &shown, &refs);
    refs.update(after).iter().for_each(|succession| refs.follow(succession));
    diff(&baseline, after, usize::MAX, &mut Writer { refs: &mut refs, secrets: &secrets }).unwrap().text
}

#[test]
fn a_diff_tells_new_changed_and_gone_apart() {
    let before = vec![button(1, "Mute"), text("3 items left"), button(2, "Undo"), text("Loading")];
    let pressed = Node { flags: [Flag::Pressed].into(), ..button(1, "Mute") };
    let expected = "~ button \"Mute\" [ref=e1] [pressed]\n~ text \"2 items left\"\n+ button \"Redo\" [ref=e3]\ngone: e2\ngone text: \"Loading\"";
    assert_eq!(changes(before, &[pressed, text("2 items left"), button(2, "Redo")]), expected);
}

#[test]
fn a_ref_follows_a_re_render_but_not_to_a_twin() {
    assert_eq!(changes(vec![button(1, "Save")], &[button(2, "Save")]), "");
    let twin = |id| Node { vague: true, near: Some("".into()), ..button(id, "Delete") };
    assert_eq!(changes(vec![twin(1), twin(2)], &[twin(3)]), "+ button \"Delete\" [ref=e3]\ngone: e1 e2");
}

#[test]
fn a_reordered_line_is_reported() {
    assert_eq!(
        changes(vec![text("a"), text("b"), text("c")], &[text("b"), text("c"), text("a")]),
        "~ text \"a\" (moved)"
    );
}

fn pages() -> impl Strategy<Value = Vec<Node>> {
    let node = (r#"[a語 "\n]{0,300}"#, 0..14u16, any::<bool>(), 0..5u8);
    prop::collection::vec(node, 0..60).prop_map(|nodes| {
        let build = |(id, (name, depth, acts, place)): (u64, (String, u16, bool, u8))| {
            let place = [Place::Screen, Place::Pinned].get(usize::from(place)).copied().unwrap_or_default();
            Node { depth, place, ..if acts { button(id, &name) } else { text(&name) } }
        };
        (1..).zip(nodes).map(build).collect()
    })
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn cursors_reach_every_line_within_the_budget(nodes in pages(), budget in MIN_BUDGET..3000) {
        let mut writer = Writer { refs: &mut Refs::default(), secrets: &Secrets::default() };
        for find in [None, Some("語a")] {
            let first = snapshot(&nodes, Selection { find, cursor: None }, budget, &mut writer);
            prop_assert!(first.text.chars().count() <= budget, "{}", first.text);
        }
        let (mut cursor, mut lines) = (Some(0), 0);
        while cursor.is_some() {
            let page = snapshot(&nodes, Selection { find: None, cursor }, budget, &mut writer);
            prop_assert!(page.text.chars().count() <= budget, "{}", page.text);
            lines += page.text.lines().filter(|line| line.trim_start().starts_with("- ")).count();
            cursor = page.next_cursor;
        }
        prop_assert_eq!(lines, nodes.len());
    }
}
