//! The two hook protocols: the one that Claude Code introduced, and that of our own plugins.

use serde_json::json;

use crate::action::Reply;

/// Where a payload names its event, session and directory. These few fields are still read from
/// a payload that does not parse as a whole.
pub struct PayloadKeys {
    pub event: &'static str,
    /// The values of `event` for a call that has not run yet.
    pub before_call: &'static [&'static str],
    pub session: &'static str,
    pub dir: &'static str,
    /// An environment variable with the session's starting directory, which is preferred to `dir`.
    pub start_dir_variable: Option<&'static str>,
}

pub const KEYS: PayloadKeys = PayloadKeys {
    event: "hook_event_name",
    before_call: &["PreToolUse", "PreSkillShellCommand"],
    session: "session_id",
    dir: "cwd",
    start_dir_variable: None,
};

/// For a host in which our own plugin writes the payloads.
pub const PLUGIN_KEYS: PayloadKeys =
    PayloadKeys { event: "event", before_call: &["before"], session: "session", ..KEYS };

/// A reply for our own plugin.
pub fn plugin_reply(Reply { deny, notice, context, answer, send_back }: &Reply) -> String {
    let reply = json!({
        "deny": deny, "notice": notice, "context": context, "answer": answer,
        "send_back": send_back,
    });
    reply.to_string()
}

#[derive(serde::Deserialize)]
struct Named {
    hook_event_name: String,
}

/// Take care when adding a key: Codex runs a denied call if the reply has a key that it does not know.
pub fn reply(reply: &Reply, payload: &[u8]) -> String {
    let mut answer = serde_json::Map::new();
    let event = || serde_json::from_slice::<Named>(payload).map(|named| named.hook_event_name).ok();
    if let Some(reason) = &reply.deny {
        // Without the right `hookEventName` the host ignores the decision and runs the call.
        let event = event().filter(|event| KEYS.before_call.contains(&&**event));
        let decision = json!({
            "hookEventName": event.as_deref().unwrap_or("PreToolUse"),
            "permissionDecision": "deny",
            "permissionDecisionReason": reason,
        });
        answer.insert("hookSpecificOutput".into(), decision);
    } else if let Some(context) = &reply.context {
        let context =
            json!({"hookEventName": event().unwrap_or_default(), "additionalContext": context});
        answer.insert("hookSpecificOutput".into(), context);
    }
    if let Some(reason) = &reply.send_back {
        answer.insert("decision".into(), json!("block"));
        answer.insert("reason".into(), json!(reason));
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
