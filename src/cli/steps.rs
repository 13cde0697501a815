//! `steps`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;

use super::Context;
use crate::error::hinted;
use crate::event::{same_skill, typed_name};
use crate::host::Host;
use crate::project::Project;
use crate::render::row::{Row, Tone};
use crate::review::skill_steps::SkillSteps;
use crate::steps::{Adopted, FILE_NAME};
use crate::store::rulebook;
use crate::{hosts, rules};

#[derive(clap::Args)]
pub struct Args {
    /// A skill's name or folder [default: the project's own steps]
    skill: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args, context: &Context) -> Result<ExitCode> {
    let dir = context.cwd()?;
    let root = Project::of(&dir).root;
    let mistake =
        |problem| hinted(problem, "fix that line; none of the file's steps apply until then");
    let project = rulebook::load(&root, None).map_err(mistake)?;
    let (steps, file) = match &args.skill {
        None => (project.own_steps(), Some(root.join(rules::FILE_NAME))),
        Some(given) => {
            let (name, skill_file) = find(given, &dir, context);
            let mut found = SkillSteps::default();
            let steps = project.adopt(&name, found.beside(&name, skill_file.as_deref()));
            if let Some((_, problem)) = found.problems.pop() {
                return Err(mistake(problem));
            }
            if steps.is_empty() && skill_file.is_none() && project.mode_of(&name).is_none() {
                let cause = format!("no host has a skill named {given:?}");
                return Err(hinted(cause, "run skill-audit skills to list them"));
            }
            (steps, found.files.into_keys().next())
        }
    };
    if args.json {
        let step = |Adopted { step, mode }: &Adopted| json!({"name": step.name, "mode": mode, "asks": step.describe()});
        let file = file.as_deref().map(Path::to_string_lossy);
        return context
            .json(&json!({"file": file, "steps": Vec::from_iter(steps.iter().map(step))}));
    }
    let mut rows = Vec::new();
    for Adopted { step, mode } in &steps {
        rows.push(Row::of(&step.name, Tone::Title).with(&format!("  {}", mode.word()), Tone::Dim));
        rows.push(Row::of(&format!("  {}", step.describe()), Tone::Plain));
    }
    rows.extend(steps.is_empty().then(|| Row::of("No steps.", Tone::Plain)));
    rows.extend(file.map(|file| {
        let state = if file.exists() { "" } else { " (not there yet)" };
        Row::of(&format!("File: {}{state}", file.display()), Tone::Dim)
    }));
    context.print(rows)?;
    Ok(ExitCode::SUCCESS)
}

/// The skill's name, and its file if it is a folder here or is installed.
fn find(given: &str, dir: &Path, context: &Context) -> (String, Option<PathBuf>) {
    let path = dir.join(given);
    let is_its_file = path.ends_with(FILE_NAME) || path.ends_with("SKILL.md");
    let folder = crate::project::resolve(path.parent().filter(|_| is_its_file).unwrap_or(&path));
    if let Some(name) = folder.file_name().filter(|_| folder.join("SKILL.md").is_file()) {
        return (name.to_string_lossy().into_owned(), Some(folder.join("SKILL.md")));
    }
    let name = typed_name(given);
    let mut installed =
        Host::all().flat_map(|host| hosts::skills_by_any_name(host, dir, &context.settings));
    let found = installed.find(|skill| same_skill(&skill.name, name));
    found.map_or((name.to_owned(), None), |skill| (skill.name, Some(skill.file)))
}
