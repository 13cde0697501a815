//! Codex's rollouts, in `scan` and as the hooks follow them.

use std::io::Write;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::{send, skills, with_two_skills};
use crate::support::Sandbox;

const PARENT: &str = "00000000-0000-7000-8000-00000000000a";
const CHILD: &str = "00000000-0000-7000-8000-00000000000b";

fn row(kind: &str, payload: Value) -> Value {
    json!({"timestamp": "2026-07-01T10:00:00.000Z", "type": kind, "payload": payload})
}

fn meta(id: &str, mut fields: Value) -> Value {
    (fields["id"], fields["cwd"]) = (json!(id), json!("/home/dev/app"));
    row("session_meta", fields)
}

fn started(turn: &str) -> Value {
    row("event_msg", json!({"type": "task_started", "turn_id": turn}))
}

fn asked(text: &str) -> Value {
    row("event_msg", json!({"type": "user_message", "message": text}))
}

fn given(skill: &str) -> Value {
    let content = json!([{"type": "input_text", "text": format!("<skill>\n<name>{skill}</name>")}]);
    row("response_item", json!({"type": "message", "role": "user", "content": content}))
}

fn patched(name: &str) -> Value {
    let changes = json!({format!("/home/dev/app/{name}"): {"type": "add", "content": "x\n"}});
    let id = format!("call_of_{name}");
    row(
        "event_msg",
        json!({"type": "patch_apply_end", "call_id": id, "success": true, "changes": changes}),
    )
}

fn script(id: &str, source: &str) -> Value {
    row(
        "response_item",
        json!({"type": "custom_tool_call", "name": "exec", "call_id": id, "input": source}),
    )
}

fn output(id: &str, text: &str) -> Value {
    let output = json!([{"type": "input_text", "text": text}]);
    row(
        "response_item",
        json!({"type": "custom_tool_call_output", "call_id": id, "output": output}),
    )
}

/// Writes a rollout whose rows are a second apart, on this day of the month.
fn rollout(sandbox: &Sandbox, day: u8, thread: &str, rows: &[Value]) -> PathBuf {
    let rows = rows.iter().cloned().enumerate().map(|(second, mut row)| {
        row["timestamp"] = json!(format!("2026-07-0{day}T10:00:{second:02}.000Z"));
        format!("{row}\n")
    });
    sandbox.write(format!("../.codex/sessions/rollout-{thread}.jsonl"), rows.collect::<String>())
}

fn problems(sandbox: &Sandbox) -> Vec<Value> {
    let scanned = sandbox.json(&["scan", "--json"]);
    scanned["problems"].as_array().unwrap().iter().map(|it| it["reason"].clone()).collect()
}

/// The log as `kind`, with the name, the file's name or the skills that were lost or kept.
fn logged(sandbox: &Sandbox, session: &str) -> String {
    let line = |event: &Value| {
        let about = [&event["name"], &event["path"], &event["lost"][0], &event["kept"][0]];
        let about = about.into_iter().find_map(Value::as_str).unwrap_or("-");
        format!("{} {}", event["kind"].as_str().unwrap(), about.rsplit('/').next().unwrap())
    };
    sandbox.events(session).iter().map(line).collect::<Vec<_>>().join(", ")
}

#[test]
fn a_script_that_reads_a_skill_counts_where_its_command_has_no_item() {
    let sandbox = Sandbox::new();
    let read = |name| {
        format!("text(await tools.exec_command({{cmd: \"cat .agents/skills/{name}/SKILL.md\"}}))")
    };
    let rows = [
        meta(PARENT, json!({})),
        started("t1"),
        script("c1", &read("missing")),
        output("c1", "No such file"),
        script("c2", &read("tidy")),
        output("c2", "---\nname: tidy\n---\n"),
        patched("a.rs"),
    ];
    rollout(&sandbox, 1, PARENT, &rows);
    assert_eq!(problems(&sandbox), [""; 0]);
    assert_eq!(sandbox.story(PARENT), ["tidy(read): /home/dev/app/a.rs"]);
}

#[test]
fn rows_that_a_fork_or_a_subagent_copied_count_once() {
    let spawn = json!({"subagent": {"thread_spawn": {"parent_thread_id": PARENT}}});
    for (source, has_turn_ids) in [(json!("cli"), true), (json!("cli"), false), (spawn, true)] {
        let sandbox = Sandbox::new();
        let turn =
            |id, rest: &[Value]| [&[started(id)][..usize::from(has_turn_ids)], rest].concat();
        let first = turn("t1", &[asked("$tidy go"), given("tidy"), patched("a.rs")]);
        let parent = [vec![meta(PARENT, json!({}))], first].concat();
        rollout(&sandbox, 1, PARENT, &parent);
        let child = meta(CHILD, json!({"forked_from_id": PARENT, "source": source}));
        let own = turn("t2", &[asked("more"), patched("b.rs")]);
        rollout(&sandbox, 2, CHILD, &[vec![child], parent, own].concat());
        assert_eq!(problems(&sandbox), [""; 0]);
        let expected = match source.is_object() {
            true => ["skill tidy, file a.rs, file b.rs", ""],
            false => ["skill tidy, file a.rs", "fork tidy, file b.rs"],
        };
        assert_eq!([PARENT, CHILD].map(|session| logged(&sandbox, session)), expected);
    }
}

