//! Finds the lines of an output that say how a run went.

mod counts;
mod formats;
mod lines;
mod pattern;
mod refusals;
mod report;

use std::ops::Range;

use crate::shell::options::listed;
use counts::Counts;
use lines::{Row, look_up};

pub use formats::{Format, Scope, Sign, TRACE, WRAPPER};
pub use lines::each_line;
pub use report::{Report, Split, Summary, runs};

const ALARMS: &str = "error errors fail failed failing failure failures fatal panic killed \
    terminated aborted traceback exception ✖ ✗ ✘";

/// A recognised line of the output: one that matches a row of the table in `formats`.
#[derive(Clone)]
pub struct Line {
    pub format: &'static Format,
    signs: &'static [Sign],
    counts: Counts,
    after_blank: bool,
    /// Its place in the output.
    pub at: Range<usize>,
}

impl Line {
    pub fn shows(&self, sign: Sign) -> bool {
        self.signs.contains(&sign)
    }

    pub fn shows_failure(&self) -> bool {
        self.shows(Sign::Fails) || self.counts.failed > 0
    }

    /// Whether it is a runner's, a compiler's or a linter's own, and not a wrapper's or a stack trace's.
    pub fn is_from_tool(&self) -> bool {
        ![WRAPPER, TRACE].contains(&self.format.name)
    }

    pub fn is_about_tests(&self) -> bool {
        self.format.scope != Scope::NotTests
    }
}

/// The recognised lines of an output, in order.
pub fn scan(output: &str) -> Vec<Line> {
    let (mut seen, mut after_blank) = (Vec::<Line>::new(), false);
    each_line(output, |at, line| {
        let (line, row) = look_up(line);
        if let Some(Row { format, signs, .. }) = row.filter(|row| row.signs != [Sign::Harmless]) {
            let has_counts = signs.contains(&Sign::Tests) || signs.contains(&Sign::Files);
            // A long run prints thousands of lines in a row that all say the same.
            let repeats = |last: &Line| {
                signs.len() == 1 && last.signs == signs && std::ptr::eq(last.format, format)
            };
            if has_counts || !seen.last().is_some_and(repeats) {
                let counts = if has_counts { Counts::of(line) } else { Counts::default() };
                seen.push(Line { format, signs, counts, after_blank, at });
            }
        }
        after_blank = line.is_empty();
    });
    seen
}

/// Whether a tool refused to begin, and nothing shows that any code was tested, checked or built.
pub fn never_began(lines: &[Line]) -> bool {
    let shows_work = |line: &Line| {
        let has_result =
            line.shows_failure() || line.shows(Sign::Passes) || line.shows(Sign::Tests);
        has_result && line.is_from_tool() && !line.shows(Sign::Vague)
    };
    lines.iter().any(|line| line.shows(Sign::NoStart)) && !lines.iter().any(shows_work)
}

/// Whether a line is in the table.
pub fn is_recognised(line: &str) -> bool {
    look_up(line).1.is_some()
}

/// What follows the last summary.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Aftermath {
    /// Nothing but lines that successful runs end with.
    Harmless,
    Unknown,
    /// A word such as "error".
    Alarming,
}

pub fn aftermath(text: &str) -> Aftermath {
    let mut worst = Aftermath::Harmless;
    each_line(text, |_, line| {
        let is_table_row = line.contains(" | ") || line.contains("coverage: ");
        let (line, row) = look_up(line);
        let is_harmless = |row: Row| !row.signs.contains(&Sign::Fails);
        if is_table_row || row.is_some_and(is_harmless) || !line.contains(char::is_alphabetic) {
            return;
        }
        let mut words =
            line.split(' ').map(|word| word.trim_matches([':', '!', '.', ',', '[', ']']));
        let alarming = line.starts_with("not ok")
            || words.any(|word| word.len() < 11 && listed(ALARMS, &word.to_ascii_lowercase()));
        worst = worst.max(if alarming { Aftermath::Alarming } else { Aftermath::Unknown });
    });
    worst
}
