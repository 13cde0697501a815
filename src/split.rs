//! Splits a stream into lines or records, in memory that does not grow with the stream.

use std::io::{self, Read};

use memchr::memmem::Finder;

/// How much is read at a time, at first and at most. A small log is not worth a large buffer.
const FIRST_BLOCK: usize = 32 * 1024;
const LARGEST_BLOCK: usize = 128 * 1024;

/// A line or record, with its newline if it has one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Piece<'p> {
    Whole(&'p [u8]),
    /// One that is longer than the limit comes in parts.
    Part(&'p [u8]),
    LastPart(&'p [u8]),
}

pub struct Splitter {
    boundary: Finder<'static>,
    longest: usize,
    /// Its first `filled` bytes are the start of a piece whose end has not been read.
    buffer: Vec<u8>,
    filled: usize,
    in_parts: bool,
}

impl Splitter {
    /// A piece ends with the newline that `boundary` starts with. So `"\n"` gives lines, and
    /// `"\n{"` gives records that start with a brace.
    pub fn new(boundary: &'static str, longest: usize) -> Self {
        let boundary = Finder::new(boundary);
        Splitter { boundary, longest, buffer: Vec::new(), filled: 0, in_parts: false }
    }

    /// Passes on each piece that ends in `source`. Call it again when there is more to read.
    pub fn read(
        &mut self,
        mut source: impl Read,
        mut each: impl FnMut(Piece<'_>),
    ) -> io::Result<()> {
        let mut block = FIRST_BLOCK;
        loop {
            // The newline of a boundary may have been the last byte of the block before.
            let searched = self.filled.saturating_sub(self.boundary.needle().len() - 1);
            self.buffer.resize(self.buffer.len().max(self.filled + block), 0);
            let read = source.read(&mut self.buffer[self.filled..][..block])?;
            if read == 0 {
                return Ok(());
            }
            self.filled += read;
            let (buffer, mut start) = (&self.buffer[..self.filled], 0);
            for end in self.boundary.find_iter(&buffer[searched..]).map(|at| searched + at + 1) {
                let piece = &buffer[std::mem::replace(&mut start, end)..end];
                each(if std::mem::take(&mut self.in_parts) {
                    Piece::LastPart(piece)
                } else {
                    Piece::Whole(piece)
                });
            }
            if self.filled - start > self.longest {
                each(Piece::Part(&buffer[start..self.filled - 1]));
                (start, self.in_parts) = (self.filled - 1, true);
            }
            self.buffer.copy_within(start..self.filled, 0);
            self.filled -= start;
            block = LARGEST_BLOCK.min(block + read / 8);
        }
    }

    /// What has been read since the last boundary.
    pub fn rest(&self) -> Piece<'_> {
        let rest = &self.buffer[..self.filled];
        if self.in_parts { Piece::LastPart(rest) } else { Piece::Whole(rest) }
    }
}

#[test]
fn pieces_are_the_same_however_the_bytes_arrive() {
    let text = b"{a}\n {b}\n{c}\n\n{d";
    for size in 1..text.len() {
        let (mut splitter, mut pieces) = (Splitter::new("\n{", 100), Vec::new());
        for chunk in text.chunks(size) {
            splitter.read(chunk, |piece| pieces.push(format!("{piece:?}"))).unwrap();
        }
        assert_eq!(
            pieces,
            [&b"{a}\n {b}\n"[..], b"{c}\n\n"].map(|p| format!("{:?}", Piece::Whole(p)))
        );
        assert_eq!(splitter.rest(), Piece::Whole(b"{d"));
    }
}
