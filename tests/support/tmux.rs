//! A real tmux server on a private socket, whose screen a test reads.

#![allow(dead_code)]

use std::path::PathBuf;
use std::process::Command;

use crate::support::{Sandbox, eventually, succeeded, text};

pub struct Tmux<'s> {
    sandbox: &'s Sandbox,
    socket: PathBuf,
}

impl<'s> Tmux<'s> {
    /// One session with one pane, `%0`, which runs `program` in the project.
    pub fn start(sandbox: &'s Sandbox, width: u16, height: u16, program: &[&str]) -> Self {
        let socket = sandbox.home.join(format!("../tmux-{}", crate::support::fresh_id()));
        let tmux = Tmux { sandbox, socket };
        let config = sandbox.write("../tmux.conf", "set -g status off\nset -g escape-time 0\n");
        let (width, height) = (width.to_string(), height.to_string());
        let start = ["-f", text(&config), "new-session", "-d", "-x", &width, "-y", &height];
        tmux.run(&[&start, program].concat());
        tmux
    }

    /// A client in a terminal of its own, `%0` of the result, where popups and key bindings work.
    pub fn attach(&self, width: u16, height: u16) -> Tmux<'s> {
        let client = ["env", "-u", "TMUX", "tmux", "-u", "-S", self.socket(), "attach"];
        let terminal = Tmux::start(self.sandbox, width, height, &client);
        eventually(|| self.show("%0", "#{session_attached}"), |clients| clients == "1");
        terminal
    }

    pub fn command(&self) -> Command {
        let mut tmux = self.sandbox.program("tmux");
        tmux.arg("-u").arg("-S").arg(&self.socket);
        tmux
    }

    pub fn socket(&self) -> &str {
        text(&self.socket)
    }

    #[track_caller]
    pub fn run(&self, args: &[&str]) -> String {
        succeeded(self.command().args(args).output().unwrap()).trim_end().to_owned()
    }

    /// Expands a tmux format for a pane.
    pub fn show(&self, pane: &str, format: &str) -> String {
        self.run(&["display-message", "-p", "-t", pane, format])
    }

    /// The variables that a program in `pane` has.
    pub fn env(&self, pane: &str) -> [(&'static str, String); 2] {
        [("TMUX", self.show(pane, "#{socket_path},#{pid},0")), ("TMUX_PANE", pane.to_owned())]
    }

    pub fn screen(&self, pane: &str) -> String {
        self.run(&["capture-pane", "-p", "-t", pane])
    }

    /// Waits until the pane shows `text`, and returns its screen.
    #[track_caller]
    pub fn sees(&self, pane: &str, text: &str) -> String {
        eventually(|| self.screen(pane), |screen| screen.contains(text))
    }

    /// Waits until the pane no longer shows `text`, and returns its screen.
    #[track_caller]
    pub fn loses(&self, pane: &str, text: &str) -> String {
        eventually(|| self.screen(pane), |screen| !screen.contains(text))
    }

    /// Presses keys, by tmux's names for them.
    pub fn keys(&self, pane: &str, keys: &[&str]) {
        self.run(&[&["send-keys", "-t", pane], keys].concat());
    }

    pub fn types(&self, pane: &str, text: &str) {
        self.run(&["send-keys", "-t", pane, "-l", "--", text]);
    }

    /// Clicks a cell, counted from 0.
    pub fn click(&self, pane: &str, column: usize, row: usize) {
        let (column, row) = (column + 1, row + 1);
        self.types(pane, &format!("\x1b[<0;{column};{row}M\x1b[<0;{column};{row}m"));
    }
}

impl Drop for Tmux<'_> {
    fn drop(&mut self) {
        // It may have ended with its last pane.
        let _ = self.command().arg("kill-server").output();
    }
}
