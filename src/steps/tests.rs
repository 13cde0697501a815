//! Each profile's stories, what a step sees, and the mistakes that a steps file can have.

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

/// Checks stories that follow an invocation of the skill.
#[track_caller]
fn stories(skill: &str, stories: &[(&str, &str)]) {
    for (story, expected) in stories {
        let (before, after) = story.split_once(" | ").unwrap_or(("ask -", story));
        assert_eq!(
            marks("", &format!("{before}; call superpowers:{skill}; {after}")),
            *expected,
            "{skill}: {story}"
        );
    }
}

#[test]
fn test_driven_development() {
    stories(
        "test-driven-development",
        &[
            ("edit tests/a.py; test fail; edit src/a.py; test pass; stop -", "✓✓✓"),
            ("edit src/a.py; stop -", "✗✗✗"),
            ("edit tests/a.py; edit src/a.py; test pass; stop -", "✓✗✓"),
            ("edit tests/a.py; test fail; edit src/a.py; test fail; stop -", "✓✓✗"),
            ("edit tests/a.py; test fail; edit src/a.py; test pass; test fail; stop -", "✓✓✗"),
            // A passing baseline, with a new test or as a refactoring.
            ("test pass; edit tests/a.py; test fail; edit src/a.py; test pass; stop -", "✓"),
            ("test pass; edit src/a.py; test pass; stop -", "✓"),
            // A stub first, and a test that fails by not compiling.
            ("edit src/a.py; edit tests/a.py; test fail; edit src/a.py; test pass; stop -", "✓✓✓"),
            ("edit tests/a.rs; build fail; edit src/a.rs; test pass; stop -", "✓✓✓"),
            // Tests inside the source file; one that only adds to what passes.
            ("inline src/a.rs; test fail; edit src/a.rs; test pass; stop -", "✓✓✓"),
            ("inline src/a.rs; test pass; stop -", "✓"),
            // A refactoring after green, and a failing test that the user wrote.
            (
                "edit tests/a.py; test fail; edit src/a.py; test pass; edit src/a.py; test pass; stop -",
                "✓✓✓",
            ),
            ("test fail; edit src/a.py; test pass; stop -", "✓✓✓"),
            // Only docs, only tests, a script outside the project, and a person's save.
            ("edit src/old.py | edit docs/a.md; stop -", ""),
            ("edit tests/a.py; test fail; stop -", ""),
            ("edit /tmp/try.py; stop -", ""),
            ("maybe src/a.py; stop -", "???"),
            // A question, an interrupt, and a turn that is not over.
            ("edit src/a.py; stop question", "..."),
            ("edit src/a.py; stop interrupted", "..."),
            ("edit src/a.py", "..."),
            // What cannot be known.
            ("edit tests/a.py; test unknown; edit src/a.py; test unknown; stop -", "✓??"),
            ("edit tests/a.py; run ./t.sh:fail; edit src/a.py; run ./t.sh:pass; stop -", "✓??"),
            ("edit tests/a.py; test fail; edit src/a.py; some pass; stop -", "✓✓?"),
            ("edit tests/a.py; some fail; edit src/a.py; some pass; stop -", "✓✓✓"),
            // It is judged again at the next stop, and loading the skill again does not start over.
            (
                "edit src/a.py; stop -; ask -; edit tests/a.py; test fail; edit src/a.py; test pass; stop -",
                "✓✓✓",
            ),
            (
                "edit tests/a.py; test fail; keep -; call test-driven-development; edit src/a.py; test pass; stop -",
                "✓✓✓ ✓✓✓",
            ),
        ],
    );
}

#[test]
fn verification_before_completion() {
    stories(
        "verification-before-completion",
        &[
            ("edit src/a.py | test pass; commit pass; stop -", "✓✓"),
            ("edit src/a.py | stop -", "✗."),
            ("edit src/a.py | commit pass; test pass; stop -", "✓✗"),
            ("edit src/a.py | test pass; edit src/a.py; stop -", "✗."),
            // A failure that is reported, a build, a script, a commit that failed, and nothing to check.
            ("edit src/a.py | test fail; stop -", "✓✓"),
            ("edit src/a.py | build pass; edit docs/a.md; stop -", "✓✓"),
            ("edit src/a.py | run ./repro.sh:pass; stop -", "??"),
            ("edit src/a.py | commit fail; test pass; stop -", "✓✓"),
            ("edit docs/a.md | commit pass; stop -", ""),
        ],
    );
}

#[test]
fn systematic_debugging() {
    stories(
        "systematic-debugging",
        &[
            ("test fail; edit src/a.py; test pass; stop -", "✓"),
            ("edit src/a.py; stop -", "✗"),
            // The failure came first, logging was added, only the cause was asked for, or it asks.
            ("test fail | edit src/a.py; test pass; stop -", "✓"),
            ("edit src/a.py; test fail; stop -", "✓"),
            ("edit src/old.py | test fail; stop -", ""),
            ("edit src/a.py; stop question", "."),
            // It hands over to the skills that it names.
            (
                "call tdd; edit tests/a.py; test fail; edit src/a.py; call verification-before-completion; test pass; stop -",
                "✓ ✓✓✓ ✓✓",
            ),
        ],
    );
}

