mod calls;
mod names;
mod refusals;
mod runners;
mod statuses;

use std::path::Path;

use super::*;

fn parse(text: &str) -> Call {
    Call::parse(text, Path::new("/nowhere"), &CommandPatterns::default())
}

fn ran(text: &str, exit: Exit, output: &str) -> Vec<Ran> {
    parse(text).ran(&Ending { exit, output, cut: false })
}
