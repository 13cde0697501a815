//! The plugins that are embedded in the binary. Unpacking puts the binary's absolute path into
//! them.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use include_dir::{Dir, DirEntry};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Feature, Setup};
use crate::project::resolve;
use crate::store::files::{remove, replace_with};

/// How the `hooks.json` in the repository starts the binary. `install` replaces this with the path.
pub const LAUNCH: &str = "command -v skill-audit >/dev/null && exec skill-audit";
pub const RECEIPT: &str = "installed.json";
/// The folder of the plugin itself, within what is unpacked.
pub const PLUGIN: &str = "plugin";

/// What an install was made with.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Receipt {
    pub binary: String,
    pub features: Vec<Feature>,
    pub project: Option<String>,
}

impl Receipt {
    pub fn read(dir: &Path) -> Option<Receipt> {
        serde_json::from_slice(&fs::read(dir.join(RECEIPT)).ok()?).ok()
    }
}

/// The files of one host's plugin, by their paths within the setup's folder.
pub struct Bundle {
    dir: PathBuf,
    files: BTreeMap<PathBuf, String>,
}

impl Bundle {
    pub fn new(setup: &Setup<'_>, receipt: Receipt) -> Self {
        let (source, manifest) = (&setup.profile.plugin, setup.profile.marketplace_file);
        let mut bundle = Bundle { dir: setup.dir(), files: BTreeMap::new() };
        let overlays = receipt.features.iter().map(|feature| format!("with/{}", feature.name()));
        for layer in [source].into_iter().chain(overlays.filter_map(|dir| source.get_dir(dir))) {
            bundle.add(layer, layer.path(), &receipt.binary);
        }
        let marketplace = json!({
            "name": setup.marketplace(),
            "owner": {"name": "skill-audit install"},
            "plugins": [{"name": "skill-audit", "source": format!("./{PLUGIN}")}],
        });
        bundle.files.extend(manifest.map(|path| (path.into(), format!("{marketplace:#}\n"))));
        bundle.files.insert(RECEIPT.into(), format!("{:#}\n", json!(receipt)));
        bundle
    }

    fn add(&mut self, dir: &Dir<'_>, root: &Path, binary: &str) {
        for entry in dir.entries() {
            let path = entry.path().strip_prefix(root).unwrap_or(entry.path());
            match entry {
                _ if is_for_development(path) => {}
                DirEntry::Dir(dir) => self.add(dir, root, binary),
                DirEntry::File(file) => {
                    let text =
                        with_binary_path(path, &String::from_utf8_lossy(file.contents()), binary);
                    self.files.insert(Path::new(PLUGIN).join(path), text);
                }
            }
        }
    }

    /// Whether a copy of the plugin in `dir` is just what `unpack` would write.
    pub fn matches(&self, dir: &Path) -> bool {
        self.files.iter().all(|(path, text)| match path.strip_prefix(PLUGIN) {
            Ok(path) => fs::read_to_string(dir.join(path)).is_ok_and(|found| found == *text),
            Err(_) => true,
        })
    }

    /// Brings the folder up to date file by file, so that a running host never misses one.
    pub fn unpack(&self) -> Result<()> {
        for (path, text) in &self.files {
            replace(&self.dir.join(path), text)?;
        }
        let found = ignore::WalkBuilder::new(&self.dir).standard_filters(false).build();
        for entry in found.flatten().collect::<Vec<_>>() {
            let path = entry.path().strip_prefix(&self.dir)?;
            if !self.files.keys().any(|kept| kept.starts_with(path)) {
                remove(entry.path())?;
            }
        }
        Ok(())
    }
}

fn is_for_development(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    path == Path::new("with")
        || name.contains(".test.")
        || matches!(&*name, "node_modules" | "types" | "tsconfig.json" | ".DS_Store")
}

/// A file's text with the binary's path in place of its bare name.
fn with_binary_path(path: &Path, text: &str, binary: &str) -> String {
    let word = quoted(binary);
    match path.extension().and_then(|extension| extension.to_str()) {
        Some("md") => text.replace("{{skill-audit}}", &word),
        Some("json") => {
            let launch = Value::from(format!("[ -x {word} ] && exec {word}")).to_string();
            text.replace(LAUNCH, &launch[1..launch.len() - 1])
        }
        Some("ts" | "tsx") => {
            text.replace(r#"BINARY = "skill-audit""#, &format!("BINARY = {}", json!(binary)))
        }
        _ => text.to_owned(),
    }
}

/// Text as one word of a shell command.
pub fn quoted(text: &str) -> String {
    shlex::Quoter::new().allow_nul(true).quote(text).unwrap_or_default().into_owned()
}

/// Gives a file this content in one step. It keeps its mode, and a symlink to it stays one.
pub fn replace(file: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    if fs::read(file).is_ok_and(|found| found == content.as_ref()) {
        return Ok(());
    }
    let as_before = |fresh: &File| match fs::metadata(file) {
        Ok(found) => fresh.set_permissions(found.permissions()).and_then(|()| fresh.sync_all()),
        Err(_) => Ok(()),
    };
    // The target of a link may not exist yet.
    let target = fs::read_link(file).map_or(file.to_owned(), |target| file.with_file_name(target));
    replace_with(&resolve(&target), content.as_ref(), as_before)
        .with_context(|| format!("cannot write {}", file.display()))
}
