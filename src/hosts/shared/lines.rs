//! Streams the rows of a JSON-lines file in bounded memory, however long they are.

use std::io::{self, BufRead, Read};
use std::ops::ControlFlow;
use std::os::unix::fs::FileExt;
use std::path::Path;

use memchr::{memchr, memchr2, memmem};

use crate::split::{Piece, Splitter};
use crate::store::files::open_to_read;
pub use crate::text::lossy as text;

/// In a row longer than this, each string longer than [`LONGEST_STRING`] is read as `null`.
const LONGEST_WHOLE: usize = 4 << 20;
const LONGEST_STRING: usize = 64 * 1024;
/// A row that is still longer than this is damaged.
const LONGEST_ROW: usize = 8 << 20;

/// Calls `take`, which returns false for a damaged row, on each row. Counts the damaged rows.
pub fn each(path: &Path, take: impl FnMut(&[u8]) -> bool) -> io::Result<usize> {
    each_in(open(path)?, take)
}

/// Like [`each`], from the row that starts at byte `from`.
pub fn each_from(path: &Path, from: u64, take: impl FnMut(&[u8]) -> bool) -> io::Result<usize> {
    if from == 0 {
        return each(path, take);
    }
    let (mut file, _) = open_to_read(path)?;
    io::Seek::seek(&mut file, io::SeekFrom::Start(from))?;
    each_in(file, take)
}

/// Visits the rows from the last to the first, each with the byte at which it starts, until `visit`
/// breaks with a value. It reads little more than the rows that it visits.
pub fn backwards<T>(path: &Path, mut visit: impl FnMut(u64, &[u8]) -> ControlFlow<T>) -> Option<T> {
    let (file, metadata) = open_to_read(path).ok()?;
    // The bytes from `start` on that have not been visited.
    let (mut start, mut rest) = (metadata.len(), Vec::new());
    loop {
        let row = memchr::memrchr(b'\n', &rest).map(|at| at + 1).or((start == 0).then_some(0));
        if let Some(row) = row {
            if let ControlFlow::Break(found) = visit(start + row as u64, &rest[row..]) {
                return Some(found);
            }
            rest.truncate(row.checked_sub(1)?);
        } else {
            let mut more = vec![0; start.min(rest.len().max(16 * 1024) as u64) as usize];
            start -= more.len() as u64;
            file.read_exact_at(&mut more, start).ok()?;
            more.append(&mut rest);
            rest = more;
        }
    }
}

/// Codex compresses its older rollouts.
fn open(path: &Path) -> io::Result<Box<dyn Read>> {
    let (file, _) = open_to_read(path)?;
    let is_compressed = path.extension().is_some_and(|extension| extension == "zst");
    Ok(if is_compressed { Box::new(zstd::Decoder::new(file)?) } else { Box::new(file) })
}

fn each_in(source: impl Read, mut take: impl FnMut(&[u8]) -> bool) -> io::Result<usize> {
    let mut is_valid =
        |row: &[u8]| match row.strip_prefix(b"\xef\xbb\xbf").unwrap_or(row).trim_ascii() {
            [] => true,
            row @ [b'{', .., b'}'] => take(row),
            _ => false,
        };
    let (mut rows, mut long, mut damaged) =
        (Splitter::new("\n", LONGEST_WHOLE), LongRow::default(), 0);
    rows.read(source, |piece| match piece {
        Piece::Whole(row) => damaged += usize::from(!is_valid(row)),
        Piece::Part(part) => long.add(part),
        Piece::LastPart(part) => {
            let row = std::mem::take(&mut long).end(part);
            damaged += usize::from(row.len() > LONGEST_ROW || !is_valid(&row));
        }
    })?;
    let (Piece::Whole(last) | Piece::Part(last) | Piece::LastPart(last)) = rows.rest();
    let last = if long.row.is_empty() { last.into() } else { long.end(last) };
    if memmem::find(&last, b"}\r{").is_some() {
        return Err(io::Error::other("its lines end in CR alone; save it with LF or CRLF"));
    }
    // A last row that is cut short is still being written.
    let is_fine = last.len() <= LONGEST_ROW && (is_valid(&last) || last.starts_with(b"{"));
    Ok(damaged + usize::from(!is_fine))
}

/// Puts a long row together from its parts, with `null` for its longest strings.
#[derive(Default)]
struct LongRow {
    row: Vec<u8>,
    /// Where the open string starts in `row`, and its length so far.
    string: Option<(usize, usize)>,
    /// Whether the last byte was a backslash that escapes the next.
    escaped: bool,
}

