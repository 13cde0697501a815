//! Files changed by shell commands: each command really runs, between the two hooks.

mod calls;
mod certainty;
mod codex;
mod git;
mod ignore;
mod inline;
mod interleaved;
mod other_repositories;
mod overlap;

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::{Claude, Sandbox, eventually, fresh_id, succeeded};

/// A project with `a.rs`, `b.rs`, `h.rs` and `src/c.rs` committed, which ignores `target/`.
pub fn committed() -> Sandbox {
    let sandbox = Sandbox::new();
    for name in ["a.rs", "b.rs", "h.rs", "src/c.rs"] {
        sandbox.write(name, format!("one {name}\n"));
    }
    sandbox.write(".gitignore", "target/\n*.log\n.worktrees/\n");
    sh(&sandbox, "git add -A && git commit -qm first");
    sandbox
}

/// What the user does, unseen by any hook.
pub fn sh(sandbox: &Sandbox, command: &str) {
    succeeded(sandbox.program("bash").args(["-c", command]).output().unwrap());
}

/// A Bash call whose PreToolUse was sent.
struct Started<'s> {
    sandbox: &'s Sandbox,
    session: Claude<'s>,
    call: Value,
}

fn start<'s>(sandbox: &'s Sandbox, session: &Claude<'s>, command: &str) -> Started<'s> {
    let call =
        json!({"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": fresh_id()});
    assert_eq!(session.send("PreToolUse", call.clone()), "");
    Started { sandbox, session: session.clone(), call }
}

impl Started<'_> {
    fn run(&self) -> &Self {
        let mut bash = self.sandbox.program("bash");
        bash.current_dir(self.session.base["cwd"].as_str().unwrap());
        bash.args(["-c", self.call["tool_input"]["command"].as_str().unwrap()]).output().unwrap();
        self
    }

    fn send(&self, event: &str) {
        assert_eq!(self.session.send(event, self.call.clone()), "");
    }

    fn end(&self) {
        self.send("PostToolUse");
    }

    /// Ends it as a command that the host says took this long.
    fn end_after(&self, seconds: u64) {
        let mut call = self.call.clone();
        call["duration_ms"] = json!(seconds * 1000);
        assert_eq!(self.session.send("PostToolUse", call), "");
    }
}

/// A session's log as `change path`, with `?` if it is only possible, or as `kind: reason`.
/// No hook may have failed.
pub fn logged(sandbox: &Sandbox, session: &str) -> Vec<String> {
    let failures = std::fs::read_to_string(sandbox.logs.join("state/failures.log"));
    assert_eq!(failures.unwrap_or_default(), "");
    let line = |event: &Value| match event["path"].as_str().map(PathBuf::from) {
        Some(path) => {
            let path = path.strip_prefix(&sandbox.project).unwrap_or(&path);
            let change = event["change"].as_str().unwrap_or("edit");
            let doubt = if event["possible"] == true { "?" } else { "" };
            format!("{change} {}{doubt}", path.display())
        }
        None => {
            let reason = event["reason"].as_str().unwrap_or_default();
            format!("{}: {reason}", event["kind"].as_str().unwrap())
        }
    };
    sandbox.events(session).iter().map(line).collect()
}

/// What is logged for one command, in a session of its own.
fn after(sandbox: &Sandbox, command: &str) -> Vec<String> {
    let session = fresh_id();
    start(sandbox, &sandbox.claude(&session), command).run().end();
    logged(sandbox, &session)
}

/// Waits until a file's last change is this many milliseconds old.
fn age(sandbox: &Sandbox, file: &str, ms: u128) {
    let changed = sandbox.project.join(file).metadata().unwrap().modified().unwrap();
    eventually(|| changed.elapsed().unwrap_or_default().as_millis(), |age| *age > ms);
}

/// All that is kept about open calls.
fn stored(sandbox: &Sandbox) -> String {
    let files = std::fs::read_dir(sandbox.logs.join("state/calls")).unwrap().flatten();
    files
        .map(|file| String::from_utf8_lossy(&std::fs::read(file.path()).unwrap()).into_owned())
        .collect()
}

