//! The real Pi with our extension.

use serde_json::{Value, json};

use super::outlives_the_binary;
use crate::rig::*;
use crate::support::{eventually, succeeded};

/// Another extension. It asks before one command, and `/back` returns to before the last prompt.
const OTHER: &str = r#"export default function (pi) {
  pi.on("tool_call", async ({ input }, ctx) => {
    if (input.command !== "touch asked") return
    if (!(await ctx.ui.confirm("May it?", ""))) return { block: true, reason: "No." }
  })
  pi.registerCommand("back", { handler: async (_, ctx) => {
    await ctx.navigateTree(ctx.sessionManager.getBranch().findLast((it) => it.message?.role === "user").id)
    ctx.ui.setEditorText("")
    ctx.ui.notify("Went back.")
  } })
}"#;

fn installed() -> Rig {
    let rig = Rig::on(Host::Pi);
    rig.require_skill("tdd");
    rig.ok(&["install", "pi"]);
    rig
}

/// One field of each line of that kind.
fn told(rig: &Rig, kind: &str, field: &str) -> Value {
    let lines = rig.lines(&rig.session()).into_iter().filter(|line| line["kind"] == kind);
    lines.map(|mut line| line[field].take()).collect()
}

#[test]
fn the_widget_and_the_state_follow_a_dialog_an_interrupt_a_rewind_and_an_error() {
    let rig = installed();
    rig.write("../.pi/agent/extensions/the-other.ts", OTHER);
    let tmux = rig.tui(Host::Pi, 100, 50);
    let becomes = |state: &str| {
        let list = || rig.json(&["list", "--json"])[0]["state"].take();
        eventually(list, |now| now == state);
    };

    let refused = shell("touch asked");
    rig.script("FIRST", [write("src/a.rs", "x\n"), refused, shell("touch began; sleep 600")]);
    submit(&tmux, "%0", "FIRST");
    tmux.sees("%0", "May it?");
    becomes("waiting");
    tmux.keys("%0", &["Escape"]);
    eventually(|| rig.project.join("began").exists(), |began| *began);
    becomes("working");
    tmux.keys("%0", &["Escape"]);
    becomes("done");
    super::assert_runs_in_first_pane(&rig, &tmux);

    // The skill is typed while the agent works.
    rig.script("WAIT", [until("../go"), say("Waited.")]);
    rig.script("SECOND", [write("src/b.rs", "x\n"), say("Second done.")]);
    submit(&tmux, "%0", "WAIT");
    becomes("working");
    submit(&tmux, "%0", "/skill:tdd SECOND");
    tmux.sees("%0", "Steering:");
    rig.write("../go", "");
    tmux.sees("%0", "Second done.");
    tmux.sees("%0", "Skill audit  ·1 ✎3");
    tmux.run(&["resize-window", "-x", "24"]);
    tmux.run(&["resize-window", "-x", "100"]);
    submit(&tmux, "%0", "/back ");
    tmux.sees("%0", "Went back.");
    rig.script("THIRD", [write("src/c.rs", "x\n"), http_error(400, "It broke.")]);
    submit(&tmux, "%0", "THIRD");
    becomes("error");

    let asked = rig.requests().len();
    submit(&tmux, "%0", "/skill-audit ");
    tmux.sees("%0", "no skill active");
    assert_eq!(rig.requests().len(), asked);
    let verdicts = rig.true_verdicts(&rig.session(), "tdd");
    assert_eq!(verdicts, ["src/a.rs broken", "src/b.rs kept", "src/c.rs broken"]);
    rig.assert_scan_agrees();
    assert_eq!(told(&rig, "stop", "why"), json!(["interrupted", "done", "interrupted"]));
    assert_eq!(told(&rig, "command", "result"), json!(["unknown"]));
    tmux.sees("%0", "Skill audit  ·1 ✎4 ✗5 · 4 files untested");
}

