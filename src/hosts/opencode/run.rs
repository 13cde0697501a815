//! Reads the stream that `opencode run --format json` prints.
