//! Splits text into words, and names into their parts.

use std::ops::Range;

/// Spaces within a line.
pub const BLANK: [char; 3] = [' ', '\t', '\u{a0}'];

/// Each opening quote, with the one that closes it.
pub const QUOTES: [(char, char); 8] = [
    ('"', '"'),
    ('\'', '\''),
    ('`', '`'),
    ('“', '”'),
    ('‘', '’'),
    ('„', '“'),
    ('«', '»'),
    ('「', '」'),
];

pub fn is_quote(c: char) -> bool {
    QUOTES.iter().any(|&(open, close)| c == open || c == close)
}

/// Chinese, Japanese, Korean and later blocks of Unicode. No space sets a password apart from them.
pub fn is_unspaced(c: char) -> bool {
    c >= '\u{2e80}'
}

/// Whether `c` can be in a name such as `DB_PASSWORD` or `--api-key`.
pub fn is_name(c: char) -> bool {
    c == '_' || c == '-' || (!is_unspaced(c) && c.is_alphanumeric())
}

/// How many bytes at the start of `text` are `within`.
#[inline]
pub fn span(text: &str, within: impl Fn(char) -> bool) -> usize {
    // Most of the time of masking is spent here, and ASCII needs no decoding.
    let ascii = text.bytes().take_while(|&byte| byte.is_ascii() && within(byte.into())).count();
    if text.as_bytes().get(ascii).is_none_or(u8::is_ascii) {
        return ascii;
    }
    text[ascii..].find(|c| !within(c)).map_or(text.len(), |more| ascii + more)
}

/// Each longest stretch of characters that are `within`, and where it starts.
pub fn runs(
    text: &str,
    within: impl Fn(char) -> bool + Copy,
) -> impl Iterator<Item = (usize, &str)> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end + span(&text[end..], |c| !within(c));
        end = start + span(&text[start..], within);
        (start < end).then(|| (start, &text[start..end]))
    })
}

/// Where `part`, which must be a slice of `text`, lies in it.
pub fn range_of(part: &str, text: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    start..start + part.len()
}

/// As much of the start of `text` as a rule may read to decide on one word. This keeps it linear.
pub fn ahead(text: &str) -> &str {
    &text[..text.floor_char_boundary(200)]
}

/// The words before `at`, nearest first.
pub fn before(text: &str, at: usize) -> impl Iterator<Item = &str> {
    text[text.ceil_char_boundary(at.saturating_sub(80))..at].split_whitespace().rev()
}

/// The parts of a name in any case style: `getAPIKey_v2` has `get`, `API`, `Key`, `v` and `2`.
pub fn parts(name: &str) -> impl Iterator<Item = &str> {
    let mut rest = name;
    std::iter::from_fn(move || {
        rest = &rest[rest.find(char::is_alphanumeric)?..];
        let capitals = span(rest, char::is_uppercase);
        let small = span(&rest[capitals..], |c| c.is_alphabetic() && !c.is_uppercase());
        let last_capital = rest.floor_char_boundary(capitals.saturating_sub(1));
        let length = match (capitals, small) {
            (0, 0) => span(rest, char::is_numeric),
            // The last capital starts the next part, except in a plural such as `URLs`.
            (2.., 1..) if last_capital > 0 && &rest[capitals..][..small] != "s" => last_capital,
            _ => capitals + small,
        };
        let part;
        (part, rest) = rest.split_at(length);
        Some(part)
    })
}

/// Whether `word`, in any case, is in a list whose words have one space between them.
pub fn listed(list: &str, word: &str) -> bool {
    list.as_bytes().split(|&byte| byte == b' ').any(|it| it.eq_ignore_ascii_case(word.as_bytes()))
}
