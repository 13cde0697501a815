//! `blame`.

use std::path::PathBuf;

use anyhow::Result;

use super::Context;
use super::question::{Question, print, view};
use crate::history::blame::Target;
use crate::render::cells::escaped;

#[derive(clap::Args)]
pub struct Args {
    /// A file or folder, which need not exist any more
    path: PathBuf,
    #[command(flatten)]
    question: Question,
}

pub fn run(Args { path, question }: &Args, context: &Context) -> Result<()> {
    let target = Target::of(&context.cwd()?.join(path));
    question.ask(context, |survey| {
        let runs = target.blame(survey)?;
        if question.json {
            context.json(&runs).map(drop)
        } else if runs.is_empty() {
            question.nothing(&format!("changes of {}", escaped(&path.to_string_lossy())))
        } else {
            let (view, main) = (view(context), &target.repository.main);
            print(context, &view, runs.iter().flat_map(|run| view.blamed(run, main)))
        }
    })
}
