//! The pane through `frame` and `wait`: its pinned looks, its keys, and which session it follows.

mod board;
mod evidence;

use std::process::{Child, Stdio};

use serde_json::{Value, json};

use crate::support::{Sandbox, eventually, snapshot, text};
use crate::viewers::fixture;

/// A session with every kind of row, in `~/Web`, which has a rule.
fn busy() -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.project = sandbox.home.join("Web");
    sandbox
        .write(".skill-audit.toml", "[[rule]]\npaths = ['db/']\nskills = ['pack:safe-migrations']");
    sandbox.git(&["init", "-q"]);
    sandbox.write(
        sandbox.log("f3a91c2e"),
        fixture("f3a91c2e").replace("/home/dev", text(&sandbox.home)),
    );
    sandbox
}

/// An embedder: keeps the state, and sends inputs.
struct Embedder<'s> {
    sandbox: &'s Sandbox,
    size: [String; 2],
    frame: Value,
}

impl<'s> Embedder<'s> {
    fn new(sandbox: &'s Sandbox, width: u16, height: u16) -> Self {
        Embedder {
            sandbox,
            size: [width, height].map(|n| n.to_string()),
            frame: json!({"state": ""}),
        }
    }

    fn send(&mut self, inputs: &[Value]) -> String {
        let state = self.frame["state"].as_str().unwrap();
        let mut args = vec![
            "frame",
            "--json",
            "--width",
            &self.size[0],
            "--height",
            &self.size[1],
            "--state",
            state,
        ];
        let inputs: Vec<String> = inputs.iter().map(|input| format!("--input={input}")).collect();
        args.extend(inputs.iter().map(String::as_str));
        self.frame = self.sandbox.json(&args);
        let row = |row: &Value| {
            let spans =
                row["spans"].as_array().unwrap().iter().map(|span| span["text"].as_str().unwrap());
            format!(
                "{}{}\n",
                spans.collect::<String>(),
                if row["selected"] == true { " <" } else { "" }
            )
        };
        self.frame["rows"].as_array().unwrap().iter().map(row).collect()
    }

    /// Keys by name, between spaces. The selected row ends in ` <`.
    fn keys(&mut self, keys: &str) -> String {
        self.send(&keys.split_whitespace().map(|key| json!({"key": key})).collect::<Vec<_>>())
    }

    fn selected(&mut self, keys: &str) -> String {
        self.keys(keys).lines().find(|row| row.ends_with(" <")).unwrap_or_default().to_owned()
    }

    fn focus(&mut self, focus: Value) -> Value {
        self.send(&[json!({"focus": focus})]);
        self.frame["session"].clone()
    }

    fn wait(&self) -> Child {
        let cursor = self.frame["cursor"].as_str().unwrap();
        self.sandbox.command(&["wait", "--since", cursor]).stdout(Stdio::piped()).spawn().unwrap()
    }
}

fn ends(mut wait: Child) {
    eventually(|| wait.try_wait().unwrap().is_some(), |ended| *ended);
    assert!(wait.wait().unwrap().success());
}

#[test]
fn the_pane_is_pinned_at_each_width_in_each_icon_set() {
    let mut sandbox = busy();
    for icons in ["default", "emoji", "ascii"] {
        sandbox.set("SKILL_AUDIT_ICONS", icons);
        for width in ["12", "20", "40", "80"] {
            let open = sandbox.ok(&["frame", "--width", width]);
            let clicks = [19, 11, 2].map(|row| format!("--input={{\"click\":{row}}}"));
            let folded =
                sandbox.ok(&["frame", "--width", width, &clicks[0], &clicks[1], &clicks[2]]);
            snapshot(&format!("pane/{icons}-{width}.txt"), &format!("{open}\n{folded}"));
        }
    }
}

#[test]
fn each_view_is_pinned() {
    let sandbox = busy();
    for (name, keys) in [
        ("newest", ""),
        ("help", "?"),
        ("skill-detail", "g j j j j i"),
        ("edit-detail", "n enter"),
        ("flagged", "f"),
        ("filter", "/ T o k"),
        ("files", "v"),
        ("file-detail", "v n i"),
        ("branch", "b"),
    ] {
        if name == "branch" {
            // This view shows only the edits that git still has as changes.
            sandbox.git(&["checkout", "-qb", "auth-tokens"]);
            let wrote = |it: &&Value| it["kind"] == "file" && it["change"] != "delete";
            for edit in sandbox.events("f3a91c2e").iter().filter(wrote) {
                sandbox.write(edit["path"].as_str().unwrap(), "a line\n");
            }
        }
        let shown = [30, 60].map(|width| Embedder::new(&sandbox, width, 20).keys(keys));
        snapshot(&format!("pane/view-{name}.txt"), &shown.join("\n"));
    }
    snapshot("pane/view-waiting.txt", &Embedder::new(&Sandbox::new(), 30, 12).keys(""));
}

