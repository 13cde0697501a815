//! Made-up logs, shaped as our hook writes them.

use std::fmt::Write;
use std::path::Path;

use serde_json::json;

use crate::support::merged;

/// One skill per nine edits, over 500 paths, an event every two seconds and a turn every fifty.
pub fn log(events: usize, cwd: &Path) -> String {
    let mut log = String::new();
    for n in 0..events {
        let ts = jiff::Timestamp::from_second(1_780_000_000 + 2 * n as i64).unwrap();
        let event = if n % 10 == 0 {
            let name = format!("pack:skill-{}", n / 10 % 17);
            json!({"ts": ts, "kind": "skill", "name": name, "args": "", "cwd": cwd, "source": "tool", "trigger": format!("please do step {}", n / 50)})
        } else {
            let path = cwd.join(format!("src/part{}/file{}.rs", n * 7 % 500 / 20, n * 7 % 500));
            json!({"ts": ts, "kind": "file", "tool": "Edit", "path": path, "cwd": cwd, "change": "modify", "added": n % 40, "removed": n % 7, "line": n % 300})
        };
        let shared = json!({"turn_id": format!("8f4ffabb-c225-400a-ba9d-{:012}", n / 50), "ms": n % 1000, "id": format!("toolu_{n:024}"), "host": "claude", "branch": "main"});
        writeln!(log, "{}", merged(event, shared)).unwrap();
    }
    log
}

/// The same as a session of today: each turn has a prompt and a stop, one event in five is a
/// command, and one skill in five has steps.
pub fn work_log(events: usize, cwd: &Path) -> String {
    let changed = |(n, line): (usize, &str)| {
        let mut event: serde_json::Map<_, _> = serde_json::from_str(line).unwrap();
        let fields = match n % 50 {
            0 => json!({"kind": "prompt"}),
            10 => json!({"name": "tdd"}),
            49 => json!({"kind": "stop", "why": "done"}),
            48 => {
                json!({"kind": "command", "command": "commit", "label": "git commit", "result": "pass", "commit": format!("{n:07x}"), "subject": format!("Finish step {n}")})
            }
            at if at % 5 == 2 => {
                let failed = usize::from(at % 10 == 2);
                json!({"kind": "command", "command": "test", "label": "cargo test", "result": (["pass", "fail"][failed]), "passed": 200, "failed": failed, "duration_ms": 900})
            }
            _ => json!({}),
        };
        if fields["kind"].is_string() {
            event.retain(|key, _| {
                ["ts", "ms", "cwd", "turn_id", "id", "host", "branch"].contains(&key.as_str())
            });
        }
        event.extend(fields.as_object().unwrap().clone());
        format!("{}\n", json!(event))
    };
    log(events, cwd).lines().enumerate().map(changed).collect()
}

/// [`log`] with only the five fields that the shell logger writes, which is harder on a ratio.
pub fn plain_log(events: usize, cwd: &Path) -> String {
    let plain = |line| {
        let mut event: serde_json::Map<_, _> = serde_json::from_str(line).unwrap();
        event.retain(|key, _| {
            ["ts", "kind", "name", "args", "tool", "path", "cwd", "source"].contains(&key.as_str())
        });
        format!("{}\n", json!(event))
    };
    log(events, cwd).lines().map(plain).collect()
}

/// This many enforced rules, of which the last covers the edits of [`log`].
pub fn rules(count: usize) -> String {
    let rule = |paths: &str, skill: &str| {
        format!("[[rule]]\npaths = [{paths}]\nskills = ['{skill}', 'other']\nenforce = true\n")
    };
    let others = (1..count)
        .map(|n| rule(&format!("'area{n}/**', '*.ext{n}', '!area{n}/generated/**'"), "rare"));
    others.chain([rule("'src/**', '!src/generated/**'", "skill-3")]).collect()
}
