//! A session's timeline together with the verdicts of its projects' rules, kept up to date.

pub mod accept;
pub mod skill_steps;

use std::sync::Arc;

use anyhow::Result;

use crate::event::{Edit, SessionId, What};
use crate::host::Host;
use crate::hosts;
use crate::render::Audit;
use crate::rules::{Evidence, Holdings, Rule, Rules, Setting, Verdicts};
use crate::settings::Settings;
use crate::steps::Progress;
use crate::store::rulebook::Rulebook;
use crate::store::{Follower, Store};
use crate::timeline::{Entry, Timeline};
use skill_steps::{Invoked, SkillSteps};

pub struct Review {
    pub id: SessionId,
    pub timeline: Timeline,
    pub verdicts: Verdicts,
    pub rulebook: Rulebook,
    pub skills: SkillSteps,
    settings: Settings,
    /// Changes when the rules or steps do, and with them the verdicts on earlier entries.
    pub edition: u32,
    /// The starting directory from the session's state. It is used until the log has an event.
    started_in: String,
    follower: Follower,
}

impl Review {
    /// Unjudged until [`refresh`](Self::refresh), which also reports a log that cannot be read.
    pub fn open(store: &Store, id: SessionId, settings: &Settings) -> Self {
        let (follower, timeline) = store.catch_up(&id, settings.idle);
        Review::of(id, follower, timeline, settings)
    }

    fn of(id: SessionId, follower: Follower, timeline: Timeline, settings: &Settings) -> Self {
        let (verdicts, rulebook, skills, started_in) = Default::default();
        let settings = settings.clone();
        Review {
            id,
            timeline,
            verdicts,
            rulebook,
            skills,
            settings,
            edition: 0,
            started_in,
            follower,
        }
    }

    /// The whole log, for a caller that will [`judge_by`](Self::judge_by) rules of its own.
    pub fn unjudged(store: &Store, id: SessionId, settings: &Settings) -> Result<Self> {
        let (follower, timeline) =
            (Follower::new(store.log_path(&id)), Timeline::new(settings.idle));
        let mut review = Review::of(id, follower, timeline, settings);
        review.follower.fold_into(&mut review.timeline)?;
        Ok(review)
    }

    pub fn load(store: &Store, id: SessionId, settings: &Settings) -> Result<Self> {
        let mut review = Review::open(store, id, settings);
        review.refresh(store)?;
        Ok(review)
    }

    /// Like [`load`](Self::load), but it leaves no checkpoint for a next call.
    pub fn load_once(store: &Store, id: SessionId, settings: &Settings) -> Result<Self> {
        let mut review = Review::unjudged(store, id, settings)?;
        review.refresh(store)?;
        Ok(review)
    }

    /// Reads what was appended, and the rules again if they changed.
    pub fn refresh(&mut self, store: &Store) -> Result<()> {
        let (known, is_first) =
            (self.timeline.entries().len(), self.rulebook.folders().next().is_none());
        let generation = self.timeline.generation();
        let read = self.follower.fold_into(&mut self.timeline);
        if self.timeline.cwd().is_empty() {
            self.started_in = store.state(&self.id).map(|state| state.cwd).unwrap_or_default();
        }
        // A refusal may be the hook's answer to the agent changing a rules file. An acceptance of
        // that is sorted in among the earlier entries, which starts a new generation.
        let mut new = self.timeline.entries().iter().skip(known);
        let look_closely = new.any(|entry| matches!(entry.what, What::Prompt | What::Denied(_)))
            || self.timeline.generation() != generation;
        if is_first {
            self.rulebook = Rulebook::of_session(store, &self.id);
        } else if self.rulebook.is_stale()
            || self.skills.is_stale()
            || (look_closely
                && self.rulebook.is_outdated_by(&Rulebook::of_session(store, &self.id)))
        {
            (self.rulebook, self.verdicts) =
                (Rulebook::of_session(store, &self.id), Verdicts::default());
            (self.skills, self.edition) = (SkillSteps::default(), self.edition + 1);
        }
        if !self.cwd().is_empty() {
            self.judge();
        }
        read
    }

