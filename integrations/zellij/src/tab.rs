//! The terminals of the plugin's tab, and which of them it follows.

use std::time::{Duration, Instant};

use serde_json::{Value, json};
use zellij_tile::prelude::{Event, PaneId, PaneInfo, PaneManifest, TabInfo};

/// The name of the panes that skill-audit opens, which are never followed.
pub const OWN_TITLE: &str = "skill-audit";

/// zellij 0.43 can deliver two updates that come this close together in the wrong order.
const CLOSE_TOGETHER: Duration = Duration::from_millis(20);

#[derive(Default)]
pub struct Tab {
    plugin: u32,
    panes: PaneManifest,
    tabs: Vec<TabInfo>,
    /// Whether its tab is in the background, where zellij may tell it nothing of the others.
    is_hidden: bool,
    /// `None` until zellij has listed the plugin's pane.
    terminals: Option<Vec<u32>>,
    had_terminals: bool,
    /// There is one for each client.
    focused: Vec<u32>,
    followed: Option<u32>,
    updated: Option<Instant>,
    unsure: bool,
}

impl Tab {
    /// Follows the terminal `beside` until another has the focus.
    pub fn new(plugin: u32, beside: Option<&String>) -> Self {
        Tab { plugin, followed: beside.and_then(|id| id.parse().ok()), ..Tab::default() }
    }

    pub fn handle(&mut self, event: Event) {
        let (followed, mut maybe_reordered) = (self.followed, false);
        match event {
            Event::PaneUpdate(panes) => {
                let last = self.updated.replace(Instant::now());
                maybe_reordered = last.is_some_and(|last| last.elapsed() < CLOSE_TOGETHER);
                self.panes = panes;
            }
            Event::ListClients(clients) => {
                let own = clients.iter().find(|client| client.is_current_client);
                if let Some(PaneId::Terminal(id)) = own.map(|client| client.pane_id) {
                    self.correct_focus(id);
                }
            }
            Event::TabUpdate(tabs) => (self.tabs, self.is_hidden) = (tabs, false),
            Event::Visible(is_visible) => self.is_hidden = !is_visible,
            // From 0.44 on, this is all that a tab in the background receives.
            Event::PaneClosed(PaneId::Terminal(id)) => {
                for panes in self.panes.panes.values_mut() {
                    panes.retain(|pane| pane.is_plugin || pane.id != id);
                }
            }
            _ => {}
        }
        self.update_followed();
        self.unsure |= maybe_reordered && self.followed != followed;
    }

    /// Whether the focus may have come from an old update, so that zellij should be asked for it.
    pub fn take_unsure(&mut self) -> bool {
        std::mem::take(&mut self.unsure)
    }

    fn correct_focus(&mut self, terminal: u32) {
        let is_it = |pane: &PaneInfo| !pane.is_plugin && pane.id == terminal;
        let mut tabs = self.panes.panes.values_mut();
        if let Some(panes) = tabs.find(|panes| panes.iter().any(is_it)) {
            panes.iter_mut().for_each(|pane| pane.is_focused = is_it(pane));
        }
    }

    fn update_followed(&mut self) {
        let is_own = |pane: &PaneInfo| pane.is_plugin && pane.id == self.plugin;
        let mut tabs = self.panes.panes.iter();
        let Some((position, panes)) = tabs.find(|(_, panes)| panes.iter().any(is_own)) else {
            return;
        };
        let terminals = || panes.iter().filter(|pane| !pane.is_plugin);
        let users = || terminals().filter(|pane| pane.title != OWN_TITLE);
        // The tiled panes and the floating ones each keep a focus.
        let floating =
            self.tabs.iter().any(|it| it.position == *position && it.are_floating_panes_visible);
        let focused: Vec<u32> = users()
            .filter(|pane| pane.is_focused && !pane.is_suppressed && pane.is_floating == floating)
            .map(|pane| pane.id)
            .collect();
        let newly = focused.iter().find(|id| !self.focused.contains(id)).copied();
        let kept = self.followed.filter(|&id| users().any(|pane| pane.id == id));
        self.followed = newly.or(kept).or_else(|| users().map(|pane| pane.id).min());
        self.focused = focused;
        self.had_terminals |= terminals().next().is_some();
        self.terminals = Some(terminals().map(|pane| pane.id).collect());
    }

    /// Each tab of the session, with its name such as `2:api` and its terminals.
    fn named(&self) -> impl Iterator<Item = (&TabInfo, String, Vec<&PaneInfo>)> {
        self.tabs.iter().map(|tab| {
            let panes = self.panes.panes.get(&tab.position).into_iter().flatten();
            let terminals = panes.filter(|pane| !pane.is_plugin).collect();
            (tab, format!("{}:{}", tab.position + 1, tab.name), terminals)
        })
    }

    /// For `tab.json`.
    pub fn all_tabs(&self) -> Value {
        let tab = |(_, name, terminals): (_, _, Vec<&PaneInfo>)| json!({"name": name, "terminals": Value::from_iter(terminals.iter().map(|it| it.id))});
        self.named().map(tab).collect()
    }

    /// For the input `locations` of `skill-audit frame`.
    pub fn locations(&self, session: &str) -> Value {
        let mut all = Vec::new();
        for (tab, name, terminals) in self.named() {
            all.extend(terminals.iter().map(|pane| {
                let is_on_top = pane.is_floating == tab.are_floating_panes_visible;
                let sight = match tab.active && !self.is_hidden && !pane.is_suppressed {
                    true if pane.is_focused && is_on_top => "focused",
                    true => "visible",
                    false => "hidden",
                };
                let pane = json!({"zellij": [session, pane.id.to_string()]});
                json!({"pane": pane, "window": name, "sight": sight})
            }));
        }
        all.into()
    }

    pub fn is_known(&self) -> bool {
        self.terminals.is_some()
    }

    pub fn terminals(&self) -> &[u32] {
        self.terminals.as_deref().unwrap_or_default()
    }

    pub fn followed(&self) -> Option<u32> {
        self.followed
    }

    /// Whether its last terminal has gone.
    pub fn lost_last_terminal(&self) -> bool {
        self.had_terminals && self.terminals().is_empty()
    }
}
