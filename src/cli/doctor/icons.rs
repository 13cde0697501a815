//! Which icon set this terminal draws as wide as the pane assumes, measured by cursor report.

use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

use clap::ValueEnum;
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::Check;
use crate::hosts::install::Problem;
use crate::render::cells;
use crate::render::icons::Icons;
use crate::render::row::{Row, Tone};
use crate::settings::{IconSet, Settings};

/// Enough for a slow ssh link. crossterm's own query would wait two seconds for each glyph.
const TIMEOUT: Duration = Duration::from_millis(500);

fn name(set: IconSet) -> String {
    set.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
}

pub fn check(settings: &Settings) -> Check {
    let sets = IconSet::value_variants();
    let glyphs: Vec<&str> = sets.iter().flat_map(|set| Icons::of(*set).glyphs()).collect();
    let chosen = name(settings.icons);
    let widths = match measure(&glyphs) {
        Ok(widths) => widths,
        Err(cause) => return Check::new("icons", format!("{chosen}; not measured: {cause}")),
    };
    let misfit = |set: IconSet| {
        let mut measured = glyphs.iter().zip(&widths);
        let is_ours = |glyph| Icons::of(set).glyphs().contains(glyph);
        measured.find(|(glyph, width)| is_ours(*glyph) && cells::width(glyph) != **width)
    };
    let fitting: Vec<String> =
        sets.iter().filter(|set| misfit(**set).is_none()).map(|set| name(*set)).collect();
    let problem = misfit(settings.icons).map(|(glyph, width)| {
        let cause =
            format!("this terminal gives {glyph} {width} cells, not {}", cells::width(glyph));
        let better = fitting.first().map_or("ascii", String::as_str);
        let file = settings.file();
        let fix = format!(
            "export SKILL_AUDIT_ICONS={better}, or put `icons = \"{better}\"` in {}",
            file.display()
        );
        Problem::new(cause, fix)
    });
    Check::new("icons", format!("{chosen}; fits here: {}", fitting.join(", "))).with(problem)
}

/// The sets side by side. A multiplexer reports its own grid, and only the eye sees the terminal's.
pub fn table(indent: usize) -> Vec<Row> {
    const COLUMN: usize = 14;
    const PER_ROW: usize = 4;
    let row = |cell: &dyn Fn(IconSet) -> String| {
        IconSet::value_variants().iter().fold(Row::default().padded(indent), |row, set| {
            row.then(&Row::of(&cell(*set), Tone::Plain).padded(COLUMN)).with("| ", Tone::Dim)
        })
    };
    let mut rows = vec![row(&name)];
    let count = Icons::of(IconSet::Default).glyphs().len();
    for start in (0..count).step_by(PER_ROW) {
        let end = count.min(start + PER_ROW);
        rows.push(row(&|set| Icons::of(set).glyphs()[start..end].join(" ")));
    }
    let advice = "A set suits your terminal if its glyphs show and the bars after it line up.";
    rows.push(Row::default().padded(indent).with(advice, Tone::Dim));
    rows
}

fn measure(glyphs: &[&str]) -> io::Result<Vec<usize>> {
    let (stdin, mut stdout) = (io::stdin(), io::stdout());
    // A job in the background is stopped if it touches the terminal.
    let in_front = rustix::termios::tcgetpgrp(&stdin) == Ok(rustix::process::getpgrp());
    if !stdout.is_terminal() || !in_front {
        return Err(io::Error::other("this is not a terminal"));
    }
    let probes: String = glyphs.iter().map(|glyph| format!("\r{glyph}\x1b[6n")).collect();
    crossterm::terminal::enable_raw_mode()?;
    let asked = write!(stdout, "{probes}\r\x1b[K").and_then(|()| stdout.flush());
    let widths = asked.and_then(|()| await_reports(&stdin, glyphs.len()));
    crossterm::terminal::disable_raw_mode()?;
    widths
}

fn await_reports(stdin: &io::Stdin, count: usize) -> io::Result<Vec<usize>> {
    let (deadline, mut heard) = (Instant::now() + TIMEOUT, Vec::new());
    loop {
        let widths = reported(&String::from_utf8_lossy(&heard));
        if widths.len() >= count {
            return Ok(widths);
        }
        let left = deadline.saturating_duration_since(Instant::now());
        let timeout = Timespec::try_from(left).map_err(io::Error::other)?;
        let mut buffer = [0; 1024];
        let ready = poll(&mut [PollFd::new(stdin, PollFlags::IN)], Some(&timeout))? > 0;
        match if ready && !left.is_zero() { rustix::io::read(stdin, &mut buffer)? } else { 0 } {
            0 => return Err(io::Error::other("the terminal did not answer")),
            length => heard.extend(&buffer[..length]),
        }
    }
}

/// The cells before the cursor in each `ESC [ row ; column R`, among whatever else was typed.
fn reported(heard: &str) -> Vec<usize> {
    let column = |report: &str| report.split_once('R')?.0.split_once(';')?.1.parse::<usize>().ok();
    heard.split("\x1b[").skip(1).filter_map(column).map(|column| column.saturating_sub(1)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_shows_every_glyph() {
        let shown: String = table(0).iter().map(Row::text).collect();
        let glyphs = IconSet::value_variants().iter().flat_map(|set| Icons::of(*set).glyphs());
        assert_eq!(Vec::from_iter(glyphs.filter(|glyph| !shown.contains(glyph))), [""; 0]);
    }

    #[test]
    fn keys_and_a_report_cut_short_are_not_widths() {
        assert_eq!(reported("x\x1b[4;2R\x1b[A\x1b[1;5C\x1b[4;3Rq\x1b[4;"), [1, 2]);
    }
}
