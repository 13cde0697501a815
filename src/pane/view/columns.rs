//! Where the columns of the timeline's rows start, and the notes that wrap within them.

use crate::event::{What, bare_name};
use crate::render::icons::Icons;
use crate::render::layout::has_row;
use crate::render::present::{present, remark};
use crate::render::row::{Row, Tone};
use crate::render::{Audit, cells};

/// From this width on, rows have their full indent.
const ROOMY: usize = 24;
/// From this width on, rows have their time in a log with no prompts to give it.
const TIMED: usize = 34;
/// From this width on, rows always have their time, and name the tool.
const WIDE: usize = 60;

#[derive(Clone, Copy)]
pub struct Columns {
    pub width: usize,
    pub timed: bool,
    pub icons: &'static Icons,
}

impl Columns {
    pub fn new(width: usize, audit: &Audit<'_>, icons: &'static Icons) -> Self {
        let timed = width >= if audit.timeline.has_turns() { WIDE } else { TIMED };
        Columns { width, timed, icons }
    }

    pub fn is_wide(self) -> bool {
        self.width >= WIDE
    }

    pub fn indent(self, full: usize) -> usize {
        if self.width >= ROOMY { full } else { full / 2 }
    }

    /// The column of an item's mark.
    pub fn mark(self) -> usize {
        self.indent(4) + if self.timed { "14:05 ".len() } else { 0 }
    }

    /// How many lines follow an item's first.
    pub fn lines_below(self, audit: &Audit<'_>, index: u32) -> usize {
        let mut notes = 0;
        self.each_note(audit, index, |_, lines, _| notes += lines.len());
        if has_columns(audit, index) { notes } else { notes.saturating_sub(1) }
    }

    /// The wrapped lines of an item, from the column of the mark on. An edit or a command has them
    /// below its own row. Any other item has only these.
    pub fn notes(self, audit: &Audit<'_>, index: u32) -> Vec<Row> {
        let mut rows = Vec::new();
        self.each_note(audit, index, |mark, lines, tone| {
            // A flag's mark is bold. Several lines of its text would be hard to read so.
            let of_text = if tone == Tone::Error { Tone::Removed } else { tone };
            let marks = std::iter::once(mark).chain(std::iter::repeat(""));
            let row = |(mark, line)| Row::of(mark, tone).padded(2).with(line, of_text);
            rows.extend(marks.zip(lines).map(row));
        });
        rows
    }

    /// Gives `take` the mark, the wrapped text and the tone of each note.
    fn each_note(self, audit: &Audit<'_>, index: u32, mut take: impl FnMut(&str, Vec<&str>, Tone)) {
        let is_accepted = audit.timeline.acceptance(index).is_some();
        let width = self.width.saturating_sub(self.mark() + 2);
        let mut add = |mark: &str, text: &str, tone| {
            take(mark, cells::wrap(&cells::aligned(text), width), tone);
        };
        if has_row(audit, index) && !has_columns(audit, index) {
            let shown = present(audit.timeline, audit.timeline.entry(index), self.icons);
            add(shown.mark, &shown.in_brief(), if is_accepted { Tone::Dim } else { shown.tone });
        }
        match remark(audit, index) {
            Some((text, Tone::Removed)) => add("", &with_bare_names(&text), Tone::Removed),
            Some((text, tone)) => {
                add(if is_accepted { self.icons.accepted } else { "" }, &text, tone)
            }
            None => {}
        }
        for reason in brief_flags(audit, index) {
            add(self.icons.broken, &reason, Tone::Error);
        }
    }
}

/// The reasons for an entry's flags. Where several steps of one skill break at once, only the last
/// one's: the skill's row has a mark for each, and the detail has every reason.
fn brief_flags(audit: &Audit<'_>, index: u32) -> Vec<String> {
    let mut reasons = audit.flags_at(index);
    let Some(evidence) = audit.verdicts.evidence().filter(|_| reasons.len() > 1) else {
        return reasons;
    };
    let steps: Vec<_> = evidence.broken_at(index).collect();
    let has_later = |at: usize| {
        steps[at].skill.is_some() && steps[at + 1..].iter().any(|it| it.skill == steps[at].skill)
    };
    reasons.retain(|reason| {
        let mut giving =
            (0..steps.len()).filter(|&at| steps[at].judgement.reason == *reason).peekable();
        giving.peek().is_none() || !giving.all(has_later)
    });
    reasons
}

/// Whether an item has a row with something at its right edge.
pub fn has_columns(audit: &Audit<'_>, index: u32) -> bool {
    matches!(audit.timeline.entry(index).what, What::Edit(_) | What::Command(_))
}

pub fn with_bare_names(text: &str) -> String {
    text.split(' ').map(bare_name).collect::<Vec<_>>().join(" ")
}
