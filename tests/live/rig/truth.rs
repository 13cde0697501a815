//! Checks our record against two sources that do not depend on the hooks: the requests that the
//! model received, and the host's transcripts.
//!
//! ```ignore
//! rig.require_skill("tdd");
//! rig.script("GO", [write("src/a.rs", "x\n"), skill("tdd"), write("src/b.rs", "x\n")]);
//! rig.run(host, "GO");
//! assert_eq!(rig.true_verdicts(&rig.session(), "tdd"), ["src/a.rs broken", "src/b.rs kept"]);
//! rig.assert_scan_agrees();
//! ```

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::{Value, json};

use super::script::Reply;
use super::{Rig, skill_text};
use crate::support::{succeeded, text};

impl Rig {
    /// Installs the skill, and writes the rule that `src/**` needs it. The rule is not enforced.
    pub fn require_skill(&self, name: &str) {
        self.add_skill(name);
        let rule = format!("[[rule]]\npaths = ['src/**']\nskills = ['{name}']\n");
        self.write(".skill-audit.toml", rule);
    }

    /// Checks that each edit below `src/` keeps its rule exactly when the skill's text was in the
    /// request that the model answered with that edit. Returns `PATH kept` or `PATH broken` for
    /// each, sorted.
    ///
    /// The script must change each of these files only once. Possible and undone edits have no
    /// verdict, and are left out.
    #[track_caller]
    pub fn true_verdicts(&self, session: &str, skill: &str) -> Vec<String> {
        let report = self.json(&["report", session, "--json"]);
        let mut verdicts = Vec::new();
        for edit in list(&report["runs"]).iter().flat_map(|run| list(&run["edits"])) {
            let path = Path::new(edit["path"].as_str().unwrap());
            let path = text(path.strip_prefix(&self.project).unwrap_or(path));
            if !path.starts_with("src/") || edit["possible"] == true || edit["undone"] == true {
                continue;
            }
            let had_text = self.request_behind(path).to_string().contains(&skill_text(skill));
            let kept = list(&edit["breaks"]).is_empty();
            assert_eq!(kept, had_text, "{path}: kept (left), the model had {skill}\n{report:#}");
            verdicts.push(format!("{path} {}", if kept { "kept" } else { "broken" }));
        }
        verdicts.sort();
        verdicts
    }

    /// The request that the model answered with the one call that changes `path`.
    #[track_caller]
    fn request_behind(&self, path: &str) -> Value {
        let mut answered = self.model.answered();
        answered.retain(|(_, reply)| {
            matches!(reply, Reply::Call(tool, input)
                if !tool.eq_ignore_ascii_case("read") && input.to_string().contains(path))
        });
        assert_eq!(answered.len(), 1, "exactly one call must name {path}");
        answered.remove(0).0
    }

    /// Checks two things for every session. A scan into an empty log folder gives the timeline that
    /// the hooks recorded, apart from what only hooks can see. And a scan into the hooks' own
    /// folder leaves that timeline as it is.
    #[track_caller]
    pub fn assert_scan_agrees(&self) {
        let hooked = self.timelines(&self.logs);
        assert!(!hooked.is_empty(), "the hooks recorded nothing");
        let empty = tempfile::tempdir_in(&self.home).unwrap();
        for (dir, name) in [(empty.path(), "an empty folder"), (&self.logs, "the hooks' folder")] {
            let scanned = self.json_in(dir, &["scan", "--json"]);
            assert_eq!(scanned["problems"], json!([]));
            let found = self.timelines(dir);
            let only = |these: &[String], those: &[String]| {
                let missing = these.iter().filter(|line| !those.contains(line));
                missing.map(|line| format!("  {line}\n")).collect::<String>()
            };
            assert!(
                found == hooked,
                "a scan into {name} gives {} facts, the hooks {}\nonly the hooks:\n{}only the scan:\n{}",
                found.len(),
                hooked.len(),
                only(&hooked, &found),
                only(&found, &hooked),
            );
            if dir == self.logs {
                assert_eq!([&scanned["skills"], &scanned["edits"]], [0, 0]);
            }
        }
    }

    /// One line for each run, direct edit, subagent, compaction, rewind and fork in a log folder.
    /// They are sorted and have no times, since a hook runs a little later than its row is written.
    fn timelines(&self, dir: &Path) -> Vec<String> {
        let mut facts = Vec::new();
        for session in list(&self.json_in(dir, &["list", "--json"])) {
            let id = session["session"].as_str().unwrap();
            let report = self.json_in(dir, &["report", id, "--json"]);
            let mut note = |kind: &str, fact: &Value| {
                let mut fact = fact.as_object().unwrap().clone();
                fact.retain(|key, _| !["ts", "edits", "line", "branch"].contains(&key.as_str()));
                facts.push(format!("{id} {kind} {}", Value::from(fact)));
            };
            for run in list(&report["runs"]) {
                if run["skill"].is_string() {
                    note("run", run);
                }
                for edit in list(&run["edits"]).iter().filter(|edit| edit["inferred"] != true) {
                    note(&format!("edit under {}", run["skill"]), edit);
                }
            }
            for key in ["subagents", "context"] {
                list(&report[key]).iter().for_each(|fact| note(key, fact));
            }
        }
        facts.sort();
        facts
    }

    fn json_in(&self, dir: &Path, args: &[&str]) -> Value {
        let output = self.command(args).env("SKILL_AUDIT_DIR", dir).output().unwrap();
        serde_json::from_str(&succeeded(output)).unwrap()
    }

    /// The names of all tools that the host offered the model so far. A tool in one of Codex's
    /// namespaces is `namespace.tool`. Those that its code mode offers to JavaScript are included.
    pub fn offered_tools(&self) -> BTreeSet<String> {
        let mut names = BTreeSet::new();
        for request in self.requests() {
            // In code mode, the tools are in one of the conversation's items.
            for holder in [&request].into_iter().chain(list(&request["input"])) {
                list(&holder["tools"]).iter().for_each(|tool| add_names(tool, "", &mut names));
            }
        }
        names
    }
}

fn add_names(tool: &Value, prefix: &str, names: &mut BTreeSet<String>) {
    let name = [&tool["name"], &tool["function"]["name"], &tool["custom"]["name"], &tool["type"]];
    let name = name.into_iter().find_map(Value::as_str).unwrap();
    if tool["type"] == "namespace" {
        let prefix = if name == "functions" { String::new() } else { format!("{name}.") };
        return list(&tool["tools"]).iter().for_each(|tool| add_names(tool, &prefix, names));
    }
    names.insert(format!("{prefix}{name}"));
    let description = tool["description"].as_str().unwrap_or_default();
    let declared = description.split("declare const tools: { ").skip(1);
    names.extend(declared.filter_map(|rest| Some(rest.split_once('(')?.0.replacen("__", ".", 1))));
}

/// The items of an array; none if the key is absent.
fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
