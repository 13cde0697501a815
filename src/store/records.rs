//! Splits a file of JSON objects into its objects, and counts those that are damaged.
//!
//! One object to a line is usual. Pretty-printed objects, an array, CRLF and a BOM read the same.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use memchr::memmem;
use serde::{Deserialize, Serialize};

const BLOCK: u64 = 32 * 1024;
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
        file: &File,
        size: u64,
        mut take: impl FnMut(&[u8]) -> Option<usize>,
    ) -> io::Result<()> {
        let boundary = memmem::Finder::new(b"\n{");
        let (mut buffer, mut overlong) = (Vec::new(), false);
        let mut unread = size.saturating_sub(self.offset);
        while unread > 0 {
            let (searched, wanted) = (buffer.len().saturating_sub(1), BLOCK.min(unread));
            let kept = buffer.len();
            buffer.resize(kept + wanted as usize, 0);
            let read = file.read_at(&mut buffer[kept..], self.offset + kept as u64)?;
            buffer.truncate(kept + read);
            unread = if read == 0 { 0 } else { unread - read as u64 };
            let mut start = 0;
            for end in boundary.find_iter(&buffer[searched..]).map(|at| searched + at + 1) {
                let whole = !std::mem::take(&mut overlong)
                    && intact_part(&buffer[start..end], &mut take) == end - start;
                self.damaged += usize::from(!whole);
                start = end;
            }
            if buffer.len() - start > LONGEST_RECORD {
                (start, overlong) = (buffer.len() - 1, true);
            }
            buffer.drain(..start);
            self.offset += start as u64;
        }
        let used = intact_part(&buffer, &mut take);
        self.offset += used as u64;
        self.torn = overlong || used < buffer.len();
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