    fn judge(&mut self) {
        let cwd = self.cwd().to_owned();
        let mut rulebook = std::mem::take(&mut self.rulebook);
        let project = rulebook.project(&cwd);
        self.judge_by(&mut |edit| rulebook.applying(edit, &cwd), &project);
        self.rulebook = rulebook;
    }

    /// Judges the new entries by the rules that are `applying`, and by the steps of `project`.
    pub fn judge_by(
        &mut self,
        applying: &mut dyn FnMut(&Edit<&str>) -> Vec<Arc<Rule>>,
        project: &Rules,
    ) {
        let Review { timeline, skills, settings, verdicts, .. } = self;
        let skill_steps = &mut |skill: &str, entry: &Entry| {
            skills.of(skill, &Invoked::at(entry, timeline, settings))
        };
        verdicts.update(timeline, Setting { applying, project, skill_steps, subagents_inherit });
    }

    /// For a caller that goes on judging the steps by itself, with what is appended to the log.
    pub fn into_steps(self) -> Option<(Follower, Progress, SkillSteps)> {
        Some((self.follower, self.verdicts.into_evidence()?.progress, self.skills))
    }

    /// The skills that each agent holds after the last event.
    pub fn holdings(&self) -> Holdings {
        let mut holdings = Holdings::default();
        holdings.fold(&self.timeline, self.timeline.entries(), subagents_inherit);
        holdings
    }

    pub fn cwd(&self) -> &str {
        if self.timeline.cwd().is_empty() { &self.started_in } else { self.timeline.cwd() }
    }

    /// What the renderers take.
    pub fn audit(&self) -> Audit<'_> {
        Audit {
            id: &self.id,
            cwd: self.cwd(),
            timeline: &self.timeline,
            verdicts: &self.verdicts,
            rule_problems: self
                .rulebook
                .problems()
                .chain(self.skills.problems.iter().map(|(_, problem)| &**problem))
                .collect(),
            has_rules: self.rulebook.rules().any(|file| !file.rules.is_empty()),
        }
    }
}

/// A session's tests and steps, for a caller that has its timeline and needs no verdicts on rules.
pub fn evidence_of(
    store: &Store,
    id: &SessionId,
    timeline: &Timeline,
    settings: &Settings,
) -> Option<Evidence> {
    timeline.has_turns().then(|| {
        let (project, mut skills) =
            (Rulebook::of_session(store, id).project(timeline.cwd()), SkillSteps::default());
        let mut evidence = Evidence::new(&project, timeline);
        evidence.update(timeline, &project, &mut |skill, entry| {
            skills.of(skill, &Invoked::at(entry, timeline, settings))
        });
        evidence
    })
}

/// All the verdicts on a session, for a caller that has its timeline, and the mistakes in the files
/// of rules and steps.
pub fn verdicts_of(
    store: &Store,
    id: &SessionId,
    timeline: &Timeline,
    settings: &Settings,
) -> (Verdicts, Vec<String>) {
    let (mut rulebook, mut skills) = (Rulebook::of_session(store, id), SkillSteps::default());
    let (cwd, mut verdicts) = (timeline.cwd(), Verdicts::default());
    let setting = Setting {
        project: &rulebook.project(cwd),
        applying: &mut |edit| rulebook.applying(edit, cwd),
        skill_steps: &mut |skill, entry| skills.of(skill, &Invoked::at(entry, timeline, settings)),
        subagents_inherit,
    };
    verdicts.update(timeline, setting);
    let of_skills = skills.problems.iter().map(|(_, problem)| &**problem);
    (verdicts, rulebook.problems().chain(of_skills).map(str::to_owned).collect())
}

/// Whether the subagents of the host with this name usually start with their parent's context.
pub fn subagents_inherit(host: &str) -> bool {
    Host::named(host).is_some_and(|host| hosts::profile(host).subagents_inherit)
}
