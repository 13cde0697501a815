//! Tests of the shared readers: patches, diffs and front matter.

use proptest::prelude::*;

use super::samples::{damage, damaged};
use super::{front_matter, patch};
use crate::action::FileEdit;
use crate::event::Change;
use crate::timeline::tests::seeded;

const PATCH: &str = "*** Begin Patch\n*** Add File: new file.txt\n+a\n+b\n  *** Delete File: gone\n\
    *** Update File: from\n*** Move to: to\n@@ fn main\n two\n-3\n+three\n *** Add File: context\n\
    *** Update File: new file.txt\n@@\n-a\n*** End of File\n*** End Patch\n";

fn shown(edits: &[FileEdit]) -> Vec<String> {
    let number = |number: Option<u32>| number.map_or("?".into(), |number| number.to_string());
    let edit = |FileEdit { path, change, added, removed, line, .. }: &FileEdit| {
        let [added, removed, line] = [added, removed, line].map(|each| number(*each));
        format!("{:?} {} +{added} -{removed} @{line}", change.unwrap(), path.display())
    };
    edits.iter().map(edit).collect()
}

#[test]
fn a_patch_names_each_path_once_and_both_ends_of_a_move() {
    let expected = [
        "Create new file.txt +2 -1 @1",
        "Delete gone +? -? @?",
        "Delete from +? -? @?",
        "Create to +1 -1 @?",
    ];
    assert_eq!(shown(&patch::edits(PATCH)), expected);
    assert_eq!(shown(&patch::edits(&PATCH.replace('\n', "\r\n"))), expected);
    let merged = patch::edits(PATCH).remove(0).lines;
    assert_eq!((&*merged.added, &*merged.removed), ("a\nb\n", "a\n"));

    let dir = tempfile::tempdir().unwrap();
    std::fs::write(dir.path().join("to"), "two\r\nx\r\ntwo\r\nthree\r\n*** Add File: context")
        .unwrap();
    assert_eq!(shown(&patch::applied_edits(PATCH, dir.path()))[3], "Create to +1 -1 @4");
}

#[test]
fn a_removed_line_that_looks_like_a_diff_header_is_counted() {
    let mut edit =
        FileEdit { path: "q".into(), change: Some(Change::Modify), ..Default::default() };
    patch::measure(
        &mut edit,
        "--- q\n+++ q\n@@ -7,3 +7,2 @@\n a\n--- note\n b\n@@ -20 +19,2 @@\n c\n+d\n",
    );
    assert_eq!((&*edit.lines.added, &*edit.lines.removed), ("d\n", "-- note\n"));
    assert_eq!(shown(&[edit]), ["Modify q +1 -1 @8"]);
}

#[test]
fn only_front_matter_names_a_skill() {
    assert_eq!(front_matter::name_in("\r\n---\r\nname: \"tdd\" # why\r\n---\r\n").unwrap(), "tdd");
    assert_eq!(front_matter::name_in("---\nmetadata:\n  name: inner\n---\nname: body\n"), None);
}

#[test]
fn a_value_reads_the_same_in_each_of_its_yaml_forms() {
    let text_in = |value| front_matter::text_in(&format!("---\nname{value}\nx: y\n---\n"), "name");
    for value in
        [": a b", " : 'a b' # c", ": >-\n  a\n\n  b", ": |2+ # c\n  a b", ":\n  \"a\n  b\""]
    {
        assert_eq!(text_in(value).as_deref(), Some("a b"), "{value}");
    }
    assert_eq!(text_in(": 'é #1' # c").unwrap(), "é #1");
    for value in [":", ": ''", ": >-", ": # c", "s: a"] {
        assert_eq!(text_in(value), None, "{value}");
    }
    for value in ["[a,\n# no\n  b] # c", "a, b", "\n- a\n- 'b'", ">-\n  a b"] {
        let text = format!("---\nskills: {value}\nmodel: d\n---\n");
        assert_eq!(
            front_matter::names_in(&text, "skills").collect::<Vec<_>>(),
            ["a", "b"],
            "{value}"
        );
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn no_patch_diff_or_front_matter_panics(damage in damage()) {
        let dir = tempfile::tempdir().unwrap();
        std::fs::write(dir.path().join("to"), "two\nthree\n").unwrap();
        let text = String::from_utf8_lossy(&damaged(PATCH, &damage)).into_owned();
        prop_assert_eq!(patch::applied_edits(&text, dir.path()).len(), patch::edits(&text).len());
        patch::measure(&mut FileEdit::default(), &text);
        front_matter::name_in(&String::from_utf8_lossy(&damaged("---\nname: 'a'\n---\n", &damage)));
    }
}