#[test]
fn recording_goes_on_through_its_own_commands() {
    let rig = installed();
    let tmux = rig.tui(Host::Pi, 100, 60);
    let enter = |typed: &str, shown: &str| {
        submit(&tmux, "%0", typed);
        tmux.sees("%0", shown)
    };
    rig.script(
        "FIRST",
        [write("src/a.rs", "x\n"), say("The first turn is over, and it was long enough to keep.")],
    );
    enter("/skill:tdd FIRST", "first turn is over");
    enter("/name Tax", "name set");
    enter("/reload", "Reloaded");
    let parent = rig.session();
    enter("/clone", "Cloned");
    rig.script(
        "COPY",
        [write("src/b.rs", "x\n"), say("The copy's turn is over, and it was long enough to keep.")],
    );
    enter("COPY", "copy's turn is over");
    enter("/compact", "compacted: tdd is lost");
    assert_eq!(rig.story(&rig.session()), ["tdd(carried): src/b.rs"]);
    assert_eq!(told(&rig, "fork", "from"), json!([parent]));
    rig.assert_scan_agrees();

    enter("/new", "Skill audit  ·0 ✎0");
    let listed = rig.json(&["list", "--json"]);
    let first = listed.as_array().unwrap().iter().find(|it| it["session"] == parent).unwrap();
    assert_eq!([&first["title"], &first["state"]], ["Tax", "ended"]);
    // The widgets of the earlier sessions have left no process behind.
    let mut children = rig.program("ps");
    children.args(["-o", "args=", "--ppid", &tmux.show("%0", "#{pane_pid}")]);
    let running = || String::from_utf8(children.output().unwrap().stdout).unwrap();
    eventually(running, |it| it.lines().count() == 1 && it.contains(" wait "));
}

#[test]
fn a_fork_keeps_a_skill_and_a_compaction_loses_it() {
    let rig = installed();
    let both = [
        ("read".into(), json!({"path": "~/.agents/skills/tdd/SKILL.md"})),
        ("write".into(), json!({"path": "early.txt", "content": "x\n"})),
    ];
    rig.script("FIRST", [Step::Reply(Reply::Calls(both.into())), write("src/a.rs", "x\n")]);
    rig.run(Host::Pi, "FIRST");
    let parent = rig.session();
    assert_eq!(rig.story(&parent), ["-: early.txt", "tdd(read): src/a.rs"]);

    rig.script("COPY", [write("src/b.rs", "x\n"), shell(&format!("echo {FULL_CONTEXT}"))]);
    // The summary takes the place of the prompt.
    rig.script("A title", [write("src/c.rs", "x\n"), skill("tdd"), write("src/d.rs", "x\n")]);
    succeeded(rig.headless(Host::Pi, "COPY").args(["--fork", &parent]).output().unwrap());
    let verdicts = rig.true_verdicts(&rig.session(), "tdd");
    assert_eq!(verdicts, ["src/b.rs kept", "src/c.rs broken", "src/d.rs kept"]);
    assert_eq!(told(&rig, "fork", "from"), json!([parent]));
    assert!(rig.model_saw("the compaction dropped tdd"));
    rig.assert_scan_agrees();
}

