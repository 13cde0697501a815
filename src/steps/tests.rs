//! How steps are judged, told as stories of events.

mod known_skills;
mod mistakes;

use proptest::prelude::*;

use super::*;
use crate::event::Edit;
use crate::rules::{Rules, Setting, Verdicts};
use crate::timeline::Timeline;
use crate::timeline::tests::{event, seeded};

/// Judges a story such as `call tdd; edit src/a.py; test fail; stop -`, `chunk` events at a time.
/// Each line is one of `timeline::tests::event`, without its time unless it starts with one.
fn judged(rules: &str, story: &str, chunk: usize) -> (Timeline, Verdicts) {
    let project = Arc::new(Rules::parse(rules).unwrap());
    let (mut timeline, mut verdicts) = (Timeline::new(1_800_000), Verdicts::default());
    let (mut turn, mut minute) = (0, 0);
    for lines in story.split("; ").collect::<Vec<_>>().chunks(chunk) {
        for line in lines {
            if let Some(minutes) = line.strip_prefix("wait ") {
                minute += minutes.parse::<u32>().unwrap();
                continue;
            }
            if line.contains(" accept ") {
                timeline.push(&event(line));
                continue;
            }
            (turn, minute) = (turn + u32::from(line.starts_with("ask")), minute + 1);
            let line = format!("{minute} {line} #{turn}")
                .replace(" src/", " /p/src/")
                .replace(" tests/", " /p/tests/");
            timeline.push(&event(&line.replace(" docs/", " /p/docs/")));
        }
        timeline.settle();
        let setting = Setting {
            applying: &mut |_: &Edit<&str>| Vec::new(),
            skill_steps: &mut |skill, _| profiles::of(skill, || true),
            subagents_inherit: |_| false,
            project: &project,
        };
        verdicts.update(&timeline, setting);
    }
    (timeline, verdicts)
}

