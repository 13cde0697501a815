//! `stats`.

use anyhow::Result;
use jiff::tz::TimeZone;

use super::Context;
use super::query::{Query, print, view};
use crate::history::stats;

#[derive(clap::Args)]
pub struct Args {
    /// How many days and months to list; JSON has them all
    #[arg(short = 'n', long, default_value_t = 14, value_name = "N")]
    limit: usize,
    #[command(flatten)]
    query: Query,
}

pub fn run(Args { limit, query }: &Args, context: &Context) -> Result<()> {
    query.run(context, |survey| {
        let stats = stats::of(survey, &TimeZone::system())?;
        if query.json {
            context.json(&stats).map(drop)
        } else if stats.days.is_empty() {
            query.print_empty("skills or edits")
        } else {
            let view = view(context);
            print(context, &view, view.stats(&stats, *limit))
        }
    })
}
