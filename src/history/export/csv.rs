//! Invocations as CSV, with cc-skill-trace's columns.

use std::borrow::Cow;
use std::io::Write;

use anyhow::Result;

use crate::history::usage::{Invocation, stamp};
use crate::render::cells::escaped;

const HEADER: &str = "\u{feff}\"id\",\"timestamp\",\"sessionId\",\"skillName\",\"skillArgs\",\"source\",\
    \"triggerMessage\",\"injectedTokens\",\"cwd\",\"gitBranch\"\n";

pub fn csv(invocations: &[Invocation], mut out: impl Write) -> Result<()> {
    out.write_all(HEADER.as_bytes())?;
    let mut csv = csv::Writer::from_writer(Vec::new());
    for each in invocations {
        let tokens = each.injected_tokens.map(|tokens| tokens.to_string()).unwrap_or_default();
        let cells = [
            each.id.as_str(),
            &stamp(each.timestamp),
            each.session_id.as_str(),
            &each.skill_name,
            &each.skill_args,
            each.source,
            &each.trigger_message,
            &tokens,
            &each.cwd,
            &each.git_branch,
        ];
        csv.write_record(cells.map(inert))?;
    }
    Ok(out.write_all(&csv.into_inner()?)?)
}

/// A cell that stays text in a spreadsheet and on a terminal.
///
/// Where the list separator is `;`, a spreadsheet also starts a cell after each of those, and
/// after each line break, since it does not see our quotes as a cell's.
fn inert(text: &str) -> String {
    let lines: Vec<Cow<str>> = text.lines().map(escaped).collect();
    let mut cell = String::with_capacity(text.len());
    for part in lines.join("\n").split_inclusive([';', '\n']) {
        if part
            .trim_start_matches([' ', '"'])
            .starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
        {
            cell.push('\'');
        }
        cell.push_str(part);
    }
    cell
}

#[cfg(test)]
mod tests {
    use super::inert;

    #[test]
    fn no_cell_is_a_formula() {
        for (text, cell) in [
            ("=1+1", "'=1+1"),
            (" @SUM(1)", "' @SUM(1)"),
            ("\t=1", r"\t=1"),
            ("\r+2", r"\r+2"),
            ("a;=1\r\n-2", "a;'=1\n'-2"),
            ("a-b \x1b[2J", r"a-b \x1b[2J"),
        ] {
            assert_eq!(inert(text), cell);
        }
    }
}
