//! What `scan` finds in opencode's database.

use serde_json::{Value, json};

use super::super::add_skill;
use super::database::{Database, USUAL, typed};
use crate::support::{Sandbox, text};

/// How many skills and edits it added.
fn scan(sandbox: &Sandbox) -> Value {
    let scanned = sandbox.json(&["scan", "--json"]);
    assert_eq!(scanned["problems"], json!([]));
    json!([scanned["skills"], scanned["edits"]])
}

/// The kind of each event, with the skills that it lost and kept.
fn kinds(sandbox: &Sandbox, session: &str) -> String {
    let shown = |event: &Value| {
        let names = |key, sign| {
            let names = event[key].as_array().into_iter().flatten();
            names.map(|name| format!("{sign}{}", name.as_str().unwrap())).collect::<String>()
        };
        format!("{}{}{}", event["kind"].as_str().unwrap(), names("lost", '-'), names("kept", '+'))
    };
    sandbox.lines(session).iter().map(shown).collect::<Vec<_>>().join(" ")
}

#[test]
fn subagents_join_their_session_and_a_fork_adds_only_its_own_work() {
    let sandbox = Sandbox::new();
    let database = Database::new(&sandbox, USUAL);
    database.session("main", None, "A title");
    database.prompt("main", &typed("tdd", "the parser"));
    database.write("main", "a.txt");
    for (id, parent) in [("child", "main"), ("grandchild", "child")] {
        database.session(id, Some(parent), &format!("Ask a {id} (@general subagent)"));
        database.prompt(id, "a task");
    }
    database.write("grandchild", "b.txt");
    database.answer("grandchild");
    database.answer("main");
    database.fork("main", "fork");
    assert_eq!(scan(&sandbox), json!([1, 2]));
    assert_eq!(kinds(&sandbox, "main"), "prompt skill file subagent subagent file stop stop title");
    let events = sandbox.lines("main");
    assert_eq!(events[1]["trigger"], "/tdd the parser");
    assert_eq!([&events[4]["description"], &events[4]["parent"]], ["Ask a grandchild", "child"]);
    assert!(!sandbox.log("fork").exists());

    database.prompt("fork", "go on");
    database.write("fork", "c.txt");
    assert_eq!(scan(&sandbox), json!([0, 1]));
    assert_eq!(kinds(&sandbox, "fork"), "fork+tdd prompt file title");
}

#[test]
fn a_compaction_keeps_its_tail_and_a_repeated_prompt_and_pruning_drops_a_file_that_was_read() {
    let sandbox = Sandbox::new();
    add_skill(&sandbox, ".opencode/skills/docs", "docs");
    let database = Database::new(&sandbox, USUAL);
    database.session("s", None, "");
    database.prompt("s", "first");
    database.skill("s", "plan");
    let tail = database.skill("s", "review");
    database.answer("s");
    database.compact("s", false, Some(&tail));
    // This one failed.
    database.message("s", json!({"role": "user"}), &[json!({"type": "compaction"})]);
    database.message("s", json!({"role": "assistant", "summary": true, "error": {}}), &[]);
    database.prompt("s", &typed("tdd", "second"));
    database.compact("s", true, None);
    database.prompt("s", &typed("tdd", "second"));
    let file = ".opencode/skills/docs/SKILL.md";
    database.call("s", "read", json!({"input": {"filePath": file, "limit": 1}}));
    let time = json!({"compacted": database.clock.get() + 500});
    database.call("s", "read", json!({"input": {"filePath": file}, "time": time}));
    database.answer("s");
    scan(&sandbox);
    assert_eq!(
        kinds(&sandbox, "s"),
        "prompt skill skill stop compaction-plan+review prompt skill compaction-review+tdd \
         read skill read stop compaction-docs+tdd"
    );
}

#[test]
fn calls_with_one_id_are_all_found_and_none_is_doubled_whichever_plugin_recorded_them() {
    for names_response in [false, true] {
        let sandbox = Sandbox::new();
        let database = Database::new(&sandbox, USUAL);
        database.session("s", None, "");
        let hook = |mut payload: Value| {
            (payload["session"], payload["directory"]) = (json!("s"), json!(sandbox.project));
            sandbox.hook("opencode", payload);
        };
        for _ in ["first turn", "second turn"] {
            database.clock.update(|time| time.max(jiff::Timestamp::now().as_millisecond()));
            hook(json!({"event": "prompt", "id": database.prompt("s", "go"), "text": "go"}));
            for file in ["a.txt", "b.txt", "a.txt"] {
                let response = Some(database.write("s", file)).filter(|_| names_response);
                let (id, args) = ("call_1", json!({"filePath": file}));
                hook(
                    json!({"event": "after", "tool": "write", "id": id, "response": response, "args": args}),
                );
            }
        }
        let edits = || sandbox.story("s").concat().matches(".txt").count();
        assert!(!names_response || edits() == 6);
        scan(&sandbox);
        assert_eq!(edits(), 6, "{names_response}: {:#?}", sandbox.lines("s"));
    }
}

#[test]
fn the_database_is_where_its_variable_says() {
    for name in ["opencode.db", "work.sqlite", "/elsewhere/history"] {
        let mut sandbox = Sandbox::new();
        let file = match name.strip_prefix('/') {
            Some(name) => sandbox.home.join(name),
            None => sandbox.home.join(".local/share/opencode").join(name),
        };
        sandbox.set("OPENCODE_DB", if name.starts_with('/') { text(&file) } else { name });
        let database = Database::new(&sandbox, text(&file));
        database.session("s", None, "");
        for file in ["a.txt", "b.txt"] {
            database.write("s", file);
            assert_eq!(scan(&sandbox), json!([0, 1]), "{name}");
        }
    }
}

#[test]
fn every_row_that_is_not_understood_is_counted() {
    let sandbox = Sandbox::new();
    let database = Database::new(&sandbox, USUAL);
    database.session("s", None, "");
    let odd = [
        json!({"type": "hologram"}),
        json!(r#"{"type":"text","text":"cut sh"#),
        json!({"type": "tool", "tool": "edit", "state": {"status": "merged"}}),
    ];
    database.message("s", json!({"role": "assistant"}), &odd);
    database.message("s", json!({"role": "narrator"}), &[]);
    database.call("s", "write", json!({"input": {"file": "a.txt"}}));
    database.call("s", "apply_patch", json!({"input": {"patchText": "no patch"}}));
    database.call("s", "skill", json!({"input": {}}));
    database.write("s", "b.txt");
    let output = sandbox.command(&["scan", "--json"]).output().unwrap();
    let scanned: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert!(scanned["problems"].to_string().contains("7 damaged rows"), "{scanned}");
    assert_eq!(scanned["edits"], 1);
}