#[test]
fn a_scan_counts_what_it_could_not_pair_or_understand() {
    let sandbox = Sandbox::new();
    let base = json!({"thread_id": PARENT, "end_ordinal_exclusive": 9});
    let rows = [
        meta(CHILD, json!({"forked_from_id": PARENT, "history_base": base})),
        started("t1"),
        script("lost", "1"),
        output("stray", "1"),
        script("c1", "tools.exec_command(make('SKILL.md'))"),
        output("c1", ""),
        row("from_the_future", json!({})),
        row("event_msg", json!({"type": "patch_apply_end", "success": true})),
        started("t2"),
        patched("a.rs"),
        script("still running", "1"),
    ];
    rollout(&sandbox, 1, CHILD, &rows);
    let expected = [
        "skipped 1 damaged row",
        "skipped 1 call with no result",
        "skipped 1 result with no call",
        "skipped 1 script whose commands could not be told",
        "skipped 1 row of an unknown kind",
        "the rollout that it goes on from is gone",
    ];
    assert_eq!(problems(&sandbox), expected);
    assert_eq!(logged(&sandbox, CHILD), "fork -, file a.rs");
}

#[test]
fn the_hooks_read_each_new_row_once_and_none_from_before_their_time() {
    let sandbox = with_two_skills();
    let path = rollout(&sandbox, 1, "s1", &[meta("s1", json!({})), given("old"), started("t1")]);
    let hook = |event, added: &str, mut fields: Value| {
        let mut file = std::fs::File::options().append(true).open(&path).unwrap();
        file.write_all(added.as_bytes()).unwrap();
        fields["transcript_path"] = json!(path);
        send(&sandbox, event, fields);
    };
    hook("UserPromptSubmit", "", json!({"prompt": "$a $b", "turn_id": "t1"}));
    let skill = format!("{}\n{}\n", asked("$a $b"), given("b"));
    let (start, end) = skill.split_at(skill.len() - 20);
    hook("Stop", start, json!({}));
    assert_eq!(skills(&sandbox), [""; 0]);
    hook("Stop", end, json!({}));
    let undone = row("event_msg", json!({"type": "thread_rolled_back", "num_turns": 1}));
    let prompt = json!({"prompt": "again", "turn_id": "t2"});
    hook("UserPromptSubmit", &format!("{undone}\n{}\n", started("t2")), prompt);
    let left = json!({"replacement_history": [given("a")["payload"]]});
    let rows = format!("{}\n{}\n{}\n", given("a"), given("b"), row("compacted", left));
    hook("SessionStart", &rows, json!({"source": "compact"}));
    assert_eq!(logged(&sandbox, "s1"), "skill b, rewind b, skill a, skill b, compaction b");
}

#[test]
fn without_a_rollout_the_hook_alone_tells_of_a_compaction() {
    let sandbox = with_two_skills();
    super::prompt(&sandbox, "$a");
    send(&sandbox, "SessionStart", json!({"source": "compact", "transcript_path": null}));
    assert_eq!(logged(&sandbox, "s1"), "skill a, compaction a");
}

#[test]
fn an_older_rollout_gives_each_command_its_result_and_an_item_wins_over_a_call() {
    let sandbox = Sandbox::new();
    let call = |id, name, arguments: Value| {
        let arguments = arguments.to_string();
        row(
            "response_item",
            json!({"type": "function_call", "name": name, "call_id": id, "arguments": arguments}),
        )
    };
    let run = |id, command| call(id, "exec_command", json!({"cmd": command}));
    let running = "Process running with session ID 7\nOutput:\nFAILED (failures=1)\n";
    let item =
        json!({"type": "CommandExecution", "id": "c6", "command": ["go", "test"], "exit_code": 0});
    let rows = [
        meta(PARENT, json!({})),
        started("t1"),
        run("c1", "pytest"),
        output("c1", running),
        call("c2", "write_stdin", json!({"session_id": 7})),
        output("c2", "Process exited with code 1\nOutput:\n1 failed in 0.1s\n"),
        run("c3", "git push"),
        output("c3", "exec command rejected by user"),
        script("c4", "text((await tools.exec_command({cmd: 'cargo test'})).output.slice(0, 9))"),
        output("c4", "Script completed"),
        run("c5", "npm test"),
        output("c5", "Process running with session ID 8\nOutput:\n"),
        started("t2"),
        run("c6", "go test"),
        output("c6", "Process running with session ID 9\nOutput:\n"),
        started("t3"),
        row("event_msg", json!({"type": "item_completed", "turn_id": "t2", "item": item})),
    ];
    rollout(&sandbox, 1, PARENT, &rows);
    assert_eq!(problems(&sandbox), [""; 0]);
    let commands = sandbox.json(&["report", PARENT, "--json"])["commands"].take();
    let found: Value =
        commands.as_array().unwrap().iter().map(|it| json!([it["label"], it["result"]])).collect();
    let expected = [
        ["pytest", "fail"],
        ["cargo test", "unknown"],
        ["npm test", "unknown"],
        ["go test", "pass"],
    ];
    assert_eq!(found, json!(expected));
}

#[test]
fn without_items_a_commands_result_comes_from_its_output_alone() {
    let sandbox = Sandbox::new();
    for (id, output) in [("1", "1 failed in 0.1s"), ("2", "")] {
        let input = json!({"command": "pytest"});
        let call = json!({"tool_name": "Bash", "tool_use_id": id, "tool_input": input, "tool_response": output});
        send(&sandbox, "PostToolUse", call);
    }
    let commands = sandbox.json(&["report", "s1", "--json"])["commands"].take();
    assert_eq!([&commands[0]["result"], &commands[1]["result"]], ["fail", "unknown"]);
}
