//! Runs tmux commands, and reads its list of panes.

use std::process::Command;

use anyhow::Result;

use crate::host::Host;
use crate::mux::command::run;
use crate::store::focus::{Focus, TerminalPane};

pub const NAME: &str = "tmux";

/// The pane option that marks a side pane. tmux drops it when the pane closes.
pub const MARK: &str = "@skill-audit-side-pane";

/// One pane of a window.
#[derive(Clone, Debug)]
pub struct Listed {
    pub id: String,
    pub is_side: bool,
    pub active: bool,
    /// Whether it was the active pane before the current one.
    pub last: bool,
    pub width: u16,
    pub window_width: u16,
    pub zoomed: bool,
    pub window: String,
    /// The layout string of the window.
    pub layout: String,
    command: String,
    dir: String,
}

impl Listed {
    /// The id as a layout string has it.
    pub fn number(&self) -> &str {
        self.id.trim_start_matches('%')
    }

    pub fn focus(&self, server: &str) -> Focus {
        Focus {
            pane: Some(TerminalPane::new(NAME, server, &self.id)),
            dir: Some(self.dir.clone()).filter(|dir| !dir.is_empty()),
            host: Host::named(&self.command),
        }
    }
}

/// One call of tmux that runs all of `commands`. A `;` at the end of an argument is escaped, because
/// tmux would take it for the end of the command.
pub fn tmux(commands: &[&[&str]]) -> Command {
    with_commands(Command::new(NAME), commands)
}

/// [`tmux`], for the server `SOCKET,PID`.
pub fn tmux_at(server: &str, commands: &[&[&str]]) -> Command {
    let (socket, _) = server.rsplit_once(',').unwrap_or_default();
    let mut tmux = Command::new(NAME);
    tmux.args(["-S", socket]);
    with_commands(tmux, commands)
}

fn with_commands(mut tmux: Command, commands: &[&[&str]]) -> Command {
    // Without -u, a client with no UTF-8 locale prints `_` in place of non-ASCII characters.
    tmux.arg("-u");
    for (index, command) in commands.iter().enumerate() {
        tmux.args((index > 0).then_some(";"));
        tmux.args(command.iter().map(|arg| {
            arg.strip_suffix(';').map_or((*arg).to_owned(), |rest| format!("{rest}\\;"))
        }));
    }
    tmux
}

/// Runs `first`, then lists the panes of the window that `target` is in.
pub fn panes(first: &[&[&str]], target: &str) -> Result<Vec<Listed>> {
    const END: &str = "$end-of-pane\n";
    let format = format!(
        "#{{pane_id}} #{{?{MARK},1,0}} #{{pane_active}} #{{pane_last}} #{{pane_width}} #{{window_width}} \
         #{{window_zoomed_flag}} #{{window_id}} #{{window_layout}} \
         #{{s/ /_/:pane_current_command}} #{{pane_current_path}} {}",
        END.trim_end()
    );
    let listed =
        run(&mut tmux(&[first, &[&["list-panes", "-t", target, "-F", &format]]].concat()))?;
    // tmux 3.4 prints `$name` as `\$name`. The `$` in our end marker shows whether this one does.
    let listed =
        if listed.ends_with(&format!(" \\{END}")) { unescape_dollars(&listed) } else { listed };
    let pane = |line: &str| {
        let fields: Vec<&str> = line.strip_suffix(' ')?.splitn(11, ' ').collect();
        let [id, side, active, last, width, window_width, zoomed, window, layout, command, dir] =
            fields[..]
        else {
            return None;
        };
        Some(Listed {
            id: id.into(),
            is_side: side == "1",
            active: active == "1",
            last: last == "1",
            width: width.parse().ok()?,
            window_width: window_width.parse().ok()?,
            zoomed: zoomed == "1",
            window: window.into(),
            layout: layout.into(),
            command: command.into(),
            dir: dir.into(),
        })
    };
    Ok(listed.split(END).filter_map(pane).collect())
}

fn unescape_dollars(printed: &str) -> String {
    let starts_a_name = |c: char| c.is_ascii_alphabetic() || c == '_' || c == '{';
    let was_added = |at: usize| {
        printed[at..].strip_prefix("\\$").is_some_and(|rest| rest.starts_with(starts_a_name))
    };
    printed.char_indices().filter(|&(at, _)| !was_added(at)).map(|(_, c)| c).collect()
}
