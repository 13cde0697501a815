//! Near a word for a credential, hides every word that is not plain.
//!
//! This is the rule that needs no list of spellings: whatever the syntax around a password is,
//! `hunter2` is no word, number or path.

use std::ops::Range;

use super::STARS;
use super::names::{self, Kind, kind_of};
use super::plain::{is_plain, is_plain_piece, is_separator};
use super::words::{is_name, is_quote, is_unspaced, listed, range_of, runs, span};

/// How many words before a name, and how many after it, are near.
fn reach(kind: Kind) -> (usize, usize) {
    match kind {
        Kind::Hint => (3, 4),
        Kind::Token | Kind::Password => (6, 14),
    }
}

pub fn find(text: &str) -> Vec<Range<usize>> {
    let mut names = names::find(text).peekable();
    if names.peek().is_none() {
        return Vec::new();
    }
    let words: Vec<_> = runs(text, |c| !c.is_whitespace() && !is_quote(c) && !is_unspaced(c))
        .filter(|(_, word)| word.contains(char::is_alphanumeric))
        .collect();
    let (mut is_near, mut index) = (vec![false; words.len()], 0);
    for (name, kind) in names {
        while words.get(index + 1).is_some_and(|&(start, _)| start <= name.start) {
            index += 1;
        }
        let (before, after) = reach(kind);
        is_near[index.saturating_sub(before)..words.len().min(index + after + 1)].fill(true);
    }
    let mut found = Vec::new();
    for (index, &(_, word)) in words.iter().enumerate().filter(|&(index, _)| is_near[index]) {
        if is_plain(word) || (index > 0 && is_commit(word, words[index - 1].1)) {
            continue;
        } else if word.contains(STARS) {
            // Another rule knew this syntax, as in `host=db01;pwd=***`, so its separators are real.
            let pieces = word.split(|c| is_separator(c) || matches!(c, '?' | '&' | '*'));
            found.extend(pieces.filter(|it| !is_plain_piece(it)).map(|it| range_of(it, text)));
        } else {
            found.push(range_of(without_label(word), text));
        }
    }
    found
}

fn is_commit(word: &str, previous: &str) -> bool {
    let id = word.trim_end_matches(['.', ',', ':', ')']);
    listed("commit revert sha", previous) && id.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// A word without the punctuation around it, or a name that it starts with, as in `key=x`.
fn without_label(word: &str) -> &str {
    let word = word.trim_start_matches(['(', '[', '{']);
    let word = word.trim_end_matches(['.', ',', ';', ':', ')', ']', '}', '\\']);
    let (name, rest) = word.split_at(span(word, is_name));
    let value = rest.strip_prefix(['=', ':']).filter(|it| it.contains(char::is_alphanumeric));
    let is_setting = rest.starts_with('=') && (name.contains('_') || name.starts_with("--"));
    value.filter(|_| is_plain(name) && (is_setting || kind_of(name).is_some())).unwrap_or(word)
}
