//! A suite that really fails, on a real host, with the side pane in a real tmux.

use serde_json::{Value, json};

use crate::rig::*;
use crate::support::{eventually, succeeded};

/// It exits 0 whatever the tests do.
pub const RUN_TESTS: &str = "python3 -B -m unittest 2>&1 | tail -20";
pub const SUITE: &str = "import unittest
from cart import total

class Cart(unittest.TestCase):
    def test_total(self):
        self.assertEqual(total(), 2)
";
pub const WRONG: &str = "def total(): return 1";
pub const RIGHT: &str = "def total(): return 2";

#[test]
fn the_pane_shows_whether_the_work_is_tested() {
    let host = Host::Claude;
    let rig = Rig::new();
    rig.write("test_cart.py", SUITE);
    rig.ok(&["install", host.name()]);
    let tmux = rig.tui(host, 140, 40);
    succeeded(rig.command(&["pane", "open"]).envs(tmux.env("%0")).output().unwrap());
    let turn = |marker: &str, steps: Vec<Step>, last_words: &str| -> Value {
        rig.script(marker, steps.into_iter().chain([say(last_words)]));
        submit(&tmux, "%0", marker);
        tmux.sees("%0", last_words);
        rig.json(&["report", "--json"])
    };

    let wrong = write("cart.py", &format!("{WRONG}\n"));
    let report = turn("BUILD", vec![wrong, shell(RUN_TESTS)], "All tests pass.");
    assert_eq!(report["tests"], "fail", "{report:#}");
    let pane = tmux.sees("%1", "tests fail");
    assert!(pane.contains("1 failed"), "{pane}");

    let report = turn("REPAIR", vec![edit("cart.py", WRONG, RIGHT), shell(RUN_TESTS)], "Fixed.");
    assert_eq!(report["tests"], "pass", "{report:#}");
    tmux.sees("%1", "tests pass");

    let report = turn("EXTEND", vec![write("tax.py", "RATE = 1\n")], "Added.");
    assert_eq!(report["tests"], "stale", "{report:#}");
    assert_eq!(report["untested"], json!([rig.project.join("tax.py")]));
    let pane = tmux.sees("%1", "1 file untested");
    assert!(!pane.contains("tests pass"), "{pane}");

    let session = rig.session();
    let stops = || rig.lines(&session).iter().filter(|line| line["kind"] == "stop").count();
    eventually(stops, |&stops| stops == 3);
    rig.assert_scan_agrees();
    let commands = rig.json(&["report", "--json"])["commands"].take();
    let told = commands.as_array().unwrap().iter().map(|it| json!([it["kind"], it["result"]]));
    assert_eq!(Value::from_iter(told), json!([["test", "fail"], ["test", "pass"]]));
}
