//! `~/.kanoniv/audit.log`: a row for each verdict and each change of a grant.

use std::fs::File;
use std::io::ErrorKind;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use anyhow::{Context, Result};
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use serde::Serialize;

use super::keys;
use super::token::Claims;
use crate::event::Millis;
use crate::mask::masked;
use crate::render::cells::escaped;
use crate::settings::Settings;
use crate::store::files::{append_lines, open_locked, open_to_read};

const TIME: &str = "%Y-%m-%d %H:%M:%S";
const LONGEST_CELL: usize = 300;
const BLOCK: u64 = 64 << 10;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Row {
    pub ts: Timestamp,
    pub agent: String,
    pub did: String,
    pub action: String,
    pub detail: String,
    pub result: String,
}

/// Which rows are wanted.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub agent: Option<String>,
    pub action: Option<String>,
    pub since: Option<Millis>,
    pub limit: usize,
}

fn file(settings: &Settings) -> PathBuf {
    keys::folder(settings).join("audit.log")
}

pub fn append(
    agent: Option<&Claims>,
    action: &str,
    detail: &str,
    result: &str,
    settings: &Settings,
) -> Result<()> {
    let (name, did) = agent.map_or(("", ""), |agent| (&agent.name, &agent.did));
    let did = if did.len() > 24 { format!("{did:.20}...") } else { did.to_owned() };
    let [name, did, action] = [name, &did, action].map(cell);
    let (time, detail) = (Timestamp::now().strftime(TIME), cell(&masked(detail, LONGEST_CELL)));
    let row = format!("{time}  {name:16}  {did:24}  {action:12}  {detail:40}  {result}\n");
    let path = file(settings);
    open_locked(&path, File::options().read(true).append(true))
        .and_then(|(log, found)| append_lines(&log, found.len(), row.as_bytes()))
        .with_context(|| format!("cannot write {}", path.display()))
}

/// Makes text fit for a column: two spaces would end the column, and a line break the row.
fn cell(text: &str) -> String {
    let text: String = text.chars().take(LONGEST_CELL).collect();
    let text = escaped(&text).split_whitespace().collect::<Vec<_>>().join(" ");
    if text.is_empty() { "-".into() } else { text }
}

/// The wanted rows, newest first. Only as much of the log's end is read as that takes.
pub fn latest(filter: &Filter, settings: &Settings) -> Result<Vec<Row>> {
    let path = file(settings);
    let unreadable = || format!("cannot read {}", path.display());
    let (log, mut end) = match open_to_read(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        opened => opened.map(|(log, found)| (log, found.len())).with_context(unreadable)?,
    };
    let (mut rows, mut rest) = (Vec::new(), Vec::new());
    while end > 0 && rows.len() < filter.limit {
        let start = end.saturating_sub(BLOCK);
        let mut block = vec![0; (end - start) as usize];
        log.read_exact_at(&mut block, start).with_context(unreadable)?;
        block.append(&mut rest);
        // Another tool's row may run over several lines, so a row ends where the next one starts.
        let starts = memchr::memrchr_iter(b'\n', &block).map(|at| at + 1);
        let mut cut = block.len();
        for at in starts.chain((start == 0).then_some(0)) {
            if starts_row(&block[at..cut]) {
                rows.extend(parse(&String::from_utf8_lossy(&block[at..cut]), filter));
                cut = at;
            }
        }
        block.truncate(cut.min(BLOCK as usize));
        (end, rest) = (start, block);
    }
    rows.truncate(filter.limit);
    Ok(rows)
}

fn starts_row(text: &[u8]) -> bool {
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    text.len() > 21 && text[0].is_ascii_digit() && text[4] == b'-' && &text[19..21] == b"  "
}

/// Takes four columns from the left and the result from the right, because the detail between
/// them may itself hold two spaces in another tool's row.
fn parse(text: &str, filter: &Filter) -> Option<Row> {
    let mut rest = text.trim_start_matches('\u{feff}').trim();
    let mut column = || {
        let (column, after) = rest.split_once("  ")?;
        rest = after.trim_start_matches(' ');
        Some(column)
    };
    let (time, agent, did, action) = (column()?, column()?, column()?, column()?);
    let differs = |wanted: &Option<String>, found: &str| {
        wanted.as_ref().is_some_and(|wanted| !wanted.eq_ignore_ascii_case(found))
    };
    if differs(&filter.agent, agent) || differs(&filter.action, action) {
        return None;
    }
    let ts = TimeZone::UTC.to_timestamp(time.parse::<DateTime>().ok()?).ok()?;
    // A row's time is cut to the second.
    if filter.since.is_some_and(|since| ts.as_millisecond() + 999 < since) {
        return None;
    }
    let (detail, result) = rest.rsplit_once("  ").unwrap_or(("", rest));
    let [agent, did, action, detail, result] =
        [agent, did, action, detail, result].map(|column| column.trim().to_owned());
    Some(Row { ts, agent, did, action, detail, result })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const ROW: &str = "2026-04-10 08:41:19  bot  did:agent:98...  tool:bash     ls  -la é    ok";

    fn read(log: &[u8], limit: usize) -> Vec<Row> {
        let home = tempfile::tempdir().unwrap();
        let settings = Settings::from_environment(vec![("HOME".into(), home.path().into())]);
        std::fs::create_dir(keys::folder(&settings)).unwrap();
        std::fs::write(file(&settings), log).unwrap();
        append(None, "tool:bash", "a\n\x1b  b --token hunter2", "DENIED", &settings).unwrap();
        latest(&Filter { limit, ..Filter::default() }, &settings).unwrap()
    }

    #[test]
    fn rows_are_read_across_blocks_line_breaks_and_a_torn_end() {
        let broken = ROW.replace("ls  -la é", "echo a\necho b");
        let log =
            format!("\u{feff}{}{broken}\n2026-04-10 08", format!("{ROW}\r\n\r\n").repeat(3000));
        let rows = read(log.as_bytes(), usize::MAX);
        assert_eq!(rows.len(), 3002);
        assert!(rows[0].detail.starts_with("a\\n") && rows[0].detail.ends_with(" b --token ***"));
        assert_eq!(rows[1].detail, "echo a\necho b");
        assert!(rows[2..].iter().all(|row| row.detail == "ls  -la é" && row.result == "ok"));
    }

    proptest! {
        #![proptest_config(crate::timeline::tests::seeded())]

        #[test]
        fn damage_never_panics_or_hides_the_next_row(at in 0..ROW.len(), junk: Vec<u8>) {
            let log = [&ROW.as_bytes()[..at], &junk, &ROW.as_bytes()[at..]].concat();
            prop_assert_eq!(&read(&log, 5)[0].result, "DENIED");
        }
    }
}
