//! Sums the entries of the hand-off log: overall, by model and by project, with the latest problems.

use std::collections::BTreeMap;
use std::str::FromStr;

use indexmap::IndexMap;
use jiff::Timestamp;
use serde::{Serialize, Serializer};

use super::run_log::Entry;
use super::summary::rounded;
use crate::event::{Millis, in_seconds};
use crate::render::cells::file_name;

/// What the calling model would have charged, in dollars per million tokens.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Price {
    pub input: f64,
    /// Also for reasoning.
    pub output: f64,
    pub cache_read: f64,
    pub cache_write: f64,
}

impl FromStr for Price {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let price =
            |text: &str| text.trim().parse().ok().filter(|price| (0.0..1e6).contains(price));
        let prices =
            text.split_once(',').and_then(|(input, output)| price(input).zip(price(output)));
        let (input, output): (f64, f64) = prices.ok_or("write two prices, such as 3,15")?;
        Ok(Price { input, output, cache_read: input / 10.0, cache_write: input * 1.25 })
    }
}

/// What went wrong with a run. Only the first three count as failures.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Problem {
    Timeout,
    Syntax,
    ExitErr,
    SrFail,
    Empty,
    Warn,
}

impl Problem {
    /// Each with its name and meaning.
    pub const ALL: [(Problem, &str, &str); 6] = [
        (Problem::Timeout, "timeout", "out of time: hand off smaller steps, or raise --timeout"),
        (Problem::Syntax, "syntax", "left a file that does not parse: fix it before committing"),
        (Problem::ExitErr, "exit_err", "failed or was stopped: read the diff before trying again"),
        (Problem::SrFail, "sr_fail", "text to replace was not found: quote it in the prompt"),
        (Problem::Empty, "empty", "changed no file: name the file and the change"),
        (Problem::Warn, "warn", "finished, although a tool call failed"),
    ];

    fn of(entry: &Entry<'_>) -> Option<Problem> {
        let exit = entry.exit_code.number().unwrap_or(0.0);
        let signs = [
            entry.timed_out.is_true() || exit == 124.0,
            entry.syntax_errors.count() > 0,
            exit != 0.0,
            entry.search_replace_fails.count() > 0,
            entry.wrote_nothing.is_true(),
            entry.warn_count.count() > 0,
        ];
        Problem::ALL.iter().zip(signs).find(|(_, shows)| *shows).map(|(problem, _)| problem.0)
    }
}

#[derive(Clone, Default, Serialize)]
pub struct Sums {
    pub runs: u64,
    /// A run with no exit code and no sign of failure is neither ok nor failed.
    pub ok: u64,
    /// Includes the runs that timed out.
    pub failed: u64,
    pub tokens: u64,
    pub cost_usd: f64,
    /// For the runs that succeeded: their tokens at the assumed price, less their cost.
    pub saved_usd: f64,
    pub warnings: u64,
    pub average_secs: Option<f64>,
    /// Runs by their first problem.
    pub problems: BTreeMap<Problem, u64>,
    /// How many runs have a duration, and the sum of those.
    #[serde(skip)]
    timed: (u64, f64),
}

#[derive(Serialize)]
pub struct Failure {
    pub ts: Option<Timestamp>,
    pub project: String,
    pub model: String,
    pub r#type: Problem,
    pub exit_code: Option<i64>,
    pub duration_secs: Option<f64>,
}

#[derive(Serialize)]
pub struct Totals {
    pub first: Option<Timestamp>,
    pub last: Option<Timestamp>,
    pub overview: Sums,
    /// What Claude spent on work that it did itself, as other tools log it. It is subtracted
    /// from the saving.
    pub manual_cost_usd: f64,
    pub assumed_price_per_million: Price,
    /// Most runs first.
    #[serde(serialize_with = "named")]
    pub by_model: IndexMap<String, Sums>,
    #[serde(serialize_with = "named")]
    pub by_project: IndexMap<String, Sums>,
    /// Newest first.
    pub failures: Vec<Failure>,
    pub damaged_lines: u64,
}

fn named<S: Serializer>(groups: &IndexMap<String, Sums>, serializer: S) -> Result<S::Ok, S::Error> {
    #[derive(Serialize)]
    struct Named<'n> {
        name: &'n str,
        #[serde(flatten)]
        sums: &'n Sums,
    }
    serializer.collect_seq(groups.iter().map(|(name, sums)| Named { name, sums }))
}

pub fn project(entry: &Entry<'_>) -> String {
    let folder = || Some(file_name(entry.workdir.text().trim_end_matches('/')).to_owned());
    entry
        .project
        .text()
        .present()
        .or_else(folder)
        .filter(|name| !name.is_empty())
        .unwrap_or("unknown".into())
}

impl Totals {
    pub fn new(price: Price) -> Self {
        Totals {
            first: None,
            last: None,
            overview: Sums::default(),
            manual_cost_usd: 0.0,
            assumed_price_per_million: price,
            by_model: IndexMap::new(),
            by_project: IndexMap::new(),
            failures: Vec::new(),
            damaged_lines: 0,
        }
    }

