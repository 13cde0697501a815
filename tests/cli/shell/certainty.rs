//! Which changes are certain, which are only possible, and which are no edits at all.

use super::*;

#[test]
fn what_a_person_saves_during_a_long_test_run_is_only_possible() {
    let sandbox = committed();
    let call = start(&sandbox, &sandbox.claude("s"), "npm test -- --token hunter2");
    sh(&sandbox, "echo mine | tee -a a.rs b.rs h.rs n.rs src/c.rs");
    call.end_after(30);
    let saved =
        ["modify a.rs?", "modify b.rs?", "modify h.rs?", "create n.rs?", "modify src/c.rs?"];
    assert_eq!(logged(&sandbox, "s"), saved);
    let log = sandbox.read(sandbox.log("s"));
    assert!(
        log.matches("\"during\":\"npm test\"").count() == 5 && !log.contains("hunter2"),
        "{log}"
    );
}

#[test]
fn of_a_long_commands_changes_only_those_that_it_names_are_certain() {
    for (command, named) in [
        ("sed -i s/one/two/ src/c.rs", "modify src/c.rs"),
        ("cd src && sed -i s/one/two/ *.rs", "modify src/c.rs"),
        ("for f in src/*; do echo x >> \"$f\"; done", "modify src/c.rs"),
        ("rm -r src", "delete src/c.rs"),
        ("cp h.rs src/", "create src/h.rs"),
        ("perl - <<'E'\nopen(F, '>', 'src/n.rs');\nE\n:", "create src/n.rs"),
    ] {
        let sandbox = committed();
        let call = start(&sandbox, &sandbox.claude("s"), &format!("{command} && make -v h.rs"));
        sh(&sandbox, "echo mine >> h.rs");
        call.run().end_after(30);
        assert_eq!(logged(&sandbox, "s"), ["modify h.rs?", named], "{command}");
    }
}

#[test]
fn a_quick_command_and_a_known_writer_need_not_name_their_files() {
    let sandbox = committed();
    for (command, seconds, file) in [
        ("make", 1, "a.rs"),
        ("make", 2, "b.rs"),
        ("cargo fmt", 30, "h.rs"),
        ("npm i x", 30, "n.rs"),
    ] {
        let call = start(&sandbox, &sandbox.claude("s"), command);
        sandbox.write(file, "changed");
        call.end_after(seconds);
    }
    assert_eq!(
        logged(&sandbox, "s"),
        ["modify a.rs", "modify b.rs?", "modify h.rs", "create n.rs"]
    );
}

#[test]
fn no_word_of_an_open_command_is_stored() {
    let sandbox = committed();
    let command =
        "echo hunter2 > hunter2.txt; sed -i s/x/y/ hunter2*/*; cd ~; login hunter2 ~/a/hunter2";
    let call = start(&sandbox, &sandbox.claude("s"), command);
    let kept = stored(&sandbox);
    assert!(kept.contains("login") && !kept.contains("hunter2"), "{kept}");
    call.run().end_after(30);
    assert_eq!(logged(&sandbox, "s"), ["create hunter2.txt"]);
}

#[test]
fn temporary_files_are_no_edits_when_they_come_or_when_they_go() {
    let sandbox = committed();
    let files = "tax.py.tmp.7931.0ae2d89213f6 .a.rs.swp src/.DS_Store b.rs~";
    assert_eq!(after(&sandbox, &format!("touch {files} n.rs")), ["create n.rs"]);
    assert_eq!(after(&sandbox, &format!("rm {files} n.rs")), ["delete n.rs"]);
}

#[test]
fn a_sandboxs_placeholders_are_no_edits() {
    let sandbox = committed();
    let session = sandbox.claude("s");
    let placeholders = ".bashrc .mcp.json .vscode .claude/settings.json";
    let first = start(&sandbox, &session.agent("one"), "make");
    sh(&sandbox, &format!("mkdir .claude; touch {placeholders}; chmod 444 {placeholders}"));
    let second = start(&sandbox, &session.agent("two"), "rm a.rs");
    first.end();
    sh(&sandbox, &format!("rm -f {placeholders}; echo mine > .mcp.json"));
    second.run().end();
    assert_eq!(logged(&sandbox, "s"), ["create .mcp.json", "delete a.rs"]);
}

#[test]
fn a_rewrite_that_may_have_the_same_bytes_is_never_certain() {
    for prepare in ["echo dirty >> a.rs", "rm -rf .git"] {
        let sandbox = committed();
        sh(&sandbox, prepare);
        // These get all the digests that are taken of recent files.
        let add_newer_files = || {
            age(&sandbox, "a.rs", 20);
            (0..200).for_each(|n| drop(sandbox.write(format!("later/{n}"), "")));
        };
        add_newer_files();
        assert_eq!(after(&sandbox, "sed -i s/absent/x/ *.rs"), NOTHING, "{prepare}");
        sandbox.write("../rewrite.sh", "touch a.rs");
        add_newer_files();
        assert_eq!(after(&sandbox, "sh ../rewrite.sh"), ["modify a.rs?"], "{prepare}");
    }
}
