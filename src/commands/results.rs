//! Shares out a call's exit status and output among its commands.

use super::CommandKind::{self, Build, Lint, Other, Test};
use super::call::{Call, Job};
use super::echoes::{self, Echo};
use super::output::{self, Line, Report, Sign};
use super::position::{Meaning, Position};
use super::verdict::{self, Status};
use super::view::View;
use super::{CommandResult, Ending, Exit, Ran, git};
use crate::shell::git::Git;

/// Comparing each command with each other one stays quick up to here. The output of a call with
/// more commands than this decides nothing.
const MOST_COMMANDS: usize = 128;

pub fn decide(call: &Call, ending: &Ending<'_>) -> Vec<Ran> {
    let needs_output = call.positions.len() <= MOST_COMMANDS
        && call.jobs.iter().any(|job| job.named.kind != Other || job.named.may_test);
    let output = if needs_output { ending.output } else { "" };
    let mut judge = Judge {
        call,
        ending: Ending { output, ..*ending },
        lines: output::scan(output),
        echoes: if ending.cut { Vec::new() } else { echoes::find(&call.positions, output) },
        statuses: vec![Status::Unknown; call.positions.len()],
        rows: call
            .jobs
            .iter()
            .map(|job| Ran { dir: job.dir.clone(), ..Ran::new(&job.named, CommandResult::Unknown) })
            .collect(),
    };
    judge.read_statuses();
    if needs_output {
        judge.settle_kinds();
    }
    // A command that is seen to have run proves that those before its `&&` succeeded. So go from
    // what usually comes last to what comes first.
    for kinds in [&[CommandKind::Push, CommandKind::Commit][..], &[Test], &[Lint, Build, Other]] {
        for job in (0..call.jobs.len()).rev() {
            if kinds.contains(&judge.rows[job].kind) {
                judge.decide(job, needs_output);
            }
        }
    }
    let mut failed = vec![false; call.positions.len()];
    for (job, row) in call.jobs.iter().zip(&judge.rows) {
        failed[job.at] =
            row.result == CommandResult::Fail && judge.statuses[job.at] != Status::Zero;
    }
    let was_skipped = |job: &Job, row: &Ran| {
        let Position { command, context, .. } = &call.positions[job.at];
        command.ended.surely
            || (row.result == CommandResult::Unknown && context.needs.iter().any(|at| failed[at]))
    };
    let rows = call.jobs.iter().zip(judge.rows);
    rows.filter(|(job, row)| !was_skipped(job, row)).map(|(_, row)| row).collect()
}

/// A call's commands while their results are decided. A job is known by its index in `rows`.
pub struct Judge<'c> {
    pub call: &'c Call,
    pub ending: Ending<'c>,
    pub lines: Vec<Line>,
    pub echoes: Vec<Echo>,
    /// For each position.
    statuses: Vec<Status>,
    /// For each job.
    pub rows: Vec<Ran>,
}

