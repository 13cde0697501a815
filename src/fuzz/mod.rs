//! Each reader that we wrote, as a function that panics if any bytes make it misbehave.
//!
//! `scripts/fuzz` drives them with libFuzzer; `cargo test` runs their seeds.

#![allow(clippy::unwrap_used)]

mod evidence;
mod readers;

use std::fs;
use std::path::{Path, PathBuf};

use crate::settings::Settings;

/// A reader, and inputs to start from.
pub struct Target {
    /// What `scripts/fuzz` calls it.
    pub name: &'static str,
    read: fn(&[u8], &Scratch),
    /// Sound inputs, and those that once failed.
    pub seeds: fn() -> Vec<Vec<u8>>,
}

/// Every target.
pub const TARGETS: &[Target] = &[
    Target { name: "payload", read: readers::payload, seeds: payloads },
    Target { name: "patch", read: readers::patch, seeds: || files("fuzz/patch") },
    Target { name: "log", read: readers::log, seeds: || files("logs") },
    Target { name: "transcript", read: readers::transcript, seeds: transcripts },
    Target { name: "shell", read: readers::shell, seeds: || lines("guard") },
    Target { name: "token", read: readers::token, seeds: || vec![readers::signed_json()] },
    Target { name: "state", read: readers::state, seeds: || lines("fuzz/state") },
    Target { name: "typed", read: readers::typed, seeds: || files("fuzz/typed") },
    Target { name: "handoff", read: readers::handoff, seeds: || lines("handoff") },
    Target { name: "runner", read: evidence::runner, seeds: evidence::runs },
    Target { name: "steps", read: evidence::steps, seeds: evidence::steps_files },
    Target { name: "trailer", read: evidence::trailer, seeds: || files("fuzz/trailer") },
];

impl Target {
    /// Reads one input, with an empty folder of its own as the home.
    pub fn run(&self, input: &[u8]) {
        let home = tempfile::tempdir().unwrap();
        let settings = Settings::from_environment(vec![("HOME".into(), home.path().into())]);
        (self.read)(input, &Scratch { settings });
    }
}

struct Scratch {
    settings: Settings,
}

impl Scratch {
    fn write(&self, path: impl AsRef<Path>, bytes: &[u8]) -> PathBuf {
        let path = self.settings.home.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, bytes).unwrap();
        path
    }
}

fn payloads() -> Vec<Vec<u8>> {
    [lines("hosts"), lines("fuzz/payload")].concat()
}

fn transcripts() -> Vec<Vec<u8>> {
    [files("history"), files("fuzz/transcript")].concat()
}

/// The files below a folder of the fixtures.
fn files(folder: &str) -> Vec<Vec<u8>> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(folder);
    let found = ignore::Walk::new(folder).map(|entry| entry.unwrap().into_path());
    found.filter(|path| path.is_file()).map(|path| fs::read(path).unwrap()).collect()
}

fn lines(folder: &str) -> Vec<Vec<u8>> {
    let text = String::from_utf8(files(folder).join(&b'\n')).unwrap();
    text.lines().map(|line| line.replace('⏎', "\n").into_bytes()).collect()
}

#[test]
fn every_reader_takes_its_seeds() {
    for target in TARGETS {
        let seeds = (target.seeds)();
        assert!(!seeds.is_empty(), "{}", target.name);
        seeds.iter().for_each(|seed| target.run(seed));
    }
}

#[test]
fn the_seeds_reach_every_hosts_readers() {
    use crate::hosts::{self, transcripts};
    let home = tempfile::tempdir().unwrap();
    let settings = Settings::from_environment(vec![("HOME".into(), home.path().into())]);
    let (file, mut steps) = (home.path().join("t.jsonl"), Vec::new());
    for seed in self::transcripts() {
        fs::write(&file, seed).unwrap();
        let found = transcripts::named(&file, &mut Vec::new()).unwrap_or_default();
        steps.extend(transcripts::read(&Vec::from_iter(&found), &settings).steps);
    }
    let has_edit = |step: &crate::action::Step| format!("{step:?}").contains("FileEdit");
    for host in hosts::profiles().filter(|it| it.title != "Test Host").map(|it| it.host) {
        assert!(steps.iter().any(|it| it.step.host == host && has_edit(&it.step)), "{host:?}");
        let parse = |payload: Vec<u8>| hosts::parse(host, &payload, &settings).ok()?;
        assert!(payloads().into_iter().filter_map(parse).any(|it| has_edit(&it)), "{host:?}");
    }
}
