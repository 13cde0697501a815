//! Mistakes in the files that the user writes: the settings, the project's rules, a token.

use std::path::Path;

use super::{Check, Context};
use crate::event::same_skill;
use crate::guard;
use crate::host::Host;
use crate::hosts::install::Problem;
use crate::hosts::install::bundle::quoted;
use crate::hosts::skills_by_any_name;
use crate::project::Project;
use crate::review::rulebook;
use crate::rules::FILE_NAME;
use crate::settings::Settings;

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
    let file = Project::of(dir).root.join(FILE_NAME);
    let rules = match rulebook::load(file.parent().unwrap_or(dir), None) {
        Ok(_) if !file.exists() => return Check::new("rules", format!("no {FILE_NAME} here")),
        Ok(rules) => rules.rules,
        Err(cause) => return Check::new("rules", "off").with([Problem::new(cause, edit(&file))]),
    };
    let mut wanted: Vec<(usize, &String)> =
        rules.iter().flat_map(|rule| rule.skills.iter().map(|name| (rule.line, name))).collect();
    for skill in Host::all().flat_map(|host| skills_by_any_name(host, dir, &context.settings)) {
        wanted.retain(|(_, name)| !same_skill(name, &skill.name));
    }
    // A skill that is built into a host is no file, but shows by having run.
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
    let missing = wanted.iter().map(|(line, name)| {
        let cause = format!("the rule at line {line} names {name}, which no host has installed");
        Problem::new(cause, format!("install that skill, or {}", edit(&file)))
    });
    Check::new("rules", format!("{} in {}", rules.len(), file.display())).with(missing)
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
