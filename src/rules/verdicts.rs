//! Checks a timeline's edits against their rules, and keeps up as the timeline grows.

use std::sync::Arc;

use foldhash::HashMap;

use super::{Invocations, Rule};
use crate::event::{Edit, What};
use crate::timeline::{Sym, Timeline};

#[derive(Debug, Default)]
pub struct Verdicts {
    /// The broken rules, entry after entry.
    breaches: Vec<Arc<Rule>>,
    /// For each entry that has been judged, where its breaches end.
    ends: Vec<u32>,
    /// How many edits break a rule.
    broken: u32,
    generation: u32,
    /// Holds the skills among the first `noted` entries; with no rules, none are ever needed.
    invocations: Invocations,
    noted: usize,
    /// The rules that cover each path, with the file behind it if it is a symlink.
    covering: HashMap<(Sym, Sym), Vec<Arc<Rule>>>,
}

impl Verdicts {
    /// Judges the entries that are new. `covering` is asked once for each path.
    pub fn update(
        &mut self,
        timeline: &Timeline,
        mut covering: impl FnMut(&Edit<&str>) -> Vec<Arc<Rule>>,
    ) {
        if self.generation != timeline.generation() {
            *self = Verdicts { generation: timeline.generation(), ..Verdicts::default() };
        }
        for (index, entry) in timeline.entries().iter().enumerate().skip(self.ends.len()) {
            let edit = entry.edit().filter(|edit| !edit.scratch);
            let rules = edit.map(|edit| {
                let ask = || covering(&edit.map(&mut |&text| &timeline[text]));
                self.covering.entry((edit.place.path, edit.link)).or_insert_with(ask)
            });
            if let Some(rules) = rules.filter(|rules| !rules.is_empty()) {
                note_skills(&mut self.invocations, timeline, self.noted..index);
                self.noted = index;
                let (agent, turn) = (&timeline[entry.agent], &timeline[entry.turn]);
                let broken = rules.iter().filter(|rule| !self.invocations.keep(rule, agent, turn));
                let before = self.breaches.len();
                self.breaches.extend(broken.cloned());
                self.broken += u32::from(self.breaches.len() > before);
            }
            self.ends.push(self.breaches.len() as u32);
        }
    }

    /// The rules that the edit at this index breaks.
    pub fn broken_by(&self, index: u32) -> &[Arc<Rule>] {
        let end_of = |index: u32| self.ends.get(index as usize).map(|&end| end as usize);
        let start = index.checked_sub(1).and_then(end_of).unwrap_or(0);
        end_of(index).map_or(&[], |end| &self.breaches[start..end])
    }

    pub fn breaks(&self, index: u32) -> bool {
        !self.broken_by(index).is_empty()
    }

    /// Whether two edits break the same rules, or none.
    pub fn agree(&self, a: u32, b: u32) -> bool {
        let rules = |index| self.broken_by(index).iter().map(Arc::as_ptr);
        rules(a).eq(rules(b))
    }

    /// What the edit lacked, as a phrase: `a or b, and c`.
    pub fn missing(&self, index: u32) -> String {
        let mut wanted: Vec<String> =
            self.broken_by(index).iter().map(|rule| rule.wanted()).collect();
        wanted.dedup();
        wanted.join(", and ")
    }

    /// How many edits break a rule.
    pub fn broken(&self) -> u32 {
        self.broken
    }

    /// Counts only the edits that are left in a narrowed timeline.
    pub fn recount(&mut self, timeline: &Timeline) {
        self.broken = timeline.edits().filter(|(index, ..)| self.breaks(*index)).count() as u32;
    }
}

fn note_skills(invocations: &mut Invocations, timeline: &Timeline, range: std::ops::Range<usize>) {
    for entry in &timeline.entries()[range] {
        if let What::Skill(skill) = &entry.what {
            invocations.note(&timeline[skill.name], &timeline[entry.agent], &timeline[entry.turn]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::Rules;
    use crate::timeline::tests::event;

    /// The paths of the edits that break a rule, judged after every event.
    fn broken(rules: &str, script: &str) -> String {
        let rules = Rules::parse(rules).unwrap();
        let (mut timeline, mut verdicts) = (Timeline::new(1_800_000), Verdicts::default());
        for line in script.split("; ") {
            timeline.push(&event(line));
            timeline.settle();
            verdicts.update(&timeline, |edit| crate::rules::applying(&rules, edit.place.path));
        }
        let broken = timeline.edits().filter(|(index, ..)| verdicts.breaks(*index));
        broken.map(|(_, _, edit)| &timeline[edit.place.path]).collect::<Vec<_>>().join(" ")
    }

    const TDD: &str = "[[rule]]\npaths = ['*']\nskills = ['tdd', 'Debug']\n";

    #[test]
    fn a_skill_counts_across_other_skills_and_pauses() {
        assert_eq!(broken(TDD, "0 edit a; 1 call p:debug; 2 call other; 500 edit b"), "a");
    }

    #[test]
    fn a_subagent_has_the_main_agents_skills_but_not_the_reverse() {
        let script = "0 call tdd @s; 1 edit a @s; 2 edit b; 3 edit c @t; 4 call tdd; 5 edit d @t";
        assert_eq!(broken(TDD, script), "b c");
    }

    #[test]
    fn within_a_turn_a_follow_up_does_not_count() {
        let rules = format!("{TDD}within = 'turn'");
        assert_eq!(broken(&rules, "0 call tdd #1; 1 edit a #1; 2 edit b #2; 3 plan c #2"), "b");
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
