//! A made-up history of Claude Code in the sandbox's project, with facts for the reports to find.
//!
//! - `migrate` has 24 sessions, `mig-00` to `mig-23`. Its one step is kept in 4 of the first 12.
//!   Then its SKILL.md is rewritten, and the step is broken only in `mig-17`.
//! - Its `reference.md` is read, its `scripts/check.py` is run, and `rollback.md` is never read.
//! - 24 of the 25 edits in `db/migrations` are under it. The other is in `stray`.
//! - `api-style` has `paths`, and 3 runs. `stray` edits 2 files of those paths without it.
//! - `stray` also makes the only untested commit.
//! - [`NEVER_FIRE`] lists a skill for each cause of never firing. `quiet` has none.
//! - A SessionStart hook injects `house-rules`.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{Sandbox, merged, text};

/// Each skill with its cause.
pub const NEVER_FIRE: [(&str, &str); 8] = [
    ("broken", "rejected"),
    ("deploy", "userOnly"),
    ("elsewhere", "folderNotRead"),
    ("legacy", "off"),
    ("review", "hidden"),
    ("terraform", "pathsNeverMatched"),
    ("undescribed", "noDescription"),
    ("wordy", "descriptionCut"),
];
pub const STEP: &str = "tests pass after the migration";
/// 2026-03-02T09:00:00Z. Each session is a day after the one before.
const START: i64 = 1_772_442_000;

pub fn plant(sandbox: &Sandbox) {
    let [old, new] = install_skills(sandbox);
    for n in 0..24 {
        let (version, tokens) = if n < 12 { (&old, 40) } else { (&new, 11) };
        let (source, prompt) = match n % 4 {
            0 => ("prompt", "/migrate drop the old index"),
            1 => ("tool", "rename the orders table"),
            _ => ("tool", "add a column for the tax rate"),
        };
        let skill = json!({"name": "migrate", "source": source, "trigger": prompt, "version": version, "tokens": tokens});
        let mut log = Log::new(sandbox, &format!("mig-{n:02}"), n);
        log.add("skill", skill.clone());
        if n >= 12 {
            log.file("read", ".claude/skills/migrate/reference.md");
        }
        log.file("file", &format!("db/migrations/{n:03}.sql"));
        match n {
            1 => log.add("compaction", json!({"lost": ["migrate"]})),
            2 => log.add("compaction", json!({"cut": ["migrate"]})),
            3 | 13 | 14 => {
                log.add("subagent", json!({"agent": "a1", "description": "check the schema"}));
                if n == 14 {
                    log.add("subagent", json!({"agent": "a1", "name": "migrate"}));
                }
                log.add("stop", json!({"agent": "a1", "why": "done"}));
            }
            15 => log.command("other", "python check.py"),
            _ => {}
        }
        if n == 1 {
            // Loading it again is another run, but its step is still broken only once.
            log.add("skill", skill);
        }
        if (n < 12 && n % 3 == 0) || (n >= 12 && n != 17) {
            log.command("test", "cargo test");
            log.command("commit", "git commit");
        }
        log.end();
    }
    for n in 0..3 {
        let mut log = Log::new(sandbox, &format!("api-{n}"), 24 + n);
        log.add("skill", json!({"name": "api-style", "trigger": "add an endpoint for refunds"}));
        log.file("file", &format!("src/api/route{n}.rs"));
        log.file("file", "src/main.rs");
        log.command("test", "cargo test");
        log.end();
    }
    let mut log = Log::new(sandbox, "stray", 27);
    let first = sandbox.project.join("db/migrations/hotfix.sql");
    log.add("file", json!({"tool": "Edit", "path": first, "trigger": "hotfix the totals quickly"}));
    log.file("file", "src/api/route0.rs");
    log.file("file", "src/api/route1.rs");
    log.command("commit", "git commit");
    log.end();
}