#[test]
fn the_json_of_a_frame_is_pinned() {
    let sandbox = busy();
    let mut pane = Embedder::new(&sandbox, 40, 6);
    pane.keys("N e q");
    let mut frame = pane.frame;
    for opaque in ["state", "cursor"] {
        assert!(std::mem::replace(&mut frame[opaque], json!("(opaque)")).is_string());
    }
    let pretty = format!("{frame:#}\n").replace(text(&sandbox.home), "/home/dev");
    snapshot("pane/frame.json", &pretty.replace(crate::support::BIN, "/usr/bin/skill-audit"));
}

#[test]
fn it_sticks_to_the_newest_row_until_the_user_scrolls() {
    let sandbox = Sandbox::new();
    let claude = sandbox.claude("s");
    claude.skill("tdd");
    (0..20).for_each(|n| drop(claude.edit(format!("f{n}"))));
    let mut pane = Embedder::new(&sandbox, 40, 10);
    let stuck = pane.keys("");
    assert!(stuck.contains("f19") && stuck.contains("▼ tdd") && !stuck.contains("f9"), "{stuck}");
    assert!(pane.selected("k").contains("f18"));
    claude.edit("later");
    assert!(!pane.keys("").contains("later"));
    assert!(pane.keys("G").contains("later"));
    assert!(!pane.send(&[json!({"wheel": -3})]).contains("later"));
    assert!(pane.keys("pageup pageup pageup").contains("f0"));
    pane.keys("pagedown pagedown pagedown pagedown");
    claude.edit("latest");
    assert!(pane.keys("").contains("latest"));
}

#[test]
fn the_newest_row_is_not_the_last_while_a_subagent_has_its_own_run() {
    let sandbox = Sandbox::new();
    let (claude, subagent) = (sandbox.claude("s"), sandbox.claude("s").agent("sub"));
    claude.skill("main");
    subagent.skill("own");
    (0..12).for_each(|n| drop(subagent.edit(format!("f{n}"))));
    claude.edit("newest");
    assert!(Embedder::new(&sandbox, 40, 10).keys("").contains("newest"));
}

#[test]
fn keys_fold_and_jump_between_flags_through_folds() {
    let sandbox = busy();
    let mut pane = Embedder::new(&sandbox, 40, 12);
    assert_eq!(pane.selected("h"), "  ▶ 16:00 (1) <");
    assert!(pane.selected("h").starts_with("▶ ! no skill"));
    assert!(pane.selected("n").contains("denied"));
    assert!(pane.selected("n").contains("db/007.sql"));
    assert!(pane.selected("n").contains("denied"));
    assert!(pane.selected("N h h").starts_with("▶ opencode (1) ✗1"));
    assert!(pane.selected("l").starts_with("▼ opencode"));
    assert!(pane.keys("g D").ends_with("select a file first\n"));
}

#[test]
fn no_change_after_a_frame_is_missed_by_wait() {
    let sandbox = Sandbox::new();
    let (mut pane, claude) = (Embedder::new(&sandbox, 40, 10), sandbox.claude("s"));
    let changes: [&dyn Fn(); 5] = [
        &|| drop(claude.send("SessionStart", json!({}))),
        &|| drop(claude.edit("a")),
        &|| drop(sandbox.write(".skill-audit.toml", "[[rule]]\npaths = ['a']\nskills = ['x']")),
        &|| drop(sandbox.claude("newer").skill("x")),
        // The pending wait may still be writing there, which makes the removal fail.
        &|| _ = eventually(|| std::fs::remove_dir_all(&sandbox.logs).is_ok(), |gone| *gone),
    ];
    for change in changes {
        let before = pane.keys("");
        let mut pending = pane.wait();
        // Another frame takes longer than a wait that returns at once.
        assert_eq!(pane.keys(""), before);
        assert!(pending.try_wait().unwrap().is_none());
        change();
        ends(pending);
        ends(pane.wait());
        assert_ne!(pane.keys(""), before);
    }
}

fn in_pane(sandbox: &mut Sandbox, pane: &str, host: u32) {
    sandbox.set("TMUX", "/socket,1,0");
    sandbox.set("TMUX_PANE", pane);
    sandbox.set("CLAUDE_PID", &host.to_string());
}

