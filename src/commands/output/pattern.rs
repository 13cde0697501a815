//! Matches a line against a pattern, with nothing to compile first.
//!
//! `%` is a number, `*` is any text, `{a|b}` is either text, and all else stands for itself.

pub fn matches(mut pattern: &[u8], mut line: &[u8]) -> bool {
    loop {
        match pattern {
            [] => return line.is_empty(),
            [b'*'] => return true,
            [b'*', rest @ ..] => {
                let rest_matches = |at: usize| matches(rest, &line[at..]);
                return match rest[0] {
                    b'%' | b'{' => (0..=line.len()).any(rest_matches),
                    byte => memchr::memchr_iter(byte, line).any(rest_matches),
                };
            }
            [b'%', rest @ ..] => {
                let digits = line.iter().take_while(|byte| byte.is_ascii_digit()).count();
                if digits == 0 {
                    return false;
                }
                (pattern, line) = (rest, &line[digits..]);
            }
            [b'{', rest @ ..] => {
                let (mut choices, rest) = choices(rest);
                return choices
                    .any(|choice| line.strip_prefix(choice).is_some_and(|it| matches(rest, it)));
            }
            [byte, rest @ ..] if line.first() == Some(byte) => (pattern, line) = (rest, &line[1..]),
            _ => return false,
        }
    }
}

/// Stands for a set of bytes. Bytes may share a bit, so it can only show that one is missing.
#[derive(Clone, Copy)]
pub struct ByteSet(u64);

/// The bit of each byte. Digits share one, and so do the bytes outside ASCII.
const BITS: [u64; 256] = {
    let (mut bits, mut byte) = ([0; 256], 0);
    while byte < 256 {
        bits[byte] = 1
            << match byte as u8 {
                letter @ b'a'..=b'z' => letter - b'a',
                letter @ b'A'..=b'Z' => letter - b'A' + 26,
                b'0'..=b'9' => 52,
                b':' => 53,
                b'.' => 54,
                b'(' => 55,
                b'[' => 56,
                b',' => 57,
                b'"' => 58,
                128.. => 59,
                _ => 60,
            };
        byte += 1;
    }
    bits
};

impl ByteSet {
    pub fn of(bytes: &[u8]) -> ByteSet {
        ByteSet(bytes.iter().fold(0, |set, &byte| set | BITS[byte as usize]))
    }

    pub fn holds(self, other: ByteSet) -> bool {
        other.0 & !self.0 == 0
    }
}

/// The bytes that every matching line holds.
pub fn required(mut pattern: &[u8]) -> ByteSet {
    let mut set = 0;
    while let Some((&byte, rest)) = pattern.split_first() {
        pattern = rest;
        set |= match byte {
            b'*' => 0,
            b'%' => ByteSet::of(b"0").0,
            b'{' => {
                let (choices, rest) = choices(rest);
                pattern = rest;
                choices.fold(u64::MAX, |shared, choice| shared & ByteSet::of(choice).0)
            }
            byte => ByteSet::of(&[byte]).0,
        };
    }
    ByteSet(set)
}

/// The bytes that a matching line can start with, or `None` for any byte.
pub fn first_bytes(pattern: &[u8]) -> Option<Vec<u8>> {
    match pattern {
        [] | [b'*', ..] => None,
        [b'%', ..] => Some((b'0'..=b'9').collect()),
        [b'{', rest @ ..] => choices(rest).0.map(|choice| choice.first().copied()).collect(),
        [byte, ..] => Some(vec![*byte]),
    }
}

/// Splits what follows a `{` into the choices and the rest of the pattern.
fn choices(pattern: &[u8]) -> (impl Iterator<Item = &[u8]>, &[u8]) {
    let end = pattern.iter().position(|&byte| byte == b'}').unwrap_or(pattern.len());
    (pattern[..end].split(|&byte| byte == b'|'), pattern.get(end + 1..).unwrap_or_default())
}
