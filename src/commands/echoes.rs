//! Finds a call's own `echo` lines in its output. They mark where each command's output starts and
//! ends, and `echo $?` gives an exit status.

use std::ops::Range;

use super::output;
use super::position::{Meaning, Position};
use super::view::View;
use crate::shell::Word;

const MOST_ECHOES: usize = 16;

/// An `echo`, and the line that it printed.
pub struct Echo {
    /// Its index among the commands.
    pub at: usize,
    pub line: Range<usize>,
    pub status: Option<(Meaning, i32)>,
}

/// An echo counts only if its text is in the output exactly as often as the call prints it.
pub fn find(positions: &[Position], output: &str) -> Vec<Echo> {
    let texts = positions.iter().enumerate().filter_map(|(at, it)| Some((at, printed(it)?)));
    let texts: Vec<(usize, String)> = texts.take(MOST_ECHOES).collect();
    let mut echoes = Vec::new();
    for (nth, (at, text)) in texts.iter().enumerate() {
        let same = |others: &[(usize, String)]| others.iter().filter(|it| it.1 == *text).count();
        let mut lines = lines_like(text, output, MOST_ECHOES + 1);
        if lines.len() == same(&texts) {
            let (line, code) = lines.swap_remove(same(&texts[..nth]));
            echoes.push(Echo { at: *at, line, status: positions[*at].echoes.zip(code) });
        }
    }
    if !echoes.is_sorted_by(|one, next| one.line.end <= next.line.start) {
        echoes.clear();
    }
    echoes
}

/// The one line that an `echo` prints, with a hole for the status.
fn printed(position: &Position) -> Option<String> {
    let Position { command, context, echoes, .. } = position;
    let is_shown = context.stdout.shown == View::Whole && !context.open_ended;
    if command.program() != Some("echo") || !is_shown {
        return None;
    }
    let words: Vec<&str> = command.args().iter().map(|word| word.text.as_str()).collect();
    let text = Word::literal(words.join(" ").trim());
    let is_plain = !text.text.is_empty() && !text.text.contains('\n');
    // A runner may print `OK` or `FAIL` itself.
    let is_ours = !output::is_recognised(&text.text) && text.has_hole() == echoes.is_some();
    (is_plain && is_ours).then_some(text.text)
}

fn lines_like(text: &str, output: &str, most: usize) -> Vec<(Range<usize>, Option<i32>)> {
    let around = text.split_once(&Word::unknown().text);
    let mut start = 0;
    let lines = output.split_inclusive('\n').filter_map(|raw| {
        let at = start..start + raw.len();
        start = at.end;
        let line = raw.trim_end();
        let Some((before, after)) = around else { return (line == text).then_some((at, None)) };
        let code: u8 = line.strip_prefix(before)?.strip_suffix(after)?.parse().ok()?;
        Some((at, Some(code.into())))
    });
    lines.take(most).collect()
}
