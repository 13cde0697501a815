//! The formats and tools that several hosts use. Nothing here imports a host or the registry.

pub mod calls;
pub mod config;
pub mod dialect;
pub mod front_matter;
pub mod install;
pub mod json;
pub mod lines;
pub mod listing;
pub mod obstacles;
pub mod patch;
pub mod process;
pub mod profile;
pub mod protocol;
#[cfg(test)]
pub mod samples;
pub mod skills;
pub mod start_hooks;
#[cfg(test)]
mod tests;
pub mod transcript;
