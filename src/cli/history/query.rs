//! What the history commands share: their filters, and how they write their output.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use clap::builder::NonEmptyStringValueParser;
use serde::Serialize;

use super::{Context, scan};
use crate::error::hinted;
use crate::event::typed_name;
use crate::history::filter::Filter;
use crate::history::pool::Pool;
use crate::history::survey::Survey;
use crate::history::views::View;
use crate::host::Host;
use crate::project::resolve;
use crate::render::icons::Icons;
use crate::render::row::Row;
use crate::settings::IconSet;
use crate::store::Store;
use crate::when::Edge;

#[derive(clap::Args)]
#[command(next_help_heading = "Filters")]
pub struct Query {
    /// Only this skill, and the edits that it claims
    #[arg(long, value_name = "NAME", value_parser = skill_name)]
    skill: Option<String>,
    /// Only this session: its id, or any unique start of it
    #[arg(long, value_name = "ID", value_parser = NonEmptyStringValueParser::new())]
    session: Option<String>,
    /// Only this project: a folder, which stands for its whole repository, or a folder's name
    #[arg(long, value_name = "DIR", value_parser = NonEmptyStringValueParser::new())]
    project: Option<String>,
    /// Only this host
    #[arg(long, ignore_case = true)]
    host: Option<Host>,
    /// From a local date, a time, or a span ago such as 7d
    #[arg(long, value_name = "WHEN")]
    since: Option<String>,
    /// Up to a local date (the whole of that day), a time, or a span ago
    #[arg(long, value_name = "WHEN")]
    before: Option<String>,
    /// Scan the hosts' transcripts first
    #[arg(long, help_heading = None)]
    scan: bool,
    /// Print JSON
    #[arg(long, help_heading = None)]
    pub json: bool,
}

// For the commands that can answer for a team. A doc comment would replace their own help.
#[derive(Default, clap::Args)]
pub struct Exports {
    /// Read these files of `export --format ndjson`, and not your own logs
    #[arg(long, value_name = "FILE", num_args = 1.., conflicts_with = "scan", help_heading = None)]
    from: Vec<PathBuf>,
}

/// A skill's name, without the `/` or `$` that people type before it.
pub fn skill_name(text: &str) -> Result<String, &'static str> {
    match typed_name(text) {
        "" => Err("name a skill"),
        name => Ok(name.into()),
    }
}

impl Query {
    /// Checks the filters, and scans if that was asked for.
    pub fn prepare(&self, context: &Context) -> Result<Filter> {
        let bound = |text: &Option<String>, edge| {
            text.as_deref().map(|text| context.bound(Some(text), edge)).transpose()
        };
        let (since, before) = (bound(&self.since, Edge::Start)?, bound(&self.before, Edge::End)?);
        if since.zip(before).is_some_and(|(since, before)| since > before) {
            return Err(hinted(
                "--since is later than --before",
                "swap them; a span counts back from now",
            ));
        }
        if self.scan {
            scan::first(context)?;
        }
        let [skill, session, project] =
            [&self.skill, &self.session, &self.project].map(Clone::clone);
        Ok(Filter { skill, session, project, host: self.host, since, before })
    }

    /// Runs `answer` on the selected sessions. If a log cannot be read, the others still give their
    /// answer, and the error is returned afterwards.
    pub fn run(
        &self,
        context: &Context,
        answer: impl FnOnce(&Survey<'_>) -> Result<()>,
    ) -> Result<()> {
        self.run_on(&Exports::default(), context, answer)
    }

    /// The same, on the sessions in `exports` if it names any files.
    pub fn run_on(
        &self,
        Exports { from }: &Exports,
        context: &Context,
        answer: impl FnOnce(&Survey<'_>) -> Result<()>,
    ) -> Result<()> {
        let filter = self.prepare(context)?;
        let pool =
            (!from.is_empty()).then(|| Pool::read(from, context.settings.idle)).transpose()?;
        let survey = Survey::of(&context.store, &context.settings, &filter, pool.as_ref())?;
        answer(&survey)?;
        survey.finish()
    }

    /// Says that there are no `things`, and what to try.
    pub fn print_empty(&self, things: &str) -> Result<()> {
        let filters = [&self.skill, &self.session, &self.project, &self.since, &self.before];
        let filtered = self.host.is_some() || filters.iter().any(|filter| filter.is_some());
        let mut out = io::stdout();
        writeln!(
            out,
            "No {things} {}.",
            if filtered { "match these filters" } else { "are recorded" }
        )?;
        if !self.scan {
            writeln!(out, "hint: skill-audit scan adds those from before the install")?;
        }
        Ok(())
    }
}

/// A view as wide as the terminal, or else `COLUMNS`. With neither, nothing is cut.
pub fn view(context: &Context) -> View<'_> {
    let settings = &context.settings;
    let terminal = || Some(usize::from(rustix::termios::tcgetwinsize(io::stdout()).ok()?.ws_col));
    let columns = settings.var("COLUMNS").and_then(|columns| columns.parse().ok());
    View {
        width: terminal().filter(|&width| width > 0).or(columns).unwrap_or(usize::MAX),
        clock: context.clock(),
        icons: Icons::of(settings.icons),
        home: &settings.home,
        shades: if settings.icons == IconSet::Ascii { ["#", "="] } else { ["█", "░"] },
    }
}

pub fn print(
    context: &Context,
    view: &View<'_>,
    rows: impl IntoIterator<Item = Row>,
) -> Result<()> {
    context.print(rows.into_iter().map(|row| trimmed_end(row).cut(view.width, view.icons.ellipsis)))
}

fn trimmed_end(mut row: Row) -> Row {
    while let Some(last) = row.spans.last_mut().filter(|last| last.text.ends_with(' ')) {
        last.text.truncate(last.text.trim_end_matches(' ').len());
        row.spans.pop_if(|last| last.text.is_empty());
    }
    row
}

/// Indented, as cc-skill-trace writes it.
pub fn pretty(mut out: impl Write, value: &impl Serialize) -> Result<()> {
    serde_json::to_writer_pretty(&mut out, value)?;
    writeln!(out)?;
    Ok(out.flush()?)
}

/// Writes to stdout, or to a file. A new file is for this user only: it may hold prompts.
pub fn write_to(
    file: Option<&Path>,
    context: &Context,
    write: impl FnOnce(&mut dyn Write) -> Result<()>,
) -> Result<()> {
    let flushed = |out: &mut dyn Write| write(out).and_then(|()| Ok(out.flush()?));
    let Some(file) = file.filter(|file| *file != Path::new("-")) else {
        return flushed(&mut context.out());
    };
    let real = resolve(&std::path::absolute(file)?);
    let is_log = real.file_name().and_then(Store::session_of).is_some();
    if is_log && real.parent() == Some(&resolve(context.store.dir())) {
        let cause = format!("{} would be taken for a session's log", file.display());
        return Err(hinted(cause, "write it outside the folder of the logs"));
    }
    let opened = File::options().write(true).create(true).truncate(true).mode(0o600).open(file);
    (opened
        .map_err(Into::into)
        .and_then(|opened| flushed(&mut BufWriter::with_capacity(1 << 16, opened))))
    .with_context(|| format!("cannot write {}", file.display()))
}
