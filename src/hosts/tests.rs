//! Tests of what is read from hosts: patches, diffs, command lines, and any payload at all.

use proptest::prelude::*;

use super::opencode::tui_config::Document;
use super::shared::skills;
use super::*;
use crate::action::FileEdit;
use crate::event::Change;
use crate::timeline::tests::seeded;
use serde_json::Value;

const PAYLOADS: [(Host, &str); 3] = [
    (claude::HOST, include_str!("../../tests/fixtures/hosts/claude.jsonl")),
    (codex::HOST, include_str!("../../tests/fixtures/hosts/codex.jsonl")),
    (opencode::HOST, include_str!("../../tests/fixtures/hosts/opencode.jsonl")),
];

const PATCH: &str = "*** Begin Patch\n*** Add File: new file.txt\n+a\n+b\n  *** Delete File: gone\n\
    *** Update File: from\n*** Move to: to\n@@ fn main\n two\n-3\n+three\n *** Add File: context\n\
    *** Update File: new file.txt\n@@\n-a\n*** End of File\n*** End Patch\n";

const TUI: &str =
    "{\n  // mine\n  \"plugin\": [\n    [\"a\", {}], // first\n  ],\n  \"theme\": \"x\"\n}\n";

fn shown(edits: &[FileEdit]) -> Vec<String> {
    let number = |number: Option<u32>| number.map_or("?".into(), |number| number.to_string());
    let edit = |FileEdit { path, change, added, removed, line }: &FileEdit| {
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
    assert_eq!(shown(&[edit]), ["Modify q +1 -1 @8"]);
}

#[test]
fn a_hosts_command_line_tells_how_it_runs() {
    let (codex, opencode) = (&codex::payload::MODES, &opencode::payload::MODES);
    for (modes, line, attended, shared) in [
        (codex, "codex", true, false),
        (codex, "codex --profile review -- exec", true, false),
        (codex, "codex -c a=b exec go", false, false),
        (codex, "codex app-server --listen unix://", true, true),
        (opencode, "opencode --agent web", true, false),
        (opencode, "opencode run go", false, false),
        (opencode, "opencode serve", true, true),
    ] {
        let process = modes.of(1, &line.split(' ').map(String::from).collect::<Vec<_>>());
        assert_eq!((process.attended, process.shared), (attended, shared), "{line}");
    }
}

#[test]
fn only_front_matter_names_a_skill() {
    assert_eq!(skills::name_in("\r\n---\r\nname: \"tdd\" # why\r\n---\r\n"), Some("tdd"));
    let listed =
        skills::front_matter("---\nskills: [a,\n# no\n  b] # c\nmodel: d\n---\n", "skills");
    assert_eq!(listed.collect::<Vec<_>>(), ["[a,", "b]"]);
    assert_eq!(skills::name_in("---\nmetadata:\n  name: inner\n---\nname: body\n"), None);
}

#[test]
fn adding_and_removing_the_sidebar_gives_back_the_same_bytes() {
    let windows = format!("\u{feff}{}", TUI.replace('\n', "\r\n"));
    let plain = ["{\"plugin\":[\"a\"]}", "{\n\t\"theme\": \"x\" /* dark */\n}"];
    for text in [TUI, &windows].into_iter().chain(plain) {
        let document = Document::parse(text).unwrap();
        document.add("ours");
        document.add("ours");
        let document = Document::parse(&document.text()).unwrap();
        assert_eq!(document.plugins().iter().filter(|name| *name == "ours").count(), 1);
        assert!(document.remove(|name| name == "ours"));
        assert_eq!(document.text(), text);
    }
    for text in ["[]", "{\"plugin\": \"a\"}", "{a: 1}", "{\"a\": 1 \"b\": 2}", &"[".repeat(100_000)]
    {
        assert!(Document::parse(text).is_err(), "{text:.20}");
    }
}

#[test]
fn the_plugin_has_the_version_of_the_crate() {
    let manifest = include_str!("../../integrations/claude-code/.claude-plugin/plugin.json");
    let manifest: Value = serde_json::from_str(manifest).unwrap();
    assert_eq!(manifest["version"], env!("CARGO_PKG_VERSION"));
}

type Damage = Vec<(prop::sample::Index, usize, String)>;

fn damage() -> impl Strategy<Value = Damage> {
    let piece =
        r#"(\PC|[\n"$*@+{}\[\],:-]|\\n|\\ud83d|null|4294967295|@@ -1 \+|\*\*\* Move to: ){0,3}"#;
    prop::collection::vec((any::<prop::sample::Index>(), 0..12_usize, piece), 1..4)
}

fn damaged(text: &str, damage: &Damage) -> Vec<u8> {
    let mut bytes = text.as_bytes().to_vec();
    for (at, lost, piece) in damage {
        let at = at.index(bytes.len() + 1);
        bytes.splice(at..bytes.len().min(at + lost), piece.bytes());
    }
    bytes
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn no_payload_panics(damage in damage()) {
        let settings = Settings::from_environment(vec![("HOME".into(), "/nonexistent".into())]);
        for (host, payloads) in PAYLOADS {
            for payload in payloads.lines().map(|payload| damaged(payload, &damage)) {
                if parse(host, &payload, &settings).is_err() {
                    locate_unparsed(host, &payload, &settings);
                }
            }
        }
    }

    #[test]
    fn no_patch_diff_or_front_matter_panics(damage in damage()) {
        let dir = tempfile::tempdir().unwrap();
        std::fs::write(dir.path().join("to"), "two\nthree\n").unwrap();
        let text = String::from_utf8_lossy(&damaged(PATCH, &damage)).into_owned();
        prop_assert_eq!(patch::applied_edits(&text, dir.path()).len(), patch::edits(&text).len());
        patch::measure(&mut FileEdit::default(), &text);
        skills::name_in(&String::from_utf8_lossy(&damaged("---\nname: 'a'\n---\n", &damage)));
    }

    #[test]
    fn a_tui_file_that_parses_still_does_after_each_edit(damage in damage()) {
        if let Ok(document) = Document::parse(&String::from_utf8_lossy(&damaged(TUI, &damage))) {
            let mut plugins = document.plugins();
            document.add("ours");
            plugins.push("ours".into());
            prop_assert_eq!(Document::parse(&document.text()).unwrap().plugins(), plugins);
            document.remove(|name| name == "ours");
            prop_assert!(Document::parse(&document.text()).is_ok());
        }
    }
}
