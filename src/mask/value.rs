//! Reads the value after a credential's name or option: where it ends, and whether it is code.

use super::names::kind_of;
use super::plain::{is_common, is_path, is_plain};
use super::words::{
    BLANK, QUOTES, ahead, is_name, is_quote, is_unspaced, listed, parts, range_of, runs, span,
};

/// Words that code puts where a value would be.
const KEYWORDS: &str = "true false null nil none undefined await new some string str int bool \
    boolean number bytes any optional required";

/// Objects that code reads a credential from.
const OBJECTS: &str = "args body cfg conf config ctx data env event form import opts options os \
    params process props req request res response self settings state this user var";

/// The text between the quotes that `text` starts with, up to the end of the line if they stay open.
pub fn quoted(text: &str) -> Option<&str> {
    // Python's and C#'s string prefixes, and a quote inside another string.
    let opened = text.strip_prefix(['b', 'r', 'f', 'u', 'N', '@', '$', '\\']).unwrap_or(text);
    let &(open, close) = QUOTES.iter().find(|(open, _)| opened.starts_with(*open))?;
    let count = opened.chars().take(3).take_while(|&c| c == open).count();
    let inner = &opened[count * open.len_utf8()..];
    if count == 2 {
        return Some(&inner[..0]);
    } else if count == 3 {
        return inner.split(&opened[..count * open.len_utf8()]).next();
    }
    let mut chars = inner.char_indices();
    while let Some((at, c)) = chars.next() {
        let rest = &inner[at + c.len_utf8()..];
        if c == '\\' && text.starts_with('\\') && rest.starts_with(close) {
            return Some(&inner[..at]);
        } else if c == '\\' || (c == close && rest.starts_with(close)) {
            chars.next();
        } else if c == '\n'
            || (c == close && !rest.starts_with(|c: char| c.is_ascii_alphanumeric()))
        {
            return Some(inner[..at].trim_end_matches('\r'));
        }
    }
    Some(inner)
}

/// The unquoted value that `text` starts with, without the punctuation that follows it.
pub fn bare(text: &str) -> &str {
    let starts_setting = |rest: &str| {
        let name = span(ahead(rest), |c| c.is_ascii_alphabetic() || c == '_');
        name >= 3 && rest[name..].starts_with('=') && parts(&rest[..name]).all(|it| it.len() >= 2)
    };
    let end = text.char_indices().find(|&(at, c)| {
        c.is_whitespace()
            || is_unspaced(c)
            || (matches!(c, '&' | ';' | ',') && starts_setting(&text[at + 1..]))
    });
    let word = &text[..end.map_or(text.len(), |(at, _)| at)];
    word.trim_end_matches(|c| is_quote(c) || ".,;)]}\\".contains(c))
}

/// The credential at the start of `text`, which is known to be the place for one.
pub fn any(text: &str) -> Option<&str> {
    match quoted(text) {
        // The quote in `input("Password: ")` closes a string.
        Some(value) if value.starts_with([')', ' ']) && is_left_open(value, text) => None,
        Some(value) => (!is_placeholder(value)).then_some(value),
        None => Some(bare(text)).filter(|value| !is_placeholder(value) && !is_code(value, text)),
    }
}

/// Like [`any`], for a shell's or an env file's variable. There, `a.b` and `a(b)` are not code.
pub fn of_variable(text: &str) -> Option<&str> {
    let is_text = |value: &&str| {
        !is_placeholder(value) && !value.contains(is_quote) && !listed(KEYWORDS, value)
    };
    any(text).or_else(|| Some(bare(ahead(text))).filter(is_text))
}

/// The credential at the start of `text`, which may as well be the rest of a sentence.
pub fn unless_prose(text: &str) -> Option<&str> {
    let is_prose = quoted(ahead(text)).is_none() && is_common(bare(ahead(text)));
    if is_prose { None } else { any(text) }
}

/// The credential after an option that may be given none, as in `mysql -p -h db`.
pub fn after_option(text: &str) -> Option<&str> {
    if text.starts_with('-') { None } else { unless_prose(text) }
}

/// Like [`unless_prose`], but a password of several words goes on up to the next common word.
pub fn phrase(text: &str) -> Option<&str> {
    let first = bare(ahead(text));
    if quoted(ahead(text)).is_some() || !first.chars().all(char::is_alphabetic) {
        return unless_prose(text);
    }
    let (mut end, mut count) = (first.len(), 1);
    while let Some(rest) = ahead(text)[end..].strip_prefix(BLANK) {
        let word = bare(rest);
        if !word.starts_with(char::is_alphanumeric) || word.contains([':', '=']) || is_common(word)
        {
            break;
        }
        (end, count) = (range_of(word, text).end, count + 1);
    }
    // One common word may start a long one, as in "correct horse battery staple".
    let is_long = count >= 4 && first.len() >= 6;
    let first = if is_long { any(text) } else { unless_prose(text) }?;
    Some(&text[..end.max(first.len())])
}

fn is_left_open(value: &str, text: &str) -> bool {
    !is_long(value) && !text[range_of(value, text).end..].starts_with(is_quote)
}

/// A long value is always hidden. Keeping it would have the next name in it read it all again.
fn is_long(value: &str) -> bool {
    ahead(value).len() < value.len()
}

/// Whether `value` only stands for a credential: `***`, `$DB_PASSWORD`, `<password>`, a file.
fn is_placeholder(value: &str) -> bool {
    if is_long(value) {
        return false;
    }
    let name = value.trim_matches(|c| "$%{}<>()[]".contains(c));
    let is_variable = value.starts_with(['$', '%', '{', '<', '['])
        && name.chars().all(|c| is_name(c) || c == '.' || c == ' ')
        && is_plain(name)
        && (kind_of(name).is_some() || !name.contains(char::is_lowercase));
    value.chars().all(|c| "*.…?|>{[($=".contains(c))
        || ["${{", "{{", "$("].iter().any(|start| value.starts_with(start)) && is_plain(name)
        || is_variable
        || (value.starts_with(['/', '.', '~']) && value[1..].contains('/') && is_path(value))
}

/// Whether `value`, which `text` starts with, is a keyword, a type, a call or a field of an object.
fn is_code(value: &str, text: &str) -> bool {
    if is_long(value) {
        return false;
    }
    let code = value.trim_start_matches(['&', '$']);
    let path = &code[..span(code, |c| c.is_alphanumeric() || "_.:".contains(c))];
    let path = if path.contains("::") { path } else { path.split(':').next().unwrap_or(path) };
    let rest = &text[value.len() - code.len() + path.len()..];
    let mut names = runs(path, is_name).map(|(_, name)| name);
    let (first, last) = (names.next().unwrap_or_default(), names.last());
    let is_call = rest.starts_with(['(', '[', '<'])
        && (is_plain(value) || rest[1..].starts_with(is_quote))
        && ahead(rest).contains([')', ']', '>']);
    let is_field = last.is_some_and(|last| listed(OBJECTS, first) || kind_of(last).is_some());
    (listed(KEYWORDS, path) && !code[path.len()..].contains(char::is_alphanumeric))
        || (!path.is_empty() && is_plain(path) && (is_call || (is_field && is_plain(value))))
}
