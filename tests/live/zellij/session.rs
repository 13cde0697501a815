//! A real zellij on a private socket, inside a tmux whose screen is read.

// The tests and the benchmark each use a part of this.
#![allow(dead_code)]

use std::process::Command;
use std::sync::LazyLock;

use serde_json::json;
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use crate::support::{BIN, Sandbox, eventually, fresh_id, succeeded, text};
use crate::tmux::Tmux;

pub const ONE_TERMINAL: &str = "layout { pane; }";
/// The tmux pane that zellij runs in.
pub const SCREEN: &str = "%0";

static WASM: LazyLock<String> = LazyLock::new(|| {
    let build = concat!(env!("CARGO_MANIFEST_DIR"), "/integrations/zellij/build.sh");
    succeeded(Command::new(build).output().unwrap()).trim_end().to_owned()
});

/// A sandbox for zellij, with `skill-audit` on its PATH and no plugin.
pub fn sandbox() -> Sandbox {
    let mut sandbox = Sandbox::new();
    prepare(&mut sandbox);
    sandbox
}

pub fn prepare(sandbox: &mut Sandbox) {
    let bin = sandbox.home.join("my bin#1");
    std::fs::create_dir(&bin).unwrap();
    std::os::unix::fs::symlink(BIN, bin.join("skill-audit")).unwrap();
    sandbox.set("PATH", &format!("{}:{}", text(&bin), std::env::var("PATH").unwrap()));
    sandbox.set("ZELLIJ_SOCKET_DIR", text(&sandbox.home.with_file_name("sockets")));
    sandbox.write("../.bashrc", "PS1='$ZELLIJ_PANE_ID> '\n");
    let config = "show_startup_tips false\nshow_release_notes false\nsession_serialization false\n";
    sandbox.write("../.config/zellij/config.kdl", config);
    // Newer zellijs draw only titles by default.
    configure(sandbox, "pane_frame_style \"full\"\n");
    configure(sandbox, &with_new_tab_key(include_str!("../../../integrations/zellij/keys.kdl")));
}

/// Adds the key that [`Zellij::new_tab`] presses.
pub fn with_new_tab_key(keybinds: &str) -> String {
    keybinds.replacen("keybinds {", "keybinds {\nnormal { bind \"Alt t\" { NewTab; }; }", 1)
}

pub fn configure(sandbox: &Sandbox, lines: &str) {
    let file = "../.config/zellij/config.kdl";
    sandbox.write(file, sandbox.read(file) + lines);
}

/// Runs `install zellij`, and returns what it printed.
pub fn install(sandbox: &Sandbox) -> String {
    let mut install = sandbox.command(&["install", "zellij"]);
    succeeded(install.env("SKILL_AUDIT_ZELLIJ_WASM", &*WASM).output().unwrap())
}

/// A [`sandbox`] with the plugin installed, and its permissions given earlier.
pub fn sandbox_with_plugin() -> Sandbox {
    let sandbox = sandbox();
    add_plugin(&sandbox);
    sandbox
}

pub fn add_plugin(sandbox: &Sandbox) {
    install(sandbox);
    let granted = format!("{:?} {{\nRunCommands\nReadApplicationState\n}}\n", wasm(sandbox));
    sandbox.write("../.cache/zellij/permissions.kdl", granted);
}

fn wasm(sandbox: &Sandbox) -> String {
    text(&sandbox.home.join(".local/share/skill-audit/zellij/skill-audit.wasm")).to_owned()
}

/// A layout of `terminals` one above the other, and the plugin with `settings` at their right.
pub fn layout(sandbox: &Sandbox, terminals: &str, settings: &str) -> String {
    let plugin = format!("plugin location=\"file:{}\" {{\n{settings}\n}}", wasm(sandbox));
    format!(
        "layout {{\npane split_direction=\"vertical\" {{\n\
         pane split_direction=\"horizontal\" {{\n{terminals}\n}}\n\
         pane size=\"35%\" {{\n{plugin}\n}}\n}}\n}}\n"
    )
}

pub struct Zellij<'s> {
    sandbox: &'s Sandbox,
    pub name: String,
    pub tmux: Tmux<'s>,
}

impl<'s> Zellij<'s> {
    /// At 120 by 30 cells, once its first terminal shows a prompt.
    pub fn start(sandbox: &'s Sandbox, layout: &str) -> Self {
        let layout = sandbox.write("../layout.kdl", layout);
        let name = format!("{}-{}", std::process::id(), fresh_id());
        let tmux = Tmux::start(sandbox, 120, 30, &["zellij", "-s", &name, "-n", text(&layout)]);
        let zellij = Zellij { sandbox, name, tmux };
        zellij.sees("0>");
        zellij
    }

    pub fn action(&self, args: &[&str]) -> String {
        let mut zellij = self.sandbox.program("zellij");
        zellij.args(["-s", &self.name, "action"]).args(args);
        // A client that runs beside another may fail to find the session, and then does nothing.
        let outcome = || {
            let output = zellij.output().unwrap();
            let printed =
                String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
            if output.status.success() {
                return printed;
            }
            let is_lost = ["no active session", "not found"].iter().any(|it| printed.contains(it));
            assert!(is_lost, "zellij action {args:?} failed: {printed}");
            format!("no session: {printed}")
        };
        eventually(outcome, |it| !it.starts_with("no session: "))
    }

