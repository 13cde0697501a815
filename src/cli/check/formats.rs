//! `check --format`: commits' verdicts for a pull request. They read the same from logs and trailers.

use std::io::{self, Write};

use crate::commits::trailer::{self, Flag, Verdict, flags};
use crate::commits::{Checked, Report};
use crate::render::cells::escaped;
use crate::render::counted;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    /// A summary for a pull request
    Markdown,
    /// Annotations for GitHub Actions
    Github,
}

impl Format {
    pub fn write(self, out: &mut impl Write, report: &Report, ok: bool) -> io::Result<()> {
        let commits = &report.commits;
        let verdict = if ok { "passed" } else { "failed" };
        let mut summary = format!("skill-audit {verdict}: {}", counted(commits.len(), "commit"));
        if !report.damaged.is_empty() {
            summary += &format!(", {}", counted(report.damaged.len(), "damaged log"));
        }
        match self {
            Format::Markdown => {
                writeln!(
                    out,
                    "### {summary}\n\n| commit | skills | tests | flags |\n|---|---|---|---|"
                )?;
                commits.iter().try_for_each(|commit| table_row(out, commit))?;
            }
            Format::Github => {
                commits.iter().try_for_each(|commit| annotations(out, commit))?;
                writeln!(out, "{summary}")?;
            }
        }
        out.flush()
    }
}

fn title(commit: &Checked) -> String {
    format!("{} {}", commit.hash.get(..8).unwrap_or("not committed"), commit.subject)
}

fn table_row(out: &mut impl Write, commit: &Checked) -> io::Result<()> {
    let (mut skills, mut tests) = (Vec::new(), Vec::new());
    if !commit.edits.is_empty() {
        skills.push(code(&commit.skills.join(",")));
        tests.push(code(&trailer::tests(commit)));
    }
    skills.extend(commit.trailers.iter().map(|trailer| code(&trailer.skills)));
    tests.extend(commit.trailers.iter().map(|trailer| code(&trailer.tests)));
    let flag =
        |Flag { verdict, file, why }| format!("{} {} {}", verdict.name(), code(&file), code(&why));
    let flags: Vec<_> = flags(commit).into_iter().map(flag).collect();
    let cells = [skills, tests, flags].map(|lines| lines.join("<br>"));
    writeln!(out, "| {} | {} |", code(&title(commit)), cells.join(" | "))
}

/// A code span, in which no link, mention or HTML takes effect.
fn code(text: &str) -> String {
    let ticks = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let (fence, text) = ("`".repeat(ticks + 1), escaped(text).replace('|', "\\|"));
    if text.is_empty() { text } else { format!("{fence} {text} {fence}") }
}

fn annotations(out: &mut impl Write, commit: &Checked) -> io::Result<()> {
    let data = |text: &str| escaped(text).replace('%', "%25");
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let title = property(&title(commit));
    for Flag { verdict, file, why } in flags(commit) {
        let level = match verdict {
            Verdict::Broken => "error",
            Verdict::Unknown => "warning",
            Verdict::Accepted => "notice",
        };
        let file = if file.is_empty() { file } else { format!("file={},", property(&file)) };
        writeln!(out, "::{level} {file}title={title}::{}: {}", verdict.name(), data(&why))?;
    }
    Ok(())
}
