//! Reads what zellij's `dump-layout` prints: the session's tabs and panes.

use std::path::PathBuf;

pub struct DumpedLayout(pub String);

impl DumpedLayout {
    pub fn tab_count(&self) -> usize {
        self.tabs().count()
    }

    /// The index of the tab that has the focus.
    pub fn focused_index(&self) -> Option<usize> {
        self.tabs().position(is_focused)
    }

    /// Whether the focused tab has floating panes, hidden or not.
    pub fn has_floating_panes(&self) -> bool {
        self.focused_tab().is_some_and(|tab| tab.contains(FLOATING_PANES))
    }

    pub fn shows_floating_panes(&self) -> bool {
        self.focused_tab().is_some_and(|tab| !flags(tab).contains("hide_floating_panes=true"))
    }

    /// Whether the focused tab is split. Panes without a border, such as the tab bar, do not count.
    pub fn is_split(&self) -> bool {
        let tiled = self.focused_tab().and_then(|tab| tab.split(FLOATING_PANES).next());
        let lines = tiled.unwrap_or_default().lines();
        let panes = lines.filter(|line| line.split_whitespace().next() == Some("pane"));
        panes.filter(|pane| !pane.contains("borderless=true")).count() > 1
    }

    /// A pane's `cwd` is relative to the one at the top, and is left out if equal.
    pub fn focused_directories(&self) -> Vec<PathBuf> {
        let (mut base, mut dirs) = (PathBuf::new(), Vec::new());
        for words in self.0.lines().filter_map(shlex::split) {
            match &words[..] {
                [node, dir] if node == "cwd" => base = dir.into(),
                [node, flags @ ..] if node == "pane" && flags.contains(&"focus=true".into()) => {
                    let dir = flags.iter().find_map(|it| it.strip_prefix("cwd="));
                    dirs.push(base.join(dir.unwrap_or("")));
                }
                _ => {}
            }
        }
        dirs
    }

    fn focused_tab(&self) -> Option<&str> {
        self.tabs().find(|tab| is_focused(tab))
    }

    /// The text of each tab, from its quoted name on.
    fn tabs(&self) -> impl Iterator<Item = &str> {
        self.0.split("\n    tab name=").skip(1).filter_map(|tab| tab.split("\n    }").next())
    }
}

const FLOATING_PANES: &str = "\n        floating_panes {";

fn is_focused(tab: &str) -> bool {
    flags(tab).contains("focus=true")
}

/// The rest of a tab's first line, after its quoted name.
fn flags(tab: &str) -> &str {
    tab.lines().next().and_then(|line| line.rsplit('"').next()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Two tabs, of which the second has the focus. The first one's name looks like a flag.
    fn layout(flags: &str, panes: &str) -> DumpedLayout {
        let bar =
            "pane size=1 borderless=true {\n            plugin location=\"tab-bar\"\n        }";
        DumpedLayout(format!(
            "layout {{\n    tab name=\"focus=true\" {{\n        pane\n        pane\n    }}\n    \
             tab name=\"b\" focus=true {flags} {{\n        {bar}\n        {panes}\n    }}\n    \
             new_tab_template {{\n        pane\n        pane\n    }}\n}}\n"
        ))
    }

    #[test]
    fn a_tabs_name_cannot_pass_for_its_flags() {
        let hidden = layout("hide_floating_panes=true", "pane");
        assert_eq!((hidden.tab_count(), hidden.focused_index()), (2, Some(1)));
        assert!(!hidden.shows_floating_panes());
        assert!(layout("", "pane").shows_floating_panes());
    }

    #[test]
    fn bars_and_floating_panes_do_not_split_a_tab() {
        let floating = layout("", "pane\n        floating_panes {\n            pane\n        }");
        assert!(floating.has_floating_panes() && !floating.is_split());
        let split = layout("", "pane focus=true\n        pane");
        assert!(!split.has_floating_panes() && split.is_split());
    }
}
