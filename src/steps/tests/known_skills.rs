//! The steps that come with skill-audit, for each skill that has a profile.

use super::*;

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
