//! The one judge: checks a timeline against rules and steps, and keeps up as the timeline grows.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::evidence::SkillSteps;
use super::{Evidence, Holdings, Missing, Rule, Rules};
use crate::event::{Edit, Seen, What};
use crate::timeline::{Entry, Sym, Timeline};

/// A rule that an edit does not keep, and why.
#[derive(Clone, Debug)]
pub struct Breach {
    pub rule: Arc<Rule>,
    pub why: Missing,
}

/// What judging needs to know beside the timeline.
pub struct Setting<'s> {
    /// The rules that apply to an edit. It is asked once for each file.
    pub applying: &'s mut dyn FnMut(&Edit<&str>) -> Vec<Arc<Rule>>,
    /// The rules file of the project that the session started in.
    pub project: &'s Rules,
    pub skill_steps: SkillSteps<'s>,
    /// Whether the subagents of the host with this name usually start with their parent's context.
    pub subagents_inherit: fn(&str) -> bool,
}

#[derive(Debug, Default)]
pub struct Verdicts {
    /// The breaches of all entries, one after another.
    breaches: Vec<Breach>,
    /// For each entry that has been judged, where its breaches end.
    ends: Vec<u32>,
    /// The possible edits that a rule covers. They break none, since they may not be the agent's.
    unsure: Vec<u32>,
    /// The edits that would break a rule, had a person not accepted them.
    accepted: HashSet<u32>,
    broken: u32,
    flags: u32,
    generation: u32,
    /// As of the first `folded` entries. A session with no rules never needs it.
    holdings: Holdings,
    folded: usize,
    /// The rules that were broken for want of a lost skill, each with the agent that lost it.
    /// Such a loss is one flag, until the agent loads a skill again.
    flagged_losses: HashSet<(Sym, Vec<String>)>,
    /// The rules that cover each path, with the file behind it if it is a symlink.
    covering: HashMap<(Sym, Sym), Vec<Arc<Rule>>>,
    /// The edits that only repeat such a flag.
    repeats: HashSet<u32>,
    /// `None` for a log with no prompts, stops or commands.
    evidence: Option<Evidence>,
}

impl Verdicts {
    /// Judges the entries that are new.
    pub fn update(&mut self, timeline: &Timeline, setting: Setting<'_>) {
        if self.generation != timeline.generation() {
            *self = Verdicts { generation: timeline.generation(), ..Verdicts::default() };
        }
        for (index, entry) in timeline.entries_from(self.ends.len()) {
            if let Some(edit) = entry.edit().filter(|edit| !edit.scratch && !entry.undone) {
                let file = (edit.place.path, edit.link);
                let ask = || (setting.applying)(&edit.map(&mut |&text| &timeline[text]));
                if self.covering.entry(file).or_insert_with(ask).is_empty() {
                    // No rule applies.
                } else if edit.seen == Seen::Possible {
                    self.unsure.extend(timeline.acceptance(index).is_none().then_some(index));
                } else {
                    self.fold_up_to(index as usize, timeline, setting.subagents_inherit);
                    self.judge(index, entry, file, timeline);
                }
            }
            self.flags += u32::from(is_open_refusal(timeline, index));
            self.ends.push(self.breaches.len() as u32);
        }
        if timeline.has_turns() {
            let evidence =
                self.evidence.get_or_insert_with(|| Evidence::new(setting.project, timeline));
            evidence.update(timeline, setting.project, setting.skill_steps);
        }
    }

    /// What is known of tests and steps; `None` for a log with no prompts, stops or commands.
    pub fn evidence(&self) -> Option<&Evidence> {
        self.evidence.as_ref()
    }

    pub fn into_evidence(self) -> Option<Evidence> {
        self.evidence
    }

