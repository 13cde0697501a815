//! The text of `handoff report`.

use indexmap::IndexMap;

use super::totals::{Problem, Sums, Totals};
use crate::render::clock::Clock;
use crate::render::row::{self, Column, Row, Tone};
use crate::render::{counted, dollars};

const UNKNOWN: &str = "-";

fn money(amount: f64) -> String {
    if amount < 0.0 { format!("-{}", dollars(-amount)) } else { dollars(amount) }
}

fn percent(sums: &Sums) -> String {
    sums.percent_ok().map_or(UNKNOWN.into(), |percent| format!("{percent}%"))
}

fn seconds(seconds: Option<f64>) -> String {
    seconds.map_or(UNKNOWN.into(), |seconds| format!("{seconds:.1} s"))
}

fn day(ts: Option<jiff::Timestamp>, clock: &Clock) -> String {
    ts.map_or(UNKNOWN.into(), |ts| clock.format(ts.as_millisecond(), "%Y-%m-%d"))
}

/// A blank line, then a table. The first `texts` columns are aligned left, and the others right.
fn table(heads: &[&str], texts: usize, lines: impl Iterator<Item = Vec<String>>) -> Vec<Row> {
    let mut columns = vec![Column::Left(0); texts];
    columns.resize(heads.len(), Column::Right(0));
    let heads = heads.iter().map(|head| Row::of(head, Tone::Title)).collect();
    let lines =
        lines.map(|line| line.iter().map(|cell| Row::of(cell, Tone::Plain).cut(60, "…")).collect());
    let lines: Vec<Vec<Row>> = std::iter::once(heads).chain(lines).collect();
    [vec![Row::default()], row::table(&columns, &lines)].concat()
}

pub fn whole(totals: &Totals, clock: &Clock) -> Vec<Row> {
    let groups = |name, groups: &IndexMap<String, Sums>| {
        let line = |(name, sums): (&String, &Sums)| {
            let [runs, tokens, warnings] =
                [sums.runs, sums.tokens, sums.warnings].map(|n| n.to_string());
            vec![
                name.clone(),
                runs,
                percent(sums),
                tokens,
                money(sums.cost_usd),
                money(sums.saved_usd),
                warnings,
            ]
        };
        table(
            &[name, "runs", "ok", "tokens", "cost", "saved", "warnings"],
            1,
            groups.iter().map(line),
        )
    };
    let (models, projects) =
        (groups("model", &totals.by_model), groups("project", &totals.by_project));
    [overview(totals, clock), models, projects, failures(totals, clock)].concat()
}

pub fn only_failures(totals: &Totals, clock: &Clock) -> Vec<Row> {
    if totals.failures.is_empty() {
        return vec![Row::of(
            &format!("No problem in {}.", counted(totals.overview.runs, "run")),
            Tone::Plain,
        )];
    }
    let heads = [&["model", "problems"][..], &Problem::ALL.map(|problem| problem.1)].concat();
    let line = |(model, sums): (&String, &Sums)| {
        let counts =
            Problem::ALL.map(|problem| sums.problems.get(&problem.0).copied().unwrap_or(0));
        let counts = std::iter::once(counts.iter().sum()).chain(counts).map(|n: u64| n.to_string());
        std::iter::once(model.clone()).chain(counts).collect()
    };
    let with_problems = totals.by_model.iter().filter(|(_, sums)| !sums.problems.is_empty());
    [&table(&heads, 1, with_problems.map(line))[1..], &failures(totals, clock)].concat()
}

fn overview(totals: &Totals, clock: &Clock) -> Vec<Row> {
    let Totals { overview: sums, assumed_price_per_million: price, .. } = totals;
    let timeouts = sums.problems.get(&Problem::Timeout).unwrap_or(&0);
    let manual = match totals.manual_cost_usd {
        0.0 => String::new(),
        cost => format!(", after {} of work that Claude did itself", money(cost)),
    };
    let lines = [
        (
            "runs",
            format!(
                "{} ({} ok, {} failed, of which {timeouts} timed out)",
                sums.runs, sums.ok, sums.failed
            ),
        ),
        ("success", percent(sums)),
        ("duration", format!("{} on average", seconds(sums.average_secs))),
        ("tokens", sums.tokens.to_string()),
        ("cost", money(sums.cost_usd)),
        ("saved", format!("{} by the runs that succeeded{manual},", money(sums.saved_usd))),
        (
            "",
            format!(
                "assuming ${} per million tokens in and ${} out (--price)",
                price.input, price.output
            ),
        ),
    ];
    let damaged = (totals.damaged_lines > 0)
        .then(|| ("skipped", counted(totals.damaged_lines, "damaged line")));
    let title = format!("Hand-offs, {} to {}", day(totals.first, clock), day(totals.last, clock));
    let row = |(name, value): (&str, String)| {
        Row::of(name, Tone::Dim).padded(10).with(&value, Tone::Plain)
    };
    std::iter::once(Row::of(&title, Tone::Title))
        .chain(lines.into_iter().chain(damaged).map(row))
        .collect()
}

fn failures(totals: &Totals, clock: &Clock) -> Vec<Row> {
    let (shown, all) = (&totals.failures, totals.overview.problems.values().sum::<u64>());
    if shown.is_empty() {
        return Vec::new();
    }
    let lines = shown.iter().map(|run| {
        let exit = run.exit_code.map_or(UNKNOWN.into(), |code| code.to_string());
        let (day, problem) = (day(run.ts, clock), Problem::ALL[run.r#type as usize].1.into());
        vec![day, problem, run.project.clone(), run.model.clone(), exit, seconds(run.duration_secs)]
    });
    let mut rows = table(&["date", "problem", "project", "model", "exit", "duration"], 4, lines);
    let earlier = all - shown.len() as u64;
    rows.extend((earlier > 0).then(|| Row::of(&format!("and {earlier} earlier"), Tone::Dim)));
    rows.push(Row::default());
    let met = Problem::ALL.iter().filter(|problem| shown.iter().any(|run| run.r#type == problem.0));
    rows.extend(
        met.map(|(_, name, meaning)| Row::of(name, Tone::Warn).padded(10).with(meaning, Tone::Dim)),
    );
    rows
}
