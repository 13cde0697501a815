//! Follows a session: which steps are in force, and which facts each of them sees.
//!
//! A project's steps see everything in their worktree. A skill's steps see everything from its start
//! until the user types another skill, until the end of the turn in which the model invoked another,
//! or until the session has been idle. The skill of a subagent sees only that subagent.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::fact::{Fact, Observed};
use super::tracker::{Judgement, Tracker, Verdict};
use super::{Adopted, Failures};
use crate::event::{CommandKind, CommandResult, Millis, Stop, same_skill};

/// How many facts from before a skill are remembered in full. Beyond that, one of each sort is.
const MOST_EARLIER: usize = 32;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Progress {
    idle: Millis,
    /// The project's steps come first, as seen from no worktree. Each worktree starts from a copy.
    scopes: Vec<Scope>,
    /// The indexes of the scopes that still take facts.
    open: Vec<usize>,
    /// For each agent, what it and its subagents have done. The main agent's id is empty.
    agents: BTreeMap<String, Agent>,
    last: Option<Millis>,
    /// The worktrees whose last full test run failed.
    failing: BTreeSet<String>,
    failures: Failures,
    /// How many steps are broken in the scopes that are over.
    broken_before: u32,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Agent {
    parent: String,
    earlier: Vec<Fact<'static>>,
    has_stopped: bool,
}

/// The project in one worktree, or one use of a skill.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Scope {
    of: Of,
    steps: Vec<(Adopted, Tracker)>,
    is_over: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Of {
    Project { worktree: Option<String> },
    Skill(Use),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Use {
    name: String,
    owner: String,
    turn: String,
    /// The owner, and the subagents that were started under the skill.
    agents: BTreeSet<String>,
    /// Whether the model has invoked another skill in this turn.
    ends_with_turn: bool,
}

/// A step with its verdict.
#[derive(Clone, Debug)]
pub struct Checked<'p> {
    pub adopted: &'p Adopted,
    /// The skill that asks for it; `None` for the project.
    pub skill: Option<&'p str>,
    pub judgement: Judgement,
}

/// A step that was judged at a fact.
#[derive(Clone, Debug, PartialEq)]
pub struct Decision {
    scope: usize,
    step: usize,
    at_stop: bool,
    pub judgement: Judgement,
}

/// What a fact led to.
#[derive(Debug, Default)]
pub struct Taken {
    pub decisions: Vec<Decision>,
    /// If the fact invoked a skill that has steps, the key of that use.
    pub used: Option<usize>,
}

impl Progress {
    pub fn new(project: Vec<Adopted>, idle: Millis) -> Self {
        let steps = project.into_iter().map(|adopted| tracked(adopted, &[])).collect();
        let scopes = vec![Scope { of: Of::Project { worktree: None }, steps, is_over: false }];
        Progress { idle, scopes, open: vec![0], ..Progress::default() }
    }

    /// Takes in the next fact. `steps_of` gives the steps of a skill, by its name and alias, when a
    /// use of it begins.
    pub fn take(
        &mut self,
        mut seen: Observed<'_>,
        steps_of: impl FnOnce(&str, &str) -> Vec<Adopted>,
    ) -> Taken {
        let mut taken = Taken::default();
        self.weigh_test_run(&mut seen);
        self.meet(&seen);
        self.end_uses(&seen, &mut taken.decisions);
        self.enter_worktree(seen.worktree);
        let is_done = seen.fact == Fact::Stop(Stop::Done);
        for at in 0..self.open.len() {
            let scope = self.open[at];
            if self.scopes[scope].sees(&seen) {
                self.feed(scope, &seen, &mut taken.decisions);
                // An agent that is sent back goes on, so the use stays open until the next prompt.
                if is_done && self.scopes[scope].ends_at_stop() {
                    self.feed(
                        scope,
                        &Observed { fact: Fact::End, ..seen.clone() },
                        &mut taken.decisions,
                    );
                }
            }
        }
        if let Fact::Skill { name, alias, typed } = &seen.fact {
            taken.used = self.begin_use(name, *typed, &seen, |name| steps_of(name, alias));
        }
        self.remember(&seen);
        taken
    }

    fn feed(&mut self, scope: usize, seen: &Observed<'_>, decisions: &mut Vec<Decision>) {
        // The copy for no worktree speaks only until there is one for a worktree.
        let is_template = scope == 0 && self.worktrees().next().is_some();
        for (step, (adopted, tracker)) in self.scopes[scope].steps.iter_mut().enumerate() {
            let at_stop = matches!(seen.fact, Fact::Stop(_) | Fact::End);
            let judged = tracker.take(&adopted.step, seen).filter(|_| !is_template);
            decisions.extend(judged.map(|judgement| Decision { scope, step, at_stop, judgement }));
        }
    }

    /// A pass says nothing sure if it is partial and the last full run failed, or if a run failed
    /// earlier in the same call.
    fn weigh_test_run(&mut self, seen: &mut Observed<'_>) {
        let Fact::Command { kind: CommandKind::Test, label, result, partial, outweighed, .. } =
            &mut seen.fact
        else {
            return;
        };
        let worktree = seen.worktree.unwrap_or_default();
        let Some(counting) = self.failures.weigh((seen.at, seen.call), (worktree, label), *result)
        else {
            return *outweighed = true;
        };
        *result = counting;
        match result {
            CommandResult::Fail => self.failing.extend((!*partial).then(|| worktree.to_owned())),
            CommandResult::Pass if !*partial => drop(self.failing.remove(worktree)),
            CommandResult::Pass if self.failing.contains(worktree) => {
                *result = CommandResult::Unknown
            }
            CommandResult::Pass | CommandResult::Unknown => {}
        }
    }

    /// A subagent joins the uses that its parent is in when it is first seen.
    fn meet(&mut self, seen: &Observed<'_>) {
        if !self.agents.contains_key(seen.agent) {
            let parent = if let Fact::Subagent { parent } = &seen.fact { parent } else { "" };
            for &scope in &self.open {
                if let Of::Skill(used) = &mut self.scopes[scope].of
                    && used.agents.contains(parent)
                {
                    used.agents.insert(seen.agent.to_owned());
                }
            }
            self.agents.insert(
                seen.agent.to_owned(),
                Agent { parent: parent.to_owned(), ..Agent::default() },
            );
        }
        if let Some(agent) = self.agents.get_mut(seen.agent) {
            agent.has_stopped = matches!(seen.fact, Fact::Stop(_));
        }
    }

    fn end_uses(&mut self, seen: &Observed<'_>, decisions: &mut Vec<Decision>) {
        let was_idle = self.last.replace(seen.at).is_some_and(|last| seen.at - last > self.idle);
        if !matches!(seen.fact, Fact::Prompt | Fact::Skill { typed: true, .. } | Fact::Rewind(_)) {
            return;
        }
        for scope in self.open.clone() {
            let Of::Skill(used) = &self.scopes[scope].of else { continue };
            let is_main = used.owner.is_empty();
            // Whether it ends now, and whether its `end` has yet to be judged.
            let (ends, judge_end) = match &seen.fact {
                Fact::Skill { name, .. } => {
                    (is_main && used.turn != seen.turn && !same_skill(name, &used.name), true)
                }
                Fact::Rewind(lost) => (is_main && lost.contains(&used.name), false),
                _ if is_main => (used.ends_with_turn || was_idle, !used.ends_with_turn),
                _ => (self.agents.get(&used.owner).is_none_or(|owner| owner.has_stopped), false),
            };
            if ends && judge_end {
                self.feed(scope, &Observed { fact: Fact::End, ..seen.clone() }, decisions);
            }
            if ends {
                self.scopes[scope].is_over = true;
                self.broken_before += self.scopes[scope].broken();
                self.open.retain(|&open| open != scope);
            }
        }
        if seen.fact == Fact::Prompt {
            self.agents.retain(|id, agent| id.is_empty() || !agent.has_stopped);
        }
    }

    fn worktrees(&self) -> impl Iterator<Item = usize> {
        self.open
            .iter()
            .copied()
            .filter(|&scope| matches!(self.scopes[scope].of, Of::Project { worktree: Some(_) }))
    }

    fn enter_worktree(&mut self, worktree: Option<&str>) {
        let Some(new) = worktree.filter(|_| !self.scopes[0].steps.is_empty()) else { return };
        let is_it = |scope: usize| matches!(&self.scopes[scope].of, Of::Project { worktree: Some(known) } if known == new);
        if !self.worktrees().any(is_it) {
            self.open.push(self.scopes.len());
            self.scopes.push(Scope {
                of: Of::Project { worktree: Some(new.into()) },
                ..self.scopes[0].clone()
            });
        }
    }

    /// Invoking a skill that is in use, as after a compaction, goes on with that use.
    fn begin_use(
        &mut self,
        name: &str,
        typed: bool,
        seen: &Observed<'_>,
        steps_of: impl FnOnce(&str) -> Vec<Adopted>,
    ) -> Option<usize> {
        let mut known = None;
        for &scope in &self.open {
            if let Of::Skill(used) = &mut self.scopes[scope].of
                && used.owner == seen.agent
            {
                let is_same = same_skill(&used.name, name);
                used.ends_with_turn = !is_same && (used.ends_with_turn || !typed);
                known = known.or(is_same.then_some(scope));
            }
        }
        known.or_else(|| {
            let earlier = self.agents.get(seen.agent).map_or(&[][..], |agent| &agent.earlier);
            let steps: Vec<_> =
                steps_of(name).into_iter().map(|adopted| tracked(adopted, earlier)).collect();
            let (owner, turn) = (seen.agent.to_owned(), seen.turn.to_owned());
            let used = Use {
                name: name.into(),
                agents: [owner.clone()].into(),
                owner,
                turn,
                ends_with_turn: false,
            };
            (!steps.is_empty()).then(|| {
                self.open.push(self.scopes.len());
                self.scopes.push(Scope { of: Of::Skill(used), steps, is_over: false });
                self.scopes.len() - 1
            })
        })
    }

    /// Keeps the fact for the `since` of skills that its agent, or one above it, invokes later.
    fn remember(&mut self, seen: &Observed<'_>) {
        let mut id = std::borrow::Cow::from(seen.agent);
        // The count only guards against a log whose subagents are each other's parents.
        for _ in 0..self.agents.len() {
            let Some(Agent { parent, earlier, .. }) = self.agents.get_mut(&*id) else { return };
            let is_known = match earlier.len() {
                ..MOST_EARLIER => seen.fact.remembered().is_none_or(|fact| earlier.contains(&fact)),
                _ => earlier.iter().any(|old| is_of_one_sort(old, &seen.fact)),
            };
            if !is_known {
                earlier.extend(seen.fact.remembered());
            }
            if id.is_empty() {
                return;
            }
            id = parent.clone().into();
        }
    }

    /// The project's steps that apply, for each worktree in turn.
    pub fn of_project(&self) -> Vec<Checked<'_>> {
        let template =
            self.worktrees().next().is_none().then_some(0).filter(|_| !self.scopes.is_empty());
        self.worktrees().chain(template).flat_map(|scope| self.of_use(scope)).collect()
    }

    /// The steps that apply in the use with this key.
    pub fn of_use(&self, key: usize) -> Vec<Checked<'_>> {
        let Some(scope) = self.scopes.get(key) else { return Vec::new() };
        let checked = scope.steps.iter().filter_map(|(adopted, tracker)| {
            let judgement = tracker.standing(&adopted.step, scope.is_over)?;
            Some(Checked { adopted, skill: scope.skill(), judgement })
        });
        checked.collect()
    }

    /// The step that a decision is about, with that verdict.
    pub fn decided(&self, decision: &Decision) -> Checked<'_> {
        let scope = &self.scopes[decision.scope];
        Checked {
            adopted: &scope.steps[decision.step].0,
            skill: scope.skill(),
            judgement: decision.judgement.clone(),
        }
    }

    /// Whether a decision at `index` found its step broken, and no later stop has mended that.
    pub fn still_broken(&self, decision: &Decision, index: u32) -> bool {
        let (_, tracker) = &self.scopes[decision.scope].steps[decision.step];
        decision.judgement.verdict == Verdict::Broken
            && tracker.is_broken_at(index, decision.at_stop)
    }

    /// How many steps are broken.
    pub fn broken(&self) -> u32 {
        let has_worktree = self.worktrees().next().is_some();
        let open = self.open.iter().filter(|&&scope| scope > 0 || !has_worktree);
        self.broken_before + open.map(|&scope| self.scopes[scope].broken()).sum::<u32>()
    }

    /// Drops the uses that are over, so that the rest is quick to save. Earlier keys and decisions
    /// are no longer valid.
    pub fn forget_past(&mut self) {
        self.scopes.retain(|scope| !scope.is_over);
        self.open = (0..self.scopes.len()).collect();
    }
}