    pub fn take(&mut self, entry: &Entry<'_>, at: Option<Millis>) {
        let project = project(entry);
        if &*entry.delegate.text() == "claude-manual" {
            let cost = entry.cost_usd.number().or(entry.cost_estimated.number()).unwrap_or(0.0);
            self.manual_cost_usd += cost;
            self.overview.saved_usd -= cost;
            self.by_project.entry(project).or_default().saved_usd -= cost;
            return;
        }
        let (ts, problem, price) =
            (at.map(in_seconds), Problem::of(entry), self.assumed_price_per_million);
        (self.first, self.last) = (self.first.into_iter().chain(ts).min(), self.last.max(ts));
        let model = entry.model.text().present().unwrap_or("unknown".into());
        self.failures.extend(problem.map(|problem| Failure {
            ts,
            project: project.clone(),
            model: model.clone(),
            r#type: problem,
            exit_code: entry.exit_code.number().map(|code| code as i64),
            duration_secs: entry.duration_secs.number(),
        }));
        let (of_model, of_project) = (self.by_model.entry(model), self.by_project.entry(project));
        for sums in [&mut self.overview, of_model.or_default(), of_project.or_default()] {
            sums.take(entry, problem, price);
        }
    }

    /// Sorts and rounds, and keeps this many failures.
    pub fn finish(&mut self, failures: usize) {
        for groups in [&mut self.by_model, &mut self.by_project] {
            groups.sort_by(|_, a, _, b| b.runs.cmp(&a.runs));
            groups.values_mut().for_each(Sums::finish);
        }
        self.overview.finish();
        self.manual_cost_usd = rounded(self.manual_cost_usd, 6);
        self.failures.sort_by_key(|failure| failure.ts);
        self.failures.reverse();
        self.failures.truncate(failures);
    }
}

impl Sums {
    fn take(&mut self, entry: &Entry<'_>, problem: Option<Problem>, price: Price) {
        let cost = entry.cost_usd.number().unwrap_or(0.0);
        let priced = [
            (entry.tokens_in, price.input),
            (entry.tokens_out, price.output),
            (entry.tokens_reasoning, price.output),
            (entry.tokens_cache_read, price.cache_read),
            (entry.tokens_cache_write, price.cache_write),
        ];
        let priced = priced.map(|(tokens, price)| (tokens.count() as f64, price));
        let total = entry.tokens_total.number().unwrap_or_else(|| priced.iter().map(|p| p.0).sum());
        self.runs += 1;
        self.tokens = self.tokens.saturating_add(total as u64);
        self.cost_usd += cost;
        self.warnings = self.warnings.saturating_add(entry.warn_count.count());
        if problem.is_some_and(|problem| problem <= Problem::ExitErr) {
            self.failed += 1;
        } else if entry.exit_code.number().is_some() {
            self.ok += 1;
            self.saved_usd += priced.iter().map(|(n, price)| n * price / 1e6).sum::<f64>() - cost;
        }
        if let Some(problem) = problem {
            *self.problems.entry(problem).or_default() += 1;
        }
        if let Some(seconds) = entry.duration_secs.number() {
            self.timed = (self.timed.0 + 1, self.timed.1 + seconds);
        }
    }

    fn finish(&mut self) {
        (self.cost_usd, self.saved_usd) = (rounded(self.cost_usd, 6), rounded(self.saved_usd, 6));
        let (runs, seconds) = self.timed;
        self.average_secs = (runs > 0).then(|| rounded(seconds / runs as f64, 1));
    }

    /// The share of successes among the runs whose outcome is known, rounded down.
    pub fn percent_ok(&self) -> Option<u64> {
        (self.ok * 100).checked_div(self.ok + self.failed)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::handoff::{report, run_log};
    use crate::render::clock::Clock;
    use crate::timeline::tests::seeded;

    const RUN_LOG: &str = include_str!("../../tests/fixtures/handoff/delegate-runs.jsonl");

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_mutated_log_never_panics_and_loses_only_damaged_lines(
            edits in prop::collection::vec((any::<prop::sample::Index>(), any::<u8>()), 0..4),
        ) {
            let mut bytes = RUN_LOG.as_bytes().to_vec();
            for (at, byte) in &edits {
                *at.get_mut(&mut bytes) = *byte;
            }
            let mut totals = Totals::new("3,15".parse().unwrap());
            let file = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(&file, bytes).unwrap();
            run_log::read(file.path(), |entry| totals.take(entry, entry.ts.time())).unwrap();
            totals.finish(10);
            prop_assert!(totals.overview.runs as usize + 2 * edits.len() >= RUN_LOG.lines().count());
            report::whole(&totals, &Clock::new(jiff::tz::TimeZone::UTC));
        }
    }
}