    fn fold_up_to(
        &mut self,
        index: usize,
        timeline: &Timeline,
        subagents_inherit: fn(&str) -> bool,
    ) {
        let entries = &timeline.entries()[self.folded..=index];
        self.holdings.fold(timeline, entries, subagents_inherit);
        for entry in entries {
            if let What::Skill(skill) = &entry.what {
                let is_it = |name: &String| crate::event::same_skill(name, &timeline[skill.name]);
                self.flagged_losses
                    .retain(|(loser, skills)| *loser != entry.agent || !skills.iter().any(is_it));
            }
        }
        self.folded = index + 1;
    }

    fn judge(&mut self, index: u32, entry: &Entry, file: (Sym, Sym), timeline: &Timeline) {
        let (agent, turn) = (&timeline[entry.agent], &timeline[entry.turn]);
        let (mut is_broken, mut is_news) = (false, false);
        let is_accepted = timeline.acceptance(index).is_some();
        self.accepted.extend(is_accepted.then_some(index));
        for rule in &self.covering[&file] {
            let Some(why) = self.holdings.missing(rule, agent, turn) else { continue };
            self.breaches.push(Breach { rule: Arc::clone(rule), why });
            if is_accepted {
                continue;
            }
            let is_loss = matches!(why, Missing::Compacted | Missing::Rewound);
            is_broken = true;
            is_news |= !is_loss || self.flagged_losses.insert((entry.agent, rule.skills.clone()));
        }
        self.broken += u32::from(is_broken);
        self.flags += u32::from(is_news);
        if is_broken && !is_news {
            self.repeats.insert(index);
        }
    }

    /// The rules that the edit at this index breaks; none if it is accepted.
    pub fn broken_by(&self, index: u32) -> &[Breach] {
        if self.accepted.contains(&index) { &[] } else { self.breaches_at(index) }
    }

    /// The rules that the edit would break, had it not been accepted.
    pub fn accepted_by(&self, index: u32) -> &[Breach] {
        if self.accepted.contains(&index) { self.breaches_at(index) } else { &[] }
    }

    fn breaches_at(&self, index: u32) -> &[Breach] {
        let end_of = |index: u32| self.ends.get(index as usize).map(|&end| end as usize);
        let start = index.checked_sub(1).and_then(end_of).unwrap_or(0);
        end_of(index).map_or(&[], |end| &self.breaches[start..end])
    }

    pub fn breaks(&self, index: u32) -> bool {
        !self.broken_by(index).is_empty()
    }

    /// Whether the edit breaks a rule, for a cause that no earlier edit was flagged for.
    pub fn raises_flag(&self, index: u32) -> bool {
        self.breaks(index) && !self.repeats.contains(&index)
    }

    /// Whether the entry is a possible edit of a file that a rule covers.
    pub fn is_unsure(&self, index: u32) -> bool {
        self.unsure.binary_search(&index).is_ok()
    }

    /// Whether two edits break the same rules for the same causes, or none.
    pub fn agree(&self, a: u32, b: u32) -> bool {
        let breaches = |index| self.broken_by(index).iter().map(|b| (Arc::as_ptr(&b.rule), b.why));
        breaches(a).eq(breaches(b)) && self.accepted.contains(&a) == self.accepted.contains(&b)
    }

    /// What the edit lacked, as a phrase: `a or b, and c (lost in a compaction)`.
    pub fn missing(&self, index: u32) -> String {
        all_of(self.broken_by(index).iter().map(Breach::wanted))
    }

    /// How many edits break a rule, and how many flags those and the refusals make.
    pub fn counts(&self) -> (u32, u32) {
        (self.broken, self.flags)
    }

    /// Counts only what is left in a timeline that was narrowed to a branch.
    pub fn recount(&mut self, timeline: &Timeline, on_branch: Vec<bool>) {
        if let Some(evidence) = &mut self.evidence {
            evidence.narrow(on_branch);
        }
        self.broken = timeline.edits().filter(|(index, ..)| self.breaks(*index)).count() as u32;
        let flags = timeline.edits().filter(|(index, ..)| self.raises_flag(*index)).count() as u32;
        // The edit that raised a flag may be gone, and those that repeat it left.
        let refusals = timeline.items().filter(|(index, _)| is_open_refusal(timeline, *index));
        self.flags = flags.max(self.broken.min(1)) + refusals.count() as u32;
    }
}

