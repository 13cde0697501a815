//! `blame`.

use std::path::PathBuf;

use anyhow::Result;

use super::Context;
use super::query::{Query, print, view};
use crate::history::blame::Target;
use crate::render::cells::escaped;

#[derive(clap::Args)]
pub struct Args {
    /// A file or folder, which need not exist any more
    path: PathBuf,
    #[command(flatten)]
    query: Query,
}

pub fn run(Args { path, query }: &Args, context: &Context) -> Result<()> {
    let target = Target::of(&context.cwd()?.join(path));
    query.run(context, |survey| {
        let runs = target.blame(survey)?;
        if query.json {
            context.json(&runs).map(drop)
        } else if runs.is_empty() {
            query.print_empty(&format!("changes of {}", escaped(&path.to_string_lossy())))
        } else {
            let (view, main) = (view(context), &target.repository.main);
            print(context, &view, runs.iter().flat_map(|run| view.blamed(run, main)))
        }
    })
}
