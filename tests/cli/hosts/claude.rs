//! Claude Code's hooks, together with the files that the host writes meanwhile.

use std::fs;
use std::io::Write;
use std::time::Duration;

use serde_json::{Value, json};

use super::add_skill;
use crate::support::{Claude, Sandbox, fresh_id};

const TRANSCRIPT: &str = "../.claude/projects/p/s.jsonl";

/// A session with a transcript, in a project where `src/**` needs `tdd`.
struct Session<'s> {
    sandbox: &'s Sandbox,
    hooks: Claude<'s>,
    /// The id of the last row.
    leaf: Value,
}

impl<'s> Session<'s> {
    fn new(sandbox: &'s Sandbox) -> Self {
        rule(sandbox, "tdd");
        let mut hooks = sandbox.claude("s");
        hooks.base["transcript_path"] = json!(sandbox.write(TRANSCRIPT, ""));
        Session { sandbox, hooks, leaf: Value::Null }
    }

    fn row(&mut self, kind: &str, mut row: Value) -> Value {
        let uuid = json!(fresh_id());
        row["parentUuid"] = std::mem::replace(&mut self.leaf, uuid.clone());
        (row["type"], row["uuid"]) = (json!(kind), uuid.clone());
        row["timestamp"] = json!(jiff::Timestamp::now());
        append(self.sandbox, &row.to_string());
        uuid
    }

    fn prompt(&mut self) -> String {
        let reply = self.hooks.prompt("go");
        self.row(
            "user",
            json!({"promptId": self.hooks.base["prompt_id"], "message": {"content": "go"}}),
        );
        reply
    }

    fn answer(&mut self) -> Value {
        self.row("assistant", json!({"message": {"content": [{"type": "text", "text": "Done."}]}}))
    }

    /// Starts a subagent, and then writes its files.
    fn start(&self, id: &str, meta: Value, first_rows: &[Value]) -> Claude<'s> {
        let agent = self.hooks.agent(id);
        agent.send("SubagentStart", json!({}));
        let rows = first_rows.iter().map(|row| format!("{row}\n")).collect::<String>();
        let file = format!("../.claude/projects/p/s/subagents/agent-{id}");
        self.sandbox.write(format!("{file}.jsonl"), rows + "{\"type\":\"attachment\"}\n");
        self.sandbox.write(format!("{file}.meta.json"), meta.to_string());
        agent
    }
}

fn append(sandbox: &Sandbox, row: &str) {
    let file = fs::File::options().append(true).open(sandbox.project.join(TRANSCRIPT));
    file.unwrap().write_all(format!("{row}\n").as_bytes()).unwrap();
}

