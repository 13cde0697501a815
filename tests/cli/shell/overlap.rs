//! Where commands overlap, a change goes to the one that names its file.

use super::*;

/// The log of session `s`, with each event's agent.
fn by_agent(sandbox: &Sandbox) -> Vec<String> {
    let agent = |event: &Value| event["agent"].as_str().unwrap_or("main").to_owned();
    let agents = sandbox.events("s").into_iter().map(|event| agent(&event));
    agents.zip(logged(sandbox, "s")).map(|(agent, line)| format!("{agent}: {line}")).collect()
}

#[test]
fn the_command_that_names_a_file_gets_it_alone_whichever_ends_first() {
    for edit in [
        "sed -i s/one/two/ src/c.rs",
        "sed -i s/one/two/ src/*.rs",
        "for f in src/*.rs; do sed -i s/one/two/ $f; done",
        "grep -rl one src | xargs sed -i s/one/two/",
    ] {
        for lint_ends_first in [true, false] {
            let sandbox = committed();
            let session = sandbox.claude("s");
            let lints = [session.agent("linter"), sandbox.claude("other")];
            let lints = lints.map(|agent| start(&sandbox, &agent, "npm run lint"));
            let editing = start(&sandbox, &session.agent("editor"), &format!("{edit} && make -v"));
            editing.run();
            let mut order = [&lints[0], &lints[1], &editing];
            order.rotate_right(usize::from(!lint_ends_first));
            order.iter().for_each(|call| call.end_after(30));
            assert_eq!(by_agent(&sandbox), ["editor: modify src/c.rs"], "{edit}");
            assert_eq!(logged(&sandbox, "other"), NOTHING, "{edit}");
        }
    }
}

#[test]
fn a_change_from_before_the_naming_command_began_stays_with_the_other() {
    let sandbox = committed();
    let session = sandbox.claude("s");
    let format = start(&sandbox, &session.agent("one"), "cargo fmt");
    sandbox.write("a.rs", "formatted");
    let idle = start(&sandbox, &session.agent("two"), "sed -i s/absent/x/ a.rs");
    format.end();
    idle.run().end();
    assert_eq!(by_agent(&sandbox), ["one: modify a.rs"]);
}

#[test]
fn a_change_left_to_a_command_that_is_then_refused_goes_back_to_its_finder() {
    let sandbox = committed();
    let other = sandbox.claude("other");
    start(&sandbox, &other, "rm a.rs");
    let format = start(&sandbox, &sandbox.claude("s").agent("one"), "cargo fmt");
    sandbox.write("a.rs", "formatted");
    format.end();
    assert_eq!(logged(&sandbox, "s"), NOTHING);
    other.send("Interrupt", json!({"reason": "permission_denied"}));
    assert_eq!(by_agent(&sandbox), ["one: modify a.rs"]);
    assert_eq!(logged(&sandbox, "other"), NOTHING);
}

#[test]
fn a_change_made_while_the_naming_command_waited_for_permission_goes_back_too() {
    let sandbox = committed();
    let session = sandbox.claude("s");
    let waiting = start(&sandbox, &session.agent("two"), "echo x >> a.rs");
    let format = start(&sandbox, &session.agent("one"), "cargo fmt");
    sandbox.write("a.rs", "formatted");
    format.end();
    age(&sandbox, "a.rs", 600);
    waiting.run().end_after(0);
    assert_eq!(by_agent(&sandbox), ["one: modify a.rs", "two: modify a.rs"]);
}

#[test]
fn nothing_is_left_to_the_command_of_a_host_that_was_killed() {
    let mut sandbox = committed();
    let mut host = sandbox.program("true").spawn().unwrap();
    host.wait().unwrap();
    sandbox.set("CLAUDE_PID", &host.id().to_string());
    start(&sandbox, &sandbox.claude("dead"), "rm a.rs");
    let call = start(&sandbox, &sandbox.claude("s"), "make");
    sandbox.write("a.rs", "changed");
    call.end();
    assert_eq!(logged(&sandbox, "s"), ["modify a.rs"]);
}

#[test]
fn a_later_change_of_the_same_file_hides_no_edit_and_invents_none() {
    let sandbox = committed();
    let session = sandbox.claude("s");
    let long = start(&sandbox, &session.agent("one"), "sed -i 's/one [ab]/1/' *.rs && make -v");
    long.run();
    let input = json!({"file_path": sandbox.project.join("a.rs")});
    session.agent("two").call("Write", input, || json!(sandbox.write("a.rs", "theirs")));
    start(&sandbox, &session.agent("two"), "echo x | tee -a b.rs h.rs").run().end();
    long.end_after(30);
    let theirs = ["two: edit a.rs", "two: modify b.rs", "two: modify h.rs"];
    assert_eq!(
        by_agent(&sandbox),
        [&theirs[..], &["one: modify a.rs", "one: modify b.rs"]].concat()
    );
}

#[test]
fn a_direct_edit_that_waits_for_permission_hides_no_change_to_its_file() {
    let sandbox = committed();
    let input = json!({"file_path": sandbox.project.join("a.rs")});
    let call = start(&sandbox, &sandbox.claude("s"), "make");
    sandbox.write("a.rs", "changed");
    sandbox.claude("other").send("PreToolUse", json!({"tool_name": "Edit", "tool_input": input}));
    call.end();
    assert_eq!(logged(&sandbox, "s"), ["modify a.rs"]);
}
