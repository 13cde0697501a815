//! What `check` says of steps.

use crate::event::Millis;
use crate::render::Audit;
use crate::render::row::Tone;
use crate::steps::{JudgedStep, Verdict};

/// A step that is broken, or an adopted one whose verdict is unknown.
pub struct Finding<'f> {
    pub audit: &'f Audit<'f>,
    pub at: Millis,
    pub step: JudgedStep,
}

pub fn findings<'f>(audit: &'f Audit<'f>) -> Vec<Finding<'f>> {
    let Some(evidence) = audit.verdicts.evidence() else { return Vec::new() };
    let unknown = evidence.unknown().filter(|(_, step)| step.adopted.counts());
    let finding = |(index, step)| Finding {
        audit,
        at: audit.timeline.entry(index).at,
        step: JudgedStep::of(step),
    };
    evidence.broken().chain(unknown).map(finding).collect()
}

impl Finding<'_> {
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
