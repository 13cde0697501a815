//! What a session's commands and stops show: whether its work is tested, and its steps kept.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;

use super::Rules;
use super::testing::Testing;
use crate::commands::FileKind;
use crate::event::What;
use crate::steps::{Checked, Decision, Fact, JudgedStep, Observed, Progress, Step, Verdict};
use crate::timeline::{Entry, Run, Sym, Timeline};

/// The steps that come with the skill of this name, which the entry invokes.
pub type SkillSteps<'s> = &'s mut dyn FnMut(&str, &Entry) -> Vec<Arc<Step>>;

#[derive(Debug)]
pub struct Evidence {
    pub testing: Testing,
    pub progress: Progress,
    /// Changes when a flag on an earlier entry is taken back.
    pub revision: u32,
    taken: usize,
    kinds: HashMap<Sym, FileKind>,
    /// For each entry that invoked a skill with steps, the key of that use.
    uses: HashMap<u32, usize>,
    /// For each of those keys, the entry that began the use.
    began: HashMap<usize, u32>,
    /// By entry, the steps that were found broken there.
    breaks: BTreeMap<u32, Vec<Decision>>,
    /// The steps that would have broken but for an acceptance, each with its entry.
    accepted: Vec<(u32, Decision)>,
    /// In a branch's review, whether each entry belongs to the branch.
    on_branch: Option<Vec<bool>>,
}

impl Evidence {
    pub fn new(project: &Rules, timeline: &Timeline) -> Self {
        let (testing, kinds, uses, began, breaks, accepted) = Default::default();
        let progress = Progress::new(project.own_steps(), timeline.idle());
        Evidence {
            testing,
            progress,
            revision: 0,
            taken: 0,
            kinds,
            uses,
            began,
            breaks,
            accepted,
            on_branch: None,
        }
    }

    /// Takes in the entries that are new.
    pub fn update(&mut self, timeline: &Timeline, project: &Rules, skill_steps: SkillSteps<'_>) {
        for (index, entry) in timeline.entries_from(self.taken).filter(|(_, entry)| !entry.undone) {
            let path = entry.edit().map_or(Sym::NONE, |edit| edit.place.path);
            let kind_of = |inside: &str| {
                *self.kinds.entry(path).or_insert_with(|| project.files.kind(inside))
            };
            let what = entry.what.map(&mut |&text| &timeline[text]);
            let [agent, turn, call] = [entry.agent, entry.turn, entry.id].map(|it| &timeline[it]);
            let about = [timeline.cwd(), agent, turn, call];
            let Some(seen) = Observed::of(&what, entry.at, about, kind_of) else { continue };

            let flagged = self.testing.failing_stop();
            let edited = if let Fact::Edit { kind, .. } = seen.fact { Some(kind) } else { None };
            self.testing.take(timeline, index, edited);
            let was_broken = matches!(entry.what, What::Stop(_)) && self.progress.broken() > 0;
            let accepted = timeline.accepted(index);
            let seen = Observed { index, accepted: accepted.as_deref(), ..seen };
            let mut taken = self.progress.take(seen, |skill, alias| {
                project.adopt_either(skill, alias, skill_steps(skill, entry))
            });
            self.revision += u32::from(
                was_broken || (flagged.is_some() && flagged != self.testing.failing_stop()),
            );
            if let Some(key) = taken.used {
                self.uses.insert(index, key);
                self.began.entry(key).or_insert(index);
            }
            let accepted =
                taken.decisions.iter().filter(|it| it.judgement.verdict == Verdict::Accepted);
            self.accepted.extend(accepted.map(|decision| (index, decision.clone())));
            taken.decisions.retain(|decision| decision.judgement.verdict == Verdict::Broken);
            if !taken.decisions.is_empty() {
                self.breaks.insert(index, taken.decisions);
            }
        }
        self.taken = timeline.entries().len();
    }