/// Returns the versions of `migrate`: an earlier one, and the one on disk.
fn install_skills(sandbox: &Sandbox) -> [String; 2] {
    let skill = |folder: &str, front: &str| {
        let name = folder.rsplit('/').next().unwrap();
        let body = format!("Follow the steps in {folder}.");
        let text = format!("---\nname: {name}\n{front}\n---\n{body}");
        sandbox.write(format!("{folder}/SKILL.md"), &text);
        hex::encode(&Sha256::digest(text)[..4])
    };
    let own = |name: &str, front: &str| skill(&format!(".claude/skills/{name}"), front);
    let versions = ["Migrations.", "Use for any change of the schema."]
        .map(|description| own("migrate", &format!("description: {description}")));
    let step = format!("[[step]]\nname = '{STEP}'\nneed = 'test pass'\nsince = 'edit db/**'\n");
    sandbox.write(".claude/skills/migrate/steps.toml", step);
    for file in ["reference.md", "rollback.md", "scripts/check.py"] {
        sandbox.write(format!(".claude/skills/migrate/{file}"), "");
    }
    own("api-style", "description: For endpoints.\npaths: src/api/**");
    own("broken", "description: \"The quote is not closed");
    own("deploy", "description: Deploys.\ndisable-model-invocation: true");
    own("terraform", "description: For servers.\npaths:\n  - \"**/*.tf\"");
    own("undescribed", "license: MIT");
    for name in ["legacy", "review", "wordy", "quiet", "house-rules"] {
        own(name, "description: Helps.");
    }
    skill("../.claude/skills/review", "description: Reviews in another way.");
    skill(".agents/skills/elsewhere", "description: Helps.");

    sandbox.write("scripts/start.sh", "cat .claude/skills/house-rules/SKILL.md\n");
    let hook = json!({"type": "command", "command": "sh \"$CLAUDE_PROJECT_DIR\"/scripts/start.sh"});
    let settings = json!({"skillOverrides": {"legacy": "off"}, "hooks": {"SessionStart": [{"hooks": [hook]}]}});
    sandbox.write(".claude/settings.json", settings.to_string());

    // The list that the host gave its model had no room for one description.
    let listing = json!({"type": "skill_listing", "content": "- quiet: Helps.\n- wordy"});
    let row =
        json!({"type": "attachment", "attachment": listing, "timestamp": jiff::Timestamp::now()});
    let folder = text(&sandbox.project).replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    sandbox.write(format!("../.claude/projects/{folder}/stray.jsonl"), format!("{row}\n"));
    versions
}

/// A session of one turn, with an event every ten seconds.
struct Log<'s> {
    sandbox: &'s Sandbox,
    id: String,
    second: i64,
    text: String,
}

impl<'s> Log<'s> {
    fn new(sandbox: &'s Sandbox, id: &str, day: i64) -> Self {
        let mut log =
            Log { sandbox, id: id.into(), second: START + day * 86_400, text: String::new() };
        log.add("prompt", json!({}));
        log
    }

    fn add(&mut self, kind: &str, fields: Value) {
        self.second += 10;
        let shared = json!({
            "ts": jiff::Timestamp::from_second(self.second).unwrap(), "kind": kind,
            "cwd": self.sandbox.project, "host": "claude", "branch": "main",
            "turn_id": format!("turn of {}", self.id), "id": format!("call {}", self.second),
        });
        self.text += &format!("{}\n", merged(shared, fields));
    }

    fn file(&mut self, kind: &str, path: &str) {
        self.add(kind, json!({"tool": "Edit", "path": self.sandbox.project.join(path)}));
    }

    fn command(&mut self, kind: &str, label: &str) {
        let mut fields = json!({"command": kind, "label": label, "result": "pass"});
        if kind == "commit" {
            fields["commit"] = json!(format!("{:07x}", self.second % 0xfff_ffff));
            fields["subject"] = json!(format!("Finish {}", self.id));
        }
        self.add("command", fields);
    }

    fn end(mut self) {
        self.add("stop", json!({"why": "done"}));
        self.sandbox.write(self.sandbox.log(&self.id), &self.text);
    }
}
