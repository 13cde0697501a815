//! The panes inside Claude Code and opencode.
