//! Splits a file of JSON objects into its objects, and counts those that are damaged.
//!
//! One object to a line is usual. Pretty-printed objects, an array, CRLF and a BOM read the same.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};

use serde::{Deserialize, Serialize};

use crate::split::{Piece, Splitter};

/// A record longer than this is damaged.
const LONGEST_RECORD: usize = 16 << 20;

/// How far a file has been read. A record runs up to the next line that starts with `{`, so it may
/// span lines, and hold several objects.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Records {
    /// Where the next object starts.
    pub offset: u64,
    damaged: usize,
    /// Whether the file ends in a record that is not whole, which is read again next time.
    torn: bool,
}

impl Records {
    pub fn damaged(&self) -> usize {
        self.damaged + usize::from(self.torn)
    }

    /// Reads on up to `size`. `take` gets text that starts with an object, and returns that
    /// object's length, or `None` if it is damaged.
    pub fn advance(
        &mut self,
        mut file: &File,
        size: u64,
        mut take: impl FnMut(&[u8]) -> Option<usize>,
    ) -> io::Result<()> {
        let (mut records, unread) =
            (Splitter::new("\n{", LONGEST_RECORD), size.saturating_sub(self.offset));
        if unread > 0 {
            file.seek(SeekFrom::Start(self.offset))?;
            records.read(file.take(unread), |piece| {
                let (Piece::Whole(bytes) | Piece::Part(bytes) | Piece::LastPart(bytes)) = piece;
                self.offset += bytes.len() as u64;
                self.damaged += usize::from(match piece {
                    Piece::Whole(record) => intact_part(record, &mut take) < record.len(),
                    Piece::Part(_) => false,
                    Piece::LastPart(_) => true,
                });
            })?;
        }
        self.torn = true;
        if let Piece::Whole(last) = records.rest() {
            let used = intact_part(last, &mut take);
            self.offset += used as u64;
            self.torn = used < last.len();
        }
        Ok(())
    }
}

/// Passes on a record's objects up to any damage, and returns how many bytes that took.
fn intact_part(record: &[u8], take: &mut impl FnMut(&[u8]) -> Option<usize>) -> usize {
    let mut used = 0;
    loop {
        let rest = &record[used..];
        let rest = rest.strip_prefix(b"\xef\xbb\xbf").unwrap_or(rest);
        // What stands between the objects of an array, as `jq -s` writes one.
        let start =
            rest.iter().position(|byte| !byte.is_ascii_whitespace() && !b"[,]".contains(byte));
        let Some(rest) = start.map(|start| &rest[start..]) else { return record.len() };
        let Some(length) = rest.starts_with(b"{").then(|| take(rest)).flatten() else {
            return used;
        };
        used = record.len() - rest.len() + length;
    }
}

/// The JSON value that `text` starts with, and its length.
pub fn first<'t, T: Deserialize<'t>>(text: &'t [u8]) -> Option<(T, usize)> {
    // Nearly every record is one short object in valid UTF-8, and parses a fifth quicker as such.
    let short = Some(text).filter(|text| text.len() <= 4096);
    if let Some(value) =
        short.and_then(|text| serde_json::from_str(str::from_utf8(text).ok()?).ok())
    {
        return Some((value, text.len()));
    }
    let mut values = serde_json::Deserializer::from_slice(text).into_iter();
    Some((values.next()?.ok()?, values.byte_offset()))
}
