//! After a compaction, tells the agent which skills to load again.

use super::Recording;
use crate::action::Reply;
use crate::event::same_skill;
use crate::hosts;
use crate::rules::Reload;

/// Adds the reminder to the first reply after the compaction that the host passes to the model.
pub fn remind(recording: &mut Recording<'_>, reply: &mut Reply) {
    let (step, settings) = (recording.step, recording.settings);
    let agent = step.agent.clone().unwrap_or_default();
    if !recording.state.lost.contains_key(&agent)
        || reply.deny.is_some()
        || !hosts::takes_context(step)
    {
        return;
    }
    let mut lost = Vec::new();
    recording.update_state(|state| lost = state.lost.remove(&agent).unwrap_or_default());
    let held = recording.state.holdings.as_ref().map(|holdings| holdings.held(&agent));
    let mut rulebook = recording.rulebook();
    rulebook.home(&recording.state.cwd);
    recording.state.enforced.keys().for_each(|folder| _ = rulebook.read(folder));
    lost.retain(|name| {
        let names = hosts::Loaded::by(step.host, name, &step.cwd, false, settings).names;
        let is_it =
            |ruled: &String| names.iter().flatten().chain([name]).any(|it| same_skill(ruled, it));
        let is_wanted = rulebook.rules().any(|file| match file.reload_skills {
            Reload::All => true,
            Reload::Ruled => file.rules.iter().flat_map(|rule| &rule.skills).any(is_it),
            Reload::Off => false,
        });
        is_wanted && !held.iter().flatten().any(|held| same_skill(held, name))
    });
    if lost.is_empty() {
        return;
    }
    let installed = hosts::installed_skills(step.host, &step.cwd, settings);
    let how = lost.iter().map(|name| {
        match installed.iter().find(|skill| same_skill(&skill.name, name)) {
            Some(skill) => hosts::how_to_load(step.host, skill),
            None => hosts::how_to_invoke(step.host, name),
        }
    });
    reply.add_context(&format!(
        "skill-audit: the compaction dropped {} from your context. Before you go on with work that needs one of these skills, load it again. {}.",
        lost.join(", "),
        how.collect::<Vec<_>>().join(". "),
    ));
}
