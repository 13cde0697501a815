//! A busy zellij 0.43 can give a client the answer that was meant for the client before it.

use serde_json::json;

use super::session::{self, Zellij};
use crate::support::{feed, succeeded, text};

/// Runs the real zellij, but answers each question with the answer to the one before.
const ONE_ANSWER_BEHIND: &str = r#"#!/bin/sh
PATH=${PATH#*:}
case "$*" in
*list-clients | *dump-layout | *query-tab-names)
    cat ~/answer
    zellij "$@" >~/answer ;;
*) exec zellij "$@" ;;
esac
"#;

#[test]
fn next_reaches_each_terminal_although_every_answer_is_late() {
    let sandbox = session::sandbox();
    sandbox.write("../answer", "");
    let late = sandbox.write_program("../late/zellij", ONE_ANSWER_BEHIND);
    let path = format!("{}:{}", text(late.parent().unwrap()), std::env::var("PATH").unwrap());
    let tabs = "tab focus=true { pane; pane; }\ntab { pane; }\ntab { pane; pane; pane; }";
    let zellij = Zellij::start(&sandbox, &format!("layout {{\n{tabs}\n}}"));
    for terminal in [4, 2, 5, 1, 3, 0] {
        let claude = sandbox.claude(&format!("agent-{terminal}"));
        let send = |event| {
            let payload = claude.payload(event, json!({"tool_name": "Bash"})).to_string();
            let mut hook = zellij.command_in(terminal, &["hook", "claude"]);
            succeeded(feed(&mut hook, payload.as_bytes()));
        };
        ["SessionStart", "UserPromptSubmit", "PermissionRequest"].into_iter().for_each(send);
        succeeded(zellij.command_in(0, &["next"]).env("PATH", &path).output().unwrap());
        zellij.focuses(&format!("terminal_{terminal}"));
        send("SessionEnd");
    }
}
