//! What a check has found in some sessions, and that as JSON.

use serde_json::json;

use crate::event::{Kind, Millis};
use crate::render::row::Tone;
use crate::render::{Audit, json};
use crate::steps::{JudgedStep, Verdict};

pub struct Findings<'f> {
    pub audits: &'f [Audit<'f>],
    /// Whether the project has rules or adopted steps. Without any, an edit outside a skill fails.
    pub by_rules: bool,
    pub failing: Vec<(&'f Audit<'f>, u32)>,
    /// The possible edits that a rule covers.
    pub unsure: Vec<(&'f Audit<'f>, u32)>,
    pub steps: Vec<StepFinding<'f>>,
    /// A damaged line may have been an edit, so it never passes.
    pub damaged: usize,
    pub ok: bool,
}

impl Findings<'_> {
    pub fn json(&self) -> serde_json::Value {
        let of = |audit: &Audit, mut value: serde_json::Value| {
            value["session"] = json!(audit.id);
            value
        };
        let edits = |edits: &[(&Audit, u32)]| -> Vec<_> {
            edits.iter().map(|(audit, index)| of(audit, json!(json::edit(audit, *index)))).collect()
        };
        let untracked = self.audits.iter().flat_map(|audit| {
            json::notes(audit, Kind::Untracked).into_iter().map(move |note| of(audit, json!(note)))
        });
        let mut answer = json!({
            "ok": self.ok,
            "sessions": self.audits.len(),
            "rules": self.by_rules,
            "edits": edits(&self.failing),
            "untracked": untracked.collect::<Vec<_>>(),
        });
        if !self.unsure.is_empty() {
            answer["possible"] = json!(edits(&self.unsure));
        }
        if !self.steps.is_empty() {
            answer["steps"] =
                self.steps.iter().map(|found| of(found.audit, json!(found.step))).collect();
        }
        if self.damaged > 0 {
            answer["damaged"] = json!(self.damaged);
        }
        answer
    }
}

/// A step that is broken, or an adopted one whose verdict is unknown.
pub struct StepFinding<'f> {
    pub audit: &'f Audit<'f>,
    pub at: Millis,
    pub step: JudgedStep,
}

pub fn of_steps<'f>(audit: &'f Audit<'f>) -> Vec<StepFinding<'f>> {
    let Some(evidence) = audit.verdicts.evidence() else { return Vec::new() };
    let unknown = evidence.unknown().filter(|(_, step)| step.adopted.counts());
    let finding = |(index, step)| StepFinding {
        audit,
        at: audit.timeline.entry(index).at,
        step: JudgedStep::of(step),
    };
    evidence.broken().chain(unknown).map(finding).collect()
}

impl StepFinding<'_> {
    pub fn fails(&self) -> bool {
        self.step.adopted && self.step.verdict == Verdict::Broken
    }

    pub fn words(&self) -> (String, Tone) {
        let JudgedStep { name, reason, skill, .. } = &self.step;
        let of = skill.as_ref().map(|skill| format!(" of {skill}")).unwrap_or_default();
        let (state, tone) = match self.step.verdict {
            _ if self.fails() => ("is broken", Tone::Error),
            Verdict::Broken => ("is broken, but not adopted", Tone::Warn),
            Verdict::Accepted => ("is accepted", Tone::Dim),
            Verdict::Unknown | Verdict::Kept | Verdict::Pending => ("is unknown", Tone::Warn),
        };
        (format!("step \"{name}\"{of} {state}: {reason}"), tone)
    }
}
