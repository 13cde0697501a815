//! Keeps the parser, which recurses and backtracks without limit, within a stack and a deadline.

use std::panic::{self, AssertUnwindSafe};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use super::Unreadable;

const LONGEST: usize = 512 << 10;
pub const TIMEOUT: Duration =
    Duration::from_millis(if cfg!(debug_assertions) { 1500 } else { 250 });
const DEEPEST_BRACKETS: usize = 256;
/// An opener is a bracket or keyword that starts a nested part.
const MOST_OPENERS: usize = 32_000;
const STACK_PER_OPENER: usize = if cfg!(debug_assertions) { 32 << 10 } else { 8 << 10 };
/// How many times over the parser may read what follows an opener.
const BACKTRACKING: usize = 6;
/// If the worst case reads at most this many characters, the parser needs no deadline.
const QUICK: usize = 500_000;
const KEYWORDS: [&str; 6] = ["if", "while", "until", "for", "case", "coproc"];

/// Runs `work`, which parses `text`. Past the deadline its thread is left to end with the process.
pub fn within<T: Send + 'static>(
    text: &str,
    deadline: Instant,
    work: impl FnOnce() -> Result<T, Unreadable> + Send + 'static,
) -> Result<T, Unreadable> {
    if text.len() > LONGEST {
        return Err(Unreadable::TooLong);
    }
    let time_left = deadline.checked_duration_since(Instant::now());
    let time_left = time_left.ok_or(Unreadable::TooIntricate)?;
    let work = || {
        let crashed = |_| Err(Unreadable::Syntax("the parser gave up".into()));
        panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(crashed)
    };
    // Each level of recursion consumes one of these, so their number bounds the depth.
    let count = |marks: &[u8]| text.bytes().filter(|byte| marks.contains(byte)).count();
    let words = text.split(|c: char| !c.is_ascii_alphabetic());
    let openers = count(b"({[`") + words.filter(|word| KEYWORDS.contains(word)).count();
    // `[[ a && b && … ]]` nests too, but the parser does not backtrack over it.
    let links = count(b"!&|");
    // A line continuation can split a keyword.
    let openers = openers + text.matches("\\\n").count();
    // The tokenizer can loop on a here-document tag that is not a plain word.
    let may_loop = text.split("<<").skip(1).any(|rest| {
        let tag = rest.strip_prefix(' ').unwrap_or(rest);
        !tag.strip_prefix(['\'', '"']).unwrap_or(tag).starts_with(char::is_alphabetic)
    });
    // A thread costs more than parsing an everyday command, which is quick even at its worst.
    if text.len() <= 8192
        && openers <= 6
        && text.len() * BACKTRACKING.pow(openers as u32) <= QUICK
        && links <= 32
        && !may_loop
    {
        return work();
    }
    if openers + links > MOST_OPENERS || bracket_depth(text) > DEEPEST_BRACKETS {
        return Err(Unreadable::TooIntricate);
    }
    let (done, result) = mpsc::channel();
    thread::Builder::new()
        .stack_size((2 << 20) + (openers + links) * STACK_PER_OPENER)
        .spawn(move || drop(done.send(work())))
        .map_err(|_| Unreadable::TooIntricate)?;
    result.recv_timeout(time_left).unwrap_or(Err(Unreadable::TooIntricate))
}

/// An estimate that ignores quotes. It only serves to refuse early what would time out anyway.
fn bracket_depth(text: &str) -> usize {
    let depths = text.bytes().scan(0usize, |depth, byte| {
        match byte {
            b'(' | b'{' => *depth += 1,
            b')' | b'}' => *depth = depth.saturating_sub(1),
            _ => {}
        }
        Some(*depth)
    });
    depths.max().unwrap_or(0)
}
