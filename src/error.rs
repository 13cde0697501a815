//! An error that comes with the next thing to try.

use std::fmt;

/// A cause and a hint; the command line prints them on two lines.
#[derive(Debug)]
pub struct Hinted {
    cause: String,
    pub hint: String,
}

impl fmt::Display for Hinted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)
    }
}

impl std::error::Error for Hinted {}

pub fn hinted(cause: impl Into<String>, hint: impl Into<String>) -> anyhow::Error {
    anyhow::Error::new(Hinted { cause: cause.into(), hint: hint.into() })
}