#[test]
fn brainstorming() {
    stories(
        "brainstorming",
        &[
            ("stop question; ask -; type other; edit src/a.py", "✓"),
            ("stop question; ask -; edit docs/spec.md; call writing-plans; stop -", "✓✓ ."),
            ("edit src/a.py; stop -; ask -", "✗."),
            ("stop question; ask -; call writing-plans", "✓✗ ."),
            // An answer through the host's question tool, a mock-up, and a design kept elsewhere.
            ("answer -; edit src/a.py; stop -", "✓."),
            ("edit /p/.superpowers/mock.html; stop question", ".."),
            ("stop question; ask -; edit /notes/spec.md; call writing-plans", "✓✓ ."),
        ],
    );
}

#[test]
fn writing_plans() {
    stories(
        "writing-plans",
        &[
            ("edit docs/plan.md; stop question; ask -; edit src/a.py", "✓"),
            ("edit src/a.py; stop -", "✗"),
            ("call executing-plans", "✗"),
            // The host's own plan file, and a stop to suggest splitting the work.
            ("plan /home/plans/a.md; edit src/a.py", "✓"),
            ("stop -", "."),
        ],
    );
}

#[test]
fn executing_plans() {
    stories(
        "executing-plans",
        &[
            ("edit src/a.py; test pass; commit pass; stop -", "✓"),
            ("edit src/a.py; commit pass; stop -", "✗"),
            // It is blocked and asks, reports a failure, or has only docs to write.
            ("edit src/a.py; stop question", "."),
            ("edit src/a.py; test fail; stop -", "✓"),
            ("edit docs/a.md; stop -", ""),
        ],
    );
}

#[test]
fn subagent_driven_development() {
    stories(
        "subagent-driven-development",
        &[
            ("start - @s; edit src/a.py @s; test pass @s; stop - @s; stop -", "✓✓"),
            ("edit src/a.py; test pass; stop -", "✗✓"),
            ("start - @s; edit src/a.py @s; stop - @s; stop -", "✓✗"),
            // A ledger, a wait for the subagent, and one that was started before the skill.
            ("edit /p/.superpowers/progress.md; start - @s; edit src/a.py @s; stop waiting", "✓."),
            ("start - @old | edit src/a.py @old; stop -", "."),
            // Each subagent's own skill sees that subagent alone, and ends with it.
            (
                "start - @s; start - @t; call tdd @s; call tdd @t; edit tests/a.py @s; test fail @s; edit src/b.py @t; stop - @t; \
          edit src/a.py @s; test pass @s; stop - @s; stop -",
                "✓✓ ✓✓✓ ✗✗✗",
            ),
        ],
    );
}

#[test]
fn requesting_code_review() {
    stories(
        "requesting-code-review",
        &[
            ("start - @s; stop - @s; stop -", "✓"),
            ("stop -", "✗"),
            ("stop question", "."),
            ("hand running @h; stop -", "✓"),
        ],
    );
}

#[test]
fn finishing_a_development_branch() {
    stories(
        "finishing-a-development-branch",
        &[
            ("edit src/a.py | test pass; stop question; ask -; push pass; stop -", "✓✓"),
            ("edit src/a.py; test pass | push pass; stop -", "✗✗"),
            ("edit src/a.py | test fail; push pass; stop -", "✓✗"),
            // It reports failing tests and stops, or the branch has only docs.
            ("edit src/a.py | test fail; stop -", "✓."),
            ("edit docs/a.md | push pass; stop -", ""),
        ],
    );
}

#[test]
fn using_git_worktrees() {
    stories(
        "using-git-worktrees",
        &[
            ("test pass; edit src/a.py", "✓"),
            ("edit src/a.py; test pass", "✗"),
            // It adds the folder to .gitignore first, or the baseline fails.
            (
                "edit /p/.gitignore; commit pass; test fail; stop question; ask -; edit src/a.py",
                "✓",
            ),
        ],
    );
}

#[test]
fn every_profile_parses_and_applies_only_to_the_plugins_skill_or_a_common_name() {
    assert_eq!(profiles::names().count(), 10);
    for name in profiles::names() {
        assert!(!profiles::of(&format!("superpowers:{name}"), || false).is_empty(), "{name}");
        assert!(profiles::of(&format!("other:{name}"), || true).is_empty(), "{name}");
    }
    assert!(profiles::of("brainstorming", || false).is_empty());
    assert_eq!(profiles::of("TDD", || false).len(), 3);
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

#[test]
fn a_mistake_is_named_with_its_line_and_the_nearest_word() {
    for (step, problem) in [
        ("need = 'tset pass'", "line 3: need: \"tset\" is no event; did you mean \"test\"?"),
        (
            "need = ['lint', 'test passed']",
            "line 3: need: \"passed\" is no result; did you mean \"pass\"?",
        ),
        (
            "need = 'test'\nbefor = 'commit'",
            "line 4: \"befor\" is no key of a step; did you mean \"before\"?",
        ),
        (
            "never = 'edit sorce'",
            "line 3: never: \"sorce\" is no kind of file; did you mean \"source\"?",
        ),
        ("never = 'push'\nsince = 'commit'", "line 4: since does not go with never"),
        ("need = 'test'\nenforce = true", "line 4: only a project's"),
        ("need = 'test'\nskill = 'other'", "line 4: this file is for the skill mine"),
        ("need = 3", "line 3: need: write an event in quotes"),
        ("need = 'edit {a'", "line 3: need: error parsing glob"),
        ("when = 'commit'", "line 1: a step needs either need or never"),
    ] {
        let found = file::parse(&format!("[[step]]\nname = 'a'\n{step}"), "mine").unwrap_err();
        assert!(found.starts_with(problem), "{found}");
    }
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
