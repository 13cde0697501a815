//! Every viewer on a small store, a usual one and ten times that, of a shape unlike the others here.

use std::fmt::Write;
use std::process::Stdio;
use std::time::Instant;

use serde_json::json;

use crate::measure::{forget_checkpoints, ms, percentile};
use crate::support::Sandbox;

/// Sessions, and events in the largest; the others have a tenth of that.
const SIZES: [(usize, usize); 3] = [(2, 50), (100, 2000), (1000, 2000)];
/// Ten times the work may take this many times as long: sorting and the caches' size account for that.
const GROWTH: f64 = 15.0;
const RULES: &str = "[[rule]]\npaths = ['**/*.rs', '源代码/**/0/']\nskills = ['300']";

/// Long non-ASCII paths that never repeat, many subagents and skills, days of pauses, escapes in the
/// prompts, commands with every result, CRLF, and one event in fifty out of order.
fn odd_log(session: usize, events: usize, sandbox: &Sandbox) -> String {
    let mut log = String::new();
    for n in 0..events {
        let second = 1_770_000_000 + session * 5000 + n * 40 + n / 97 * 90_000
            - if n % 50 == 49 { 3000 } else { 0 };
        let ts = jiff::Timestamp::from_second(second as i64).unwrap();
        let mut event = match (n % 4, n % 11) {
            (0, _) => {
                let name = if n % 28 == 0 { "tdd".into() } else { format!("技能:{}", n % 311) };
                let trigger = "a \"long\"\nprompt 🤖 ".repeat(15);
                json!({"kind": "skill", "name": name, "trigger": trigger})
            }
            (_, 3) => json!({"kind": "prompt", "trigger": "続けて", "agent": ""}),
            (_, 5 | 6) => {
                let result = ["pass", "fail", "unknown"][n % 3];
                json!({"kind": "command", "command": "test", "label": "vitest", "result": result})
            }
            (_, 10) => json!({"kind": "stop", "why": "done"}),
            _ => {
                let path = sandbox.project.join(odd_path(session, n));
                json!({"kind": "file", "path": path, "tool": "Bash"})
            }
        };
        let shared = json!({"branch": "main", "ts": ts, "cwd": sandbox.project, "agent": format!("agent-{}", n % 13), "turn_id": format!("t{}", n / 3)});
        for (key, value) in shared.as_object().unwrap() {
            event.as_object_mut().unwrap().entry(key).or_insert(value.clone());
        }
        write!(log, "{event}\r\n").unwrap();
    }
    log
}

fn odd_path(session: usize, n: usize) -> String {
    format!("源代码/très/深い/階層/の/中/{session}/{n}/fichier généré.tsx")
}

pub fn run() {
    let stores = SIZES.map(|(sessions, events)| {
        let sandbox = Sandbox::new();
        // The session that one-session commands look at grows tenfold too.
        let largest = events * sessions.div_ceil(100);
        for session in 0..sessions {
            let events = if session == 0 { largest } else { events / 10 };
            sandbox.write(sandbox.log(&format!("s{session}")), odd_log(session, events, &sandbox));
            // A branch holds only the edits that git still has as changes.
            sandbox.write(odd_path(session, 1), "");
        }
        sandbox.write("../team.ndjson", sandbox.ok(&["export", "--format", "ndjson"]));
        sandbox
    });
    for command in [
        "status s0",
        "report s0",
        "report s0 --json",
        "check s0",
        "frame s0 --width 40 --height 50",
        "frame --all --width 40 --height 50",
        "segment",
        "segment --state",
        "list",
        "report --branch",
        "check --branch --require-record",
        "show",
        "skills",
        "skills tdd",
        "skills tdd --from ../team.ndjson",
        "steps tdd",
        "rules init --yes",
        "stats",
        "blame 源代码",
        "export",
        "export --format ndjson",
        "dashboard --no-open -o ../page.html",
        "dashboard --no-open -o ../page.html --from ../team.ndjson",
    ] {
        let args: Vec<&str> = command.split(' ').collect();
        let timed = |sandbox: &Sandbox| {
            forget_checkpoints(sandbox);
            let rules = sandbox.write(".skill-audit.toml", RULES);
            if args[0] == "rules" {
                std::fs::remove_file(rules).unwrap();
            }
            let start = Instant::now();
            let status = sandbox.command(&args).stdout(Stdio::null()).status().unwrap();
            assert_eq!(status.code(), Some((args[0] == "check").into()), "{command}");
            start.elapsed()
        };
        let [small, usual, large] = stores
            .each_ref()
            .map(|sandbox| ms(percentile((0..5).map(|_| timed(sandbox)).collect(), 50)));
        let (growth, met) = (large / usual, if large / usual <= GROWTH { "yes" } else { "NO" });
        println!(
            "| `{command}`, ten times usual | {large:.1} ms | usual: {usual:.1} ms; small: {small:.1} ms | {growth:.1} x | {GROWTH} x | {met} |"
        );
    }
}
