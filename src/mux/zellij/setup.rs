//! Puts the plugin and its layout in place, and says what to add to zellij's configuration.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

use crate::error::hinted;
use crate::hosts::install::binary;
use crate::hosts::install::bundle::replace;
use crate::settings::Settings;
use crate::store::files;

// These two are symlinks to the files in integrations/zellij, a folder that cargo leaves out of this package.
const LAYOUT: &str = include_str!("layout.kdl");
const KEYS: &str = include_str!("keys.kdl");

/// The plugin itself in a release binary, and otherwise empty. `build.rs` writes the file.
static EMBEDDED: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/zellij.wasm"));

/// The plugin's name as it is built and released.
const BUILT: &str = "skill-audit-zellij.wasm";
const VARIABLE: &str = "SKILL_AUDIT_ZELLIJ_WASM";

fn folder(settings: &Settings) -> PathBuf {
    settings.plugin_dir().join("zellij")
}

fn plugin(settings: &Settings) -> PathBuf {
    folder(settings).join("skill-audit.wasm")
}

/// The plugin, if `install zellij` has put it in place.
pub fn installed(settings: &Settings) -> Option<PathBuf> {
    Some(plugin(settings)).filter(|wasm| wasm.is_file())
}

/// Returns the text to print.
pub fn install(settings: &Settings) -> Result<String> {
    let wasm = wasm(settings)?;
    let (plugin, layout) = (plugin(settings), folder(settings).join("skill-audit.kdl"));
    let binary = binary(settings)?;
    let own_layout = LAYOUT
        .replace("\"file:~/.local/share/skill-audit/zellij/skill-audit.wasm\"", &kdl(&url(&plugin)))
        .replace("binary \"skill-audit\"", &format!("binary {}", kdl(&encoded(&binary))));
    let keys = KEYS.replace("Run \"skill-audit\"", &format!("Run {}", kdl(&binary)));
    replace(&plugin, &wasm)?;
    replace(&layout, own_layout.as_bytes())?;
    let layout = layout.to_string_lossy();
    Ok(format!(
        "zellij: installed the plugin as {}\n\n\
         To toggle the pane with Alt-a, add this to zellij's config.kdl. If that has a keybinds\n\
         block already, add only what is inside this one to it.\n\n{keys}\n\
         To start every tab with the pane, add this too.\n\ndefault_layout {}\n",
        plugin.display(),
        kdl(&layout),
    ))
}

/// Returns the text to print.
pub fn uninstall(settings: &Settings) -> Result<String> {
    if !files::remove(&folder(settings))? {
        return Ok("zellij: not installed\n".into());
    }
    // It stays if a host's plugin is in it.
    let _ = fs::remove_dir(settings.plugin_dir());
    Ok("zellij: removed; take any default_layout line for it out of config.kdl\n".into())
}

/// The plugin to install: the file that the variable names, or else the one that came in or with
/// this program, or else the one that is installed already.
fn wasm(settings: &Settings) -> Result<Vec<u8>> {
    let named = settings.path_var(VARIABLE);
    if named.is_none() && !EMBEDDED.is_empty() {
        return Ok(EMBEDDED.to_vec());
    }
    let program = binary::running()?;
    let places =
        ["", "../share/skill-audit/"].map(|dir| program.with_file_name(dir.to_owned() + BUILT));
    let source = named
        .or_else(|| places.into_iter().find(|wasm| wasm.is_file()))
        .or_else(|| installed(settings))
        .ok_or_else(|| {
            hinted(format!("there is no {BUILT} beside this program"), how_to_get_it())
        })?;
    let wasm = fs::read(&source).with_context(|| format!("cannot read {}", source.display()))?;
    if !wasm.starts_with(b"\0asm") {
        return Err(hinted(format!("{} is not a wasm file", source.display()), how_to_get_it()));
    }
    Ok(wasm)
}

fn how_to_get_it() -> String {
    format!(
        "take {BUILT} from the release of version {}, or build it with \
         integrations/zellij/build.sh in the source; then set {VARIABLE} to its path",
        env!("CARGO_PKG_VERSION")
    )
}

pub fn url(wasm: &Path) -> String {
    format!("file:{}", encoded(&wasm.to_string_lossy()))
}

/// Percent-encodes what is special in a URL's path, a `--configuration` value or a KDL string.
pub fn encoded(text: &str) -> String {
    const SPECIAL: &AsciiSet = &CONTROLS.add(b'%').add(b',').add(b'#').add(b'?').add(b'\\');
    utf8_percent_encode(text, SPECIAL).to_string()
}

/// A KDL string, which escapes quotes and backslashes as JSON does.
fn kdl(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}