fn is_open_refusal(timeline: &Timeline, index: u32) -> bool {
    matches!(timeline.entry(index).what, What::Denied(_)) && timeline.acceptance(index).is_none()
}

/// What several rules want, as one phrase: `a or b, and c`.
pub fn all_of(wanted: impl Iterator<Item = String>) -> String {
    let mut wanted = Vec::from_iter(wanted);
    wanted.dedup();
    wanted.join(", and ")
}

impl Breach {
    /// `a or b (lost in a compaction)`.
    pub fn wanted(&self) -> String {
        self.why.explain(&self.rule.wanted())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::timeline::tests::event;

    fn judged(rules: &str, script: &str) -> (Timeline, Verdicts) {
        let rules = Rules::parse(rules).unwrap();
        let (mut timeline, mut verdicts) = (Timeline::new(1_800_000), Verdicts::default());
        for line in script.split("; ") {
            let host = if line.contains(" @old") { "inheriting" } else { "" };
            timeline.push(&crate::event::Event { host: host.into(), ..event(line) });
            timeline.settle();
            let applying = &mut |edit: &Edit<&str>| crate::rules::applying(&rules, edit.place.path);
            verdicts.update(
                &timeline,
                Setting {
                    applying,
                    project: &rules,
                    skill_steps: &mut |_, _| Vec::new(),
                    subagents_inherit: |host| host == "inheriting",
                },
            );
        }
        (timeline, verdicts)
    }

    /// The paths of the edits that break a rule, each with its cause unless it was never loaded.
    fn broken(rules: &str, script: &str) -> String {
        let (timeline, verdicts) = judged(rules, script);
        let broken = (0..).zip(timeline.entries()).filter_map(|(index, entry)| {
            let (path, why) =
                (&timeline[entry.edit()?.place.path], verdicts.broken_by(index).first()?.why);
            Some(format!("{path}:{why:?}").replace(":NeverLoaded", ""))
        });
        broken.collect::<Vec<_>>().join(" ")
    }

    const TDD: &str = "[[rule]]\npaths = ['*']\nskills = ['tdd', 'Debug']\n";

    #[test]
    fn a_skill_counts_across_other_skills_and_pauses() {
        assert_eq!(broken(TDD, "0 edit a; 1 call p:debug; 2 call other; 500 edit b"), "a");
    }

    #[test]
    fn a_subagent_holds_only_what_is_in_its_own_context() {
        let script = "0 call tdd @s; 1 edit a @s; 2 edit b; 3 edit c @t; 4 call tdd; 5 edit d @t; \
                      6 clone - @u; 7 edit e @u; 8 hand running @h; 9 edit f @h; 9 edit g @old";
        assert_eq!(broken(TDD, script), "b c d:OnlyParent");
        assert_eq!(broken(&format!("{TDD}inherit = true"), script), "b c");
    }

    #[test]
    fn a_subagent_keeps_what_it_started_with_whatever_the_parent_loses_or_gains() {
        let script = "0 clone - @early; 1 call tdd; 2 clone - @s; 2 start - @t; 2 start t @u; 3 keep -; \
                      4 edit a @s; 5 edit b @u; 6 stop - @s; 7 clone - @s; 8 edit c @s; 9 edit d @early";
        assert_eq!(broken(TDD, script), "b:OnlyParent d");
        assert_eq!(broken(&format!("{TDD}inherit = true"), script), "d");
    }

    #[test]
    fn a_skill_that_a_compaction_dropped_is_one_flag_until_it_is_loaded_again() {
        let script = "0 call p:tdd; 1 keep tdd; 2 edit a; 3 keep other; 4 edit b; 5 edit c; 6 call tdd; \
                      7 edit d; 8 keep - @s; 9 edit e; 10 keep -; 11 edit f";
        assert_eq!(broken(TDD, script), "b:Compacted c:Compacted f:Compacted");
        assert_eq!(judged(TDD, script).1.counts(), (3, 2));
    }

    #[test]
    fn a_rewind_drops_what_came_after_and_a_fork_keeps_what_came_before() {
        assert_eq!(broken(TDD, "0 call tdd #1; 1 back 1 #2; 2 edit a #2"), "a:Rewound");
        assert_eq!(broken(TDD, "0 call tdd #1; 1 call tdd #2; 2 back 2 #3; 3 edit a #3"), "");
        assert_eq!(broken(TDD, "0 call tdd #1; 1 call tdd #2; 2 back 1 #2; 3 edit a #2"), "");
        assert_eq!(broken(TDD, "0 call tdd #1; 1 keep - #2; 2 back 2 #3; 3 edit a #3"), "");
        assert_eq!(broken(TDD, "0 fork tdd; 1 edit a"), "");
    }

    #[test]
    fn possible_and_undone_edits_break_no_rule() {
        let script = "0 maybe a #1; 1 edit b #2; 2 edit c #3; 3 undo 3 #4";
        assert_eq!(broken(TDD, script), "b");
        assert!(judged(TDD, script).1.is_unsure(0));
    }

    #[test]
    fn within_a_turn_a_follow_up_does_not_count() {
        let rules = format!("{TDD}within = 'turn'");
        assert_eq!(
            broken(&rules, "0 call tdd #1; 1 edit a #1; 2 edit b #2; 3 plan c #2"),
            "b:EarlierTurn"
        );
    }

    #[test]
    fn an_acceptance_covers_one_event_until_it_is_withdrawn() {
        let script = "1 edit a; 1 edit b; 2 deny a; 3 edit a; 1 accept file:a";
        assert_eq!(broken(TDD, script), "b a");
        let (timeline, verdicts) = judged(TDD, script);
        assert_eq!((verdicts.counts(), verdicts.accepted_by(0).len()), ((2, 3), 1));
        assert_eq!(timeline.accepted(0).unwrap(), "accepted by Ann: fine");
        assert_eq!(judged(TDD, &format!("{script}; 2 accept denied:a")).1.counts(), (2, 2));
        assert_eq!(broken(TDD, &format!("{script}; 1 withdraw file:a")), "a b a");
        assert_eq!(broken(TDD, "1 edit a; 1 accept file:a; 1 edit a"), "a");
    }

    #[test]
    fn an_edit_after_an_accepted_one_is_flagged_for_the_same_lost_skill() {
        let script = "0 call tdd; 1 keep -; 2 edit a; 2 accept file:a; 3 edit b";
        assert_eq!(judged(TDD, script).1.counts(), (1, 1));
    }

    #[test]
    fn a_backfilled_skill_clears_the_edits_after_it() {
        assert_eq!(broken(TDD, "1 edit a; 5 edit b; 3 call tdd"), "a");
    }

    #[test]
    fn the_superpowers_example_asks_for_the_right_skills() {
        let example = include_str!("../../examples/superpowers.skill-audit.toml");
        let script = "0 edit docs/superpowers/specs/a.md; 0 edit src/a.ts; 0 edit README.md; \
                      0 edit src/generated/a.ts; 1 call superpowers:brainstorming; \
                      2 edit docs/superpowers/specs/b.md; 2 edit docs/superpowers/plans/b.md; \
                      3 call superpowers:test-driven-development; 4 edit src/b.ts";
        let expected = "docs/superpowers/specs/a.md src/a.ts docs/superpowers/plans/b.md";
        assert_eq!(broken(example, script), expected);
    }
}