#[test]
fn it_follows_the_live_session_of_the_focused_pane_then_its_directory() {
    let mut sandbox = Sandbox::new();
    let mut host = sandbox.program("cat").stdin(Stdio::piped()).spawn().unwrap();
    for (session, pane, pid) in [("left", "%1", host.id()), ("right", "%2", std::process::id())] {
        in_pane(&mut sandbox, pane, pid);
        sandbox.claude(session).skill(session);
        sandbox.claude(session).edit("a");
    }
    let at = |pane: &str, dir: &std::path::Path| json!({"pane": {"tmux": ["/socket,1", pane]}, "dir": dir});
    let (below, mut pane) = (sandbox.project.join("src"), Embedder::new(&sandbox, 40, 10));
    assert_eq!(pane.focus(at("%1", &sandbox.home)), "left");
    assert!(pane.keys("g enter").contains("▶ left"));
    assert_eq!(pane.focus(at("%2", &below)), "right");
    assert_eq!(pane.focus(at("%3", &below)), "right");
    assert_eq!(pane.focus(at("%3", &sandbox.home)), Value::Null);
    assert_eq!(pane.focus(json!({"pane": {"tmux": ["/other,2", "%1"]}})), Value::Null);
    pane.focus(at("%1", &below));
    assert!(pane.keys("").contains("▶ left"));

    assert!(pane.keys("s / r i g enter t").contains("pinned"));
    assert_eq!(pane.focus(at("%1", &below)), "right");
    pane.keys("s f");
    assert_eq!(pane.frame["session"], "left");
    host.kill().and(host.wait()).unwrap();
    assert_eq!(pane.focus(at("%1", &sandbox.home)), Value::Null);
}

#[test]
fn clear_moves_the_pane_on_and_an_agent_that_an_agent_started_does_not() {
    let mut sandbox = Sandbox::new();
    let shown = |sandbox: &Sandbox| {
        Embedder::new(sandbox, 40, 10).focus(json!({"pane": {"tmux": ["/socket,1", "%1"]}}))
    };
    in_pane(&mut sandbox, "%1", std::process::id());
    sandbox.claude("old").skill("x");
    sandbox.claude("old").send("SessionEnd", json!({"reason": "clear"}));
    sandbox.claude("new").send("SessionStart", json!({"source": "clear"}));
    assert_eq!(shown(&sandbox), "new");

    let mut inner = sandbox.program("cat").stdin(Stdio::piped()).spawn().unwrap();
    in_pane(&mut sandbox, "%1", inner.id());
    sandbox.claude("nested").skill("x");
    sandbox.set("CLAUDE_CODE_SESSION_ATTENDED", "0");
    sandbox.claude("headless").skill("x");
    assert_eq!(shown(&sandbox), "new");
    inner.kill().and(inner.wait()).unwrap();

    sandbox.set("CLAUDE_CODE_SESSION_ATTENDED", "1");
    in_pane(&mut sandbox, "%1", std::process::id());
    sandbox.claude("old").send("SessionStart", json!({"source": "resume"}));
    assert_eq!(shown(&sandbox), "old");
}

#[test]
fn an_id_in_a_saved_state_never_names_a_file_outside_the_store() {
    use base64::Engine;
    let sandbox = busy();
    let notes = sandbox.write("notes.txt", "a file that is longer than a checkpoint's seal");
    sandbox.write(sandbox.logs.join("state/checkpoints/other"), "");
    for id in [text(&notes), "../../../../Web/notes.txt", "..", ""] {
        for key in ["pinned", "shown"] {
            let state = json!({key: id}).to_string();
            let state = base64::engine::general_purpose::URL_SAFE_NO_PAD.encode(state);
            let said = sandbox.fails(1, &["frame", "--width", "40", "--state", &state]);
            assert!(said.contains("is not a session id"), "{said}");
        }
    }
    assert!(notes.exists());
}

#[test]
fn the_first_grant_ends_a_wait_although_its_folder_was_not_watched() {
    let sandbox = Sandbox::new();
    sandbox.claude("s").edit("a");
    let mut pane = Embedder::new(&sandbox, 60, 10);
    let before = pane.keys("");
    let pending = pane.wait();
    // Another frame takes longer than a wait takes to start.
    assert_eq!(pane.keys(""), before);
    sandbox.ok(&["guard", "grant", "--scopes", "readonly"]);
    ends(pending);
    assert_ne!(pane.keys(""), before);
}

