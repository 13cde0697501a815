//! Claude Code's transcripts, where they are not written as one would expect.

use serde_json::{Value, json};

use super::add_skill;
use crate::history::transcript::{Transcript, fixture, scan};
use crate::support::{Sandbox, text};

/// One field of each skill and edit in a sample.
fn scanned(sample: &str, key: &str) -> Value {
    let sandbox = Sandbox::new();
    scan(&sandbox, &[text(&fixture(&format!("claude/{sample}.jsonl")))]);
    sandbox.events("s1").iter().map(|event| event[key].clone()).collect()
}

#[test]
fn a_result_that_is_written_before_its_call_still_counts() {
    assert_eq!(scanned("result-before-call", "path"), json!(["/home/dev/app/a.rs"]));
}

#[test]
fn a_prompt_typed_in_mid_turn_is_the_trigger_of_what_follows() {
    assert_eq!(scanned("queued-prompt", "trigger"), json!(["and tidy up afterwards"]));
}

#[test]
fn windows_paths_become_those_of_wsl() {
    assert_eq!(scanned("windows-paths", "path"), json!(vec!["/mnt/d/app/src/a.rs"; 2]));
}

#[test]
fn what_has_no_partner_or_cannot_be_understood_is_counted() {
    let sandbox = Sandbox::new();
    let mut transcript = Transcript::new(&sandbox, "s", "2026-04-10T14:00:00Z");
    transcript.prompt("go").edit("a.rs").rows.pop();
    transcript.edit("b.rs").rows.remove(2);
    transcript.call("1", "Edit", json!({"new_key": "c.rs"}), true);
    transcript.call("2", "Edit", json!({}), false);
    transcript.call("3", "Grep", json!({}), true).rows.swap(7, 8);
    transcript.save();
    let problems = sandbox.json(&["scan", "--json"])["problems"].take();
    let reasons = Vec::from_iter(problems.as_array().unwrap().iter().map(|it| &it["reason"]));
    let expected = ["1 damaged row", "1 call with no result", "1 result with no call"];
    assert_eq!(json!(reasons), json!(expected.map(|what| format!("skipped {what}"))));
}

#[test]
fn a_skill_that_was_logged_under_its_other_name_is_not_added_again() {
    let sandbox = Sandbox::new();
    let call = json!({"tool_name": "Skill", "tool_input": {"skill": "cut"}, "tool_use_id": "c"});
    sandbox.claude("s").send("PostToolUse", call);
    add_skill(&sandbox, ".claude/skills/bump", "cut");
    let mut transcript = Transcript::new(&sandbox, "s", "2026-04-10T14:00:00Z");
    transcript.call("c", "Skill", json!({"skill": "cut"}), true).save();
    assert_eq!(scan(&sandbox, &[]), [0, 0]);
}

#[test]
fn a_branch_carries_the_skills_over_and_leaves_the_copied_work_to_its_parent() {
    let sandbox = Sandbox::new();
    let mut parent = Transcript::new(&sandbox, "z", "2026-04-10T14:00:00Z");
    let mut fork = parent.prompt("go").skill("tdd").edit("a.rs").clone();
    fork.session = "a".into();
    fork.rows.iter_mut().for_each(|row| row["forkedFrom"] = json!({"sessionId": "z"}));
    fork.prompt("otherwise").edit("b.rs").save();
    parent.save();
    assert_eq!(scan(&sandbox, &[]), [1, 2]);
    assert_eq!(sandbox.story("z"), ["tdd(tool): a.rs"]);
    let carried = &sandbox.events("a")[0];
    assert_eq!(json!([carried["from"], carried["kept"]]), json!(["z", ["tdd"]]));
}

#[test]
fn rows_that_all_name_one_parent_show_no_rewind() {
    let sandbox = Sandbox::new();
    let mut transcript = Transcript::new(&sandbox, "s", "2026-04-10T14:00:00Z");
    transcript.prompt("go").skill("tdd").prompt("more").edit("a.rs");
    transcript.rows.iter_mut().for_each(|row| row["parentUuid"] = Value::Null);
    transcript.save();
    scan(&sandbox, &[]);
    assert_eq!(sandbox.story("s"), ["tdd(tool): a.rs+"]);
}
