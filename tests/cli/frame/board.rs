//! The board, the state in the header, and the rows that name other sessions.

use serde_json::{Value, json};

use super::{Embedder, ends, in_pane};
use crate::support::{Sandbox, eventually, snapshot};

const MINUTE: i64 = 60_000;

/// Puts a session in a state since so many minutes ago, a minute after the user last looked.
fn set_state(sandbox: &Sandbox, id: &str, activity: Value, minutes: i64) {
    let since = jiff::Timestamp::now().as_millisecond() - minutes * MINUTE;
    let path = sandbox.logs.join(format!("state/sessions/{id}.json"));
    let mut state: Value = serde_json::from_str(&sandbox.read(&path)).unwrap();
    state["reported"] = json!({"main": {"activity": activity, "since": since}});
    let marker = std::fs::File::open(sandbox.logs.join("state/live").join(id)).unwrap();
    let looked = std::time::Duration::from_millis((since - MINUTE).unsigned_abs());
    marker.set_modified(std::time::UNIX_EPOCH + looked).unwrap();
    std::fs::rename(sandbox.write("../state", state.to_string()), path).unwrap();
}

/// Five projects with a session each, in panes `%0` to `%4`, and an ended one in the last, `shop`.
fn crowd() -> Sandbox {
    let mut sandbox = Sandbox::new();
    let sessions = [
        ("docs", "main", "Describe the tax rates", json!("done"), 12),
        ("web", "feat/log-in-with-passkeys", "Let people log in with a passkey", json!("done"), 7),
        ("infra", "main", "Move the queue", json!("error"), 0),
        (
            "api",
            "fix/limits",
            "Find out why the rate limit never resets",
            json!({"waiting": "permission"}),
            4,
        ),
        ("shop", "feat/tax", "Add tax to the cart", json!("working"), 2),
    ];
    for (number, (name, branch, prompt, activity, minutes)) in sessions.into_iter().enumerate() {
        sandbox.project = sandbox.home.join(name);
        sandbox.write(".skill-audit.toml", "");
        sandbox.git(&["init", "-qb", branch]);
        in_pane(&mut sandbox, &format!("%{number}"), std::process::id());
        let mut claude = sandbox.claude(name);
        claude.prompt(prompt);
        claude.skill(if name == "api" { "pack:systematic-debugging" } else { "feature" });
        claude.edit(if name == "docs" { "tax.md" } else { "src/a.py" });
        if name == "web" {
            let failed =
                || json!({"stdout": "===== 2 failed, 31 passed in 0.12s =====", "stderr": ""});
            claude.call("Bash", json!({"command": "pytest | tail"}), failed);
            claude.send("Stop", json!({}));
        }
        set_state(&sandbox, name, activity, minutes);
    }
    let ended = json!({
        "ts": "2026-07-10T14:02:00Z", "kind": "skill", "name": "plan", "cwd": sandbox.project, "host": "codex",
    });
    sandbox.write(sandbox.log("0ld5e55i"), format!("{ended}\n"));
    sandbox
}

fn locations(focused: usize) -> Value {
    let location = |(number, name)| {
        let sight = if number == focused { "focused" } else { "hidden" };
        let pane = json!({"tmux": ["/socket,1", format!("%{number}")]});
        json!({"pane": pane, "window": format!("{number}:{name}"), "sight": sight})
    };
    let all = ["docs", "web", "infra", "api", "shop"].into_iter().enumerate().map(location);
    json!({"locations": Value::from_iter(all)})
}

fn beside_shop(sandbox: &Sandbox, width: u16, height: u16) -> Embedder<'_> {
    let mut pane = Embedder::new(sandbox, width, height);
    pane.send(&[json!({"focus": {"pane": {"tmux": ["/socket,1", "%4"]}}}), locations(4)]);
    pane
}

