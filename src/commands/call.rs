//! A shell call: the commands in its text that do more than read.

use std::path::{Path, PathBuf};

use super::naming::{self, CommandPatterns, Named};
use super::position::{self, Meaning, Position};
use super::{CommandKind, CommandResult, Ending, Exit, Ran, results};
use crate::shell::options::listed;
use crate::shell::{self, Doubts};

/// Programs that are seldom the point of a call that also runs something else.
const MINOR: &str = "mkdir rm cp mv touch chmod ln sed echo printf cat tee git source . eval kill";

/// A command text, parsed.
#[derive(Debug, Default)]
pub struct Call {
    pub(super) positions: Vec<Position>,
    /// What the call's exit status says about them.
    pub(super) meaning: Meaning,
    pub(super) jobs: Vec<Job>,
    /// The text may write something although it names no command that does, as with `(a) > f`.
    unnamed_work: bool,
}

/// A command that does more than read.
#[derive(Debug)]
pub(super) struct Job {
    /// Its index in `positions`.
    pub at: usize,
    pub named: Named,
    /// It may start with `~`.
    pub dir: Option<PathBuf>,
}

/// A command that a call would run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Planned<'c> {
    pub kind: CommandKind,
    pub label: &'c str,
    pub partial: bool,
    pub dir: Option<&'c Path>,
    /// It runs only if these earlier commands of the list succeed. In `pytest && git commit` the
    /// commit needs the tests, and in `pytest | tail && git commit` it does not.
    pub needs: Vec<usize>,
}

/// The label of the command that a text is mainly about, as in "while `npm test` ran".
/// `None` if the text only reads.
pub fn main_label(text: &str, dir: &Path) -> Option<String> {
    let call = Call::parse(text, dir, &CommandPatterns::default());
    let named = call.jobs.into_iter().map(|job| job.named);
    let main = named.min_by_key(|named| rank(named.kind, &named.label));
    main.or_else(|| call.unnamed_work.then(Named::unreadable)).map(|named| named.label)
}

impl Call {
    /// `dir` is where the text starts. A text that does not parse is one command, `shell`.
    pub fn parse(text: &str, dir: &Path, patterns: &CommandPatterns) -> Call {
        let Ok(script) = shell::parse(text) else {
            return Call { unnamed_work: true, ..Call::default() };
        };
        let doubts = script.doubts();
        if script.commands.iter().all(|it| it.outputs.is_empty() && it.only_reads(doubts)) {
            return Call::default();
        }
        let (positions, meaning) = position::positions(&script);
        let job = |(at, Position { command, .. }): (usize, &Position)| {
            let from_start = |it: PathBuf| if it.starts_with("~") { it } else { dir.join(it) };
            let dir = command.dir.clone().map(from_start);
            Job { at, named: naming::name(command, searchable(dir.as_deref()), patterns), dir }
        };
        let working = positions.iter().enumerate().filter(|(_, it)| does_work(it, doubts));
        let jobs: Vec<Job> = working.map(job).collect();
        let writes = script.commands.iter().any(|command| !command.outputs.is_empty());
        Call { unnamed_work: writes && jobs.is_empty(), positions, meaning, jobs }
    }

    /// What the call would run, in order.
    pub fn planned(&self) -> Vec<Planned<'_>> {
        let planned = self.jobs.iter().map(|Job { at, named, dir }| {
            let needs = self.positions[*at].context.needs.iter();
            let job_at = |at: usize| self.jobs.binary_search_by_key(&at, |job| job.at).ok();
            Planned {
                kind: named.kind,
                label: &named.label,
                partial: named.is_partial_test(),
                dir: dir.as_deref(),
                needs: needs.filter_map(job_at).collect(),
            }
        });
        planned.collect()
    }

    /// What the call ran, in order. A command that is known to have been skipped is left out, and
    /// neighbours of kind `other` with one label and result share a row.
    pub fn ran(&self, ending: &Ending<'_>) -> Vec<Ran> {
        if self.unnamed_work {
            let result = if ending.exit == Exit::Code(0) {
                CommandResult::Pass
            } else {
                CommandResult::Unknown
            };
            return vec![Ran::new(&Named::unreadable(), result)];
        }
        let mut rows = results::decide(self, ending);
        rows.dedup_by(|next, kept| {
            next.kind == CommandKind::Other
                && (&next.label, next.result) == (&kept.label, kept.result)
        });
        rows
    }
}

impl Planned<'_> {
    /// The command as it would be recorded if it ended so.
    pub fn ending_in(&self, result: CommandResult) -> Ran {
        let Planned { kind, partial, .. } = *self;
        let (label, dir) = (self.label.to_owned(), self.dir.map(Path::to_owned));
        Ran { kind, label, result, partial, passed: None, failed: None, commit: None, dir }
    }
}

impl Ran {
    pub(super) fn new(named: &Named, result: CommandResult) -> Ran {
        let (kind, label) = (named.kind, named.label.clone());
        let partial = named.is_partial_test();
        Ran { kind, label, result, partial, passed: None, failed: None, commit: None, dir: None }
    }
}

/// The folder, if its files can be looked at here. The home folder is not known in this module.
pub(super) fn searchable(dir: Option<&Path>) -> Option<&Path> {
    dir.filter(|dir| !dir.starts_with("~"))
}

fn does_work(position: &Position, doubts: Doubts) -> bool {
    let command = &position.command;
    let reads = command.only_reads(doubts) && command.outputs.is_empty();
    let keeps_a_log = position.is_filter && command.program() == Some("tee");
    !reads && !keeps_a_log && !naming::activates_environment(command)
}

/// Lower for a command that says more about its call.
fn rank(kind: CommandKind, label: &str) -> u8 {
    match kind {
        CommandKind::Test => 0,
        CommandKind::Build => 1,
        CommandKind::Lint => 2,
        CommandKind::Other if !listed(MINOR, label.split(' ').next().unwrap_or(label)) => 3,
        CommandKind::Commit => 4,
        CommandKind::Push => 5,
        CommandKind::Other => 6,
    }
}
