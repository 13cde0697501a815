//! Hides credentials in text that is stored or shown.
//!
//! Each rule in [`RULES`] finds ranges to replace with `***`, in the text that the rule before it
//! left. No rule uses a regular expression: a hook is a new process, and would compile it each time.

mod labelled;
mod names;
mod near;
mod options;
mod plain;
mod shapes;
#[cfg(test)]
mod tests;
mod urls;
mod value;
mod words;

use std::borrow::Cow;
use std::ops::Range;

const STARS: &str = "***";

/// Finds byte ranges to hide, ordered by their start, in time linear in the text.
type Rule = fn(&str) -> Vec<Range<usize>>;

/// The rules that know where a credential ends come first. A later one might hide only a part.
const RULES: [Rule; 6] =
    [shapes::private_keys, urls::find, options::find, labelled::find, near::find, shapes::tokens];

/// The first `limit` characters of `text`, with each credential replaced by `***`.
///
/// A credential that the cut runs through is hidden too. Masking the result changes nothing.
pub fn masked(text: &str, limit: usize) -> String {
    // Hiding or cutting changes which words are near each other, so repeat until nothing changes.
    // Two rounds are the rule; the bound keeps the time linear for any text.
    const ROUNDS: usize = 8;
    let mut shown = Cow::Borrowed(text);
    for _ in 0..ROUNDS {
        let again = masked_once(&shown, limit);
        if again == shown {
            return again;
        }
        shown = Cow::Owned(again);
    }
    start(STARS, limit).into()
}

/// Reads only as much of a long text as it takes to fill `limit`.
fn masked_once(text: &str, limit: usize) -> String {
    // What follows a word can show that it is a credential, as in "use X as the password".
    const LOOK_AHEAD: usize = 200;
    let wanted = limit.saturating_add(LOOK_AHEAD);
    let mut length = wanted.saturating_add(LOOK_AHEAD / 2);
    loop {
        let part = start(text, length);
        let shown = RULES.iter().fold(Cow::Borrowed(part), |text, rule| hide(rule(&text), text));
        if part.len() == text.len() || shown.chars().count() >= wanted {
            return start(&shown, limit).into();
        }
        length = length.saturating_mul(2);
    }
}

fn hide(ranges: Vec<Range<usize>>, text: Cow<'_, str>) -> Cow<'_, str> {
    if ranges.is_empty() {
        return text;
    }
    let (mut shown, mut done) = (String::with_capacity(text.len()), 0);
    for range in ranges.into_iter().filter(|range| !range.is_empty()) {
        if range.start > done || done == 0 {
            shown.extend([&text[done..range.start], STARS]);
        }
        done = done.max(range.end);
    }
    Cow::Owned(shown + &text[done..])
}

/// The first `count` characters.
fn start(text: &str, count: usize) -> &str {
    if text.len() <= count {
        return text;
    }
    text.char_indices().nth(count).map_or(text, |(end, _)| &text[..end])
}
