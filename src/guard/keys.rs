//! The private files under `~/.kanoniv`: the root key, and a key for each agent's name.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use ed25519_dalek::SigningKey;
use jiff::Timestamp;
use serde_json::{Map, Value, json};

use super::token::{did, from_base64, to_base64};
use crate::error::hinted;
use crate::handwritten::read_typed;
use crate::project::resolve;
use crate::settings::Settings;
use crate::store::files::{open_private, replace_with};

pub fn folder(settings: &Settings) -> PathBuf {
    settings.home.join(".kanoniv")
}

/// Locks the folder against our other commands, until the returned file is dropped.
pub fn lock(settings: &Settings) -> Result<File> {
    let path = folder(settings).join(".lock");
    let locked = open_private(&path, File::options().append(true))
        .and_then(|(file, _)| file.lock().map(|()| file));
    locked.with_context(|| format!("cannot lock {}", path.display()))
}

/// The user's root key, if there is one.
pub fn root(settings: &Settings) -> Result<Option<SigningKey>> {
    let path = folder(settings).join("root.key");
    let Some(file) = read_object(&path)? else { return Ok(None) };
    seed(file.get("private_key")).map(Some).ok_or_else(|| damaged(&path))
}

/// The root key, made on first use. Call it under the [`lock`].
pub fn root_or_new(settings: &Settings) -> Result<SigningKey> {
    if let Some(key) = root(settings)? {
        return Ok(key);
    }
    let key = SigningKey::from_bytes(&random()?);
    let file = record(&key, hex::encode(key.as_bytes()));
    write_private(&folder(settings).join("root.key"), &format!("{file:#}"))?;
    Ok(key)
}

/// The key of a name, made on first use. Call it under the [`lock`].
pub fn agent(name: &str, settings: &Settings) -> Result<SigningKey> {
    let path = folder(settings).join("agents.json");
    let mut agents = read_object(&path)?.unwrap_or_default();
    if let Some(known) = agents.get(name) {
        return seed(known.get("private_key")).ok_or_else(|| damaged(&path));
    }
    let key = SigningKey::from_bytes(&random()?);
    agents.insert(name.to_owned(), record(&key, to_base64(key.as_bytes())));
    write_private(&path, &format!("{:#}", Value::Object(agents)))?;
    Ok(key)
}

pub fn random<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map_err(|error| anyhow!("no random numbers: {error}"))?;
    Ok(bytes)
}

/// Replaces a file in one step, for this user only, so that no reader sees half of it.
pub fn write_private(path: &Path, text: &str) -> Result<()> {
    replace_with(&resolve(path), text.as_bytes(), File::sync_all)
        .with_context(|| format!("cannot write {}", path.display()))
}

fn record(key: &SigningKey, private: String) -> Value {
    json!({
        "did": did(&key.verifying_key()),
        "public_key": hex::encode(key.verifying_key().as_bytes()),
        "private_key": private,
        "created_at": format!("{:.6}", Timestamp::now()).replace('Z', "+00:00"),
    })
}

fn seed(text: Option<&Value>) -> Option<SigningKey> {
    let text = text?.as_str()?.trim();
    let bytes = hex::decode(text).ok().or_else(|| from_base64(text))?;
    Some(SigningKey::from_bytes(&bytes.try_into().ok()?))
}

fn read_object(path: &Path) -> Result<Option<Map<String, Value>>> {
    let text = read_typed(path).with_context(|| format!("cannot read {}", path.display()))?;
    text.map(|text| serde_json::from_str(&text).map_err(|_| damaged(path))).transpose()
}

fn damaged(path: &Path) -> anyhow::Error {
    hinted(
        format!("{} is damaged", path.display()),
        "restore it, or move it away to start over with new keys",
    )
}
