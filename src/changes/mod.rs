//! What changed in a tree while a command ran.
