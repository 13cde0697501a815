//! The ways in which hosts differ that are plain data.

use include_dir::Dir;

use super::protocol::{self, PayloadKeys};
use super::transcript::Format;
use crate::host::Host;

pub struct Profile {
    pub host: Host,
    /// Its name in messages.
    pub title: &'static str,
    /// Its name in `--help`.
    pub full_title: &'static str,
    /// The versions that the live tests run, one of each major version.
    pub tried_versions: &'static [&'static str],

    pub payload_keys: PayloadKeys,
    /// The environment variable that gives the agent's commands their session's id.
    pub session_variable: Option<&'static str>,
    /// Whether a hook follows every command that ran. If so, a command with no end was refused.
    pub reports_every_end: bool,
    /// What the call id of a skill's inline command contains. The end of such a call is not reported.
    pub inline_command_mark: Option<&'static str>,
    /// Whether a call's id is unique across sessions, however short it is.
    pub has_unique_call_ids: bool,
    /// Whether a subagent usually starts with a copy of its parent's context.
    pub subagents_inherit: bool,
    /// Whether its hooks show that a person typed a command, so that it may change a grant.
    pub takes_typed_grants: bool,
    /// Whether `handoff` gives tasks to it.
    pub takes_handoffs: bool,
    /// Tools that print what the files below a folder hold, and do not only list them.
    pub search_tools: &'static [&'static str],
    /// Tools that edit several files in turn, so that a call that failed may have changed some.
    pub patch_tools: &'static [&'static str],
    /// Shell commands that the host does not run, but applies and reports as a patch.
    pub patch_commands: &'static [&'static str],
    /// Takes `query` from the host's name for an MCP tool, such as `mcp__db__query`. Returns
    /// `None` for a tool that is built in.
    pub mcp_tool_name: fn(&str) -> Option<&str>,
    /// Tells the model how to invoke `{skill}`.
    pub how_to_invoke: &'static str,
    /// Whether it offers both of two skills that have one name.
    pub offers_namesakes: bool,
    /// Whether it offers only one of them, and not always the same.
    pub picks_any_namesake: bool,
    /// Whether it offers a skill with `paths` only once the agent works on a file that they match.
    pub waits_for_paths: bool,

    pub transcripts: &'static [&'static Format],
    /// Paths in the home folder that it keeps writing to. Changes there are not the agent's edits.
    pub busy_in_home: &'static [&'static str],
    /// Where in a repository it makes git worktrees, each with a `/` at the end.
    pub worktree_folders: &'static [&'static str],

    /// Folders below the home folder in which its own installer puts its program.
    pub program_folders: &'static [&'static str],
    /// npm packages that start it under another name than its program's.
    pub packages: &'static [&'static str],
    /// How the names of environment variables start that can keep it from loading our plugin.
    pub config_variables: &'static [&'static str],
    /// The environment variables that say where its transcripts are, the most specific first.
    pub transcript_variables: &'static [&'static str],
    /// Our plugin's files.
    pub plugin: Dir<'static>,
    /// Where a marketplace lists its plugins, if the host installs plugins from one.
    pub marketplace_file: Option<&'static str>,
    /// The file in which `install --project` registers us, if the host has one.
    pub project_settings: Option<&'static str>,
    /// Whether the user has to trust our hooks before the host runs them.
    pub needs_trust: bool,
}

impl Profile {
    /// What we assume of a host unless its profile says otherwise.
    pub const DEFAULT: Profile = Profile {
        host: Host::new(""),
        title: "",
        full_title: "",
        tried_versions: &[],
        payload_keys: protocol::KEYS,
        session_variable: None,
        reports_every_end: false,
        inline_command_mark: None,
        has_unique_call_ids: false,
        subagents_inherit: false,
        takes_typed_grants: false,
        takes_handoffs: false,
        search_tools: &[],
        patch_tools: &[],
        patch_commands: &[],
        mcp_tool_name: |tool| Some(tool.strip_prefix("mcp__")?.split_once("__")?.1),
        how_to_invoke: "Read the SKILL.md of {skill}",
        offers_namesakes: false,
        picks_any_namesake: false,
        waits_for_paths: false,
        transcripts: &[],
        busy_in_home: &[],
        worktree_folders: &[],
        program_folders: &[],
        packages: &[],
        config_variables: &[],
        transcript_variables: &[],
        plugin: Dir::new("", &[]),
        marketplace_file: None,
        project_settings: None,
        needs_trust: false,
    };
}