const NOTHING: [&str; 0] = [];

#[test]
fn an_edit_and_a_removal_in_one_command_are_both_the_shells() {
    let sandbox = committed();
    let session = sandbox.claude("s");
    session.skill("tdd");
    start(&sandbox, &session, "sed -i s/one/two/ a.rs && rm b.rs").run().end();
    assert_eq!(sandbox.story("s"), ["tdd(tool): a.rs$ b.rs$"]);
    assert_eq!(logged(&sandbox, "s")[1..], ["modify a.rs", "delete b.rs"]);
    assert_eq!(sandbox.events("s")[1]["tool"], "Bash");
}

#[test]
fn what_the_user_changes_between_commands_is_not_listed() {
    let sandbox = committed();
    let session = sandbox.claude("s");
    start(&sandbox, &session, "echo more >> a.rs").run().end();
    sh(&sandbox, "echo mine >> h.rs");
    start(&sandbox, &session, "echo again >> a.rs").run().end();
    assert_eq!(logged(&sandbox, "s"), ["modify a.rs", "modify a.rs"]);
}

#[test]
fn ignored_files_do_not_count_unless_git_tracks_them() {
    let sandbox = committed();
    sandbox.write("src/.gitignore", "\u{feff}*.tmp\r\n\r\n!kept.log\r\n");
    sandbox.write(".git/info/exclude", "private\n");
    sandbox.write("../.config/git/ignore", "*.swp\n");
    assert_eq!(after(&sandbox, "touch early.log"), NOTHING);
    sh(&sandbox, "mkdir target; echo 1 | tee forced.log target/kept; git add -f forced.log target");
    let command = "rm target/kept; touch target/x a.log src/{x.tmp,kept.log} private a.swp .git/x; \
                   echo 2 >> forced.log";
    assert_eq!(
        after(&sandbox, command),
        ["modify forced.log", "create src/kept.log", "delete target/kept"]
    );
    age(&sandbox, "forced.log", 50);
    assert_eq!(after(&sandbox, "echo 'src/' > .gitignore"), ["modify .gitignore"]);
}

#[test]
fn a_rewrite_of_the_same_bytes_is_no_edit() {
    let sandbox = committed();
    // More than get a digest, so that git has to vouch for the older ones.
    sh(&sandbox, "for n in {1..300}; do echo $n > $n.txt; done; git add -A; git commit -qm many");
    sh(&sandbox, "echo dirty >> h.rs; echo new > new.txt");
    let command = "sed -i 's/one a/two a/' *.rs *.txt; touch src/c.rs";
    assert_eq!(after(&sandbox, command), ["modify a.rs"]);
    assert_eq!(after(&sandbox, "sed -i 's/two a/one a/' a.rs"), ["modify a.rs"]);
    assert_eq!(after(&sandbox, "chmod +x h.rs"), ["modify h.rs"]);
}

#[test]
fn our_own_files_never_count() {
    let mut sandbox = committed();
    sandbox.logs = sandbox.project.join("logs");
    sandbox.set("SKILL_AUDIT_DIR", &sandbox.logs.display().to_string());
    sandbox.write("../.config/skill-audit/config.toml", "trail = true");
    sandbox.write(".claude/audit.jsonl", "");
    let call = start(&sandbox, &sandbox.claude("s"), "make");
    sandbox.claude("other").edit("h.rs");
    call.end();
    assert!(sandbox.read(".claude/audit.jsonl").contains("h.rs"));
    assert_eq!(logged(&sandbox, "s"), NOTHING);
}