impl Scope {
    fn sees(&self, seen: &Observed<'_>) -> bool {
        let owner = match &self.of {
            Of::Project { worktree }
                if seen.worktree.is_some() && seen.worktree != worktree.as_deref() =>
            {
                return false;
            }
            Of::Project { .. } => "",
            Of::Skill(used) if !used.agents.contains(seen.agent) => return false,
            Of::Skill(used) => &used.owner,
        };
        // A subagent's end is no stop of its parent, and its own start is not one that it made.
        match seen.fact {
            Fact::Stop(_) => seen.agent == owner,
            Fact::Subagent { .. } => seen.agent != owner,
            _ => true,
        }
    }

    fn ends_at_stop(&self) -> bool {
        matches!(&self.of, Of::Skill(used) if used.ends_with_turn || !used.owner.is_empty())
    }

    fn skill(&self) -> Option<&str> {
        if let Of::Skill(used) = &self.of { Some(&used.name) } else { None }
    }

    fn broken(&self) -> u32 {
        self.steps.iter().filter(|(_, tracker)| tracker.is_broken()).count() as u32
    }
}

fn tracked(adopted: Adopted, earlier: &[Fact<'_>]) -> (Adopted, Tracker) {
    let tracker = Tracker::new(&adopted.step, earlier);
    (adopted, tracker)
}

fn is_of_one_sort(a: &Fact<'_>, b: &Fact<'_>) -> bool {
    match (a, b) {
        (Fact::Edit { kind: a, seen: x, .. }, Fact::Edit { kind: b, seen: y, .. }) => {
            (a, x) == (b, y)
        }
        (Fact::Command { kind: a, result: x, .. }, Fact::Command { kind: b, result: y, .. }) => {
            (a, x) == (b, y)
        }
        _ => std::mem::discriminant(a) == std::mem::discriminant(b),
    }
}
