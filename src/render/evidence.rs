//! How commands, the standing of the tests, and the verdicts of steps are shown.

use super::icons::Icons;
use super::row::{Row, Tone};
use super::{Audit, cells, counted};
use crate::event::{Command, CommandKind, CommandResult};
use crate::rules::Tests;
use crate::steps::{Checked, Verdict};
use crate::timeline::{Sym, Timeline};

pub const ONLY_TESTS_CHANGED: &str = "only tests changed";

/// How many characters of a commit's hash are shown.
const SHORT_HASH: usize = 7;

/// A command in the parts of its row.
pub struct Ran {
    pub mark: &'static str,
    /// `test`, `commit`.
    pub kind: &'static str,
    /// Its label, or a commit's hash and subject.
    pub what: Row,
    /// `elsewhere`, `partial`, or empty.
    pub scope: &'static str,
    /// `14 passed`. Empty for a commit whose hash is shown.
    pub result: Row,
}

impl Ran {
    pub fn of(timeline: &Timeline, command: &Command<Sym>, icons: &Icons) -> Self {
        let (mark, kind, passed) = match command.kind {
            CommandKind::Test => (icons.command, "test", "passed"),
            CommandKind::Lint => (icons.command, "lint", "passed"),
            CommandKind::Build => (icons.command, "build", "passed"),
            CommandKind::Commit => (icons.commit, "commit", "done"),
            CommandKind::Push => (icons.push, "push", "done"),
            CommandKind::Other => (icons.command, "command", "done"),
        };
        let counting = |count: Option<u32>, word: &str| match count {
            Some(count @ 1..) => format!("{count} {word}"),
            _ => word.to_owned(),
        };
        let result = match command.result {
            CommandResult::Pass if command.commit.is_some() => Row::default(),
            CommandResult::Pass => Row::of(&counting(command.passed, passed), Tone::Added),
            CommandResult::Fail => Row::of(&counting(command.failed, "failed"), Tone::Removed),
            CommandResult::Unknown => Row::of("unknown", Tone::Warn),
        };
        let hash = Row::of(cells::head(&timeline[command.commit], SHORT_HASH), Tone::Dim);
        let words = if command.subject.is_some() { command.subject } else { command.label };
        let what = Row::joined([hash, Row::of(&timeline[words], Tone::Plain)], " ");
        let scope = match command {
            Command { elsewhere: true, .. } => "elsewhere",
            Command { partial: true, .. } => "partial",
            _ => "",
        };
        Ran { mark, kind, what, scope, result }
    }
}

/// Where the work stands: `tests pass`, `2 files untested`. Empty if there is nothing to test.
pub fn standing(audit: &Audit<'_>) -> Row {
    let Some(evidence) = audit.verdicts.evidence() else { return Row::default() };
    let untested = counted(evidence.testing.untested().len(), "file");
    match evidence.testing.status() {
        Tests::None => Row::default(),
        Tests::Stale => Row::of(&format!("{untested} untested"), Tone::Warn),
        Tests::Partial => Row::of("partial test run passed", Tone::Warn),
        Tests::Pass => Row::of("tests pass", Tone::Added),
        Tests::Fail => Row::of("tests fail", Tone::Removed),
        Tests::Unknown => Row::of("test result unknown", Tone::Warn),
    }
}

/// The same, with a note if the pass came after changes of test files alone.
pub fn standing_in_full(audit: &Audit<'_>) -> Row {
    let is_noted = audit.verdicts.evidence().is_some_and(|evidence| {
        evidence.testing.only_tests_changed() && evidence.testing.status() != Tests::Stale
    });
    let note = if is_noted { format!(" ({ONLY_TESTS_CHANGED})") } else { String::new() };
    standing(audit).with(&note, Tone::Warn)
}

pub fn verdict_mark(verdict: Verdict, icons: &Icons) -> (&'static str, Tone) {
    match verdict {
        Verdict::Kept => (icons.kept, Tone::Added),
        Verdict::Broken => (icons.broken, Tone::Error),
        Verdict::Accepted => (icons.accepted, Tone::Dim),
        Verdict::Pending => (icons.pending, Tone::Dim),
        Verdict::Unknown => ("?", Tone::Warn),
    }
}

pub fn step_mark(step: &Checked<'_>, icons: &Icons) -> Row {
    let (mark, tone) = verdict_mark(step.judgement.verdict, icons);
    Row::of(mark, tone)
}

/// `✓✓✗`.
pub fn step_marks(steps: &[Checked<'_>], icons: &Icons) -> Row {
    Row::joined(steps.iter().map(|step| step_mark(step, icons)), "")
}

#[test]
fn the_marks_of_steps_differ_without_colour() {
    use crate::settings::IconSet;
    for set in [IconSet::Default, IconSet::Emoji, IconSet::Ascii] {
        let verdicts =
            [Verdict::Kept, Verdict::Broken, Verdict::Pending, Verdict::Unknown, Verdict::Accepted];
        let marks = verdicts.map(|verdict| verdict_mark(verdict, Icons::of(set)).0);
        assert_eq!(std::collections::BTreeSet::from(marks).len(), 5, "{marks:?}");
    }
}
