//! The rows for the guard: a whole hook process for each verdict, signature check included.

use serde_json::json;

use crate::measure::{bare_process, limit_row, ms, percentile, ratio_row, side_by_side, time_fed};
use crate::support::{Sandbox, fresh_id};

const COMMIT: &str = "git add -A && git commit -m \"$(cat <<'EOF'\nFix (it)\nEOF\n)\"";

pub fn run() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["guard", "grant", "--scopes", "code.edit,test.run"]);
    let verdict = |tool: &str, key: &str, value: &str| {
        let call =
            json!({"tool_name": tool, "tool_input": {key: value}, "tool_use_id": fresh_id()});
        let payload = sandbox.claude("guarded").payload("PreToolUse", call);
        time_fed(&mut sandbox.command(&["hook", "claude"]), payload)
    };
    for (work, tool, key, value) in [
        ("guard: allow `git log \\| head`", "Bash", "command", "git log --oneline | head -5"),
        ("guard: allow an edit", "Edit", "file_path", "src/main.rs"),
        ("guard: deny a push", "Bash", "command", "git status && git push origin main"),
        ("guard: deny a commit with a here-document", "Bash", "command", COMMIT),
    ] {
        let times = side_by_side(300, || verdict(tool, key, value), || bare_process(&sandbox));
        ratio_row(work, "`true`", times, Some(3.0));
    }
    sandbox.write("../work.gitconfig", "[push]\ndefault = upstream\nautoSetupRemote = true\n");
    sandbox.git(&["config", "--global", "includeIf.gitdir:~/proj/.path", "work.gitconfig"]);
    sandbox.git(&["config", "branch.main.merge", "refs/heads/trunk"]);
    assert!(sandbox.ok(&["guard", "explain", "git push"]).contains("git.push.proj.trunk"));
    let push = || verdict("Bash", "command", "git push");
    let times = side_by_side(300, push, || bare_process(&sandbox));
    ratio_row("guard: deny a push that git's settings redirect", "`true`", times, Some(3.0));
    for (work, text) in [
        ("guard: judge 2,000 commands in one text", "cat a/b.rs | wc -l\n".repeat(1000)),
        ("guard: refuse a 1 MB command", "echo a; ".repeat(1 << 17)),
        ("guard: refuse 10,000 nested `$(`", "$(".repeat(10_000) + &")".repeat(10_000)),
    ] {
        let times = (0..9).map(|_| verdict("Bash", "command", &text)).collect();
        limit_row(work, ms(percentile(times, 50)), "ms", None);
    }
}
