//! A session as the library gives it: runs and edits with their verdicts, as plain values.

use crate::event::{Edit, Millis, Source};
use crate::render::Audit;
use crate::rules::Tests;
use crate::steps::JudgedStep;
use crate::timeline::Counts;

/// One session, folded into runs.
#[derive(Clone, Debug, PartialEq)]
pub struct Timeline {
    /// The session's starting directory.
    pub cwd: String,
    /// Its figures, as `report` gives them.
    pub counts: Counts,
    /// Its runs, in the order in which they began.
    pub runs: Vec<Run>,
    /// Whether the work is tested; `None` for a log with no prompts, stops or commands.
    pub tests: Option<Tests>,
    /// The project's own steps that apply.
    pub steps: Vec<JudgedStep>,
    /// How many lines of the log could not be read.
    pub damaged: usize,
    /// Mistakes in rules files. The rules of such a file judged nothing.
    pub rule_errors: Vec<String>,
}

/// A skill and the edits under it, or a stretch of edits under no skill.
#[derive(Clone, Debug, PartialEq)]
pub struct Run {
    /// When it began.
    pub at: Millis,
    /// The skill's name.
    pub skill: Option<String>,
    /// How the skill was invoked.
    pub source: Option<Source>,
    /// Its edits, in time order.
    pub edits: Vec<JudgedEdit>,
    /// The steps of its skill that apply.
    pub steps: Vec<JudgedStep>,
}

/// An edit, with the verdicts on it.
#[derive(Clone, Debug, PartialEq)]
pub struct JudgedEdit {
    /// When it was made.
    pub at: Millis,
    /// What was changed, and how.
    pub edit: Edit<String>,
    /// Whether it was made under no skill.
    pub outside: bool,
    /// Whether it was made in a later turn than its skill.
    pub follow_up: bool,
    /// Whether a rewind took it back.
    pub undone: bool,
    /// For each rule that it breaks, the skills of which any one would have kept that rule.
    pub breaks: Vec<Vec<String>>,
}

impl Timeline {
    pub(super) fn of(audit: &Audit<'_>) -> Self {
        let (timeline, evidence) = (audit.timeline, audit.verdicts.evidence());
        let edit = |&index: &u32| {
            let entry = timeline.entry(index);
            Some(JudgedEdit {
                at: entry.at,
                edit: entry.edit()?.map(&mut |&text| timeline[text].to_owned()),
                outside: entry.outside,
                undone: entry.undone,
                follow_up: entry.follow_up,
                breaks: audit
                    .verdicts
                    .broken_by(index)
                    .iter()
                    .map(|breach| breach.rule.skills.clone())
                    .collect(),
            })
        };
        let runs = timeline.runs().iter().map(|run| Run {
            at: timeline.entry(run.opener).at,
            skill: run.name.is_some().then(|| timeline[run.name].to_owned()),
            source: timeline.entry(run.opener).skill().map(|skill| skill.source),
            edits: run.items.iter().filter_map(edit).collect(),
            steps: evidence.map(|evidence| evidence.judged_steps(run)).unwrap_or_default(),
        });
        Timeline {
            cwd: audit.cwd.to_owned(),
            counts: audit.counts(),
            runs: runs.collect(),
            tests: evidence.map(|evidence| evidence.testing.status()),
            steps: evidence
                .iter()
                .flat_map(|evidence| evidence.progress.of_project())
                .map(JudgedStep::of)
                .collect(),
            damaged: timeline.damaged,
            rule_errors: audit.rule_problems.iter().map(|&problem| problem.into()).collect(),
        }
    }
}
