//! Keeps the user's settings as they were while the host's plugin commands run.
//!
//! Those commands write the whole file anew. They drop each permission rule that this version of
//! the host does not understand, and they change the layout.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use jsonc_parser::cst::CstInputValue;
use serde_json::Value;

use crate::hosts::shared::config::{edited, read_json};
use crate::hosts::shared::install::bundle::replace;

/// One key of an object at the top of the settings, such as a plugin's id in `enabledPlugins`.
pub type Entry<'e> = (&'e str, &'e str);

/// Runs `command`. Of what it changes in `files`, only the changes to `entries` stay.
pub fn keeping(
    files: &[PathBuf],
    entries: &[Entry<'_>],
    command: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let before: Vec<_> = files.iter().map(|file| fs::read_to_string(file).ok()).collect();
    let ran = command();
    for (file, before) in files.iter().zip(before) {
        let Some(before) = before else { continue };
        if fs::read(file).is_ok_and(|after| after != before.as_bytes()) {
            let text = with_entries(&before, &read_json(file)?, entries);
            replace(file, text.with_context(|| format!("cannot restore {}", file.display()))?)?;
        }
    }
    ran
}

/// The text `before`, with these entries as they are in `after`.
fn with_entries(before: &str, after: &Value, entries: &[Entry<'_>]) -> Result<String> {
    edited(before, |top| {
        for &(section, key) in entries {
            let old = top.object_value(section).and_then(|section| section.get(key));
            match (old, after[section].get(key)) {
                (None, None) => {}
                (None, Some(value)) => {
                    drop(top.object_value_or_set(section).append(key, input(value)))
                }
                (Some(old), Some(value)) => old.set_value(input(value)),
                (Some(old), None) => {
                    old.remove();
                    let is_empty =
                        top.object_value(section).is_some_and(|it| it.properties().is_empty());
                    top.get(section).filter(|_| is_empty).into_iter().for_each(|it| it.remove());
                }
            }
        }
    })
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(value) => CstInputValue::Bool(*value),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => {
            CstInputValue::Object(fields.iter().map(|(key, it)| (key.clone(), input(it))).collect())
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_our_entry_comes_and_goes() {
        let entries = [("plugins", "ours")];
        for before in [
            "\u{feff}{\r\n\t\"deny\": [\"bash(rm:*)\"]\r\n}\r\n",
            "{\n  \"plugins\": {\n    \"theirs\": false\n  },\n  \"n\": 1.0\n}\n",
        ] {
            let added =
                with_entries(before, &json!({"plugins": {"ours": true}}), &entries).unwrap();
            let parsed: Value = serde_json::from_str(added.trim_start_matches('\u{feff}')).unwrap();
            assert_eq!(parsed["plugins"]["ours"], true);
            assert_eq!(with_entries(&added, &json!({"plugins": {}}), &entries).unwrap(), before);
        }
    }
}
