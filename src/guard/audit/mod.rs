//! `~/.kanoniv/audit.log`: a row for each verdict and each change of a grant.

mod rotation;

use std::fs::File;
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
use crate::store::files::{append_lines, open_locked};

const TIME: &str = "%Y-%m-%d %H:%M:%S";
const LONGEST_CELL: usize = 300;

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
    let (log, size) = open_locked(&path, File::options().read(true).append(true))
        .and_then(|(log, found)| {
            append_lines(&log, found.len(), row.as_bytes()).map(|()| (log, found.len()))
        })
        .with_context(|| format!("cannot write {}", path.display()))?;
    // The row is written, so a failure here is no reason to refuse the call. The next row tries again.
    if size >= rotation::FULL && rotation::rotate(&path).is_ok() {
        drop(log);
        drop(rotation::compress_older(&path));
    }
    Ok(())
}

/// Makes text fit for a column: two spaces would end the column, and a line break the row.
fn cell(text: &str) -> String {
    let text: String = text.chars().take(LONGEST_CELL).collect();
    let text = escaped(&text).split_whitespace().collect::<Vec<_>>().join(" ");
    if text.is_empty() { "-".into() } else { text }
}

/// The wanted rows, newest first. Rotated files are read only until there are enough.
pub fn latest(filter: &Filter, settings: &Settings) -> Result<Vec<Row>> {
    let (log, mut rows) = (file(settings), Vec::new());
    for path in std::iter::once(log.clone()).chain(rotation::rotated(&log)) {
        if rows.len() == filter.limit {
            break;
        }
        let bytes =
            rotation::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
        let wanted =
            newest_first(&bytes).filter_map(|row| parse(&String::from_utf8_lossy(row), filter));
        rows.extend(wanted.take(filter.limit - rows.len()));
    }
    Ok(rows)
}

/// The text of each row. Another tool's row may run over several lines, so a row ends where the next
/// one starts.
fn newest_first(log: &[u8]) -> impl Iterator<Item = &[u8]> {
    let line_starts = memchr::memrchr_iter(b'\n', log).map(|at| at + 1).chain([0]);
    let mut end = log.len();
    line_starts.filter_map(move |start| {
        let row = Some(&log[start..end]).filter(|text| starts_row(text))?;
        end = start;
        Some(row)
    })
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
    // Version 0.2.0 and Kanoniv stored the text of commands.
    Some(Row { ts, agent, did, action, detail: masked(&detail, 10 * LONGEST_CELL), result })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const ROW: &str = "2026-04-10 08:41:19  bot  did:agent:98...  tool:bash     ls  -la é    ok";

    fn home_with(log: &[u8]) -> (tempfile::TempDir, Settings) {
        let home = tempfile::tempdir().unwrap();
        let settings = Settings::from_environment(vec![("HOME".into(), home.path().into())]);
        std::fs::create_dir(keys::folder(&settings)).unwrap();
        std::fs::write(file(&settings), log).unwrap();
        (home, settings)
    }

    fn read(log: &[u8], limit: usize) -> Vec<Row> {
        let (_home, settings) = home_with(log);
        append(None, "tool:bash", "a\n\x1b  b --token hunter2", "DENIED", &settings).unwrap();
        latest(&Filter { limit, ..Filter::default() }, &settings).unwrap()
    }

    #[test]
    fn a_credential_that_an_earlier_version_stored_is_masked_when_read() {
        let old = ROW.replace("ls  -la é", "DB_PASSWORD=hunter2 make");
        assert_eq!(read(old.as_bytes(), 2)[1].detail, "DB_PASSWORD=*** make");
    }

    #[test]
    fn a_full_log_is_rotated_and_no_row_is_lost_to_parallel_writers() {
        // Spaces fill the log at little cost, and are no row.
        let filler = [vec![b' '; rotation::FULL as usize - 1000], vec![b'\n']].concat();
        let (_home, settings) = home_with(b"");
        for round in 0..3 {
            let mut log = File::options().create(true).append(true).open(file(&settings)).unwrap();
            std::io::Write::write_all(&mut log, &filler).unwrap();
            std::thread::scope(|threads| {
                for writer in 0..4 {
                    let (settings, action) = (&settings, format!("writer{writer}"));
                    let write = move |n| append(None, &action, &format!("{n}"), "ok", settings);
                    threads.spawn(move || (round * 9..round * 9 + 9).try_for_each(write).unwrap());
                }
            });
        }
        for writer in 0..4 {
            let filter =
                Filter { action: Some(format!("writer{writer}")), limit: 99, ..Filter::default() };
            let rows = latest(&filter, &settings).unwrap();
            assert!(rows.iter().map(|row| row.detail.parse::<u32>().unwrap()).eq((0..27).rev()));
        }
        assert!(file(&settings).metadata().unwrap().len() < 10_000);
        let uncompressed =
            rotation::rotated(&file(&settings)).into_iter().map(|file| file.exists());
        assert!(uncompressed.clone().count() >= 3 && uncompressed.skip(1).all(|exists| !exists));
    }

    #[test]
    fn a_log_that_is_a_symlink_stays_one() {
        let (home, settings) = home_with(format!("{ROW}\n").repeat(15_000).as_bytes());
        std::fs::rename(file(&settings), home.path().join("real.log")).unwrap();
        std::os::unix::fs::symlink(home.path().join("real.log"), file(&settings)).unwrap();
        ["first", "second"].iter().for_each(|row| append(None, "a", row, "ok", &settings).unwrap());
        assert!(file(&settings).is_symlink() && home.path().join("audit").is_dir());
        let rows = latest(&Filter { limit: 3, ..Filter::default() }, &settings).unwrap();
        assert!(rows.iter().map(|row| &row.detail).eq(["second", "first", "ls  -la é"]));
    }

    #[test]
    fn rows_are_read_despite_line_breaks_and_a_torn_end() {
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
