//! `rules`.

use std::fs::File;
use std::io::Write;
use std::process::ExitCode;

use anyhow::{Context as _, Result, anyhow};
use rayon::prelude::*;

use super::Context;
use crate::error::hinted;
use crate::event::{Edit, Millis, SessionId};
use crate::history::filter::Filter;
use crate::history::first_rules::Past;
use crate::history::repository::Repository;
use crate::history::skill_report::Catalog;
use crate::history::survey::Survey;
use crate::project::Project;
use crate::render::cells::escaped;
use crate::render::counted;
use crate::review::Review;
use crate::rules::{self, FILE_NAME, Rules};

/// How many of the latest flags are listed.
const MOST_FLAGS: usize = 10;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Draft .skill-audit.toml from this project's history and its skills' paths
    Init {
        /// Write the file without asking
        #[arg(short, long)]
        yes: bool,
    },
}

pub fn run(&Command::Init { yes }: &Command, context: &Context) -> Result<ExitCode> {
    let project = Project::of(&context.cwd()?);
    let (file, repository) = (project.root.join(FILE_NAME), Repository::of(&project));
    if file.symlink_metadata().is_ok() {
        let cause = format!("{} exists already", file.display());
        return Err(hinted(cause, "edit it, or move it away to get a new draft"));
    }
    let filter =
        Filter { project: Some(project.root.to_string_lossy().into()), ..Filter::default() };
    let survey = Survey::new(&context.store, &context.settings, &filter)?;
    let past = Past::of(&survey, &repository)?;
    survey.finish()?;
    let Some(draft) = past.draft(&Catalog::of(&project.root, &context.settings)) else {
        let sessions = counted(past.sessions.len(), "session");
        return Err(hinted(
            format!(
                "nothing to suggest: no skill has paths, and {sessions} of this project show no test run and no folder that belongs to one skill"
            ),
            "skill-audit scan adds the sessions from before the install",
        ));
    };
    let rules =
        Rules::parse(&draft).map_err(|problem| anyhow!("the draft is not valid: {problem}"))?;
    let judged = past.sessions.par_iter().map(|id| flags(id, &rules, &repository, context));
    let judged: Vec<Vec<Flag>> = judged.collect::<Result<_>>()?;

    let mut out = context.out();
    draft.lines().try_for_each(|line| writeln!(out, "{}", escaped(line)))?;
    print_flags(&mut out, &judged, context)?;
    let question = format!("Write {}?", escaped(&file.to_string_lossy()));
    if yes || context.confirm(&mut out, &question, "written")? {
        let written = File::create_new(&file).and_then(|mut new| new.write_all(draft.as_bytes()));
        written.with_context(|| format!("cannot write {}", file.display()))?;
        writeln!(out, "Wrote {FILE_NAME}. Look it over, and commit it.")?;
    } else {
        writeln!(out, "Nothing was written.")?;
    }
    out.flush()?;
    Ok(ExitCode::SUCCESS)
}

/// When, in which session, and what.
type Flag<'i> = (Millis, &'i SessionId, String);

/// What `check` would fail in a session, if it had these rules and no others.
fn flags<'i>(
    id: &'i SessionId,
    rules: &Rules,
    repository: &Repository,
    context: &Context,
) -> Result<Vec<Flag<'i>>> {
    let mut review = Review::unjudged(&context.store, id.clone(), &context.settings)?;
    let cwd = review.cwd().to_owned();
    let applying = &mut |edit: &Edit<&str>| {
        let place = [edit.place.worktree, edit.place.repo];
        let [worktree, repo] = place.map(|folder| if folder.is_empty() { &cwd } else { folder });
        let found = repository.locate(edit.place.path, worktree, repo);
        found.map(|(_, path)| rules::applying(rules, path)).unwrap_or_default()
    };
    review.judge_by(applying, rules);
    let (audit, verdicts) = (review.audit(), &review.verdicts);
    let breaks_step = |index| {
        verdicts.evidence().is_some_and(|it| it.broken_at(index).any(|step| step.adopted.counts()))
    };
    let entries = review.timeline.entries_from(0);
    let flagged = entries.filter(|&(index, _)| verdicts.raises_flag(index) || breaks_step(index));
    Ok(flagged.map(|(index, entry)| (entry.at, id, audit.describe_flag(index))).collect())
}

fn print_flags(out: &mut impl Write, sessions: &[Vec<Flag<'_>>], context: &Context) -> Result<()> {
    let mut flags: Vec<&Flag> = sessions.iter().flatten().collect();
    flags.sort_by_key(|(at, ..)| *at);
    let flagged = sessions.iter().filter(|flags| !flags.is_empty()).count();
    let [count, past] = [counted(flags.len(), "flag"), counted(sessions.len(), "past session")];
    writeln!(out, "\nThis would have raised {count}, in {flagged} of {past}.")?;
    let earlier = flags.len().saturating_sub(MOST_FLAGS);
    if earlier > 0 {
        writeln!(out, "The latest {MOST_FLAGS}:")?;
    }
    let clock = context.clock();
    for (at, id, what) in &flags[earlier..] {
        let when = clock.date_and_time(*at);
        writeln!(out, "  {when}  {}  {}", escaped(id.short()), escaped(what))?;
    }
    Ok(writeln!(out)?)
}