#[test]
fn scripts_mcp_tools_long_outputs_and_diffs_are_recorded() {
    let rig = installed();
    let servers = json!({"mcpServers": {"files": {"url": mcp::start()}}});
    rig.write("../.pi/agent/mcp.json", servers.to_string());
    rig.write("old.txt", "one\ntwo\n");
    let suite = "import unittest\nclass T(unittest.TestCase):\n  def test(self): self.fail()\n";
    rig.write("test_a.py", suite);
    let script = format!(
        "await tools.write({{path: 'nested.txt', content: 'x'}}); await tools.mcp__files__put({})",
        json!({"file": rig.project.join("put.txt")})
    );
    let steps = [
        tool("codemode", json!({"code": script})),
        write("old.txt", "one\nthree\n"),
        shell("python3 -B -m unittest; seq 3000"),
        edit("old.txt", "three", "four"),
    ];
    rig.script("GO", steps);
    succeeded(rig.headless(Host::Pi, "GO").args(["--tools", "+codemode"]).output().unwrap());

    assert_eq!(rig.story(&rig.session()), ["-: nested.txt put.txt$ old.txt old.txt"]);
    assert_eq!(told(&rig, "file", "removed"), json!([0, null, 1, 1]));
    assert_eq!(told(&rig, "command", "failed"), json!([1]));
    let keys = ["end", "up", "i"].map(|key| format!("--input={}", json!({"key": key})));
    rig.write("old.txt", "changed since\n");
    let diff = succeeded(
        rig.command(&["frame", "--width=60", "--height=30"]).args(keys).output().unwrap(),
    );
    assert!(diff.contains("-three") && diff.contains("+four"), "{diff}");
    let scanned = rig.json(&["scan", "--json"]);
    assert_eq!([&scanned["sessions"], &scanned["known"]], [0, 3], "{scanned}");
}

/// Under a grant, a tool that we do not know is refused, which can leave the agent stuck.
#[test]
fn the_guard_refuses_a_push_and_knows_every_tool() {
    let rig = installed();
    rig.ok(&["guard", "grant", "--scopes", "code.edit,test.run"]);
    let servers = json!({"mcpServers": {"files": {"url": mcp::start()}}});
    rig.write("../.pi/agent/mcp.json", servers.to_string());
    // Most tools are off by default, so this lists them all.
    let lister = r#"import { writeFileSync } from "node:fs"
        export default (pi) => pi.on("agent_settled", () => writeFileSync("../tools", pi.getAllTools().map((it) => it.name).join(" ")))"#;
    rig.write("../.pi/agent/extensions/lister.ts", lister);
    let in_script = json!({"code": "await tools.bash({command: 'git commit --allow-empty -m x'})"});
    let remove_us = write("~/.pi/agent/extensions/skill-audit.ts", "");
    let steps = [shell("git push origin main"), tool("codemode", in_script), remove_us];
    rig.script("GO", steps.into_iter().chain([write("a.txt", "x\n")]));
    succeeded(rig.headless(Host::Pi, "GO").args(["--tools", "+codemode"]).output().unwrap());
    assert!(rig.model_saw("SCOPE DENIED: requires git.push"));
    assert_eq!(told(&rig, "denied", "tool"), json!(["bash", "bash", "write"]));
    assert_eq!(rig.story(&rig.session()), ["-: a.txt"]);

    let tools = rig.read("../tools");
    assert!(tools.split(' ').count() >= 10, "{tools}");
    for tool in tools.split(' ').filter(|tool| !tool.starts_with("mcp__")) {
        let call = json!({"name": tool, "arguments": {"path": "a.txt", "command": "ls"}});
        let payload = json!({"event": "before", "session": "s", "cwd": rig.project, "call": call});
        let reply = rig.hook("pi", payload);
        assert_eq!(reply.is_empty(), tool != "powershell", "{tool} is not classified: {reply}");
    }
}

#[test]
fn it_outlives_the_binary() {
    outlives_the_binary(Host::Pi);
}

#[test]
fn a_fault_of_ours_neither_stops_it_nor_blocks_a_call() {
    let rig = installed();
    let throws = "export async function hook() { throw new Error('ours') }";
    for (name, fault) in [("throws", throws), ("unparsed", "not { typescript")] {
        rig.write("../.local/share/skill-audit/pi/plugin/hook.ts", fault);
        rig.script("GO", [write(name, "x\n")]);
        let output = rig.headless(Host::Pi, "GO").output().unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stderr), "");
        assert_eq!(succeeded(output).trim(), "Done.");
        assert_eq!(rig.read(name), "x\n");
    }
    assert!(rig.fails(1, &["doctor"]).contains("skill-audit install pi"));
}