/// A mark for each step that applies: the project's first, then each run's.
fn marks(rules: &str, story: &str) -> String {
    let (timeline, verdicts) = judged(rules, story, usize::MAX);
    let Some(evidence) = verdicts.evidence() else { return String::new() };
    let of_runs = timeline.runs().iter().map(|run| evidence.steps_of(run));
    let mark = |step: &Checked| match step.judgement.verdict {
        Verdict::Kept => '✓',
        Verdict::Broken => '✗',
        Verdict::Accepted => 'a',
        Verdict::Pending => '.',
        Verdict::Unknown => '?',
    };
    let lists = std::iter::once(evidence.progress.of_project())
        .chain(of_runs)
        .filter(|steps| !steps.is_empty());
    lists.map(|steps| steps.iter().map(mark).collect::<String>()).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_use_lasts_until_another_skill_takes_over_or_the_session_is_idle() {
    let green = "ask -; call tdd; test fail; edit src/a.py; test pass";
    for (then, expected) in [
        ("stop -; ask -; edit src/b.py; stop -", "✓✓✗"),
        ("call other; edit src/b.py; stop -", "✓✓✗"),
        ("call other; stop -; ask -; edit src/b.py; stop -", "✓✓✓"),
        ("stop -; ask -; type other; edit src/b.py; stop -", "✓✓✓"),
        ("stop -; wait 40; ask -; edit src/b.py; stop -", "✓✓✓"),
        ("wait 40; edit src/b.py; stop -", "✓✓✗"),
    ] {
        assert_eq!(marks("", &format!("{green}; {then}")), expected, "{then}");
    }
}

const COMMIT: &str =
    "[[step]]\nname = 'green'\nneed = 'test pass'\nsince = 'edit source'\nbefore = 'commit'\n";

#[test]
fn a_projects_step_is_judged_in_each_worktree_and_stays_broken() {
    for (story, expected) in [
        ("edit src/a.py; test pass; edit docs/a.md; commit pass", "✓"),
        ("edit src/a.py; commit pass; test pass; commit pass; stop -", "✗"),
        ("edit src/a.py; test unknown; commit pass; test pass; commit pass", "?"),
        ("edit src/a.py; test pass; untracked -; commit pass", "?"),
        ("edit src/a.py; untracked -; commit pass", "✗"),
        ("edit docs/a.md; commit pass", ""),
        ("edit src/a.py; edit /w/b.py ~/w; test pass; commit pass; commit pass ~/w", "✓✗"),
        // A run in the background began before the edit.
        ("edit src/a.py; slow pass; commit pass", "✗"),
        ("ask -; edit src/a.py; ask -; undo 1; commit pass", ""),
    ] {
        assert_eq!(marks(COMMIT, story), expected, "{story}");
    }
}

#[test]
fn a_log_with_no_commands_or_stops_shows_no_steps() {
    assert_eq!(marks(COMMIT, "call superpowers:brainstorming; edit src/a.py"), "");
}

#[test]
fn the_project_overrides_a_step_by_skill_and_name_or_turns_all_off() {
    let story = "ask -; call tdd; edit src/a.py; lint pass; stop -";
    let own = "[[step]]\nskill = 'TDD'\nname = 'saw a test fail'\nneed = 'lint'\n";
    assert_eq!(marks(own, story), "✗✓✗");
    assert_eq!(marks("[skills.tdd]\nsteps = 'off'", story), "");
}

#[test]
fn a_broken_step_is_one_flag_with_its_reason_where_it_broke() {
    let flags = |story| {
        let (timeline, verdicts) = judged(COMMIT, story, 1);
        let evidence = verdicts.evidence().unwrap();
        let reasons =
            (0..timeline.entries().len() as u32).flat_map(|index| evidence.flags_at(index));
        (evidence.flags(), reasons.collect::<Vec<_>>().join("; "))
    };
    assert_eq!(
        flags("edit src/a.py; commit pass"),
        (1, "committed with no passing test run".into())
    );
    assert_eq!(
        flags("edit src/a.py; test fail; stop -; ask -; stop -"),
        (1, "ended with failing tests".into())
    );
    assert_eq!(
        flags("call tdd; test fail; edit src/a.py; test fail; stop -"),
        (1, "ended with failing tests".into())
    );
    assert_eq!(
        flags("call tdd; test fail; edit src/a.py; test fail; stop -; test pass; stop -"),
        (0, String::new())
    );
    assert_eq!(flags("test fail; stop question"), (0, String::new()));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn judging_event_by_event_equals_judging_at_once(
        story in prop::collection::vec(
            "((edit|inline|maybe) (src|tests|docs)/a\\.(py|md)|(test|some|slow|commit|push) (pass|fail|unknown)\
             |(call|type) (tdd|superpowers:brainstorming|other)|stop (-|question)|(ask|start|untracked) -|undo 1)( @[st])?|wait 40",
            1..40,
        ),
    ) {
        let story = story.join("; ");
        let summary = |chunk| {
            let (timeline, verdicts) = judged(COMMIT, &story, chunk);
            verdicts.evidence().map(|evidence| {
                let steps = timeline.runs().iter().flat_map(|run| evidence.steps_of(run)).chain(evidence.progress.of_project());
                let flags: Vec<_> = (0..timeline.entries().len() as u32).map(|index| evidence.flags_at(index)).collect();
                (steps.map(|step| step.judgement).collect::<Vec<_>>(), flags, evidence.flags(), evidence.testing.status())
            })
        };
        prop_assert_eq!(summary(1), summary(usize::MAX));
    }
}

#[test]
fn an_accepted_step_or_stop_is_no_flag_until_the_next_edit() {
    let step =
        "[[step]]\nname = 't'\nneed = 'test pass'\nbefore = ['commit', 'stop']\nsince = 'edit'";
    for (rules, story, expected, flags) in [
        (step, "edit src/a.py; commit pass; 2 accept command; stop -", "a", 0),
        (step, "edit src/a.py; commit pass; 2 accept command; edit src/a.py; commit pass", "✗", 1),
        (step, "edit src/a.py; stop -; 2 accept stop; ask -; stop -", "a", 0),
        (step, "edit src/a.py; stop -; 2 accept stop; ask -; edit src/a.py; stop -", "✗", 1),
        (step, "edit src/a.py; commit pass; stop -; 3 accept stop", "✗", 1),
        ("", "test fail; stop -; 2 accept stop; ask -; stop -", "", 0),
        ("", "test fail; stop -; 2 accept stop; edit src/a.py; test fail; stop -", "", 1),
    ] {
        assert_eq!(marks(rules, story), expected, "{story}");
        assert_eq!(judged(rules, story, 1).1.evidence().unwrap().flags(), flags, "{story}");
    }
}
