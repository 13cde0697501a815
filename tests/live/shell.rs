//! Shell changes that only the real hosts can show: calls that fail, are cut short or never end.

use serde_json::json;

use crate::rig::*;
use crate::support::{eventually, succeeded};

fn installed(host: Host) -> Rig {
    let rig = Rig::new();
    rig.ok(&["install", host.name()]);
    rig
}

#[test]
fn a_command_that_fails_after_writing_counts_on_every_host() {
    for host in Host::MAIN {
        let rig = installed(host);
        rig.write("old.txt", "one\n");
        rig.script("GO", [shell("mv old.txt new.txt; exit 3"), shell("ls")]);
        rig.run(host, "GO");
        assert_eq!(rig.story(&rig.session()), ["-: new.txt$ old.txt$"], "{host:?}");
    }
}

#[test]
fn a_file_that_an_mcp_tool_writes_counts_on_every_host() {
    let url = mcp::start();
    for host in Host::MAIN {
        let mut rig = installed(host);
        let input = json!({"file": rig.project.join("put.txt")});
        let (call, flags) = match host {
            Host::Claude => {
                let config = json!({"mcpServers": {"files": {"type": "http", "url": url}}});
                let allow = "--allowedTools=mcp__files__put".into();
                (tool("mcp__files__put", input), vec![format!("--mcp-config={config}"), allow])
            }
            Host::Codex => {
                let server =
                    format!("url='{url}', required=true, default_tools_approval_mode='approve'");
                let script = format!("text(await tools.mcp__files__put({input}));");
                (
                    tool("exec", script.into()),
                    vec![format!("--config=mcp_servers.files={{{server}}}")],
                )
            }
            _ => {
                let config = json!({"mcp": {"files": {"type": "remote", "url": url}}});
                rig.set("OPENCODE_CONFIG_CONTENT", &config.to_string());
                (tool("files_put", input), Vec::new())
            }
        };
        rig.script("GO", [call, write("next.txt", "one\n")]);
        succeeded(rig.headless(host, "GO").args(flags).output().unwrap());
        assert_eq!(rig.story(&rig.session()), ["-: put.txt$ next.txt"], "{host:?}");
        let counts = &rig.json(&["report", &rig.session(), "--json"])["counts"];
        assert_eq!(counts.get("untracked"), None, "{host:?}");
    }
}

#[test]
fn codex_reports_no_end_of_a_failed_patch_a_here_document_or_a_slow_command() {
    let rig = installed(Host::Codex);
    rig.write("file", "");
    let failing = patch("*** Add File: first.txt\n+one\n*** Add File: file/second.txt\n+two\n");
    let here =
        "apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: here.txt\n+x\n*** End Patch\nEOF";
    let slow =
        r#"await tools.exec_command({cmd: "touch slow.txt; sleep 60", yield_time_ms: 250});"#;
    rig.script("GO", [failing, shell(here), tool("exec", slow.into()), until("slow.txt")]);
    rig.run(Host::Codex, "GO");
    let session = rig.session();
    assert_eq!(rig.story(&session), ["-: first.txt here.txt slow.txt$"]);
    assert_eq!(rig.json(&["report", &session, "--json"])["counts"]["untracked"], 1);
}

#[test]
fn a_command_that_the_user_interrupts_in_claude_code_counts() {
    let rig = installed(Host::Claude);
    rig.script("GO", [shell("touch begun.txt; tail -f begun.txt")]);
    let tmux = rig.tui(Host::Claude, 100, 30);
    submit(&tmux, "%0", "GO");
    eventually(|| rig.project.join("begun.txt").exists(), |begun| *begun);
    tmux.keys("%0", &["Escape"]);
    let list = || rig.json(&["list", "--json"]);
    eventually(list, |list| list[0]["counts"]["files"] == 1);
    assert_eq!(rig.story(&rig.session()), ["-: begun.txt$"]);
}

#[test]
fn a_file_that_a_skills_inline_command_writes_counts_in_claude_code() {
    for (prompt, source) in [("GO", "tool"), ("/shelly", "prompt")] {
        let rig = installed(Host::Claude);
        let text =
            "---\nname: shelly\ndescription: Runs.\nallowed-tools: Bash\n---\n!`touch ran.txt`\n";
        rig.write("../.claude/skills/shelly/SKILL.md", text);
        rig.script("GO", [skill("shelly")]);
        rig.run(Host::Claude, prompt);
        assert_eq!(rig.story(&rig.session()), [format!("shelly({source}): ran.txt$")]);
    }
}
