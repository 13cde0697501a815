//! The pane in real zellij.
