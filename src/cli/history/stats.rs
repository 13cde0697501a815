//! `stats`.

use anyhow::Result;
use jiff::tz::TimeZone;

use super::Context;
use super::question::{Question, print, view};
use crate::history::stats;

#[derive(clap::Args)]
pub struct Args {
    /// How many days and months to list; JSON has them all
    #[arg(short = 'n', long, default_value_t = 14, value_name = "N")]
    limit: usize,
    #[command(flatten)]
    question: Question,
}

pub fn run(Args { limit, question }: &Args, context: &Context) -> Result<()> {
    question.ask(context, |survey| {
        let stats = stats::of(survey, &TimeZone::system())?;
        if question.json {
            context.json(&stats).map(drop)
        } else if stats.days.is_empty() {
            question.nothing("skills or edits")
        } else {
            let view = view(context);
            print(context, &view, view.stats(&stats, *limit))
        }
    })
}