    /// Opens a tab, and waits for the prompt of its terminal, which has this id.
    ///
    /// `action new-tab` can deadlock zellij 0.43. A new tab has the attached client report its size,
    /// and the server hangs if another client leaves at that moment.
    #[track_caller]
    pub fn new_tab(&self, terminal: u32) {
        self.press("M-t");
        self.sees(&format!("{terminal}>"));
    }

    /// Runs `skill-audit` as a program in a terminal would.
    pub fn command_in(&self, terminal: u32, args: &[&str]) -> Command {
        let mut command = self.sandbox.command(args);
        command.env("ZELLIJ_SESSION_NAME", &self.name).env("ZELLIJ_PANE_ID", terminal.to_string());
        command
    }

    pub fn pane(&self, terminal: u32, args: &[&str]) -> String {
        succeeded(self.command_in(terminal, &[&["pane"], args].concat()).output().unwrap())
    }

    pub fn is_open(&self, terminal: u32) -> bool {
        self.command_in(terminal, &["pane", "status"]).output().unwrap().status.success()
    }

    /// Waits until the terminal has no side pane. That comes after the pane's process has ended.
    #[track_caller]
    pub fn closes(&self, terminal: u32) {
        eventually(|| self.is_open(terminal), |is_open| !is_open);
    }

    /// Starts a session in the focused terminal, whose shell stands in for the host.
    pub fn start_agent(&self, session: &str, dir: &std::path::Path) {
        let start = json!({"session_id": session, "cwd": dir, "hook_event_name": "SessionStart"});
        self.sandbox.write(format!("../{session}"), start.to_string());
        self.enter(&format!("skill-audit hook claude <~/{session}; echo {session}-$?"));
        self.sees(&format!("{session}-0"));
    }

    /// Types a line into the focused terminal.
    pub fn enter(&self, line: &str) {
        self.action(&["write-chars", &format!("{line}\n")]);
    }

    pub fn press(&self, key: &str) {
        self.tmux.keys(SCREEN, &[key]);
    }

    pub fn screen(&self) -> String {
        self.tmux.screen(SCREEN)
    }

    #[track_caller]
    pub fn sees(&self, text: &str) -> String {
        self.tmux.sees(SCREEN, text)
    }

    #[track_caller]
    pub fn loses(&self, text: &str) -> String {
        self.tmux.loses(SCREEN, text)
    }

    /// Waits until the focus is in a pane whose id starts so, such as `terminal_0` or `plugin`.
    #[track_caller]
    pub fn focuses(&self, pane: &str) {
        eventually(|| self.action(&["list-clients"]), |it| it.contains(&format!(" {pane}")));
    }

    /// The column and row where `text` starts, once it shows. All before it must be one cell wide.
    #[track_caller]
    pub fn find(&self, text: &str) -> (usize, usize) {
        let screen = self.sees(text);
        let (row, line) = screen.lines().enumerate().find(|(_, line)| line.contains(text)).unwrap();
        (line.split(text).next().unwrap().chars().count(), row)
    }

    /// The ids of this sandbox's processes that have `argument`.
    pub fn running(&self, argument: &str) -> Vec<u32> {
        let mut system = System::new().unwrap();
        let wanted = ProcessRefreshKind::nothing().without_tasks();
        let wanted = wanted.with_cmd(UpdateKind::Always).with_environ(UpdateKind::Always);
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted);
        let home = format!("HOME={}", text(&self.sandbox.home)).into();
        let found = system.processes().values().filter(|process| {
            process.environ().contains(&home) && process.cmd().contains(&argument.into())
        });
        found.map(|process| process.pid().as_u32()).collect()
    }

    /// Waits until just so many processes have `argument`.
    #[track_caller]
    pub fn runs(&self, count: usize, argument: &str) {
        let seen = || format!("{} running\n{}", self.running(argument).len(), self.last_screen());
        eventually(seen, |seen| seen.starts_with(&format!("{count} running")));
    }

    /// Empty once zellij has ended.
    fn last_screen(&self) -> String {
        let captured = self.tmux.command().args(["capture-pane", "-p"]).output().unwrap();
        String::from_utf8_lossy(&captured.stdout).into_owned()
    }
}

impl Drop for Zellij<'_> {
    fn drop(&mut self) {
        // It may have ended with its last terminal. A server that hangs would never answer.
        let end = ["20", "zellij", "kill-all-sessions", "--yes"];
        let _ = self.sandbox.program("timeout").args(end).output();
    }
}

/// A session of the project with an event a second: a skill, then nineteen files, and so on.
pub fn write_log(sandbox: &Sandbox, session: &str, events: i64) {
    let start = jiff::Timestamp::now().as_second() - events;
    let line = |n: i64| {
        let (ts, cwd) = (jiff::Timestamp::from_second(start + n).unwrap(), &sandbox.project);
        let mut event = match n % 20 {
            0 => json!({"ts": ts, "kind": "skill", "name": format!("skill-{n}"), "cwd": cwd}),
            _ => {
                let path = cwd.join(format!("src/{n}.rs"));
                json!({"ts": ts, "kind": "file", "tool": "Edit", "path": path, "cwd": cwd})
            }
        };
        event["host"] = "claude".into();
        format!("{event}\n")
    };
    sandbox.write(sandbox.log(session), (0..events).map(line).collect::<String>());
}
