//! What a side pane does about its tmux window: follows the focus, and keeps its width.

use std::sync::Mutex;

use super::tmux::{Listed, panes, tmux};
use super::{Sighting, Width, run};

/// Global hooks, since a window's own would hide the user's. Ours are indexed by our pid.
const EVENTS: [&str; 2] = ["window-pane-changed", "window-layout-changed"];

/// Whether the hooks have been removed for good. Held while they are being set.
static LEFT: Mutex<bool> = Mutex::new(false);

pub struct Side {
    server: String,
    own: String,
    width: Width,
    /// The pane that was last followed.
    followed: Option<String>,
    /// The window's width, ours, and the number of panes, when last seen.
    layout: Option<(u16, u16, usize)>,
}

/// Removes our hooks when dropped.
pub struct Hooks;

fn hook_names() -> [String; 2] {
    EVENTS.map(|event| format!("{event}[{}]", std::process::id()))
}

/// Signals us while our pane exists. Once it does not, as after SIGKILL, removes itself.
fn hook_command() -> String {
    let (pid, [first, second]) = (std::process::id(), hook_names());
    let ours = format!("#{{&&:#{{==:#{{pane_pid}},{pid}}},#{{==:#{{pane_dead}},0}}}}");
    // A run-shell that fails would put the user's pane into view mode.
    format!(
        "if -F '#{{S:#{{W:#{{P:#{{?{ours},1,}}}}}}}}' \"run-shell -b 'kill -USR1 {pid} 2>/dev/null || true'\" \
         'set-hook -gu {first} ; set-hook -gu {second}'"
    )
}

impl Side {
    pub fn new((server, own): (String, String), width: Width) -> Self {
        Side { server, own, width, followed: None, layout: None }
    }

    pub fn look(&mut self) -> Option<Sighting> {
        let listed = {
            let _setting = LEFT.lock().ok().filter(|left| !**left)?;
            // Set every time: reloading a config that sets these hooks erases ours.
            let (command, [first, second]) = (hook_command(), hook_names());
            panes(
                &[&["set-hook", "-g", &first, &command], &["set-hook", "-g", &second, &command]],
                &self.own,
            )
            .ok()?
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
        let [first, second] = hook_names();
        // The server may be gone, and our hooks with it.
        let _ = run(&mut tmux(&[&["set-hook", "-gu", &first], &["set-hook", "-gu", &second]]));
    }
}
