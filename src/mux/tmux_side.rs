//! What a side pane does about its tmux window: follows the focus, and keeps its width.

use std::sync::Mutex;

use super::tmux::{Listed, panes, tmux};
use super::{Sighting, Width, run};

/// Our entries in these hooks are indexed by our pid.
const EVENTS: [&str; 2] = ["window-pane-changed", "window-layout-changed"];

/// Whether the hooks have been removed for good. Held while they are being set.
static LEFT: Mutex<bool> = Mutex::new(false);

#[derive(Clone)]
pub struct Side {
    server: String,
    own: String,
    /// Our entry in each hook, after the flag for where it is set.
    hooks: [(&'static str, String); 2],
    width: Width,
    /// The pane that was last followed.
    followed: Option<String>,
    /// The window's width, ours, and the number of panes, when last seen.
    layout: Option<(u16, u16, usize)>,
}

/// Removes a side pane's entries from the hooks when dropped.
pub struct Hooks(Side);

impl Side {
    pub fn new((server, own): (String, String), width: Width) -> Self {
        // A window's hook hides the global one. So ours is global, unless the window has one already.
        let of_window = run(&mut tmux(&[&["show-hooks", "-w", "-t", &own]])).unwrap_or_default();
        let hooks = EVENTS.map(|event| {
            let level =
                if of_window.lines().any(|line| line.starts_with(event)) { "-w" } else { "-g" };
            (level, format!("{event}[{}]", std::process::id()))
        });
        Side { server, own, hooks, width, followed: None, layout: None }
    }

    pub fn tidy_on_drop(&self) -> Hooks {
        Hooks(self.clone())
    }

    /// Signals us while our pane exists. Once it does not, as after SIGKILL, removes itself.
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

    pub fn look(&mut self) -> Option<Sighting> {
        let listed = {
            let _setting = LEFT.lock().ok().filter(|left| !**left)?;
            // Set every time: reloading a config that sets these hooks erases ours.
            let command = self.hook_command();
            let [first, second] = self
                .hooks
                .each_ref()
                .map(|(level, name)| ["set-hook", level, "-t", &self.own, name, &command]);
            panes(&[&first, &second], &self.own).ok()?
        };
        let others = || listed.iter().filter(|pane| pane.id != self.own && !pane.is_side);
        let followed = (others().find(|pane| pane.active))
            .or_else(|| others().find(|pane| pane.last))
            .or_else(|| others().find(|pane| Some(&pane.id) == self.followed.as_ref()))
            .or_else(|| others().next());
        let Some(followed) = followed else { return Some(Sighting::Alone) };
        self.followed = Some(followed.id.clone());
        self.keep_width(&listed);
        Some(Sighting::Focus(followed.focus(&self.server)))
    }

    /// tmux shares a change of the window's width among all panes. Any other change of ours, with
    /// the same panes around, is the user's.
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

impl Drop for Hooks {
    fn drop(&mut self) {
        let mut left = LEFT.lock();
        left.iter_mut().for_each(|left| **left = true);
        for (level, name) in &self.0.hooks {
            let pane = ["-t", &self.0.own];
            let window = if *level == "-w" { &pane[..] } else { &[] };
            // With the pane or the server gone, the entry has removed itself or gone too.
            let _ = run(&mut tmux(&[&[&["set-hook", level, "-u"], window, &[name]].concat()]));
        }
    }
}
