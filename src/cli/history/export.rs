//! `export`.

use std::path::PathBuf;

use anyhow::Result;

use super::Context;
use super::query::{Query, pretty, write_to};
use crate::history::export;
use crate::history::usage::{Gather, Usage};

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// Skill invocations, with cc-skill-trace's field names
    Json,
    /// The same, for a spreadsheet
    Csv,
    /// Every event, flat, for pooling in a database
    Ndjson,
}

#[derive(clap::Args)]
pub struct Args {
    /// What to write
    #[arg(long, default_value = "json", ignore_case = true, conflicts_with = "json")]
    format: Format,
    /// Write to this file [default: stdout]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// For ndjson: include prompts and skills' arguments
    #[arg(long)]
    prompts: bool,
    /// For ndjson: who you are in the pool [default: your login name]
    #[arg(long, value_name = "NAME")]
    user: Option<String>,
    #[command(flatten)]
    query: Query,
}

pub fn run(args: &Args, context: &Context) -> Result<()> {
    let settings = &context.settings;
    let login = settings.var("USER").or(settings.var("LOGNAME"));
    let user = args.user.as_deref().or(login).or_else(|| settings.home.file_name()?.to_str());
    args.query.run(context, |survey| {
        let all =
            Gather { recent: usize::MAX, files: false, steps: matches!(args.format, Format::Json) };
        let invocations = || Usage::of(survey, all).map(|usage| usage.recent(all.recent));
        write_to(args.output.as_deref(), context, |out| match args.format {
            Format::Json => pretty(out, &invocations()?),
            Format::Csv => export::csv(&invocations()?, out),
            Format::Ndjson => export::ndjson(survey, user.unwrap_or("unknown"), args.prompts, out),
        })
    })
}
