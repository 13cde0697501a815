//! What a side pane does about its tmux window: follows the focus, and keeps its width.

use std::any::Any;
use std::sync::{Arc, Mutex};

use super::client::{Listed, panes, tmux};
use super::closing;
use crate::mux::command::run;
use crate::mux::multiplexer::{Neighbour, SidePane};
use crate::mux::placement::Width;

/// The tmux hooks that wake the side pane. Each is an array, and our entry's index is our pid.
const EVENTS: [&str; 3] =
    ["window-pane-changed", "window-layout-changed", "session-window-changed"];

/// What the thread that talks to tmux shares with the one that exits.
#[derive(Default)]
struct Shared {
    /// Once this is true, the hooks are never set again.
    exiting: bool,
    /// Our pane, as it was last listed.
    own: Option<Listed>,
}

#[derive(Clone)]
pub struct TmuxPane {
    server: String,
    own: String,
    shared: Arc<Mutex<Shared>>,
    /// For each hook, where it is set (`-g` or `-w`) and the name of our entry.
    hooks: [(&'static str, String); 3],
    width: Width,
    /// The pane that was last followed.
    followed: Option<String>,
    /// The window's width, ours, and the number of panes, when last seen.
    layout: Option<(u16, u16, usize)>,
}

/// When dropped, removes our entries from the hooks, closes the pane, and restores the layout.
struct Cleanup(TmuxPane);

impl TmuxPane {
    pub fn new(server: String, own: String, width: Width) -> Self {
        // A window's hook hides the global one. So ours is global, unless the window has one already.
        let of_window = run(&mut tmux(&[&["show-hooks", "-w", "-t", &own]])).unwrap_or_default();
        let hooks = EVENTS.map(|event| {
            let level =
                if of_window.lines().any(|line| line.starts_with(event)) { "-w" } else { "-g" };
            (level, format!("{event}[{}]", std::process::id()))
        });
        TmuxPane { server, own, shared: Arc::default(), hooks, width, followed: None, layout: None }
    }

    /// The hook sends us SIGUSR1. If our pane is gone, as after SIGKILL, it removes itself instead.
    fn hook_command(&self) -> String {
        let pid = std::process::id();
        let ours = format!("#{{&&:#{{==:#{{pane_pid}},{pid}}},#{{==:#{{pane_dead}},0}}}}");
        let unset = self.hooks.each_ref().map(|(level, name)| format!("set-hook {level}u {name}"));
        // A run-shell that fails would put the user's pane into view mode.
        format!(
            "if -F '#{{S:#{{W:#{{P:#{{?{ours},1,}}}}}}}}' \
             \"run-shell -b 'kill -USR1 {pid} 2>/dev/null || true'\" '{}'",
            unset.join(" ; ")
        )
    }

    /// Restores our width after the window was resized, or a pane came or went. If only our width
    /// changed, the user dragged the border, and the new width is the one to keep.
    fn keep_width(&mut self, listed: &[Listed]) -> Option<()> {
        let own = listed.iter().find(|pane| pane.id == self.own).filter(|own| !own.zoomed)?;
        let mut layout = (own.window_width, own.width, listed.len());
        let before = self.layout.unwrap_or(layout);
        let wanted = self.width.columns(own.window_width);
        if (before.0, before.2) == (layout.0, layout.2) {
            self.width = if before.1 == own.width { self.width } else { Width::Columns(own.width) };
        } else if own.width != wanted {
            let after =
                panes(&[&["resize-pane", "-t", &self.own, "-x", &wanted.to_string()]], &self.own)
                    .ok()?;
            let after = after.iter().find(|pane| pane.id == self.own)?;
            layout.1 = after.width;
        }
        self.layout = Some(layout);
        Some(())
    }
}

impl SidePane for TmuxPane {
    fn neighbour(&mut self) -> Option<Neighbour> {
        let listed = {
            let mut shared = self.shared.lock().ok().filter(|shared| !shared.exiting)?;
            // Set every time: reloading a config that sets these hooks erases ours.
            let command = self.hook_command();
            let hooks = self
                .hooks
                .each_ref()
                .map(|(level, name)| ["set-hook", level, "-t", &self.own, name, &command]);
            let listed = panes(&hooks.each_ref().map(|hook| &hook[..]), &self.own).ok()?;
            shared.own = listed.iter().find(|pane| pane.id == self.own).cloned();
            listed
        };
        let others = || listed.iter().filter(|pane| pane.id != self.own && !pane.is_side);
        let followed = (others().find(|pane| pane.active))
            .or_else(|| others().find(|pane| pane.last))
            .or_else(|| others().find(|pane| Some(&pane.id) == self.followed.as_ref()))
            .or_else(|| others().next());
        let Some(followed) = followed else { return Some(Neighbour::Gone) };
        self.followed = Some(followed.id.clone());
        self.keep_width(&listed);
        Some(Neighbour::Pane(followed.focus(&self.server)))
    }

    fn cleanup_guard(&self) -> Box<dyn Any> {
        Box::new(Cleanup(self.clone()))
    }
}

impl Drop for Cleanup {
    fn drop(&mut self) {
        let Ok(mut shared) = self.0.shared.lock() else { return };
        shared.exiting = true;
        for (level, name) in &self.0.hooks {
            let pane = ["-t", &self.0.own];
            let window = if *level == "-w" { &pane[..] } else { &[] };
            // This fails if the pane or the server is gone, and then so is the entry.
            let _ = run(&mut tmux(&[&[&["set-hook", level, "-u"], window, &[name]].concat()]));
        }
        let _lock = closing::lock(&self.0.server);
        // If that fails, the pane still closes when this process ends.
        let _ = shared.own.as_ref().map(closing::close);
    }
}
