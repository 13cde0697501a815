//! Tells apart the lines of several test commands that have no `echo` between them.

use super::CommandKind::Test;
use super::naming::Style;
use super::output::{self, Line, Report, Sign, Split};
use super::results::Judge;
use super::verdict::Status;
use super::view::View;
use crate::shell::options::listed;

impl Judge<'_> {
    /// A test command's own lines, and where the next command's start. `None` if that is unclear.
    /// `quoted` if some other command may have printed an old run.
    pub fn own_lines(&self, job: usize, all: &[Line], quoted: bool) -> Option<(Vec<Line>, usize)> {
        let others: Vec<usize> =
            self.neighbours(job).filter(|&other| self.rows[other].kind == Test).collect();
        if quoted && output::runs(all, Split::Runs).len() > others.len() + 1 {
            return None;
        }
        if others.is_empty() {
            return Some((all.to_vec(), usize::MAX));
        }
        let differs = |mine: &str, other: usize| {
            self.formats(other).is_some_and(|theirs| !theirs.split(' ').any(|it| listed(mine, it)))
        };
        if let Some(mine) = self.formats(job)
            && others.iter().all(|&other| differs(mine, other))
        {
            let may_be_mine = |it: &&Line| listed(mine, it.format.name) || it.shows(Sign::NoStart);
            return Some((all.iter().filter(may_be_mine).cloned().collect(), usize::MAX));
        }
        let mut tests = others;
        let nth = tests.partition_point(|&other| other < job);
        tests.insert(nth, job);
        let Some(runs) = self.runs_in_order(&tests, all) else {
            // A failure at the very end is the last command's.
            let mine = self.formats(job).filter(|_| nth + 1 == tests.len())?;
            let is_my_failure = |it: &Line| it.shows_failure() && listed(mine, it.format.name);
            let last = output::runs(all, Split::Summaries).pop()?;
            let is_clear = last.last().is_some_and(is_my_failure) && self.surely_ran(job, &tests);
            return (is_clear && Report::of(last).failed_summary)
                .then(|| (last.to_vec(), usize::MAX));
        };
        let next = runs.get(nth + 1).and_then(|run| run.first());
        Some((runs.get(nth)?.to_vec(), next.map_or(usize::MAX, |line| line.at.start)))
    }

    /// The formats that a runner prints, if it is no wrapper and they are known.
    fn formats(&self, job: usize) -> Option<&'static str> {
        match self.job(job).named.style {
            Style::Direct(formats) if !formats.is_empty() => Some(formats),
            _ => None,
        }
    }

    fn needs(&self, later: usize, earlier: usize) -> bool {
        self.position(later).context.needs.has(self.job(earlier).at)
    }

    /// Whether it ran once, whatever the other tests did, and its end is shown.
    fn surely_ran(&self, test: usize, tests: &[usize]) -> bool {
        let context = &self.position(test).context;
        let waits = tests.iter().any(|&it| self.needs(test, it) && self.status(it) != Status::Zero);
        !context.optional && !context.open_ended && !waits && self.view(test).shows_end()
    }

    /// One run for each command that ran. That works only if no command printed two runs while
    /// another printed none.
    fn runs_in_order<'l>(&self, tests: &[usize], all: &'l [Line]) -> Option<Vec<&'l [Line]>> {
        let runs = output::runs(all, Split::Runs);
        let all_direct = tests.iter().all(|&test| self.formats(test).is_some());
        // An error next to a passing summary may be all that another command printed.
        let is_mixed = |run: &&[Line]| {
            let report = Report::of(run);
            let is_stray =
                |it: &Line| it.shows_failure() || (report.passes && it.shows(Sign::NoTests));
            report.last.is_some_and(|last| !last.failed) && run.iter().any(is_stray)
        };
        if tests.iter().all(|&test| self.surely_ran(test, tests)) {
            let same_command =
                tests.iter().all(|&it| self.rows[it].label == self.rows[tests[0]].label);
            if runs.len() == tests.len() && (all_direct || same_command) {
                return (!runs.iter().any(is_mixed)).then_some(runs);
            }
            // `cargo test a | tail -2; cargo test b | tail -2` shows two suites and no start.
            let suites = output::runs(all, Split::Summaries);
            let passed = |suite: &&[Line]| {
                let report = Report::of(suite);
                report.passes && !report.failure && !is_mixed(suite)
            };
            let fits = all_direct && suites.len() == tests.len() && suites.iter().all(passed);
            return fits.then_some(suites);
        }
        // `a && b && c` stops at the first failure, so the runs are those of the first commands.
        let is_chain = tests.windows(2).all(|pair| self.needs(pair[1], pair[0]))
            && tests.iter().all(|&test| self.view(test) == View::Whole);
        let is_one_run = |run: &&[Line]| {
            let report = Report::of(run);
            report.has_start || report.last.is_some_and(|last| !last.has_suites())
        };
        let fits = runs.len() <= tests.len() && runs.iter().all(is_one_run);
        (is_chain && all_direct && fits).then_some(runs)
    }
}