/// Writes the row which says that at this prompt, `notes` had this backup.
fn back_up(sandbox: &Sandbox, prompt: &Value, backup: &str) {
    let files = json!({"notes": {"backupFileName": backup}});
    let snapshot = json!({"messageId": prompt, "trackedFileBackups": files});
    append(sandbox, &format!(r#"{{"type":"file-history-snapshot","snapshot":{snapshot}}}"#));
}

fn rule(sandbox: &Sandbox, skill: &str) {
    let rule = format!("[[rule]]\npaths = ['src/**']\nskills = ['{skill}']\nenforce = true\n");
    sandbox.write(".skill-audit.toml", rule);
}

fn may_edit(agent: &Claude<'_>) -> bool {
    !agent.edit("src/a.rs").contains("\"deny\"")
}

fn user(text: &str, is_meta: bool) -> Value {
    json!({"type": "user", "isMeta": is_meta, "message": {"content": text}})
}

#[test]
fn a_subagent_that_starts_during_anothers_skill_call_does_not_get_the_skill() {
    let sandbox = Sandbox::new();
    let session = Session::new(&sandbox);
    let first = session.start("a", json!({"description": "One"}), &[user("task", false)]);
    first.call("Skill", json!({"skill": "tdd"}), || {
        assert!(!may_edit(&session.start("b", json!({}), &[user("task", false)])));
        json!({"success": true})
    });
    assert!(may_edit(&first));
    assert_eq!(sandbox.lines("s")[0]["description"], "One");
}

#[test]
fn a_forked_skill_is_written_once_and_before_its_subagents_edits() {
    let sandbox = Sandbox::new();
    let session = Session::new(&sandbox);
    session.hooks.call("Skill", json!({"skill": "tdd"}), || {
        let body = user("Base directory for this skill: /x/tdd", true);
        assert!(may_edit(&session.start("fork", json!({}), &[body])));
        json!({"success": true, "status": "forked", "agentId": "fork"})
    });
    assert_eq!(sandbox.story("s"), ["tdd(tool): src/a.rs"]);
    assert!(!may_edit(&session.hooks));
}

#[test]
fn preloads_are_those_in_the_transcript_or_else_those_that_the_host_would_give() {
    let sandbox = Sandbox::new();
    let session = Session::new(&sandbox);
    let given = user("<command-name>tdd</command-name><skill-format>true</skill-format>", true);
    assert!(may_edit(&session.start("a", json!({}), &[user("task", false), given])));

    _ = ["fine", "off", "typed-only"]
        .map(|name| add_skill(&sandbox, &format!(".claude/skills/{name}"), name));
    sandbox
        .write(".claude/skills/quoted/SKILL.md", "---\ndisable-model-invocation: \"true\"\n---\n");
    let overrides = json!({"skillOverrides": {"off": "off", "typed-only": "user-invocable-only"}});
    sandbox.write(".claude/settings.json", overrides.to_string());
    let manifest = json!({"name": "kit", "agents": ["./team/dev.md"]});
    sandbox.write(".claude/skills/k/.claude-plugin/plugin.json", manifest.to_string());
    let listed = "---\nname: dev\nskills: fine, off, typed-only, quoted, simplify, absent\n---\n";
    sandbox.write(".claude/skills/k/team/dev.md", listed);
    sandbox.claude("no-files").agent("b").send("SubagentStart", json!({"agent_type": "kit:dev"}));
    assert_eq!(sandbox.story("no-files"), ["fine(read):", "simplify(read):"]);
}

#[test]
fn a_compaction_loses_what_it_does_not_put_back_and_the_next_call_says_so() {
    let sandbox = Sandbox::new();
    let mut session = Session::new(&sandbox);
    session.prompt();
    _ = ["tdd", "long", "short"].map(|name| session.hooks.skill(name));
    let call = json!({"type": "tool_use", "id": "c", "name": "Skill", "input": {"skill": "last"}});
    let preserved = [
        session.row("assistant", json!({"message": {"content": [call]}})),
        session.row(
            "user",
            json!({"message": {"content": [{"type": "tool_result", "tool_use_id": "c"}]}}),
        ),
        session.row("user", user("Base directory for this skill: /x/last", true)),
    ];
    session.hooks.skill("last");
    session.hooks.agent("summary").send("SubagentStop", json!({"agent_type": ""}));
    session.hooks.send("SessionStart", json!({"source": "compact"}));
    let metadata = json!({"preservedMessages": {"uuids": preserved}});
    session.row("system", json!({"subtype": "compact_boundary", "compactMetadata": metadata}));
    let skills = json!([{"name": "short"}, {"name": "long"}]);
    let put_back =
        json!({"type": "invoked_skills", "skills": skills, "skillsToReload": ["long", "tdd"]});
    session.row("attachment", json!({"attachment": put_back}));

    assert!(session.hooks.edit("notes.txt").contains("the compaction dropped tdd"));
    assert!(session.hooks.edit("src/a.rs").contains("A compaction dropped it"));
    let lines = sandbox.lines("s");
    let found = lines.iter().find(|line| line["kind"] == "compaction").unwrap();
    let lists = json!([found["lost"], found["cut"], found["kept"]]);
    assert_eq!(lists, json!([["tdd"], ["long"], ["short", "last"]]));
    assert!(lines.iter().all(|line| line["kind"] != "stop"));
}

#[test]
fn each_rewind_is_found_once_also_one_to_the_very_start() {
    let sandbox = Sandbox::new();
    let mut session = Session::new(&sandbox);
    session.prompt();
    session.hooks.skill("plan");
    let before = session.answer();
    for _ in 0..2 {
        session.prompt();
        assert!(!may_edit(&session.hooks));
        session.hooks.skill("tdd");
        session.answer();
        session.prompt();
        assert!(may_edit(&session.hooks));
        session.answer();
        session.leaf = before.clone();
    }
    session.leaf = Value::Null;
    session.prompt();
    assert!(session.hooks.edit("src/a.rs").contains("A rewind dropped it"));
    let rewinds = sandbox.lines("s").into_iter().filter(|line| line["kind"] == "rewind");
    let sizes = rewinds.map(|it| json!([it["turns"].as_array().unwrap().len(), it["lost"]]));
    assert_eq!(Value::from_iter(sizes), json!([[2, ["tdd"]], [3, ["plan", "tdd"]]]));
}

#[test]
fn a_rewind_waits_for_the_backups_that_tell_whether_the_files_were_put_back() {
    for (late_backup, restored) in [(Some("v1"), true), (Some("v2"), false), (None, false)] {
        let sandbox = Sandbox::new();
        let mut session = Session::new(&sandbox);
        session.prompt();
        let before = session.answer();
        session.prompt();
        back_up(&sandbox, &session.leaf, "v1");
        session.hooks.skill("tdd");
        session.answer();
        session.leaf = before;
        session.prompt();
        std::thread::scope(|scope| {
            scope.spawn(|| {
                std::thread::sleep(Duration::from_millis(150));
                late_backup.inspect(|backup| back_up(&sandbox, &session.leaf, backup));
            });
            assert!(session.hooks.edit("src/a.rs").contains("A rewind dropped it"));
        });
        let rewinds = sandbox.lines("s").into_iter().filter(|line| line["kind"] == "rewind");
        let found = Vec::from_iter(rewinds.map(|rewind| rewind["restored"] == true));
        assert_eq!(found, [restored], "{late_backup:?}");
    }
}

#[test]
fn once_the_news_is_in_a_hook_leaves_the_transcript_alone() {
    let sandbox = Sandbox::new();
    let mut session = Session::new(&sandbox);
    session.prompt();
    let notes = || {
        let state = fs::read(sandbox.logs.join("state/sessions/s.json")).unwrap();
        serde_json::from_slice::<Value>(&state).unwrap()["host_notes"].take()
    };
    assert!(notes().is_object());
    session.hooks.skill("tdd");
    assert!(notes().is_null());
}

#[test]
fn a_message_from_a_subagent_starts_no_turn() {
    let sandbox = Sandbox::new();
    rule(&sandbox, "tdd");
    sandbox.write(".skill-audit.toml", sandbox.read(".skill-audit.toml") + "within = 'turn'\n");
    let mut claude = sandbox.claude("s");
    claude.types("tdd", "");
    claude.prompt("<agent-message from=\"a1\">\nhello\n</agent-message>");
    assert!(may_edit(&claude));
    claude.prompt("<agent-messages> is a tag that I want");
    assert!(!may_edit(&claude));
}

#[test]
fn a_skill_is_one_skill_under_its_folders_name_and_its_declared_name() {
    let sandbox = Sandbox::new();
    add_skill(&sandbox, ".claude/skills/bump", "cut-version");
    for (ruled, called) in [("bump", "cut-version"), ("cut-version", "bump")] {
        rule(&sandbox, ruled);
        let claude = sandbox.claude(ruled);
        assert_eq!(claude.send("SessionStart", json!({})), "");
        assert!(!may_edit(&claude));
        claude.skill(called);
        assert!(may_edit(&claude));
        sandbox.ok(&["check", ruled]);
    }
    let skills = sandbox.json(&["skills", "--json", "--host", "claude"]);
    assert_eq!(json!([skills[0]["name"], skills[0]["total"], skills[1]]), json!(["bump", 2, null]));
}

#[test]
fn a_bundled_skill_is_not_called_missing() {
    let sandbox = Sandbox::new();
    rule(&sandbox, "simplify");
    assert_eq!(sandbox.claude("s").send("SessionStart", json!({})), "");
    assert!(!sandbox.claude("s").edit("src/a.rs").contains("not to be installed"));
}

#[test]
fn plans_and_memory_in_the_project_are_scratch() {
    let sandbox = Sandbox::new();
    sandbox.write(".claude/settings.json", r#"{"plansDirectory": "./docs/plans"}"#);
    let files = ["docs/plans/a.md", ".claude/agent-memory/x/a.md", "docs/a.md", "docs/plans/a.rs"];
    _ = files.map(|file| sandbox.claude("s").edit(file));
    sandbox.write(".claude/settings.local.json", r#"{"plansDirectory": "."}"#);
    sandbox.claude("s").edit("README.md");
    let scratch = Vec::from_iter(sandbox.events("s").iter().map(|edit| edit["scratch"] == true));
    assert_eq!(scratch, [true, true, false, false, false]);
}

#[test]
fn a_grant_lets_bookkeeping_run_and_judges_a_skills_inline_command() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["guard", "grant", "--scopes", "readonly"]);
    let ask = |event, tool, input| {
        sandbox.claude("s").send(event, json!({"tool_name": tool, "tool_input": input}))
    };
    for tool in
        ["SubagentHandback", "ScheduleWakeup", "Workflow", "EnterWorktree", "ReadMcpResourceTool"]
    {
        assert_eq!(ask("PreToolUse", tool, json!({})), "", "{tool}");
    }
    assert!(ask("PreToolUse", "ExitWorktree", json!({"discard_changes": true})).contains("deny"));
    for input in [json!({"command": "git push"}), json!("not valid")] {
        let reply: Value =
            serde_json::from_str(&ask("PreSkillShellCommand", "Bash", input)).unwrap();
        assert_eq!(reply["hookSpecificOutput"]["hookEventName"], "PreSkillShellCommand");
        assert_eq!(reply["hookSpecificOutput"]["permissionDecision"], "deny");
    }
}
