//! Each call of the library that `docs/history.md` names.

use std::path::Path;

use skill_audit::{Edit, Event, Filter, History, Place, Scan, SessionId, Skill, Stamp, What};

use crate::support::{Sandbox, text};

fn append(history: &History, sandbox: &Sandbox, session: &str, steps: &[&str]) -> SessionId {
    let event = |step: &&str| {
        let what = match step.strip_prefix('/') {
            Some(name) => What::Skill(Skill { name: name.to_owned().into(), ..Skill::default() }),
            None => {
                let path = sandbox.project.join(step).as_path().into();
                What::Edit(Edit { place: Place { path, ..Place::default() }, ..Edit::default() })
            }
        };
        Event { cwd: text(&sandbox.project).into(), ..Event::new(what) }
    };
    let id = SessionId::new(session);
    history.store().append(&id, &mut steps.iter().map(event).collect(), Stamp::Now).unwrap();
    id
}

#[test]
fn a_timeline_has_the_verdicts_of_the_report() {
    let sandbox = Sandbox::new();
    sandbox.write(".skill-audit.toml", "[[rule]]\npaths = ['src/**']\nskills = ['tdd', 'debug']");
    let history = History::at(&sandbox.logs).unwrap();
    let id = append(&history, &sandbox, "one", &["src/a.rs", "/tdd", "src/b.rs"]);

    let timeline = history.timeline(&id).unwrap();
    assert_eq!((timeline.counts.broken, timeline.counts.outside), (1, 1));
    assert_eq!(
        serde_json::json!(timeline.counts),
        sandbox.json(&["report", "one", "--json"])["counts"]
    );
    let [before, under] = &timeline.runs[..] else { panic!("{timeline:?}") };
    assert_eq!(before.edits[0].breaks, [["tdd", "debug"]]);
    assert_eq!((under.skill.as_deref(), under.edits[0].breaks.len()), (Some("tdd"), 0));
    assert!(under.edits[0].edit.place.path.ends_with("src/b.rs"));

    let mut skills = Vec::new();
    let read =
        |event: &Event| skills.extend(event.what.skill().map(|skill| skill.name.to_string()));
    assert_eq!(history.store().read(&id, read).unwrap(), 0);
    assert_eq!(skills, ["tdd"]);
}

#[test]
fn a_scan_is_summed_up_and_what_is_pruned_stays_away() {
    let sandbox = Sandbox::new();
    let history = History::at(&sandbox.logs).unwrap();
    let kept = append(&history, &sandbox, "kept", &["/mine", "a.rs"]);
    let transcript =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/history/claude/tools.jsonl");
    let scan = Scan { files: vec![transcript], ..Scan::default() };
    let (scanned, all) = (history.scan(&scan).unwrap(), Filter::default());
    assert!(scanned.skills > 0 && scanned.edits > 0);
    assert_eq!(history.stats(&all).unwrap().totals.edits, scanned.edits as u64 + 1);
    let skills = history.skills(&all).unwrap();
    let theirs = skills.iter().find(|skill| skill.name != "mine").unwrap().name.clone();
    assert!(history.html(&all).unwrap().contains(&theirs));

    let pruned = history.prune(&Filter { skill: Some(theirs), ..Filter::default() }).unwrap();
    assert_eq!(pruned.len(), 1);
    history.scan(&scan).unwrap();
    assert_eq!(history.store().sessions().unwrap(), [kept]);
    assert_eq!(history.scan(&Scan { rescan: true, ..scan }).unwrap().edits, scanned.edits);
}
