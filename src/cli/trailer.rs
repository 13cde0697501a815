//! `trailer`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, ensure};

use super::Context;
use crate::commits::{self, Selection, trailer};
use crate::error::hinted;
use crate::event::Millis;
use crate::project::Project;
use crate::render::cells::escaped;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make an empty commit that tells CI of the flags that you accepted
    Accept {
        /// The commits to look at, as A..B. Without it: this branch's
        range: Option<String>,
    },
    /// Write the trailer, if git will open no editor; git's hook of this name calls it
    PrepareCommitMsg {
        /// The file with the message
        file: PathBuf,
    },
    /// Write the trailer, if git has opened an editor; git's hook of this name calls it
    CommitMsg {
        /// The file with the message
        file: PathBuf,
    },
}

pub fn run(command: &Command, context: &Context) -> Result<ExitCode> {
    // Git sets this for its hooks when it opens no editor. We need both hooks: `--no-verify` and
    // a rebase skip commit-msg, and prepare-commit-msg runs before the user has written anything.
    let edited = context.settings.var("GIT_EDITOR") != Some(":");
    match command {
        Command::Accept { range } => accept(range.clone(), context)?,
        Command::PrepareCommitMsg { file } if !edited => add(file, edited, context)?,
        Command::CommitMsg { file } if edited => add(file, edited, context)?,
        Command::PrepareCommitMsg { .. } | Command::CommitMsg { .. } => {}
    }
    Ok(ExitCode::SUCCESS)
}

fn add(file: &Path, edited: bool, context: &Context) -> Result<()> {
    let (dir, Context { store, settings }) = (context.cwd()?, context);
    if let Err(error) = trailer::add(&Project::of(&dir), &dir.join(file), edited, store, settings) {
        let cause = format!("{error:#}");
        writeln!(io::stderr(), "warning: skill-audit wrote no trailer: {}", escaped(&cause))?;
    }
    Ok(())
}

fn accept(range: Option<String>, context: &Context) -> Result<()> {
    let project = Project::of(&context.cwd()?);
    let branch = || Some(Selection::Branch { name: project.branch()?, since: Millis::MIN });
    let selection = range.map(Selection::Range).or_else(branch).ok_or_else(|| {
        hinted("no branch is checked out", "name the commits, such as origin/main..HEAD")
    })?;
    let report = commits::check(&project, &selection, &context.store, &context.settings)?;
    let mut lines = Vec::new();
    for commit in &report.commits {
        lines.retain(|line| !commit.message.contains(line));
        lines.extend(trailer::acceptances(commit, &context.store)?);
    }
    if lines.is_empty() {
        let hint = "a commit needs one if its trailer says broken, and all its flags are accepted";
        return Err(hinted("no commit needs an acceptance", hint));
    }
    let message = format!("Accept skill-audit's flags\n\n{}", lines.join("\n"));
    // `--only` with no paths leaves out whatever is staged.
    let mut git = std::process::Command::new("git");
    let status = git.args(["commit", "--allow-empty", "--only", "-m", &message]).status()?;
    ensure!(status.success(), "git commit failed");
    Ok(())
}
