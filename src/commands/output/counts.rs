//! Reads the numbers of a summary, whether it says `3 passed`, `Passed: 3` or `pass 3`.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    passed: Option<u32>,
    pub failed: u32,
    skipped: u32,
    total: Option<u32>,
}

impl Counts {
    pub fn of(line: &str) -> Counts {
        let mut counts = Counts::default();
        let mut rest = line;
        while let Some(start) = rest.find(|c: char| c.is_ascii_digit()) {
            let (before, from) = rest.split_at(start);
            let digits = from.bytes().take_while(u8::is_ascii_digit).count();
            let (number, after) = from.split_at(digits);
            counts.note(name_of_number(before, after), number.parse().unwrap_or(u32::MAX));
            rest = after;
        }
        counts
    }

    fn note(&mut self, name: &str, number: u32) {
        let mut one = Counts::default();
        match &*name.to_ascii_lowercase() {
            "passed" | "passing" | "pass" | "succeeded" | "flaky" => one.passed = Some(number),
            "failed" | "failing" | "fail" | "failure" | "failures" | "error" | "errors"
            | "cancelled" | "timed" => one.failed = number,
            "skipped" | "pending" | "todo" | "incomplete" | "skips" | "excluded" => {
                one.skipped = number;
            }
            "total" | "test" | "tests" | "example" | "examples" | "run" | "runs" | "of" => {
                one.total = Some(number);
            }
            _ => {}
        }
        self.add(one);
    }

    /// Adds another part of the same summary.
    pub fn add(&mut self, other: Counts) {
        if let Some(passed) = other.passed {
            self.passed = Some(self.passed.unwrap_or(0).saturating_add(passed));
        }
        self.failed = self.failed.saturating_add(other.failed);
        self.skipped = self.skipped.saturating_add(other.skipped);
        self.total = self.total.or(other.total);
    }

    /// The number that the summary gives, or else what is left of its total.
    pub fn passed(&self) -> u32 {
        let left = |total: u32| total.saturating_sub(self.failed).saturating_sub(self.skipped);
        self.passed.or(self.total.map(left)).unwrap_or(0)
    }
}

/// The word that says what a number counts.
fn name_of_number<'l>(before: &'l str, after: &'l str) -> &'l str {
    let not_letter = |c: char| !c.is_ascii_alphabetic();
    if let Some(words) = after.strip_prefix(' ').filter(|it| it.starts_with(char::is_alphabetic)) {
        let mut words = words.split(not_letter);
        return match (words.next(), words.next()) {
            // XCTest's `1 test skipped` and CTest's `2 tests failed`.
            (Some("test" | "tests"), Some(state @ ("skipped" | "failed"))) => state,
            (word, _) => word.unwrap_or_default(),
        };
    }
    let before = before.trim_end_matches([' ', ':', '=']);
    // unittest's `OK (expected failures=1)` is a success.
    if before.ends_with("expected failures") {
        return "skipped";
    }
    before.rsplit(not_letter).next().unwrap_or_default()
}
