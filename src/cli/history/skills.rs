//! `skills`.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Context;
use super::query::{Exports, Query, pretty, print, skill_name, view};
use crate::error::hinted;
use crate::history::skill_report::{Catalog, Question, SkillReport};
use crate::history::survey::Survey;
use crate::history::usage::{Gather, Usage};

#[derive(clap::Args)]
pub struct Args {
    /// Report on this skill: its use, its steps, each version of it, and why it may never fire
    #[arg(value_parser = skill_name, conflicts_with = "skill")]
    name: Option<String>,
    #[command(flatten)]
    exports: Exports,
    #[command(flatten)]
    query: Query,
}

pub fn run(Args { name, exports, query }: &Args, context: &Context) -> Result<()> {
    query.run_on(exports, context, |survey| {
        let (view, dir) = (view(context), directory(survey, context)?);
        let mut catalog =
            dir.as_ref().map(|dir| Catalog::of(dir, &context.settings)).unwrap_or_default();
        if let Some(name) = name {
            let report = report(name, &mut catalog, dir.as_deref(), survey)?;
            return match query.json {
                true => pretty(context.out(), &report),
                false => print(context, &view, view.skill_report(&report)),
            };
        }
        let usage = Usage::of(survey, Gather { recent: 0, files: true, steps: false })?;
        let skills = usage.with_installed(&catalog, survey.filter);
        if query.json {
            pretty(context.out(), &skills)
        } else if skills.is_empty() {
            query.print_empty("skill invocations")
        } else {
            print(context, &view, view.skills(&skills))
        }
    })
}

/// Where the skills could have fired: here, or in the project asked about. The skills on this disk
/// say nothing about other people's sessions.
pub fn directory(survey: &Survey<'_>, context: &Context) -> Result<Option<PathBuf>> {
    let project = survey.filter.project.as_deref().map(Path::new).filter(|dir| dir.is_dir());
    Ok(survey.is_local().then_some(context.cwd()?.join(project.unwrap_or(Path::new("")))))
}

fn report(
    name: &str,
    catalog: &mut Catalog,
    dir: Option<&Path>,
    survey: &Survey<'_>,
) -> Result<SkillReport> {
    let ask = |catalog: &Catalog| {
        Question { catalog, filter: survey.filter, name: Some(name) }.ask(survey)
    };
    let mut reports = ask(catalog)?;
    if let Some(dir) = dir.filter(|_| reports.is_empty())
        && catalog.search(name, dir)
    {
        reports = ask(catalog)?;
    }
    if let Some(exact) = reports.iter().position(|report| report.name == name) {
        return Ok(reports.swap_remove(exact));
    }
    if reports.len() > 1 {
        let names: Vec<&str> = reports.iter().map(|report| &*report.name).collect();
        return Err(hinted(
            format!("several skills match {name:?}"),
            format!("name one of {}", names.join(", ")),
        ));
    }
    reports.pop().ok_or_else(|| {
        let cause =
            format!("no skill named {name:?} is installed here or in the selected sessions");
        hinted(cause, "run skill-audit skills to list them")
    })
}
