//! `doctor`: why is nothing showing? Each subject has a file of checks; this one prints them.

mod git;
mod hosts;
mod icons;
mod logs;
mod multiplexer;
mod project;

use std::process::ExitCode;

use anyhow::Result;
use serde::Serialize;

use super::Context;
use crate::hosts::install::Problem;
use crate::render::counted;
use crate::render::row::{Row, Tone};

#[derive(clap::Args)]
pub struct Args {
    /// Print the checks as JSON
    #[arg(long)]
    json: bool,
}

/// How one subject stands.
#[derive(Serialize)]
struct Check {
    subject: &'static str,
    summary: String,
    problems: Vec<Problem>,
}

impl Check {
    fn new(subject: &'static str, summary: impl Into<String>) -> Self {
        Check { subject, summary: summary.into(), problems: Vec::new() }
    }

    fn with(mut self, problems: impl IntoIterator<Item = Problem>) -> Self {
        self.problems.extend(problems);
        self
    }

    fn rows(&self) -> Vec<Row> {
        let head = Row::of(self.subject, Tone::Title).padded(INDENT);
        let mut rows = vec![head.with(&self.summary, Tone::Plain)];
        for Problem { cause, fix } in &self.problems {
            let labelled = |label, tone| Row::of(label, tone).padded(INDENT);
            rows.push(labelled("  problem", Tone::Error).with(cause, Tone::Warn));
            rows.push(labelled("  fix", Tone::Dim).with(fix, Tone::Plain));
        }
        rows
    }
}

const INDENT: usize = 13;

pub fn run(args: &Args, context: &Context) -> Result<ExitCode> {
    let dir = context.cwd()?;
    let mut checks = hosts::checks(&dir, context);
    checks.extend([
        logs::folder(context),
        logs::failures(context),
        project::settings(&context.settings),
        project::rules(&dir, context),
    ]);
    checks.extend(project::steps(&dir, context));
    checks.extend(git::hooks(&dir));
    checks.extend(project::token(&context.settings));
    checks.extend([multiplexer::check(&context.settings), icons::check(&context.settings)]);
    let problems: usize = checks.iter().map(|check| check.problems.len()).sum();
    if args.json {
        context.json(&checks)?;
    } else {
        let verdict = match problems {
            0 => Row::of("No problem found.", Tone::Added),
            _ => Row::of(&format!("{} found.", counted(problems, "problem")), Tone::Error),
        };
        let rows = checks.iter().flat_map(Check::rows).chain(icons::table(INDENT));
        context.print(rows.chain([Row::default(), verdict]))?;
    }
    Ok(if problems == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
