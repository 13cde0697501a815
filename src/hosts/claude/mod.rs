//! Claude Code.

pub mod install;
pub mod payload;
pub mod skills;
pub mod tools;

use std::path::{Path, PathBuf};

use serde_json::json;

use crate::action::Reply;
use crate::project::resolve;
use crate::settings::Settings;

/// Its configuration folder.
pub fn home(settings: &Settings) -> PathBuf {
    settings.path_var("CLAUDE_CONFIG_DIR").unwrap_or_else(|| settings.home.join(".claude"))
}

/// The user's settings, then those of the project at `root` that override them.
pub fn settings_files(root: &Path, settings: &Settings) -> [PathBuf; 3] {
    let user = home(settings).join("settings.json");
    [user, root.join(".claude/settings.json"), root.join(".claude/settings.local.json")]
}

pub fn reply(reply: &Reply) -> String {
    let mut answer = serde_json::Map::new();
    if let Some(reason) = &reply.deny {
        // Without `hookEventName` the host ignores the decision and runs the call.
        let decision = json!({
            "hookEventName": "PreToolUse",
            "permissionDecision": "deny",
            "permissionDecisionReason": reason,
        });
        answer.insert("hookSpecificOutput".into(), decision);
    } else if let Some(context) = &reply.context {
        let context = json!({"hookEventName": "UserPromptSubmit", "additionalContext": context});
        answer.insert("hookSpecificOutput".into(), context);
    }
    if let Some(notice) = &reply.notice {
        answer.insert("systemMessage".into(), json!(notice));
    }
    if let Some(text) = &reply.answer {
        answer.insert("continue".into(), json!(false));
        answer.insert("stopReason".into(), json!(text));
    }
    json!(answer).to_string()
}

/// Plans and memory in its folder, and the scratchpad in its temporary one.
pub fn is_scratch(file: &Path, settings: &Settings) -> bool {
    let text = file.to_string_lossy();
    if text.contains("/plans/") || text.contains("memory/") {
        let inside = file.strip_prefix(resolve(&home(settings))).unwrap_or(Path::new(""));
        let parts: Vec<_> = inside.iter().filter_map(|part| part.to_str()).collect();
        if matches!(parts[..], ["plans" | "agent-memory", _, ..] | ["projects", _, "memory", _, ..])
        {
            return true;
        }
    }
    // <temp>/claude-<uid>/<project>/<session>/scratchpad/…
    let is_own = |dir: &Path| {
        let uid = dir.file_name().and_then(|name| name.to_str()?.strip_prefix("claude-"));
        uid.is_some_and(|uid| uid.parse::<u32>().is_ok())
    };
    let is_pad =
        |dir: &Path| dir.ends_with("scratchpad") && dir.ancestors().nth(3).is_some_and(is_own);
    text.contains("/scratchpad/") && file.ancestors().skip(1).any(is_pad)
}
