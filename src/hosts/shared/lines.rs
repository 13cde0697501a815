//! Streams the rows of a JSON-lines file in flat memory, however long they are.

use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use memchr::{memchr, memchr3, memmem};

use crate::store::files::open_to_read;

const BLOCK: usize = 128 * 1024;
/// In a row longer than this, each string longer than [`LONGEST_STRING`] is read as `null`.
const LONGEST_WHOLE: usize = 4 << 20;
const LONGEST_STRING: usize = 64 * 1024;
/// A row that is still longer than this is damaged.
const LONGEST_ROW: usize = 8 << 20;

/// Calls `take` with each row, which says whether it was sound. Returns how many were not.
pub fn each(path: &Path, take: impl FnMut(&[u8]) -> bool) -> io::Result<usize> {
    each_in(open(path)?, take)
}

/// Codex compresses its older rollouts.
fn open(path: &Path) -> io::Result<Box<dyn Read>> {
    let (file, _) = open_to_read(path)?;
    let is_compressed = path.extension().is_some_and(|extension| extension == "zst");
    Ok(if is_compressed { Box::new(zstd::Decoder::new(file)?) } else { Box::new(file) })
}

fn each_in(source: impl Read, mut take: impl FnMut(&[u8]) -> bool) -> io::Result<usize> {
    let mut sound = |row: &[u8]| match row.strip_prefix(b"\xef\xbb\xbf").unwrap_or(row).trim_ascii()
    {
        [] => true,
        row @ [b'{', .., b'}'] => take(row),
        _ => false,
    };
    let mut source = BufReader::with_capacity(BLOCK, source);
    let (mut row, mut damaged) = (Vec::new(), 0);
    loop {
        let block = source.fill_buf()?;
        if let Some(end) = memchr(b'\n', block) {
            damaged += usize::from(!sound(&block[..end]));
            source.consume(end + 1);
            continue;
        }
        row.clear();
        source.by_ref().take(LONGEST_WHOLE as u64).read_until(b'\n', &mut row)?;
        if row.len() == LONGEST_WHOLE && !row.ends_with(b"\n") {
            row = abridge(row.chain(&mut source))?;
        }
        if !row.ends_with(b"\n") && memmem::find(&row, b"}\r{").is_some() {
            return Err(io::Error::other("its lines end in CR alone; save it with LF or CRLF"));
        }
        let whole = row.len() <= LONGEST_ROW && sound(&row);
        if !row.ends_with(b"\n") {
            // A last row that is cut short is still being written.
            let begun = row.len() <= LONGEST_ROW && row.starts_with(b"{");
            return Ok(damaged + usize::from(!whole && !begun));
        }
        damaged += usize::from(!whole);
    }
}

/// Reads one row, with `null` for its longest strings.
fn abridge(mut source: impl BufRead) -> io::Result<Vec<u8>> {
    let mut row = Vec::new();
    // Where the open string starts in `row`, and its length so far.
    let mut string: Option<(usize, usize)> = None;
    let mut escaped = false;
    loop {
        let block = source.fill_buf()?;
        let stop = memchr3(b'"', b'\\', b'\n', block);
        let piece = &block[..stop.map_or(block.len(), |stop| stop + 1)];
        let Some(&last) = piece.last() else { return Ok(row) };
        let literal = std::mem::take(&mut escaped) && piece.len() == 1;
        let length = string.as_mut().map_or(0, |(_, length)| {
            *length += piece.len();
            *length
        });
        if last == b'\n' || (length <= LONGEST_STRING && row.len() <= LONGEST_ROW) {
            row.extend_from_slice(piece);
        }
        let used = piece.len();
        source.consume(used);
        match last {
            b'\n' => return Ok(row),
            b'\\' => escaped = !literal,
            b'"' if !literal => match string.take() {
                Some((start, _)) if length > LONGEST_STRING && start < LONGEST_ROW => {
                    row.truncate(start);
                    row.extend_from_slice(b"null");
                }
                Some(_) => {}
                None => string = Some((row.len() - 1, 0)),
            },
            _ => {}
        }
    }
}

/// The start of a file, as text.
pub fn head(path: &Path) -> io::Result<String> {
    const LENGTH: usize = 4096;
    let mut head = Vec::with_capacity(LENGTH);
    open(path)?.take(LENGTH as u64).read_to_end(&mut head)?;
    Ok(text(&head).into_owned())
}

/// The string that the JSON text `after` a key gives it, undecoded; for looking before parsing.
pub fn value(after: &[u8]) -> Option<&[u8]> {
    let rest =
        after.trim_ascii_start().strip_prefix(b":")?.trim_ascii_start().strip_prefix(b"\"")?;
    Some(&rest[..memchr(b'"', rest)?])
}

/// The first string that has this quoted key, at any depth.
pub fn first<'t>(text: &'t str, key: &str) -> Option<&'t str> {
    str::from_utf8(value(text.split_once(key)?.1.as_bytes())?).ok()
}

/// A row as text. A stray byte costs a character, not the row.
pub fn text(row: &[u8]) -> std::borrow::Cow<'_, str> {
    // The strict check is several times quicker than the lossy one.
    str::from_utf8(row).map_or_else(|_| String::from_utf8_lossy(row), Into::into)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rows(text: &str) -> (Vec<String>, usize) {
        let mut rows = Vec::new();
        let damaged = each_in(text.as_bytes(), |row| {
            rows.push(String::from_utf8_lossy(row).into_owned());
            true
        });
        (rows, damaged.unwrap())
    }

    #[test]
    fn a_row_in_progress_is_not_damage() {
        assert_eq!(rows("\u{feff}{}\r\n\r\nnull\n{\"a\":"), (vec!["{}".into()], 1));
        assert!(each_in(&b"{}\r{}\r"[..], |_| true).is_err());
        assert_eq!(rows("{}\n{}"), (vec!["{}".into(); 2], 0));
    }

    #[test]
    fn a_huge_row_loses_only_its_huge_strings() {
        let huge = r#"x\"\\"#.repeat(LONGEST_WHOLE / 4);
        let text = format!("{{\"a\":\"{huge}\",\"b\":\"\\\"\\\\\"}}\n{{}}\n");
        assert_eq!(rows(&text), (vec![r#"{"a":null,"b":"\"\\"}"#.into(), "{}".into()], 0));
    }

    #[test]
    fn a_row_past_the_limit_is_damage_and_the_next_is_read() {
        let text = format!("{{\"a\":[{}1]}}\n{{}}\n", "1,".repeat(LONGEST_ROW));
        assert_eq!(rows(&text), (vec!["{}".into()], 1));
    }
}
