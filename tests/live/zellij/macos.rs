//! zellij as on macOS, where the environment of a system shell cannot be read from outside.

use super::session::{self, Zellij};
use crate::support::{Sandbox, text};

/// The shell starts with an empty environment, and gets its variables from its start-up file.
fn with_hidden_environment(mut sandbox: Sandbox) -> Sandbox {
    let script = "#!/bin/bash\nrc=$(mktemp)\nexport -p | cat - ~/.bashrc >\"$rc\"\n\
                  exec env -i /bin/bash --rcfile \"$rc\"\n";
    let shell = sandbox.write_program("../shell", script);
    sandbox.set("SHELL", text(&shell));
    sandbox
}

/// Two terminals in different projects, each of which has a session that is in no terminal.
fn two_projects(sandbox: &Sandbox) -> Zellij<'_> {
    let other = sandbox.write("../other \"one\"/a", "").with_file_name("");
    for (name, dir) in [("first", &sandbox.project), ("second", &other)] {
        let mut claude = sandbox.claude(name);
        claude.base["cwd"] = text(dir).into();
        claude.skill(&format!("{name}-skill"));
    }
    let zellij =
        Zellij::start(sandbox, &format!("layout {{ pane focus=true; pane cwd={other:?}; }}"));
    zellij.sees("1> ");
    zellij
}

#[test]
fn the_command_pane_opens_by_key_and_by_command_and_leaves_with_its_terminal() {
    let sandbox = with_hidden_environment(session::sandbox());
    let zellij = two_projects(&sandbox);
    zellij.press("M-a");
    zellij.sees("first-skill");
    zellij.runs(0, "pane");
    zellij.press("M-a");
    zellij.loses("Skill audit");
    zellij.runs(0, "pane");

    zellij.action(&["move-focus", "down"]);
    zellij.focuses("terminal_1");
    zellij.enter("skill-audit pane open; echo opened-$?");
    zellij.sees("second-skill");
    zellij.sees("opened-0");
    zellij.enter("exit");
    zellij.runs(0, "--side-pane");
}

#[test]
fn the_plugin_follows_the_focus() {
    let sandbox = with_hidden_environment(session::sandbox_with_plugin());
    let zellij = two_projects(&sandbox);
    zellij.enter("skill-audit pane open; echo opened-$?");
    zellij.sees("opened-0");
    zellij.runs(1, "--zellij-ticket");
    zellij.sees("first-skill");
    zellij.action(&["move-focus", "down"]);
    zellij.sees("second-skill");
}
