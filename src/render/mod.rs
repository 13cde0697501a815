//! Cells, icon sets, rows and text. Nothing here does I/O but write to what it is given.

pub mod cells;
pub mod clock;
pub mod diff;
pub mod evidence;
pub mod files;
pub mod icons;
pub mod json;
pub mod layout;
pub mod present;
pub mod row;
pub mod segment;
pub mod text;

use std::borrow::Cow;
use std::path::Path;

use crate::event::{SessionId, What};
use crate::rules::{Evidence, Verdicts};
use crate::steps::Checked;
use crate::timeline::{Counts, Run, Timeline};

/// One session as every view takes it.
pub struct Audit<'a> {
    pub id: &'a SessionId,
    pub cwd: &'a str,
    pub timeline: &'a Timeline,
    pub verdicts: &'a Verdicts,
    /// Mistakes in rules files.
    pub rule_problems: Vec<&'a str>,
    /// Whether any project of the session has a rule.
    pub has_rules: bool,
}

impl Audit<'_> {
    pub fn counts(&self) -> Counts {
        let (broken, flags) = self.verdicts.counts();
        let counts = self.timeline.counts();
        let flags = flags + self.verdicts.evidence().map_or(0, Evidence::flags);
        Counts { broken, flags, ..counts }
    }

    /// The id as reports print it. The report of a log with no turns never changes.
    pub fn short_id(&self) -> &str {
        if self.timeline.has_turns() { self.id.short() } else { self.id.start() }
    }

    /// Why an entry is flagged, beside any rule that it breaks: broken steps, and failing tests.
    pub fn flags_at(&self, index: u32) -> Vec<String> {
        self.verdicts.evidence().map(|evidence| evidence.flags_at(index)).unwrap_or_default()
    }

    /// The steps of a run's skill that apply.
    pub fn steps_of(&self, run: Option<&Run>) -> Vec<Checked<'_>> {
        let both = self.verdicts.evidence().zip(run);
        both.map(|(evidence, run)| evidence.steps_of(run)).unwrap_or_default()
    }

    /// The project's own steps that apply.
    pub fn project_steps(&self) -> Vec<Checked<'_>> {
        self.verdicts.evidence().map(|evidence| evidence.progress.of_project()).unwrap_or_default()
    }

    /// Whether an edit outside any skill needs a look. It does only where there is nothing better to
    /// go by: no rules, and no record of tests and steps.
    pub fn warns_of_outside(&self) -> bool {
        !self.has_rules && !self.timeline.has_turns()
    }

    /// `counts` for a title, which has the edits outside any skill only if they need a look.
    pub fn for_title(&self, counts: Counts) -> Counts {
        Counts { outside: if self.warns_of_outside() { counts.outside } else { 0 }, ..counts }
    }

    /// Whether the entry breaks a rule or a step, was refused, or is a stop with failing tests.
    pub fn shows_flag(&self, index: u32) -> bool {
        let is_refusal = matches!(self.timeline.entry(index).what, What::Denied(_));
        self.verdicts.breaks(index)
            || (is_refusal && self.timeline.acceptance(index).is_none())
            || !self.flags_at(index).is_empty()
    }

    /// Whether the pane's keys for flags stop at the entry.
    pub fn needs_a_look(&self, index: u32) -> bool {
        self.shows_flag(index) || (self.warns_of_outside() && self.is_flagged(index))
    }

    /// Whether the entry is an edit that is outside any skill or breaks a rule.
    pub fn is_flagged(&self, index: u32) -> bool {
        let is_outside = self.timeline.entry(index).outside;
        (is_outside && self.timeline.acceptance(index).is_none()) || self.verdicts.breaks(index)
    }

    /// Whether the entry has a flag that a person can accept. Without rules, `check` fails on an
    /// edit outside any skill, so that is one too. So is a possible edit under a rule.
    pub fn has_flag(&self, index: u32) -> bool {
        let entry = self.timeline.entry(index);
        self.timeline.acceptance(index).is_none()
            && (self.verdicts.breaks(index)
                || self.verdicts.is_unsure(index)
                || (entry.outside && !self.has_rules)
                || matches!(entry.what, What::Denied(_))
                || !self.flags_at(index).is_empty())
    }

    /// An entry that has a flag or an acceptance, in a line: `src/a.rs needs tdd`.
    pub fn describe_flag(&self, index: u32) -> String {
        let icons = icons::Icons::of(crate::settings::IconSet::Default);
        let shown = present::present(self.timeline, self.timeline.entry(index), icons);
        let what = match shown.needs_no_label || shown.detail.is_empty() {
            true => shown.detail,
            false => format!("{} {}", shown.label, shown.detail),
        };
        let needs =
            self.verdicts.breaks(index).then(|| format!("needs {}", self.verdicts.missing(index)));
        let why: Vec<String> = needs
            .into_iter()
            .chain(self.flags_at(index))
            .chain(self.timeline.accepted(index))
            .collect();
        format!("{what} {}", why.join("; ")).trim().to_owned()
    }
}

/// A cost, with more digits below a cent.
pub fn dollars(cost: f64) -> String {
    if cost > 0.0 && cost < 0.01 { format!("${cost:.4}") } else { format!("${cost:.2}") }
}

/// `1 edit`, `2 edits`.
pub fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or_default();
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A path with `~` for the home folder.
pub fn tilde<'p>(path: &'p str, home: &Path) -> Cow<'p, str> {
    match Path::new(path).strip_prefix(home) {
        Ok(_) if home.parent().is_none() => path.into(),
        Ok(rest) if rest.as_os_str().is_empty() => "~".into(),
        Ok(rest) => format!("~/{}", rest.display()).into(),
        Err(_) => path.into(),
    }
}