#[test]
fn a_wait_ends_with_the_pipe_or_socket_that_it_writes_to() {
    use std::os::fd::OwnedFd;
    let sandbox = Sandbox::new();
    let (pipe, socket) =
        (std::io::pipe().unwrap(), std::os::unix::net::UnixStream::pair().unwrap());
    let pairs: [(OwnedFd, OwnedFd); 2] =
        [(pipe.0.into(), pipe.1.into()), (socket.0.into(), socket.1.into())];
    for (ours, its) in pairs {
        let mut pending = sandbox.command(&["wait"]).stdout(its).spawn().unwrap();
        sandbox.ok(&["frame", "--width", "40"]);
        assert!(pending.try_wait().unwrap().is_none());
        drop(ours);
        ends(pending);
    }
}

#[test]
fn a_background_session_is_shown_like_any_other_but_a_scripted_one_is_not() {
    let mut sandbox = Sandbox::new();
    sandbox.claude("typed").skill("x");
    sandbox.set("CLAUDE_CODE_SESSION_ATTENDED", "0");
    sandbox.set("CLAUDE_JOB_DIR", "/home/dev/.claude/jobs/46270d09");
    for (session, entry_point) in [("background", "cli"), ("scripted", "sdk-cli")] {
        sandbox.set("CLAUDE_CODE_ENTRYPOINT", entry_point);
        sandbox.claude(session).skill("x");
        assert_eq!(sandbox.json(&["segment", "--json"])["session"], "background");
    }
}

#[test]
fn a_accepts_the_selected_flag_with_a_reason_and_u_undoes_that() {
    let mut sandbox = Sandbox::new();
    sandbox.write(".skill-audit.toml", "[[rule]]\npaths = ['src']\nskills = ['tdd']");
    let mut claude = sandbox.claude("s");
    claude.prompt("go");
    claude.edit("src/a.rs");
    let keys = |text: &str| Vec::from_iter(text.split(' ').map(|key| json!({"key": key})));
    let mut pane = Embedder::new(&sandbox, 44, 14);
    assert!(pane.send(&keys("g a")).contains("select a flag first"));
    assert!(pane.send(&keys("n")).contains("a accept"));
    assert!(!pane.send(&keys("a x esc")).contains("why?"));
    assert!(pane.send(&keys("a enter q x backspace a")).contains("accept, why? qa_"));
    // This edit comes too late to be covered.
    claude.edit("src/a.rs");
    let shown = pane.send(&keys("enter"));
    assert!(shown.contains("accepted by dev: qa") && shown.contains("1 flag accepted"), "{shown}");
    assert!(sandbox.fails(1, &["check"]).ends_with("1 against a rule\n"));
    pane.send(&keys("v a o k enter"));
    sandbox.ok(&["check"]);
    assert!(pane.send(&keys("u")).contains("2 flags no longer accepted"));

    sandbox.set("CLAUDE_CODE_SESSION_ID", "s");
    let shown = Embedder::new(&sandbox, 44, 14).send(&keys("n a x enter"));
    assert!(shown.contains("only a person can accept"), "{shown}");
    assert!(sandbox.fails(1, &["check"]).ends_with("2 against a rule\n"));
}

#[test]
fn a_change_of_a_skills_steps_ends_a_wait_and_is_shown() {
    let sandbox = Sandbox::new();
    let steps = |event: &str| {
        let step = format!("[[step]]\nname = 'careful'\nnever = '{event}'\n");
        sandbox.write(".claude/skills/migrate/steps.toml", step);
    };
    sandbox.write(".claude/skills/migrate/SKILL.md", "Migrate.\n");
    steps("push");
    let mut claude = sandbox.claude("s");
    claude.prompt("go");
    claude.skill("migrate");
    claude.edit("a.rs");
    let mut pane = Embedder::new(&sandbox, 60, 20);
    assert!(!pane.keys("").contains("against this step"));
    let pending = pane.wait();
    steps("edit");
    ends(pending);
    assert!(pane.keys("").contains("against this step"));
}

#[test]
fn the_path_of_a_faulty_rules_file_in_a_sibling_folder_is_shown_whole() {
    let sandbox = Sandbox::new();
    sandbox.git(&["init", "-q", "../proj-api"]);
    sandbox.write("../proj-api/.skill-audit.toml", "[[rule");
    sandbox.write(".skill-audit.toml", "[[rule");
    sandbox.claude("s").edit("../proj-api/a.rs");
    let shown = sandbox.ok(&["frame", "--width", "250"]);
    assert!(shown.contains("proj-api/.skill-audit.toml: line 1"), "{shown}");
    assert!(shown.contains(" .skill-audit.toml: line 1"), "{shown}");
}
