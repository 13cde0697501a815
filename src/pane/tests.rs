//! The pane as a whole.
