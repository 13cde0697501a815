//! Each host's configuration: the scripted model, no first-run questions, nothing fetched.

use serde_json::json;

use crate::support::{Sandbox, text};

const KEY: &str = "dummy-key";

pub fn write(sandbox: &mut Sandbox, url: &str) {
    // opencode takes its directory from this, not from the process.
    let project = text(&sandbox.project).to_owned();
    sandbox.set("PWD", &project);
    claude(sandbox, url, &project);
    codex(sandbox, url, &project);
    opencode(sandbox, url);
}

fn claude(sandbox: &mut Sandbox, url: &str, project: &str) {
    let state = json!({
        "hasCompletedOnboarding": true,
        "customApiKeyResponses": {"approved": [KEY], "rejected": []},
        "projects": {project: {"hasTrustDialogAccepted": true}},
    });
    sandbox.write("../.claude.json", state.to_string());
    let temp = sandbox.home.with_file_name("tmp");
    for (name, value) in [
        ("ANTHROPIC_API_KEY", KEY),
        ("ANTHROPIC_BASE_URL", url),
        ("CLAUDE_CODE_TMPDIR", text(&temp)),
        ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
        ("DISABLE_AUTOUPDATER", "1"),
    ] {
        sandbox.set(name, value);
    }
}

/// The model is one in code mode, as most are; with `-m gpt-5.5` tools are called directly.
fn codex(sandbox: &mut Sandbox, url: &str, project: &str) {
    let config = format!(
        r#"model = "gpt-6.2-sol"
model_provider = "mock"
check_for_update_on_startup = false
web_search = "disabled"

[features]
api_key_model_discovery = false
apps = false
daemon_auto_start = false
daemon_updates = false
remote_plugin = false

[analytics]
enabled = false

[feedback]
enabled = false

[otel]
metrics_exporter = "none"

[model_providers.mock]
name = "mock"
base_url = "{url}/v1"
env_key = "MOCK_API_KEY"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0

[projects."{project}"]
trust_level = "trusted"
"#
    );
    sandbox.write("../.codex/config.toml", config);
    sandbox.set("MOCK_API_KEY", KEY);
}

/// `mock/coder` is offered edit and write; `mock/gpt-5` is offered apply_patch in their place.
/// `mock/counting` numbers its calls from 1 in each response.
fn opencode(sandbox: &mut Sandbox, url: &str) {
    let model = json!({
        "cost": {"input": 3, "output": 15, "cache_read": 0.3},
        "limit": {"context": 200_000, "output": 8000},
    });
    let config = json!({
        "model": "mock/coder",
        "enabled_providers": ["mock"],
        "autoupdate": false,
        "share": "disabled",
        "provider": {"mock": {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": format!("{url}/v1"), "apiKey": KEY},
            "models": {"coder": model, "gpt-5": model, "counting": model},
        }},
    });
    sandbox.write("../.config/opencode/opencode.json", format!("{config:#}\n"));
    for feature in ["AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS", "SHARE"] {
        sandbox.set(&format!("OPENCODE_DISABLE_{feature}"), "1");
    }
    // Otherwise each start waits over a minute to fetch the plugin API's package.
    sandbox.set("npm_config_offline", "true");
    sandbox.set("npm_config_registry", url);
}
