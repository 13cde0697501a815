//! Adds up the recognised lines of a test run, and tells apart the runs within one output.

use super::counts::Counts;
use super::{Format, Line, Sign};

/// What the lines of test runners show.
#[derive(Default)]
pub struct Report {
    /// Some line shows a failing test or suite.
    pub failure: bool,
    /// Some summary does.
    pub failed_summary: bool,
    /// Some test passed.
    pub passes: bool,
    /// A summary of zero tests, or a line that says that there are none.
    pub no_tests: bool,
    pub stopped: bool,
    /// No suite was cut off before the first one here.
    pub has_start: bool,
    /// A suite started after the last summary.
    pub unfinished: bool,
    /// The sums of the summaries that have numbers: passed and failed.
    pub counts: Option<(u32, u32)>,
    /// The last summary that is there from its first line to its last.
    pub last: Option<Summary>,
}

#[derive(Clone, Copy)]
pub struct Summary {
    pub format: &'static Format,
    pub failed: bool,
    /// Only a blank line shows where it starts.
    pub starts_at_blank: bool,
    /// Its end in the output.
    pub end: usize,
    counts: Option<Counts>,
}

impl Summary {
    pub fn has_suites(&self) -> bool {
        self.format.scope.has_suites()
    }
}

impl Report {
    pub fn of(lines: &[Line]) -> Report {
        let (mut report, mut open) = (Report::default(), None::<Summary>);
        for line in lines {
            report.no_tests |= line.shows(Sign::NoTests);
            report.stopped |= line.shows(Sign::Stopped);
            if !line.is_about_tests() {
                continue;
            }
            report.failure |= line.shows_failure();
            report.passes |= line.shows(Sign::Passes);
            report.has_start |= line.shows(Sign::RunStarts) && report.last.is_none();
            report.unfinished |= line.shows(Sign::SuiteStarts);
            let same_format = |open: &Summary| std::ptr::eq(open.format, line.format);
            let starts_at_blank = line.shows(Sign::OpensAfterBlank) && line.after_blank;
            if (line.shows(Sign::Opens) || starts_at_blank)
                && !open.as_ref().is_some_and(same_format)
            {
                let (format, end) = (line.format, line.at.end);
                let summary = Summary { format, failed: false, starts_at_blank, end, counts: None };
                open.replace(summary).into_iter().for_each(|earlier| report.count(&earlier));
            }
            let Some(summary) = open.as_mut().filter(|open| same_format(open)) else { continue };
            summary.failed |= line.shows_failure();
            if line.shows(Sign::Tests) {
                summary.counts.get_or_insert_default().add(line.counts);
            }
            if line.shows(Sign::Closes) {
                summary.end = line.at.end;
                report.count(summary);
                (report.last, report.unfinished) = (open.take(), false);
            }
        }
        // Playwright's summary has no last line when no test passed.
        if let Some(summary) = open {
            report.count(&summary);
            report.unfinished = true;
        }
        report
    }

    fn count(&mut self, summary: &Summary) {
        self.failed_summary |= summary.failed;
        let Some(counts) = summary.counts else { return };
        self.passes |= counts.passed() > 0;
        self.no_tests |= counts.passed() == 0 && !summary.failed;
        // nextest repeats cargo's summary of each failed test before its own.
        let repeats = summary.format.name == "nextest"
            && self.last.is_some_and(|last| last.format.name == "cargo");
        let (passed, failed) = self.counts.filter(|_| !repeats).unwrap_or_default();
        self.counts =
            Some((passed.saturating_add(counts.passed()), failed.saturating_add(counts.failed)));
    }

    /// Whether it shows that not a single test ran.
    pub fn ran_nothing(&self) -> bool {
        self.no_tests && !self.passes && !self.failure
    }

    pub fn shows_tests(&self) -> bool {
        self.failure || self.passes || self.last.is_some()
    }
}

/// Where one run is taken to end.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Split {
    /// After a summary of a whole run, at the start of a run, and where the format changes.
    Runs,
    /// After every summary.
    Summaries,
}

/// The lines, in one slice for each run.
pub fn runs(lines: &[Line], split: Split) -> Vec<&[Line]> {
    let (mut runs, mut start, mut closed) = (Vec::new(), 0, None::<&Format>);
    for (at, line) in lines.iter().enumerate().filter(|(_, line)| line.is_about_tests()) {
        let goes_on = |last: &Format| {
            let next_suite =
                split == Split::Runs && last.scope.has_suites() && !line.shows(Sign::RunStarts);
            last.name == line.format.name && (line.shows(Sign::Follows) || next_suite)
        };
        if closed.is_some_and(|last| !goes_on(last)) {
            runs.push(&lines[start..at]);
            (start, closed) = (at, None);
        }
        if line.shows(Sign::Closes) {
            closed = Some(line.format);
        }
    }
    if lines[start..].iter().any(Line::is_about_tests) {
        runs.push(&lines[start..]);
    }
    runs
}