#[test]
fn scripts_redirections_moves_and_odd_names_are_seen() {
    let sandbox = committed();
    sandbox.write("gen.sh", "mkdir -p gen/deep && echo x > gen/deep/out.rs");
    assert_eq!(after(&sandbox, "sh gen.sh"), ["create gen/deep/out.rs"]);
    assert_eq!(after(&sandbox, "mv src lib"), ["create lib/c.rs", "delete src/c.rs"]);
    assert_eq!(after(&sandbox, "cp -p a.rs b.rs"), ["modify b.rs"]);
    assert_eq!(
        after(&sandbox, "rm h.rs; mkdir h.rs; touch h.rs/x"),
        ["delete h.rs", "create h.rs/x"]
    );
    let odd = r"touch 'é 文' $'new\nline' $'bad\xff'; ln -s .. up; mkfifo pipe";
    assert_eq!(
        after(&sandbox, odd),
        ["create bad\u{fffd}", "create new\nline", "create up", "create é 文"]
    );
}

#[test]
fn a_command_that_only_reads_costs_no_look_at_the_tree() {
    let sandbox = committed();
    let call = start(&sandbox, &sandbox.claude("s"), "git status && grep -r one . | wc -l");
    assert!(!stored(&sandbox).contains("a.rs"));
    sh(&sandbox, "echo mine >> h.rs");
    call.run().end();
    assert_eq!(logged(&sandbox, "s"), NOTHING);
}

#[test]
fn a_named_file_counts_outside_the_project_unless_it_is_temporary() {
    let sandbox = committed();
    sh(&sandbox, "git init -q ../other");
    let found = after(
        &sandbox,
        "echo x >> ~/.profile; echo x > ../../tmp/x; cd ../other; sh -c 'touch `echo y`'",
    );
    let home = sandbox.home.display();
    assert_eq!(found, [format!("create {home}/.profile"), format!("create {home}/other/y")]);
}

#[test]
fn a_folder_outside_any_project_counts_when_it_is_made_filled_or_removed() {
    let sandbox = committed();
    for (command, change, file) in [
        ("cp -r src ../copy", "create", "copy/c.rs"),
        ("sed -i s/one/two/ ../copy/*.rs", "modify", "copy/c.rs"),
        ("rm -r ~/copy", "delete", "copy/c.rs"),
        ("mkdir ../new; cd ../new; sh -c 'touch `echo x`'", "create", "new/x"),
        ("cp a.rs ~/new/", "create", "new/a.rs"),
    ] {
        let expected = format!("{change} {}", sandbox.home.join(file).display());
        assert_eq!(after(&sandbox, command), [expected], "{command}");
    }
}

#[test]
fn outside_git_it_works_up_to_a_bound_and_then_says_so() {
    let sandbox = committed();
    sh(&sandbox, "rm -rf .git");
    let command = "sed -i s/one/two/ a.rs; rm b.rs; mkdir node_modules; touch node_modules/x";
    assert_eq!(after(&sandbox, command), ["modify a.rs", "delete b.rs"]);

    (0..20_000).for_each(|n| {
        std::fs::hard_link(sandbox.project.join("h.rs"), sandbox.project.join(n.to_string()))
            .unwrap()
    });
    start(&sandbox, &sandbox.claude("s"), "rm a.rs").run().end();
    let reason = format!("over 20000 files outside git in {}", sandbox.project.display());
    assert_eq!(logged(&sandbox, "s"), [format!("untracked: {reason}")]);
    assert_eq!(sandbox.json(&["report", "s", "--json"])["counts"]["untracked"], 1);
    assert!(sandbox.ok(&["report", "s"]).contains(&reason));
}

#[test]
fn thousands_of_files_are_listed_up_to_a_bound_and_the_pane_still_draws() {
    let sandbox = committed();
    let call = start(&sandbox, &sandbox.claude("s"), "make");
    (0..10_003).for_each(|n| {
        std::fs::hard_link(sandbox.project.join(".git/HEAD"), sandbox.project.join(n.to_string()))
            .unwrap()
    });
    call.end();
    let found = logged(&sandbox, "s");
    assert_eq!(found[10_000..], ["untracked: 3 more files changed than are listed"]);
    let frame = sandbox.ok(&["frame", "s", "--width", "60", "--height", "20"]);
    assert!(frame.contains("10000") && frame.lines().count() <= 20, "{frame}");
}
