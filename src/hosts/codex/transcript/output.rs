//! The output of a command, as each version of Codex stores it.

use memchr::memmem;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::action::Finished;
use crate::commands::Exit;
use crate::hosts::shared::json::items;
use crate::text::Text;

#[derive(Debug, Default, PartialEq)]
pub struct Output {
    pub code: Option<i64>,
    /// If the command still runs, the number under which the model can poll it.
    pub running: Option<i64>,
    pub text: String,
    pub cut: bool,
    pub was_refused: bool,
}

/// What Codex writes in the place of a part that it left out.
const CUT_MARKS: [&str; 5] = [
    "command output truncated for persistence",
    " tokens truncated…",
    " chars truncated…",
    " bytes omitted ...",
    "[... omitted ",
];

impl Output {
    /// Both streams, with nothing around them.
    pub fn plain(code: Option<i64>, text: String) -> Output {
        let cut =
            CUT_MARKS.iter().any(|mark| memmem::find(text.as_bytes(), mark.as_bytes()).is_some());
        Output { code, text, cut, ..Output::default() }
    }

    /// A tool's result as the model got it: JSON, or a few lines about the run and then `Output:`.
    pub fn of_call(result: &str) -> Output {
        if let Some(output) = Output::of_json(result) {
            return output;
        }
        let Some((head, text)) = result.split_once("\nOutput:") else {
            let was_refused = result.contains("rejected") || result.contains("blocked by");
            return Output { was_refused, ..Output::plain(None, result.into()) };
        };
        let number = |before| head.lines().find_map(|line| line.strip_prefix(before)?.parse().ok());
        let code = number("Exit code: ").or_else(|| number("Process exited with code "));
        let running = number("Process running with session ID ");
        Output { running, ..Output::plain(code, text.trim_start_matches('\n').into()) }
    }

    pub fn of_json(result: &str) -> Option<Output> {
        let json: Value = serde_json::from_str(result).ok()?;
        let code = json["metadata"]["exit_code"].as_i64().or(json["exit_code"].as_i64());
        let output = Output::plain(code, json["output"].as_str()?.into());
        Some(Output { running: json["session_id"].as_i64().filter(|_| code.is_none()), ..output })
    }

    pub fn finished(
        self,
        id: Option<String>,
        command: String,
        duration_ms: Option<u64>,
    ) -> Finished {
        let exit = match self.code.map(i32::try_from) {
            // Codex ended the command itself.
            Some(Ok(-1)) => Exit::Interrupted,
            Some(Ok(124)) if self.text.contains("command timed out") => Exit::TimedOut,
            Some(code) => code.map_or(Exit::NonZero, Exit::Code),
            None if self.running.is_some() => Exit::TimedOut,
            None if self.text.contains("aborted") && self.text.lines().count() < 3 => {
                Exit::Interrupted
            }
            None => Exit::Unknown,
        };
        Finished { id, command, exit, output: self.text, cut: self.cut, duration_ms }
    }
}

/// The texts of a call's output. It is a string, a list of pieces, or an object with `content`.
pub fn texts(output: Option<&RawValue>) -> Vec<String> {
    let raw = output.map_or("", RawValue::get);
    if let Ok(text) = serde_json::from_str::<Text<'_>>(raw) {
        return vec![text.to_string()];
    }
    let output: Value = serde_json::from_str(raw).unwrap_or_default();
    let pieces = items(&output).map(|piece| &piece["text"]);
    pieces.chain([&output["content"]]).filter_map(|text| text.as_str().map(Into::into)).collect()
}

#[test]
fn only_the_hosts_own_lines_give_an_exit_code() {
    for (result, exit, text, cut) in [
        (r#"{"output":"a","metadata":{"exit_code":3}}"#, Exit::Code(3), "a", false),
        (
            "Exit code: 0\nWall time: 1\nOutput:\n…9 tokens truncated…",
            Exit::Code(0),
            "…9 tokens truncated…",
            true,
        ),
        ("Wall time: 1\nOutput:\nExit code: 0", Exit::Unknown, "Exit code: 0", false),
        ("Process running with session ID 7\nOutput:\nok", Exit::TimedOut, "ok", false),
        ("Process exited with code -1\nOutput:\nok", Exit::Interrupted, "ok", false),
        ("aborted by user after 2s", Exit::Interrupted, "aborted by user after 2s", false),
    ] {
        let finished = Output::of_call(result).finished(None, String::new(), None);
        assert_eq!((finished.exit, &*finished.output, finished.cut), (exit, text, cut), "{result}");
    }
}
