//! Registers our plugin with Claude Code.
