//! A session's verdicts as plain values, which an export can carry.

use std::cell::OnceCell;

use serde::{Deserialize, Serialize};

use crate::event::SessionId;
use crate::review::{evidence_of, verdicts_of};
use crate::rules::{Evidence, Tests, Verdicts};
use crate::settings::Settings;
use crate::store::Store;
use crate::timeline::Timeline;

/// The verdicts at one event.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Findings {
    /// Why steps or failing tests raise a flag here.
    pub flags: Vec<String>,
    pub broken_rules: Vec<BrokenRule>,
    pub broken_steps: Vec<BrokenStep>,
    /// For a commit, where the tests of its worktree stood.
    pub tests: Option<Tests>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BrokenRule {
    /// Any one of these would have kept it.
    pub skills: Vec<String>,
    /// What the edit lacked, in words: `a or b (lost in a compaction)`.
    pub needs: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BrokenStep {
    pub name: String,
    /// The skill that asks for it; `None` for the project.
    pub skill: Option<String>,
    pub reason: String,
}

/// Judges a session by the rules and steps on this disk, when a verdict is first asked for.
pub(super) struct Judge<'s> {
    store: &'s Store,
    settings: &'s Settings,
    id: &'s SessionId,
    timeline: &'s Timeline,
    evidence: OnceCell<Option<Evidence>>,
    verdicts: OnceCell<(Verdicts, Vec<String>)>,
}

impl<'s> Judge<'s> {
    pub fn new(
        store: &'s Store,
        settings: &'s Settings,
        id: &'s SessionId,
        timeline: &'s Timeline,
    ) -> Self {
        let (evidence, verdicts) = Default::default();
        Judge { store, settings, id, timeline, evidence, verdicts }
    }

    /// The tests and steps. They cost less than all the verdicts, which include them.
    pub fn evidence(&self) -> Option<&Evidence> {
        let alone = || evidence_of(self.store, self.id, self.timeline, self.settings);
        match self.verdicts.get() {
            Some((verdicts, _)) => verdicts.evidence(),
            None => self.evidence.get_or_init(alone).as_ref(),
        }
    }

    fn judged(&self) -> &(Verdicts, Vec<String>) {
        self.verdicts.get_or_init(|| verdicts_of(self.store, self.id, self.timeline, self.settings))
    }

    pub fn rule_errors(&self) -> &[String] {
        &self.judged().1
    }

    pub fn findings(&self, index: u32) -> Findings {
        let (verdicts, _) = self.judged();
        let rules = (verdicts.broken_by(index).iter()).map(|breach| BrokenRule {
            skills: breach.rule.skills.clone(),
            needs: breach.wanted(),
        });
        let evidence = verdicts.evidence();
        let steps = evidence.iter().flat_map(|it| it.broken_at(index)).map(|step| BrokenStep {
            name: step.adopted.step.name.clone(),
            skill: step.skill.map(str::to_owned),
            reason: step.judgement.reason,
        });
        Findings {
            flags: evidence.map(|it| it.flags_at(index)).unwrap_or_default(),
            broken_rules: rules.collect(),
            broken_steps: steps.collect(),
            tests: evidence.and_then(|it| it.testing.at_commit(index)),
        }
    }
}
