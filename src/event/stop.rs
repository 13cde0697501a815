//! Why an agent stopped, and how its last message tells a question from an end.

use serde::{Deserialize, Serialize};

/// Why an agent stopped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Stop {
    /// It holds its work to be done.
    #[default]
    Done,
    /// Its last paragraph asks the user a question.
    Question,
    /// It waits for subagents or for commands in the background.
    Waiting,
    /// The user or an error stopped it.
    #[serde(other)]
    Interrupted,
}

impl Stop {
    /// For an agent that has ended its turn with this message. It is a question if the last
    /// paragraph asks one. Choices listed below a question belong to it.
    pub fn after(message: &str) -> Stop {
        let is_choice = |line: &str| {
            let rest = line.trim_start_matches(|c: char| c.is_ascii_digit());
            line.starts_with(['-', '*', '•']) && !line.starts_with("**")
                || (rest.len() < line.len() && rest.starts_with(['.', ')']))
        };
        let asks = |line: &str| {
            // Not a `?` inside code, as in `a?.b`, `parse()?` or a link.
            let prose = line.split('`').step_by(2);
            prose
                .flat_map(|text| text.split(['?', '？']).skip(1).map(move |after| (text, after)))
                .any(|(text, after)| {
                    text.contains('？')
                        || after.chars().next().is_none_or(|next| " *_)\"".contains(next))
                })
        };
        let lines = message
            .lines()
            .rev()
            .map(str::trim)
            .skip_while(|line| line.is_empty() || (is_choice(line) && !asks(line)));
        let mut paragraph = lines.take_while(|line| !line.is_empty() && !line.starts_with("```"));
        if paragraph.any(asks) { Stop::Question } else { Stop::Done }
    }
}

#[test]
fn a_stop_is_a_question_only_by_its_last_paragraph() {
    for question in [
        "Done.\n\nShall I commit?",
        "**Which one?** Both work.\r\n",
        "Which?\n\n1. Merge\n2. Keep\n",
        "続けますか？",
    ] {
        assert_eq!(Stop::after(question), Stop::Question, "{question}");
    }
    for done in [
        "",
        "Why? A typo.\n\nAll tests pass.",
        "Uses `parse()?` now.",
        "See https://x.test/?a=b",
        "```\nf()?\n```",
    ] {
        assert_eq!(Stop::after(done), Stop::Done, "{done}");
    }
}