impl<'c> Judge<'c> {
    pub fn job(&self, job: usize) -> &'c Job {
        &self.call.jobs[job]
    }

    pub fn position(&self, job: usize) -> &'c Position {
        &self.call.positions[self.job(job).at]
    }

    pub fn status(&self, job: usize) -> Status {
        self.statuses[self.job(job).at]
    }

    /// Whether the host's sandbox failed to start. Then the exit status is the sandbox's own.
    fn sandbox_failed(&self) -> bool {
        let Ending { exit, output, .. } = self.ending;
        exit != Exit::Code(0)
            && self.lines.first().is_some_and(|line| line.shows(Sign::NoSandbox))
            && !output.trim().contains('\n')
    }

    fn read_statuses(&mut self) {
        let whole = match self.ending.exit {
            _ if self.sandbox_failed() => None,
            Exit::Code(code) => Some((self.call.meaning, Some(code))),
            Exit::NonZero => Some((self.call.meaning, None)),
            Exit::Unknown | Exit::TimedOut | Exit::Interrupted => None,
        };
        let echoed = self.echoes.iter().filter_map(|echo| echo.status);
        let all: Vec<(Meaning, _)> = echoed.map(|it| (it.0, Some(it.1))).chain(whole).collect();
        // `go build && echo built` shows that the build succeeded. But a failing command could
        // print the same line, so this counts only if nothing else shows a failure.
        if self.ending.exit == Exit::Code(0) && !self.lines.iter().any(Line::shows_failure) {
            for echo in &self.echoes {
                let needs = self.call.positions[echo.at].context.needs;
                needs.iter().for_each(|at| self.statuses[at] = Status::Zero);
            }
        }
        for (meaning, code) in all {
            match (code, meaning.failed) {
                (Some(0), _) => {
                    meaning.succeeded.iter().for_each(|it| self.statuses[it] = Status::Zero)
                }
                (code, Some(at)) => self.statuses[at] = Status::Failed(code),
                (_, None) => {
                    for at in meaning.suspects.iter() {
                        if self.statuses[at] == Status::Unknown {
                            self.statuses[at] = Status::Suspect;
                        }
                    }
                }
            }
        }
    }

    /// The output decides whether `make ci` or `just check` was a test run.
    fn settle_kinds(&mut self) {
        for job in (0..self.rows.len()).filter(|&job| self.call.jobs[job].named.may_test) {
            let lines = self.lines_in(&self.span(self.job(job).at));
            let is_alone = self.neighbours(job).all(|other| self.rows[other].kind != Test);
            let shows_tests = Report::of(lines).shows_tests();
            let shows_lint = lines.iter().any(Line::is_from_tool);
            let is_check = self.rows[job].label.ends_with(" check");
            if is_alone && shows_tests && self.view(job) != View::Hidden {
                (self.rows[job].kind, self.rows[job].partial) = (Test, self.job(job).named.partial);
            } else if is_check && shows_lint && !lines.iter().any(Line::is_about_tests) {
                (self.rows[job].kind, self.rows[job].partial) = (Lint, false);
            }
        }
    }

    fn decide(&mut self, job: usize, with_output: bool) {
        let (status, mut row) = (self.status(job), self.rows[job].clone());
        row.result = status.result(self.position(job).context.time_limit);
        match row.kind {
            _ if !with_output => {}
            Test => verdict::of_tests(&self.evidence(job), &mut row),
            Lint | Build if matches!(status, Status::Unknown | Status::Suspect) => {
                row.result = verdict::of_check(&self.evidence(job));
            }
            Lint | Build if status != Status::Zero && self.evidence(job).shows_nothing_to_run() => {
                row.result = CommandResult::Unknown;
            }
            CommandKind::Commit | CommandKind::Push => self.read_git(job, &mut row),
            Lint | Build | Other => {}
        }
        if row.result != CommandResult::Unknown {
            let needs = self.position(job).context.needs;
            needs.iter().for_each(|at| self.statuses[at] = Status::Zero);
        }
        self.rows[job] = row;
    }

    fn read_git(&self, job: usize, row: &mut Ran) {
        let text = &self.ending.output[self.span(self.job(job).at)];
        let alike: Vec<usize> =
            self.neighbours(job).filter(|&other| self.rows[other].kind == row.kind).collect();
        let is_undecided = row.result == CommandResult::Unknown;
        if row.kind == CommandKind::Push {
            if is_undecided && alike.is_empty() {
                let shows_end = self.position(job).context.stderr.shown.of(text).shows_end();
                row.result = git::push(text, shows_end && !self.ending.cut);
            }
            return;
        }
        let mut commits = git::commits(text);
        let runs_status = |it: &Position| {
            Git::of(&it.command).is_some_and(|git| git.subcommand == Some("status"))
        };
        if commits.len() == alike.len() + 1 && self.view(job) != View::Hidden {
            if row.result != CommandResult::Fail {
                let earlier = alike.iter().filter(|&&other| other < job).count();
                (row.commit, row.result) =
                    (Some(commits.swap_remove(earlier)), CommandResult::Pass);
            }
        } else if is_undecided
            && commits.is_empty()
            && alike.is_empty()
            && git::refused_commit(text)
            && !self.call.positions.iter().any(runs_status)
        {
            row.result = CommandResult::Fail;
        }
    }
}