#[test]
fn the_board_and_the_last_rows_are_pinned_at_each_width_in_each_icon_set() {
    let mut sandbox = crowd();
    for icons in ["default", "emoji", "ascii"] {
        sandbox.set("SKILL_AUDIT_ICONS", icons);
        for width in [12, 20, 28, 40, 80] {
            let mut pane = beside_shop(&sandbox, width, 26);
            let (timeline, board) = (pane.keys(""), pane.keys("s"));
            let is_time = |word: &str| word.len() == 5 && word.as_bytes()[2] == b':';
            let words = timeline.split(' ').map(|it| if is_time(it) { "14:02" } else { it });
            let timeline = words.collect::<Vec<_>>().join(" ");
            let rows = board.lines().chain([""]).chain(timeline.lines());
            let mut rows: Vec<_> = rows.collect();
            rows.dedup();
            snapshot(&format!("pane/board-{icons}-{width}.txt"), &(rows.join("\n") + "\n"));
        }
    }
}

#[test]
fn keys_select_filter_and_lead_to_a_timeline_and_back() {
    let sandbox = crowd();
    let mut pane = beside_shop(&sandbox, 40, 12);
    assert!(pane.selected("s").contains("3:api"));
    assert!(pane.selected("j j").contains("1:web"));
    assert!(pane.selected("G").contains("Jul 10"));
    assert!(pane.selected("k").contains("4:shop"));
    let filtered = pane.keys("/ P a s s enter");
    assert!(filtered.contains("1:web") && !filtered.contains("api"), "{filtered}");

    // Its multiplexer is gone, so there is no pane to go to.
    assert!(pane.keys("enter").contains("pinned"));
    assert_eq!(pane.frame["session"], "web");
    assert!(pane.keys("esc").contains("/Pass"));
    pane.keys("esc G t");
    assert_eq!(pane.frame["session"], "0ld5e55i");
    assert!(!pane.keys("esc esc").contains("pinned"));
    assert_eq!(pane.frame["session"], "shop");

    pane.send(&[json!({"click": 9})]);
    assert_eq!(pane.frame["session"], "api");
}

#[test]
fn the_selection_stays_on_its_session_when_the_order_changes() {
    let sandbox = crowd();
    let mut pane = beside_shop(&sandbox, 40, 30);
    assert!(pane.selected("s j j").contains("1:web"));
    set_state(&sandbox, "docs", json!({"waiting": "answer"}), 9);
    assert!(pane.selected("").contains("1:web"));
    assert!(pane.selected("g").starts_with("◆ needs an answer 9m"));
}

#[test]
fn what_has_finished_is_new_in_every_pane_until_the_user_looks() {
    let sandbox = crowd();
    let marked = || sandbox.ok(&["frame", "--all", "--width", "40"]).matches(" new").count();
    let mut pane = beside_shop(&sandbox, 40, 30);
    assert_eq!(marked(), 3);
    pane.send(&[locations(0)]);
    assert_eq!(marked(), 2);
    pane.keys("s j t");
    assert_eq!(marked(), 1);
    sandbox.claude("infra").prompt("again");
    sandbox.claude("infra").send("Stop", json!({}));
    assert_eq!(marked(), 2);
}

#[test]
fn a_wait_ends_when_another_session_needs_the_user_or_its_host_is_killed() {
    let mut sandbox = crowd();
    let mut host = sandbox.program("cat").stdin(std::process::Stdio::piped()).spawn().unwrap();
    in_pane(&mut sandbox, "%9", host.id());
    sandbox.project = sandbox.home.join("docs");
    sandbox.claude("other").prompt("go");
    sandbox.project = sandbox.home.join("shop");
    let mut pane = beside_shop(&sandbox, 40, 30);
    let pending = pane.wait();
    set_state(&sandbox, "other", json!({"waiting": "answer"}), 0);
    ends(pending);
    assert!(pane.keys("").contains("docs needs an answer <1m"));
    let mut pending = pane.wait();
    // Another frame takes longer than a wait that returns at once.
    pane.keys("");
    assert!(pending.try_wait().unwrap().is_none());
    host.kill().and(host.wait()).unwrap();
    ends(pending);
    eventually(|| pane.keys(""), |rows| !rows.contains("answer"));
}

#[test]
fn this_projects_ended_sessions_are_listed_however_many_others_are_newer() {
    let sandbox = crowd();
    let other = sandbox.read(sandbox.log("0ld5e55i")).replace("shop", "docs");
    (0..70).for_each(|n| drop(sandbox.write(sandbox.log(&format!("later{n}")), &other)));
    assert!(beside_shop(&sandbox, 40, 30).keys("s").contains("codex 0ld5e55i"));
}
