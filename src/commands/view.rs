//! How much of a command's output is left after pipes and redirections.

use crate::shell::options::{Options, listed};
use crate::shell::{Command, Word};

/// Hosts trim blank lines from both ends, so output that `head` or `tail` cut can be this much
/// shorter than their limit.
const TRIMMED_LINES: usize = 5;

/// From the least to the most that can be seen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum View {
    #[default]
    Hidden,
    /// Lines may be missing, changed or out of order.
    Altered,
    /// Some of the lines, unchanged.
    Lines,
    Head(usize),
    /// The last lines: at most this many, or 0 if the number is not known.
    Tail(usize),
    Whole,
}

impl View {
    /// What a program passes on of the text that it reads.
    pub fn through(command: &Command) -> View {
        let args = command.args();
        match command.program().unwrap_or_default() {
            "tee" => View::Whole,
            "cat" if Options::anywhere(args, "").given.is_empty() => View::Whole,
            "head" => line_limit(args).filter(|n| *n > 0).map_or(View::Altered, View::Head),
            "tail" => line_limit(args).map_or(View::Altered, View::Tail),
            "grep" | "egrep" | "fgrep" | "rg" => {
                let options = Options::anywhere(args, "-e -A -B -C -m -f");
                let rewrites = options.has("-o --only-matching -r --replace");
                if rewrites { View::Altered } else { View::Lines }
            }
            _ => View::Altered,
        }
    }

    /// What is left when this view's lines go on through `next`.
    pub fn then(self, next: View) -> View {
        match (self, next) {
            (View::Tail(_), View::Head(_)) | (View::Head(_), View::Tail(_)) => View::Lines,
            _ => self.min(next),
        }
    }

    /// What is left of a command when others write after it into the same filter.
    pub fn shared(self) -> View {
        if let View::Tail(_) = self { View::Lines } else { self }
    }

    /// `head` and `tail` cut nothing from an output that is well below their limit.
    pub fn of(self, output: &str) -> View {
        match self {
            View::Head(limit) | View::Tail(limit)
                if limit > TRIMMED_LINES && count_lines(output) < limit - TRIMMED_LINES =>
            {
                View::Whole
            }
            _ => self,
        }
    }

    pub fn shows_end(self) -> bool {
        matches!(self, View::Tail(_) | View::Whole)
    }
}

fn count_lines(text: &str) -> usize {
    let is_open = !text.is_empty() && !text.ends_with('\n');
    memchr::memchr_iter(b'\n', text.as_bytes()).count() + usize::from(is_open)
}

/// The number of lines that `head` or `tail` prints, 0 for `+N`, and `None` for any other mode.
fn line_limit(args: &[Word]) -> Option<usize> {
    let options = Options::anywhere(args, "-n --lines");
    // `-20` reads as the options `-2` and `-0`.
    let digits: String = options.given.iter().map(|(name, _)| &name[1..]).collect();
    match options.values("-n --lines").last() {
        _ if options.given.is_empty() => Some(10),
        Some(value) if options.given.iter().all(|(name, _)| listed("-n --lines -q", name)) => {
            if value.text.starts_with('+') {
                Some(0)
            } else {
                value.text.parse().ok()
            }
        }
        _ => digits.parse().ok(),
    }
}
