//! A made-up host that exists only in unit tests. It shows that one folder and one line in the
//! registry are enough to pass the contract, and it is the smallest example to start a host from.

use std::path::{Path, PathBuf};

use anyhow::Result;
use include_dir::{Dir, DirEntry, File};
use serde::Deserialize;
use serde_json::json;

use super::adapter::Adapter;
use super::shared::install::bundle::{self, Bundle};
use super::shared::install::{Installer, Problem, Setup};
use super::shared::lines;
use super::shared::profile::Profile;
use super::shared::samples::{Samples, write};
use super::shared::skills::{InstalledSkill, declared_name, nested};
use super::shared::transcript::{Format, PastStep};
use crate::action::{Action, Call, FileEdit, Intent, Outcome, Reply, Step};
use crate::host::Host;
use crate::settings::Settings;
use crate::store::files;

const HOOKS_FILE: &str = ".testhost/hooks";
const PAYLOADS: &str = r#"{"session_id":"s","hook_event_name":"Prompt","text":"go"}
{"session_id":"s","hook_event_name":"PostToolUse","text":"a.rs"}"#;

static PROFILE: Profile = Profile {
    host: Host::new("testhost"),
    title: "Test Host",
    full_title: "Test Host",
    tried_versions: &["1.0"],
    transcripts: &[&TRANSCRIPT],
    plugin: Dir::new("", &[DirEntry::File(File::new("hook.md", b"{{skill-audit}} hook testhost"))]),
    ..Profile::DEFAULT
};

/// Its transcript is a copy of its payloads.
static TRANSCRIPT: Format = Format {
    folders: |settings, _| vec![settings.home.join(".testhost")],
    has_name: |name| name.ends_with(".log"),
    read: |files, _, reading| {
        reading.each(files, |path, steps| {
            Ok(lines::each(path, |row| read(row).map(|step| steps.push(step)).is_ok())?)
        });
    },
    ..Format::DEFAULT
};

fn read(payload: &[u8]) -> Result<PastStep> {
    #[derive(Deserialize)]
    struct Payload {
        session_id: String,
        hook_event_name: String,
        text: String,
    }
    let Payload { session_id, hook_event_name, text } = serde_json::from_slice(payload)?;
    let intent = Intent::Edit(vec![FileEdit { path: text.clone().into(), ..FileEdit::default() }]);
    let call = Call { id: None, tool: "save".into(), intent };
    Ok(PastStep::new(PROFILE.host, &session_id, "/", 0).with(match &*hook_event_name {
        "PreToolUse" => Action::Before(call),
        "PostToolUse" => Action::After(call, Outcome::ran(true)),
        _ => Action::Prompt { text },
    }))
}

pub struct TestHost;

impl Adapter for TestHost {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn parse(&self, payload: &[u8], _: &Settings) -> Result<Option<Step>> {
        Ok(Some(read(payload)?.step))
    }

    fn reply(&self, reply: &Reply, _payload: &[u8]) -> String {
        json!({"no": reply.deny}).to_string()
    }

    fn is_scratch(&self, _: &Path, _: &Settings) -> bool {
        false
    }

    fn skills(&self, dir: &Path, _: &Settings) -> Vec<InstalledSkill> {
        let files = nested(&dir.join(".testhost/skills"));
        files.map(|file| InstalledSkill { name: declared_name(&file), file }).collect()
    }

    fn registration_files(&self, _: &Path, settings: &Settings) -> Vec<PathBuf> {
        vec![settings.home.join(HOOKS_FILE)]
    }

    fn samples(&self) -> Samples {
        Samples {
            payloads: PAYLOADS,
            before_edit: |file| json!({"session_id": "s", "hook_event_name": "PreToolUse", "text": file}),
            deny_reason: "/no",
            write_transcript: |home| write(&home.join(".testhost/s.log"), PAYLOADS),
            skill_folder: ".testhost/skills",
            registration_file: HOOKS_FILE,
        }
    }
}

impl Installer for TestHost {
    fn install(&self, setup: &Setup<'_>, bundle: &Bundle) -> Result<()> {
        bundle.unpack()?;
        bundle::replace(&setup.settings.home.join(HOOKS_FILE), setup.plugin())
    }

    fn uninstall(&self, setup: &Setup<'_>) -> Result<bool> {
        files::remove(&setup.settings.home.join(HOOKS_FILE))
    }

    fn is_registered(&self, setup: &Setup<'_>) -> Result<bool> {
        Ok(setup.settings.home.join(HOOKS_FILE).exists())
    }

    fn problems(&self, _: &Setup<'_>, _: &Path) -> Result<Vec<Problem>> {
        Ok(Vec::new())
    }

    fn duplicate_loggers(&self, _: &Setup<'_>) -> Vec<Problem> {
        Vec::new()
    }
}