impl LongRow {
    fn add(&mut self, mut part: &[u8]) {
        while !part.is_empty() {
            let piece;
            (piece, part) =
                part.split_at(memchr2(b'"', b'\\', part).map_or(part.len(), |at| at + 1));
            let is_escaped = std::mem::take(&mut self.escaped) && piece.len() == 1;
            self.string.iter_mut().for_each(|(_, length)| *length += piece.len());
            let is_too_long = self.string.is_some_and(|(_, length)| length > LONGEST_STRING);
            if !is_too_long && self.row.len() <= LONGEST_ROW {
                self.row.extend_from_slice(piece);
            }
            match piece[piece.len() - 1] {
                b'\\' => self.escaped = !is_escaped,
                b'"' if !is_escaped => match self.string.take() {
                    Some((start, _)) if is_too_long && start < LONGEST_ROW => {
                        self.row.truncate(start);
                        self.row.extend_from_slice(b"null");
                    }
                    Some(_) => {}
                    None => self.string = Some((self.row.len() - 1, 0)),
                },
                _ => {}
            }
        }
    }

    fn end(mut self, last_part: &[u8]) -> Vec<u8> {
        self.add(last_part);
        self.row
    }
}

/// The start of a file, as text.
pub fn head(path: &Path) -> io::Result<String> {
    const LENGTH: usize = 4096;
    let mut head = Vec::with_capacity(LENGTH);
    open(path)?.take(LENGTH as u64).read_to_end(&mut head)?;
    Ok(text(&head).into_owned())
}

/// The first row of a file.
pub fn first_row(path: &Path) -> io::Result<Vec<u8>> {
    let mut row = Vec::new();
    io::BufReader::new(open(path)?.take(LONGEST_WHOLE as u64)).read_until(b'\n', &mut row)?;
    Ok(row)
}

/// The undecoded string value that follows a key, given the text `after` that key. It lets a reader
/// check a row without parsing it.
pub fn value(after: &[u8]) -> Option<&[u8]> {
    let rest =
        after.trim_ascii_start().strip_prefix(b":")?.trim_ascii_start().strip_prefix(b"\"")?;
    Some(&rest[..memchr(b'"', rest)?])
}

/// Where the closing quote is in `text`, which starts inside a JSON string.
pub fn string_end(text: &[u8]) -> Option<usize> {
    const BLOCK: usize = 32;
    let backslashes = |end: usize| text[..end].iter().rev().take_while(|&&b| b == b'\\').count();
    // Code is full of quotes with one backslash before them. This rules out a whole block of
    // those at once, which the compiler turns into a few vector instructions.
    let may_hold_end = |start: usize| {
        let block =
            start.checked_sub(2).and_then(|from| text[from..].first_chunk::<{ BLOCK + 2 }>());
        block.is_none_or(|block| {
            block.array_windows().fold(false, |found, &[a, b, c]| {
                found | ((c == b'"') & ((b != b'\\') | (a == b'\\')))
            })
        })
    };
    (0..text.len()).step_by(BLOCK).filter(|&start| may_hold_end(start)).find_map(|start| {
        let quotes = memchr::memchr_iter(b'"', &text[start..text.len().min(start + BLOCK)]);
        quotes.map(|at| start + at).find(|&at| backslashes(at) % 2 == 0)
    })
}

/// The first string that has this quoted key, at any depth.
pub fn first<'t>(text: &'t str, key: &str) -> Option<&'t str> {
    str::from_utf8(value(text.split_once(key)?.1.as_bytes())?).ok()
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
    fn a_string_ends_at_its_first_unescaped_quote_wherever_that_is() {
        for length in 0..100 {
            for last in ["", "\\\"", "\\\\", "\\\\\\\""] {
                let inside = "x".repeat(length % 4) + &"a\\\"b".repeat(length / 4) + last;
                let text = format!("{inside}\",\"{}\"", "y".repeat(length));
                assert_eq!(string_end(text.as_bytes()), Some(inside.len()), "{text}");
                assert_eq!(string_end(inside.as_bytes()), None, "{inside}");
            }
        }
    }

    #[test]
    fn rows_are_visited_backwards_with_their_places() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, format!("a\n{}\nbc\n", "x".repeat(50_000))).unwrap();
        let mut seen = Vec::new();
        let found = backwards(file.path(), |at, row| {
            seen.push((at, row.len()));
            ControlFlow::<()>::Continue(())
        });
        assert_eq!((found, seen), (None, vec![(50_006, 0), (50_003, 2), (2, 50_000), (0, 1)]));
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
