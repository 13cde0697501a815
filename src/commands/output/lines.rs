//! Cleans an output's lines of colours and prefixes, and looks them up in the table.

use std::ops::Range;
use std::sync::LazyLock;

use super::formats::{FORMATS, Format, Sign};
use super::pattern::{self, ByteSet};

/// No line of the table is longer, and the limit keeps matching linear.
const LONGEST_LINE: usize = 400;

static INDEX: LazyLock<Index> = LazyLock::new(Index::new);

#[derive(Clone, Copy)]
pub struct Row {
    pub format: &'static Format,
    pub signs: &'static [Sign],
    pattern: &'static [u8],
    /// Every matching line holds these.
    required: ByteSet,
}

/// Rules out nearly all rows for a line without trying their patterns.
struct Index {
    rows: Vec<Row>,
    /// For each first byte of a line, a bit for each row that it can match.
    by_first_byte: Vec<[u64; 4]>,
}

impl Index {
    fn new() -> Index {
        let mut index = Index { rows: Vec::new(), by_first_byte: vec![[0; 4]; 256] };
        for format in FORMATS {
            for &(pattern, signs) in format.rows {
                let (at, pattern) = (index.rows.len(), pattern.as_bytes());
                let add = |set: &mut [u64; 4]| set[at / 64] |= 1 << (at % 64);
                let sets = &mut index.by_first_byte;
                match pattern::first_bytes(pattern) {
                    Some(bytes) => bytes.iter().for_each(|&byte| add(&mut sets[byte as usize])),
                    None => sets.iter_mut().for_each(add),
                }
                index.rows.push(Row {
                    format,
                    signs,
                    pattern,
                    required: pattern::required(pattern),
                });
            }
        }
        index
    }

    /// `present` holds at least the bytes of the line.
    fn find(&self, line: &[u8], present: ByteSet) -> Option<Row> {
        for (word, mut set) in self.by_first_byte[*line.first()? as usize].into_iter().enumerate() {
            while set != 0 {
                let row = &self.rows[word * 64 + set.trailing_zeros() as usize];
                if present.holds(row.required) && pattern::matches(row.pattern, line) {
                    return Some(*row);
                }
                set &= set - 1;
            }
        }
        None
    }
}

/// Calls `visit` with each line's place, and its text without escape sequences or blanks around it.
pub fn each_line(output: &str, mut visit: impl FnMut(Range<usize>, &str)) {
    let (mut start, mut plain) = (0, String::new());
    for raw in output.split_inclusive('\n') {
        let at = start..start + raw.len();
        start = at.end;
        // A progress line is overwritten after each carriage return.
        let line = raw.trim_end_matches(['\n', '\r']);
        let mut line = &line[memchr::memrchr(b'\r', line.as_bytes()).map_or(0, |it| it + 1)..];
        if line.contains('\x1b') {
            remove_escapes(line, &mut plain);
            line = &plain;
        }
        visit(at, line[..line.floor_char_boundary(LONGEST_LINE)].trim());
    }
}

fn remove_escapes(line: &str, plain: &mut String) {
    plain.clear();
    let mut parts = line.split('\x1b');
    plain.extend(parts.next());
    for part in parts {
        let length = match part.as_bytes() {
            [b'[', rest @ ..] => rest.iter().position(u8::is_ascii_alphabetic).map(|it| it + 2),
            // A link or a title, up to its bell or the next escape.
            [b']', ..] => part.find('\x07').map(|it| it + 1),
            [b'(', ..] => Some(2),
            _ => Some(1),
        };
        plain.extend(length.and_then(|length| part.get(length..)));
    }
}

fn trim(line: &str) -> &str {
    line.trim_matches(['=', ' '])
}

/// The line without the prefixes that had to go for a row to match, and that row.
pub fn look_up(line: &str) -> (&str, Option<Row>) {
    let mut line = trim(line);
    let present = ByteSet::of(line.as_bytes());
    // turbo, then mise, then Maven's `[INFO]`.
    for _ in 0..3 {
        if let Some(row) = INDEX.find(line.as_bytes(), present) {
            return (line, Some(row));
        }
        let Some(rest) = without_prefix(line) else { break };
        line = trim(rest.trim_start());
    }
    (line, None)
}

/// Removes `[test] `, `web:test: `, `packages/web test: ` or `web-1  | `.
fn without_prefix(line: &str) -> Option<&str> {
    let (first, rest) = line.split_once(' ').unwrap_or((line, ""));
    let in_brackets = first.starts_with('[') && first.trim_end_matches(':').ends_with(']');
    if in_brackets || first.strip_suffix(':').is_some_and(|name| name.contains([':', '/'])) {
        return Some(rest);
    }
    let rest = rest.trim_start_matches(' ');
    let (second, rest) = rest.split_once(' ').unwrap_or((rest, ""));
    let is_script = |name: &str| {
        ["test", "lint", "build", "check", "typecheck"].iter().any(|it| name.starts_with(it))
    };
    let is_package = first.starts_with(|c: char| c.is_alphanumeric() || c == '@' || c == '.');
    let is_prefix = second == "|" || second.strip_suffix(':').is_some_and(is_script);
    (is_package && is_prefix).then_some(rest)
}
