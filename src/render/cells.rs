//! Makes logged text safe to show, and measures and cuts it in terminal cells.

use std::borrow::Cow;
use std::fmt::Write;

use unicode_segmentation::UnicodeSegmentation;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// `text` with control and bidi characters spelled out, so that it stays text on one line.
pub fn escaped(text: &str) -> Cow<'_, str> {
    if is_plain(text) || !text.contains(needs_escape) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        // Writing to a string cannot fail.
        let _ = match c {
            '\n' | '\r' | '\t' => write!(shown, "{}", c.escape_default()),
            '\0'..='\u{ff}' if needs_escape(c) => write!(shown, "\\x{:02x}", u32::from(c)),
            _ if needs_escape(c) => write!(shown, "\\u{:04x}", u32::from(c)),
            _ => shown.write_char(c),
        };
    }
    shown.into()
}

/// Like [`escaped`], but also drops the characters on whose width multiplexers disagree:
/// variation selectors, joiners, keycaps and skin tones.
pub fn aligned(text: &str) -> Cow<'_, str> {
    let disputed = |c| {
        matches!(c, '\u{fe0e}' | '\u{fe0f}' | '\u{200d}' | '\u{20e3}' | '\u{1f3fb}'..='\u{1f3ff}')
    };
    match escaped(text) {
        text if !is_plain(&text) && text.contains(disputed) => text.replace(disputed, "").into(),
        text => text,
    }
}

fn is_plain(text: &str) -> bool {
    // No early exit, so that it vectorises.
    text.bytes().fold(true, |plain, byte| plain & (b' '..=b'~').contains(&byte))
}

/// Whether a terminal would act on the character instead of drawing it.
fn needs_escape(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}')
        || matches!(c, '\u{2066}'..='\u{2069}')
}

/// The cells that [`aligned`] text takes.
pub fn width(text: &str) -> usize {
    if text.is_ascii() {
        return text.len();
    }
    let quickly: Option<usize> = text.chars().map(width_alone).sum();
    quickly.unwrap_or_else(|| text.graphemes(true).map(|grapheme| grapheme.width()).sum())
}

/// The width of a character, unless that may depend on its neighbours, as an emoji's does.
fn width_alone(c: char) -> Option<usize> {
    c.width().filter(|&cells| cells > 0 && c <= '\u{ffff}')
}

/// How many bytes of `graphemes` fit in `cells`.
fn fitting<'t>(graphemes: impl Iterator<Item = &'t str>, cells: usize) -> usize {
    let mut used = 0;
    let fit = graphemes.take_while(|grapheme| {
        used += grapheme.width();
        used <= cells
    });
    fit.map(str::len).sum()
}

/// The start of `text` that fits in `cells`.
pub fn head(text: &str, cells: usize) -> &str {
    // No character takes more cells than bytes.
    if text.len() <= cells {
        return text;
    }
    &text[..fitting(text.graphemes(true), cells)]
}

/// The end of `text` that fits in `cells`.
pub fn tail(text: &str, cells: usize) -> &str {
    &text[text.len() - fitting(text.graphemes(true).rev(), cells)..]
}

/// `text`, or as much of its start as fits before `ellipsis`.
pub fn cut<'t>(text: &'t str, cells: usize, ellipsis: &str) -> Cow<'t, str> {
    if head(text, cells).len() == text.len() {
        return text.into();
    }
    match cells.checked_sub(width(ellipsis)) {
        Some(room) if room > 0 => format!("{}{ellipsis}", head(text, room)).into(),
        _ => head(text, cells).into(),
    }
}

/// A path in `cells`: leading folders go first, and the file's name is the last thing to be cut.
pub fn cut_path<'p>(path: &'p str, cells: usize, ellipsis: &str) -> Cow<'p, str> {
    if head(path, cells).len() == path.len() {
        return path.into();
    }
    let tail = tail(path, cells.saturating_sub(width(ellipsis)));
    match tail.find('/') {
        Some(slash) => format!("{ellipsis}{}", &tail[slash..]).into(),
        None => cut(file_name(path), cells, ellipsis),
    }
}

/// `text` with each run of spaces and line breaks as one space.
pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Breaks `text` into lines of at most `cells`, between words where it can.
pub fn wrap(text: &str, cells: usize) -> Vec<&str> {
    let (mut lines, mut rest) = (Vec::new(), text.trim());
    while !rest.is_empty() {
        let fit = head(rest, cells);
        let end =
            if fit.len() == rest.len() || (!fit.is_empty() && rest[fit.len()..].starts_with(' ')) {
                fit.len()
            } else {
                let first = rest.graphemes(true).next().map_or(0, str::len);
                fit.rfind(' ')
                    .or(fit.rfind(['/', ':']))
                    .or(fit.rfind('-'))
                    .map_or(fit.len().max(first), |gap| gap + 1)
            };
        lines.push(rest[..end].trim_end());
        rest = rest[end..].trim_start();
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_and_bidi_characters_are_spelled_out() {
        assert_eq!(escaped("a\x1b[2J\n\u{9b}\u{202e}\\"), r"a\x1b[2J\n\x9b\u202e\");
    }

    #[test]
    fn the_name_is_the_last_part_of_a_path_to_go() {
        let at = |cells| cut_path("src/auth/token.ts", cells, "…");
        assert_eq!(at(17), "src/auth/token.ts");
        assert_eq!(at(16), "…/auth/token.ts");
        assert_eq!(at(10), "…/token.ts");
        assert_eq!(at(9), "token.ts");
        assert_eq!(at(7), "token.…");
        assert_eq!(cut_path("文档/设计说明", 6, "…"), "设计…");
    }

    #[test]
    fn the_quick_width_is_that_of_the_graphemes() {
        for c in ('\0'..='\u{ffff}').filter(|&c| width_alone(c).is_some()) {
            let text = format!("é{c}{c}漢{c}");
            assert_eq!(
                width(&text),
                text.graphemes(true).map(|g| g.width()).sum::<usize>(),
                "{c:?}"
            );
        }
    }

    #[test]
    fn wrapping_loses_nothing() {
        assert_eq!(wrap("one two three", 7), ["one two", "three"]);
        assert_eq!(wrap("/a/long/path", 8), ["/a/long/", "path"]);
        assert_eq!(wrap("漢字", 1), ["漢", "字"]);
    }
}
