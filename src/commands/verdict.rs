//! Decides one command's result from its exit status and its part of the output.

use super::call::{Job, searchable};
use super::naming::{Style, script_keeps_going};
use super::output::{self, Aftermath, Line, Report, Scope, Sign, Summary, TRACE, WRAPPER};
use super::position::Position;
use super::view::View;
use super::{CommandResult, Ran};
use crate::shell::options::listed;

/// A command's own exit status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Zero,
    Failed(Option<i32>),
    /// It is part of an `&&` list or a pipe that failed.
    Suspect,
    Unknown,
}

impl Status {
    /// `time_limit` if the command was started by `timeout`.
    pub fn result(self, time_limit: bool) -> CommandResult {
        match self {
            Status::Zero => CommandResult::Pass,
            Status::Failed(None) if time_limit => CommandResult::Unknown,
            Status::Failed(_) if !self.was_cut_short() => CommandResult::Fail,
            Status::Failed(_) | Status::Suspect | Status::Unknown => CommandResult::Unknown,
        }
    }

    /// The shell's codes for a time-out, a program that cannot be started, and a signal to stop.
    fn was_cut_short(self) -> bool {
        matches!(self, Status::Failed(Some(..0 | 124..=127 | 129 | 130 | 137 | 141 | 143)))
    }
}

/// All that is known about one command of a call.
pub struct Evidence<'e> {
    pub job: &'e Job,
    pub position: &'e Position,
    pub status: Status,
    pub view: View,
    /// The whole call timed out or was interrupted.
    pub interrupted: bool,
    /// The call's output, up to where this command's part ends.
    pub output: &'e str,
    /// The recognised lines that may be this command's.
    pub all: &'e [Line],
    /// Those that are its own. `None` if they cannot be told from another test run's.
    pub own: Option<Vec<Line>>,
    /// An error of a compiler, linter or wrapper is certainly this command's.
    pub blamed: bool,
    /// Such an error may be this command's.
    pub suspected: bool,
    /// It is a linter or build tool, and its line of success is there.
    pub succeeded: bool,
    /// Another command may have printed after it.
    pub followed: bool,
    /// No other program printed into its part of the output.
    pub alone: bool,
}

/// Sets a test run's result and counts. `row` holds the result that the status alone gives.
pub fn of_tests(evidence: &Evidence<'_>, row: &mut Ran) {
    let lines = evidence.own.as_deref().unwrap_or(evidence.all);
    let report = Report::of(lines);
    let is_own = evidence.own.is_some();
    // pytest's codes for a usage error and for no tests.
    let found_nothing = evidence.job.named.style == Style::Direct("pytest")
        && matches!(evidence.status, Status::Failed(Some(4 | 5)))
        && !report.failure;
    row.result = match row.result {
        _ if found_nothing || evidence.status.was_cut_short() => CommandResult::Unknown,
        _ if output::never_began(lines) => CommandResult::Unknown,
        _ if report.ran_nothing() && !evidence.shows_compile_error() => CommandResult::Unknown,
        // A wrapper's status is not the runner's: its script may hold a pipe or a `|| true`.
        CommandResult::Pass if is_own && report.failed_summary && !evidence.is_direct() => {
            if report.last.is_some_and(|last| last.failed) {
                CommandResult::Fail
            } else {
                CommandResult::Unknown
            }
        }
        CommandResult::Pass => CommandResult::Pass,
        _ if is_own && report.stopped => CommandResult::Unknown,
        CommandResult::Fail => CommandResult::Fail,
        CommandResult::Unknown if evidence.interrupted => CommandResult::Unknown,
        CommandResult::Unknown if is_own => evidence.by_output(&report),
        CommandResult::Unknown if evidence.blamed => CommandResult::Fail,
        CommandResult::Unknown => CommandResult::Unknown,
    };
    let agrees = |&(_, failed): &(u32, u32)| match row.result {
        CommandResult::Pass => failed == 0,
        CommandResult::Fail => true,
        CommandResult::Unknown => false,
    };
    if let Some((passed, failed)) = report.counts.filter(|_| is_own).filter(agrees) {
        let complete = evidence.shows_all_suites(&report)
            || report.last.is_some_and(|last| !last.has_suites());
        row.passed = complete.then_some(passed);
        row.failed =
            (complete || failed > 0 || row.result == CommandResult::Pass).then_some(failed);
    }
}

/// The result of a linter or build whose exit status is not known.
pub fn of_check(evidence: &Evidence<'_>) -> CommandResult {
    let success = evidence.all.iter().rfind(|line| line.shows(Sign::Success));
    let ends_well = |line: &Line| evidence.is_direct() || evidence.ends_after(line.at.end);
    let is_shown = evidence.shows_end() && evidence.shows_stderr();
    if evidence.interrupted || output::never_began(evidence.all) {
        CommandResult::Unknown
    } else if evidence.succeeded
        && is_shown
        && (evidence.is_direct() || !evidence.suspected)
        && !evidence.blamed
        && success.is_some_and(ends_well)
        && !evidence.may_hide_failure()
    {
        CommandResult::Pass
    } else if evidence.blamed {
        CommandResult::Fail
    } else {
        CommandResult::Unknown
    }
}