    /// The steps of a run's skill that apply.
    pub fn steps_of(&self, run: &Run) -> Vec<Checked<'_>> {
        self.uses.get(&run.opener).map(|&key| self.progress.of_use(key)).unwrap_or_default()
    }

    /// The same, as plain values.
    pub fn judged_steps(&self, run: &Run) -> Vec<JudgedStep> {
        let began = self.uses.get(&run.opener).and_then(|key| self.began.get(key));
        let repeated = began != Some(&run.opener);
        self.steps_of(run)
            .into_iter()
            .map(|it| JudgedStep { repeated, ..JudgedStep::of(it) })
            .collect()
    }

    /// Leaves out the flags that stand at entries of other branches.
    pub fn narrow(&mut self, on_branch: Vec<bool>) {
        self.breaks.retain(|&index, _| on_branch[index as usize]);
        self.on_branch = Some(on_branch);
    }

    fn is_wanted(&self, index: u32) -> bool {
        self.on_branch.as_ref().is_none_or(|on_branch| on_branch[index as usize])
    }

    /// The steps whose verdict is unknown, each with the entry that put it in doubt.
    pub fn unknown(&self) -> impl Iterator<Item = (u32, Checked<'_>)> {
        let mut keys: Vec<usize> = self.uses.values().copied().collect();
        keys.sort_unstable();
        keys.dedup();
        let all = self
            .progress
            .of_project()
            .into_iter()
            .chain(keys.into_iter().flat_map(|key| self.progress.of_use(key)));
        let last = self.taken.saturating_sub(1) as u32;
        let unknown = all.filter(|step| step.judgement.verdict == Verdict::Unknown);
        unknown
            .map(move |step| (step.judgement.by.unwrap_or(last), step))
            .filter(|(index, _)| self.is_wanted(*index))
    }

    /// Whether a run's skill has steps, even if none applies yet.
    pub fn has_steps(&self, run: &Run) -> bool {
        self.uses.contains_key(&run.opener)
    }

    /// Whether a step broke at this entry, even if a later stop has mended it.
    pub fn ever_broke_at(&self, index: u32) -> bool {
        self.breaks.contains_key(&index)
    }

    /// The steps that broke at this entry, and are still broken.
    pub fn broken_at(&self, index: u32) -> impl Iterator<Item = Checked<'_>> {
        let decisions = self.breaks.get(&index).into_iter().flatten();
        decisions
            .filter(move |it| self.progress.still_broken(it, index))
            .map(|it| self.progress.decided(it))
    }

    /// The same for all entries, in time order.
    pub fn broken(&self) -> impl Iterator<Item = (u32, Checked<'_>)> {
        self.breaks.keys().flat_map(|&index| self.broken_at(index).map(move |step| (index, step)))
    }

    /// The steps that would have broken but for an acceptance, in time order.
    pub fn accepted(&self) -> impl Iterator<Item = (u32, Checked<'_>)> {
        let wanted = self.accepted.iter().filter(|(index, _)| self.is_wanted(*index));
        wanted.map(|(index, decision)| (*index, self.progress.decided(decision)))
    }

    /// Why the entry is flagged, beside any rule that it breaks. Each reason is given once.
    pub fn flags_at(&self, index: u32) -> Vec<String> {
        let failing = (self.testing.failing_stop() == Some(index) && self.is_wanted(index))
            .then(|| "ended with failing tests".to_owned());
        if !self.ever_broke_at(index) {
            return Vec::from_iter(failing);
        }
        let reasons =
            failing.into_iter().chain(self.broken_at(index).map(|step| step.judgement.reason));
        reasons.collect::<indexmap::IndexSet<_>>().into_iter().collect()
    }

    /// How many flags there are: broken steps, and a stop with failing tests that breaks none.
    pub fn flags(&self) -> u32 {
        let failing = self
            .testing
            .failing_stop()
            .filter(|&stop| self.is_wanted(stop) && self.broken_at(stop).next().is_none());
        let broken = if self.on_branch.is_some() {
            self.broken().count() as u32
        } else {
            self.progress.broken()
        };
        broken + u32::from(failing.is_some())
    }
}
