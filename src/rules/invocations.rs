//! The skills invoked so far, and whether they keep a rule.

use foldhash::HashMap;

use super::{Rule, Within};
use crate::event::same_skill;

/// Skill names by agent (empty for the main one).
#[derive(Debug, Default)]
pub struct Invocations(HashMap<String, OfAgent>);

#[derive(Debug, Default)]
struct OfAgent {
    ever: Vec<String>,
    by_turn: HashMap<String, Vec<String>>,
}

impl Invocations {
    pub fn note(&mut self, skill: &str, agent: &str, turn: &str) {
        let skill = skill.to_lowercase();
        let agent = self.0.entry(agent.to_owned()).or_default();
        for names in [&mut agent.ever, agent.by_turn.entry(turn.to_owned()).or_default()] {
            if !names.contains(&skill) {
                names.push(skill.clone());
            }
        }
    }

    /// Whether an edit by `agent` in `turn` keeps the rule: that agent or the main one has invoked
    /// one of its skills. Neither other skills nor pauses in between matter.
    pub fn keep(&self, rule: &Rule, agent: &str, turn: &str) -> bool {
        let lists = ["", agent].into_iter().filter_map(|agent| {
            let agent = self.0.get(agent)?;
            match rule.within {
                Within::Session => Some(&agent.ever),
                Within::Turn => agent.by_turn.get(turn),
            }
        });
        rule.skills.iter().any(|wanted| {
            let wanted = wanted.to_lowercase();
            lists.clone().flatten().any(|name| same_skill(name, &wanted))
        })
    }
}
