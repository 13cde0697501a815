//! What must hold of the readers of runners' output, steps files and trailers.

use super::{Scratch, files};
use crate::commands::{Call, CommandPatterns, Ending, Exit};
use crate::commits::trailer;
use crate::event::{CommandResult, SessionId};
use crate::render::json;
use crate::review::Review;
use crate::rules::Rules;
use crate::store::Store;

/// Each captured run as its command, and then its output.
pub fn runs() -> Vec<Vec<u8>> {
    let all = String::from_utf8(files("runners").concat()).unwrap();
    all.split("\n@@@ ").filter_map(|run| Some(run.splitn(4, " | ").nth(3)?.into())).collect()
}

/// The first line is a command, and the rest its output. A run with a failed test never passes,
/// and a label is one short line.
pub fn runner(input: &[u8], Scratch { settings }: &Scratch) {
    let text = String::from_utf8_lossy(input);
    let (command, output) = text.split_once('\n').unwrap_or((&text, ""));
    if super::readers::is_deeply_nested(command) {
        return;
    }
    let call = Call::parse(command, &settings.home, &CommandPatterns::default());
    for exit in [Exit::Code(0), Exit::Code(1), Exit::Unknown] {
        for ran in call.ran(&Ending { exit, output, cut: input.len().is_multiple_of(7) }) {
            assert!(ran.result != CommandResult::Pass || ran.failed.unwrap_or(0) == 0, "{ran:?}");
            assert!(ran.label.len() < 300 && !ran.label.contains(char::is_control), "{ran:?}");
        }
    }
}

pub fn steps_files() -> Vec<Vec<u8>> {
    files("../../src/steps/profiles")
}

/// A mistake is named by its line. Steps with none can judge a session.
pub fn steps(input: &[u8], scratch: &Scratch) {
    let (text, settings) = (String::from_utf8_lossy(input), &scratch.settings);
    if let Err(problem) = crate::steps::file::parse(&text, "tdd") {
        assert!(problem.starts_with("line "), "{problem}");
    }
    let Ok(rules) = Rules::parse(&text) else { return };
    let (store, id) = (Store::new(&settings.dir), SessionId::new("s"));
    scratch.write(store.log_path(&id), include_bytes!("../pane/demo/log.ndjson"));
    let mut review = Review::unjudged(&store, id, settings).unwrap();
    review.judge_by(&mut |_| Vec::new(), &rules);
    serde_json::to_vec(&json::report(&review.audit())).unwrap();
}

/// A trailer that is read and written again still says "broken" exactly if it did.
pub fn trailer(input: &[u8], _: &Scratch) {
    for read in trailer::parse(&String::from_utf8_lossy(input)).unwrap_or_default() {
        let (tests, [rules, patch, by]) = ("pass".into(), ["a", "b", "c"].map(Into::into));
        let written = trailer::Trailer { tests, rules, patch, by, ..read };
        let again = trailer::parse(&written.to_string()).unwrap();
        assert_eq!(
            again.iter().map(|it| it.is_broken()).collect::<Vec<_>>(),
            [written.is_broken()]
        );
    }
}
