//! A session in a few cells, for a status line or a heading.

use super::evidence::standing;
use super::icons::Icons;
use super::row::{Row, Tone};
use super::{Audit, cells};
use crate::event::bare_name;
use crate::timeline::Counts;

const LONGEST_NAME: usize = 32;

/// `·2 ✎4`.
pub fn totals(counts: Counts, icons: &Icons) -> Row {
    Row::of(&format!("{}{}", icons.skill, counts.runs), Tone::Skill)
        .with(&format!(" {}{}", icons.edit, counts.files), Tone::Plain)
}

/// ` !1 ✗2 ?1`, each only where there is any: outside, against a rule, untracked.
pub fn flags(counts: Counts, icons: &Icons) -> Row {
    let flags = [
        (icons.warn, counts.outside, Tone::Warn),
        (icons.broken, counts.flags, Tone::Error),
        ("?", counts.untracked, Tone::Warn),
    ];
    let raised = flags.into_iter().filter(|(_, count, _)| *count > 0);
    raised
        .fold(Row::default(), |row, (icon, count, tone)| row.with(&format!(" {icon}{count}"), tone))
}

/// `✗1 · tests fail · ⚡2 ✎5 tdd`. A status line cuts the end off, so what matters most is first.
pub fn segment(audit: &Audit<'_>, icons: &Icons) -> Row {
    let (timeline, counts) = (audit.timeline, audit.for_title(audit.counts()));
    // Without these, counts that are too low would pass for the truth.
    let doubts = [(!audit.rule_problems.is_empty(), "rules"), (timeline.damaged > 0, "log")];
    let doubts = doubts.into_iter().filter(|(holds, _)| *holds);
    let flags = doubts.fold(flags(counts, icons), |row, (_, what)| {
        row.with(&format!(" {}{what}", icons.broken), Tone::Error)
    });
    let latest = timeline.runs().iter().rfind(|run| run.name.is_some());
    let name = cells::aligned(latest.map_or("", |run| bare_name(&timeline[run.name])));
    let name = format!(" {}", cells::cut(&name, LONGEST_NAME, icons.ellipsis));
    let work = totals(counts, icons).with(name.trim_end(), Tone::Plain);
    Row::joined([flags.trimmed(), standing(audit), work], icons.separator)
}
