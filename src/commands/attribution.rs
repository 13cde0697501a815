//! Finds the part of a call's output that belongs to each command.

use std::ops::Range;

use super::CommandKind::{Build, Lint, Other, Test};
use super::call::Job;
use super::naming::Style;
use super::output::{Line, Scope, Sign, TRACE};
use super::position::Position;
use super::results::Judge;
use super::verdict::{Evidence, Status};
use super::view::View;
use super::{Exit, Ran};
use crate::shell::git::Git;
use crate::shell::options::listed;

/// Programs that may print the output of an earlier test run.
const QUOTING: &str = "cat tail head grep rg sed awk gh curl docker kubectl";
const SILENT: &str = "cd pushd popd export set true : sleep exit wait rm mkdir";

impl Judge<'_> {
    /// The part of the output in which a command's lines are: between the echoes around it.
    pub fn span(&self, at: usize) -> Range<usize> {
        let Position { context, shown_until, .. } = &self.call.positions[at];
        let before = self.echoes.iter().rfind(|echo| echo.at < at);
        let after = self.echoes.iter().find(|echo| echo.at > *shown_until && !context.open_ended);
        before.map_or(0, |it| it.line.end)
            ..after.map_or(self.ending.output.len(), |it| it.line.start)
    }

    /// Whether the command at `other` may print into the span of the one at `at`.
    fn overlaps(&self, at: usize, other: usize) -> bool {
        let (span, theirs) = (self.span(at), self.span(other));
        let context = &self.call.positions[other].context;
        let is_shown = context.stdout.shown.max(context.stderr.shown) != View::Hidden;
        at != other && is_shown && span.start < theirs.end && theirs.start < span.end
    }

    /// The other jobs whose output cannot be told from this one's by echoes.
    pub fn neighbours(&self, job: usize) -> impl Iterator<Item = usize> {
        let at = self.job(job).at;
        (0..self.rows.len()).filter(move |&other| self.overlaps(at, self.job(other).at))
    }

    pub fn lines_in(&self, span: &Range<usize>) -> &[Line] {
        let first_after = |offset| self.lines.partition_point(|line| line.at.start < offset);
        &self.lines[first_after(span.start)..first_after(span.end)]
    }

    pub fn view(&self, job: usize) -> View {
        let context = &self.position(job).context;
        let text = &self.ending.output[self.span(self.job(job).at)];
        match (context.stdout.shown, context.stderr.shown) {
            (View::Hidden, View::Hidden) => View::Hidden,
            _ if self.ending.cut => View::Altered,
            (View::Hidden, _) => View::Altered,
            (view, _) => view.of(text),
        }
    }

    pub fn evidence(&self, job: usize) -> Evidence<'_> {
        let (at, position) = (self.job(job).at, self.position(job));
        let span = self.span(at);
        let all = if self.view(job) == View::Hidden { &[] } else { self.lines_in(&span) };
        let printers = self.call.positions.iter().enumerate().filter(|(other, it)| {
            let is_silent = it.command.program().is_some_and(|name| listed(SILENT, name));
            let is_known = self.echoes.iter().any(|echo| echo.at == *other);
            self.overlaps(at, *other)
                && !(it.is_filter || it.context.captured || is_silent || is_known)
        });
        let printers: Vec<(usize, &Position)> = printers.collect();
        let quoted = printers.iter().any(|(other, it)| self.may_quote(*other, it));
        let shows_old_log =
            printers.iter().any(|(other, it)| self.may_quote(*other, it) && names_log(it));
        let own = (self.rows[job].kind == Test && !shows_old_log)
            .then(|| self.own_lines(job, all, quoted))
            .flatten();
        let (blamed, suspected) = self.blame(job, all);
        Evidence {
            job: self.job(job),
            position,
            status: self.status(job),
            view: self.view(job),
            interrupted: matches!(self.ending.exit, Exit::TimedOut | Exit::Interrupted),
            output: &self.ending.output[..own.as_ref().map_or(span.end, |it| it.1.min(span.end))],
            all,
            own: own.map(|(lines, _)| lines),
            blamed: blamed && !quoted,
            suspected,
            succeeded: self.shows_success(job, all) && !quoted,
            followed: printers.iter().any(|(other, _)| *other > at),
            alone: printers.iter().all(|(_, it)| it.command.program() == Some("echo")),
        }
    }

    fn may_quote(&self, at: usize, position: &Position) -> bool {
        let command = &position.command;
        let shows_files = |git: Git<'_>| git.subcommand.is_some_and(|it| listed("diff show", it));
        let is_script = |(job, row): (&Job, &Ran)| {
            job.at == at && row.kind == Other && job.named.style == Style::Wrapper
        };
        let is_shown = position.context.stdout.shown != View::Hidden;
        is_shown
            && (command.program().is_some_and(|name| listed(QUOTING, name))
                || Git::of(command).is_some_and(shows_files)
                || (self.call.jobs.iter().zip(&self.rows).any(is_script)
                    && !command.program().is_some_and(|name| listed("npm pnpm yarn", name))))
    }

    fn may_print(&self, job: usize, line: &Line) -> bool {
        match self.job(job).named.style {
            Style::Direct(formats) => listed(formats, line.format.name),
            Style::Wrapper | Style::KeepsGoing => true,
        }
    }

    /// Whether an error of a compiler, linter or wrapper must be this command's, and whether it may.
    fn blame(&self, job: usize, lines: &[Line]) -> (bool, bool) {
        let is_error = |line: &&Line| line.shows_failure() && line.format.name != TRACE;
        // For a test command, the lines of test runners are judged on their own.
        let is_judged = |line: &&Line| line.is_about_tests() && self.rows[job].kind == Test;
        let mut errors = lines.iter().filter(is_error).filter(|line| !is_judged(line));
        let suspects: Vec<usize> = (self.neighbours(job))
            .filter(|&other| {
                self.status(other) != Status::Zero && !self.shows_success(other, lines)
            })
            .collect();
        let suspected = errors.clone().any(|line| self.may_print(job, line));
        let only_mine = |line: &Line| {
            self.may_print(job, line) && !suspects.iter().any(|&other| self.may_print(other, line))
        };
        (errors.any(only_mine), suspected)
    }

    /// Whether a linter's or build tool's line of success is there for this command, and for each
    /// other one that prints the same line.
    fn shows_success(&self, job: usize, lines: &[Line]) -> bool {
        let is_check = |job: usize| matches!(self.rows[job].kind, Lint | Build);
        let is_mine = |line: &&Line| line.shows(Sign::Success) && self.may_print(job, line);
        let Some(line) = lines.iter().find(is_mine).filter(|_| is_check(job)) else { return false };
        let alike = self.neighbours(job).filter(|&it| is_check(it) && self.may_print(it, line));
        line.format.scope == Scope::NotTests && lines.iter().filter(is_mine).count() > alike.count()
    }
}

/// Whether a command's arguments look like a log, as in `cat ci.log` or `gh run view --log`.
fn names_log(position: &Position) -> bool {
    let mut words = position.command.args().iter().flat_map(|arg| arg.text.split(['.', '/', '-']));
    words.any(|word| listed("log logs out output txt", word))
}
