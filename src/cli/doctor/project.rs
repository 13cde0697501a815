//! Mistakes in the files that the user writes: the settings, the project's rules, a token.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::{Check, Context};
use crate::event::same_skill;
use crate::guard;
use crate::host::Host;
use crate::hosts::install::Problem;
use crate::hosts::install::bundle::quoted;
use crate::hosts::{installed_skills, skills_by_any_name};
use crate::project::Project;
use crate::render::counted;
use crate::review::skill_steps::SkillSteps;
use crate::rules::FILE_NAME;
use crate::settings::Settings;
use crate::steps::{self, Mode};
use crate::store::rulebook;

pub fn settings(settings: &Settings) -> Check {
    let file = settings.file();
    let mut summary =
        format!("{}{}", file.display(), if file.exists() { "" } else { " (none: the defaults)" });
    if settings.var("SKILL_AUDIT_DIR").is_some() {
        summary.push_str("; SKILL_AUDIT_DIR is set here, and must be for the agent too");
    }
    let problem = |cause: &String| match cause.split_once(':') {
        Some((name, _)) if name.starts_with("SKILL_AUDIT_") => {
            Problem::new(cause, format!("unset {name}"))
        }
        _ => Problem::new(cause, edit(&file)),
    };
    Check::new("settings", summary).with(settings.problems.iter().map(problem))
}

pub fn rules(dir: &Path, context: &Context) -> Check {
    let root = Project::of(dir).root;
    let file = root.join(FILE_NAME);
    let rules = match rulebook::load(&root, None) {
        Ok(_) if !file.exists() => return Check::new("rules", format!("no {FILE_NAME} here")),
        Ok(rules) => rules,
        Err(cause) => return Check::new("rules", "off").with([Problem::new(cause, edit(&file))]),
    };
    let of_rules = rules.rules.iter().flat_map(|rule| {
        rule.skills.iter().map(|name| (format!("the rule at line {}", rule.line), name))
    });
    let of_steps = rules
        .steps
        .iter()
        .filter_map(|step| Some((format!("the step {:?}", step.name), step.skill.as_ref()?)));
    let adopted = rules.skills.iter().map(|(name, _)| ("[skills]".to_owned(), name));
    let mut wanted: Vec<(String, &String)> = of_rules.chain(of_steps).chain(adopted).collect();
    for skill in Host::all().flat_map(|host| skills_by_any_name(host, dir, &context.settings)) {
        wanted.retain(|(_, name)| !same_skill(name, &skill.name));
    }
    // A skill that is built into a host has no file, so look for it in the latest logs.
    for log in context.store.logs().unwrap_or_default().iter().take(200) {
        if wanted.is_empty() {
            break;
        }
        let _ = context.store.read(&log.id, |event| {
            wanted.retain(|(_, name)| {
                event.what.skill().is_none_or(|skill| !same_skill(name, &skill.name))
            });
        });
    }
    let missing = wanted.iter().map(|(place, name)| {
        let cause = format!("{place} names {name}, which no host has installed");
        Problem::new(cause, format!("install that skill, or {}", edit(&file)))
    });
    Check::new("rules", format!("{} in {}", rules.rules.len() + rules.steps.len(), file.display()))
        .with(missing)
}

/// `None` if no installed skill has steps or a mistake in them, and the project adopts none.
pub fn steps(dir: &Path, context: &Context) -> Option<Check> {
    let project = rulebook::load(&Project::of(dir).root, None).unwrap_or_default();
    let (mut found, mut with_steps, mut problems) =
        (SkillSteps::default(), BTreeSet::new(), Vec::new());
    let installed = Host::all().flat_map(|host| installed_skills(host, dir, &context.settings));
    for (name, file) in BTreeMap::from_iter(installed.map(|skill| (skill.name, skill.file))) {
        let steps = project.adopt(&name, found.beside(&name, Some(&file)));
        let fix = edit(&file.with_file_name(steps::FILE_NAME));
        if let Some((_, problem)) = found.problems.pop() {
            problems.push(Problem::new(problem, fix));
        } else if !steps.is_empty() {
            with_steps.insert(name);
        } else if project.mode_of(&name) >= Some(Mode::Check) {
            problems.push(Problem::new(
                format!("[skills] adopts the steps of {name}, which has none"),
                fix,
            ));
        }
    }
    let summary = format!("{} with steps", counted(with_steps.len(), "installed skill"));
    (!with_steps.is_empty() || !problems.is_empty())
        .then(|| Check::new("steps", summary).with(problems))
}

/// Only for someone who comes from Kanoniv, and believes that its token still restricts.
pub fn token(settings: &Settings) -> Option<Check> {
    let file = guard::unadopted_token(settings)?;
    let cause = "this Kanoniv token has not been adopted, so it restricts nothing";
    let problem = Problem::new(cause, "skill-audit guard grant --token");
    Some(Check::new("guard", file.to_string_lossy()).with([problem]))
}

fn edit(file: &Path) -> String {
    format!("$EDITOR {}", quoted(&file.to_string_lossy()))
}
