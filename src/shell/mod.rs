//! Command text as simple commands, and whether they only read.