impl Evidence<'_> {
    fn is_direct(&self) -> bool {
        matches!(self.job.named.style, Style::Direct(_))
    }

    /// Whether a linter or build did not begin, as when its script or its project is missing.
    pub fn shows_nothing_to_run(&self) -> bool {
        let is_idle = self.all.iter().any(|line| line.shows(Sign::NoTests))
            && !self.all.iter().any(Line::shows_failure);
        is_idle || output::never_began(self.all)
    }

    fn shows_compile_error(&self) -> bool {
        self.blamed && self.all.iter().any(|line| line.shows_failure() && line.is_from_tool())
    }

    fn shows_end(&self) -> bool {
        self.view.shows_end() && !self.position.context.open_ended
    }

    /// Both streams took the same way, so their lines are in order.
    fn is_merged(&self) -> bool {
        let context = &self.position.context;
        context.stderr.shown == context.stdout.shown
    }

    fn shows_stderr(&self) -> bool {
        self.is_merged() || self.position.context.stderr.shown.shows_end()
    }

    fn shows_all_suites(&self, report: &Report) -> bool {
        self.view == View::Whole || (self.view.shows_end() && report.has_start && self.is_merged())
    }

    fn by_output(&self, report: &Report) -> CommandResult {
        let passing = report.last.filter(|last| !last.failed && !report.unfinished);
        // The runner's own total outranks a line that a test printed, or a try that was repeated.
        let is_overruled = self.is_direct()
            && passing.is_some_and(|last| {
                let is_later = |line: &Line| line.shows_failure() && line.at.start >= last.end;
                !last.has_suites() && !self.own.iter().flatten().any(is_later)
            })
            && !self.position.context.open_ended;
        // With no summary, a run that ends in a stack trace crashed or could not load its tests.
        let crashed = report.last.is_none()
            && (self.alone && self.shows_end() && self.is_merged())
            && self.all.iter().any(|line| line.format.name == TRACE);
        if report.failure && is_overruled {
            CommandResult::Unknown
        } else if report.failure || (self.blamed && !is_overruled) || crashed {
            CommandResult::Fail
        } else if self.status == Status::Unknown && self.shows_success(report, passing) {
            CommandResult::Pass
        } else {
            CommandResult::Unknown
        }
    }

    /// Whether the output, which has no sign of a failing test, shows the end of a successful run.
    fn shows_success(&self, report: &Report, passing: Option<Summary>) -> bool {
        let context = &self.position.context;
        // Where a wrapper's own line of success ends, such as `BUILD SUCCESSFUL`.
        let success = self.all.iter().rfind(|line| line.shows(Sign::Success));
        let success_end = success.filter(|line| line.format.name == WRAPPER).map(|it| it.at.end);
        let Some(summary) = passing else {
            // Gradle prints no summary when all tests pass.
            let is_gradle = self.job.named.label.starts_with("gradle") && report.last.is_none();
            let is_shown = self.shows_end() && self.shows_stderr() && !self.suspected;
            return is_gradle && is_shown && success_end.is_some_and(|end| self.ends_after(end));
        };
        let is_runner = matches!(self.job.named.style, Style::Direct(formats)
            if formats.is_empty() || listed(formats, summary.format.name));
        let is_total = is_runner && !summary.has_suites();
        if !report.passes || context.open_ended || (self.suspected && !is_runner) {
            return false;
        }
        if !self.view.shows_end() {
            let is_intact = matches!(self.view, View::Lines | View::Head(_));
            return is_intact && is_runner && summary.format.scope == Scope::SelfContained;
        }
        let rest = &self.output[summary.end.max(success_end.unwrap_or(0)).min(self.output.len())..];
        let earlier_failure_would_show = match summary.format.scope {
            Scope::Part => self.shows_all_suites(report),
            _ => self.shows_stderr() || is_total || (is_runner && self.view == View::Whole),
        };
        // `timeout` prints nothing when it ends a run, which may be between two suites. Only cargo
        // prints a line as each suite starts.
        let may_be_cut_off = context.time_limit
            && summary.has_suites()
            && success_end.is_none()
            && (summary.format.name != "cargo" || output::aftermath(rest) != Aftermath::Harmless);
        // After `tail -2`, the blank line that opens the summary may be another command's.
        let blank_is_foreign = summary.starts_at_blank && matches!(self.view, View::Tail(1..3));
        let ends = if is_runner {
            self.followed || output::aftermath(rest) != Aftermath::Alarming
        } else {
            self.ends_after(self.output.len() - rest.len())
        };
        earlier_failure_would_show
            && ends
            && !(may_be_cut_off || blank_is_foreign || self.may_hide_failure())
    }

    /// Whether a wrapper ran nothing more after this point of the output.
    fn ends_after(&self, offset: usize) -> bool {
        let allowed = if self.followed { Aftermath::Unknown } else { Aftermath::Harmless };
        output::aftermath(self.output.get(offset..).unwrap_or_default()) <= allowed
    }

    /// Whether `tail` may have cut off the only sign of an earlier failure.
    fn may_hide_failure(&self) -> bool {
        match self.job.named.style {
            _ if self.view == View::Whole => false,
            Style::Direct(_) => false,
            Style::KeepsGoing => true,
            Style::Wrapper => {
                script_keeps_going(&self.position.command, searchable(self.job.dir.as_deref()))
            }
        }
    }
}
