//! Reads the JSON that hosts send and store.

use anyhow::{Context, Result, anyhow};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

pub fn parse_payload<'a, T: Deserialize<'a>>(payload: &'a [u8]) -> Result<T> {
    serde_json::from_slice(payload).map_err(without_text).context("the payload is not valid")
}

/// The arguments of a call. Absent ones read as `{}`.
pub fn arguments<'a, T: Deserialize<'a>>(tool: &str, given: Option<&'a RawValue>) -> Result<T> {
    let parsed = serde_json::from_str(given.map_or("{}", RawValue::get)).map_err(without_text);
    parsed.with_context(|| format!("the arguments of {tool} are not valid"))
}

/// serde quotes a string that it did not expect. That may be a command or its output, and the
/// errors of hooks are stored.
fn without_text(error: serde_json::Error) -> anyhow::Error {
    let message = error.to_string();
    match message.split_once(" \"").zip(message.rsplit_once("\", expected ")) {
        Some(((before, _), (_, after))) => anyhow!("{before}, expected {after}"),
        None => error.into(),
    }
}

/// The value, or the default if it is absent or has another shape.
pub fn or_default<'a, T: Deserialize<'a> + Default>(value: Option<&'a RawValue>) -> T {
    value.and_then(|value| serde_json::from_str(value.get()).ok()).unwrap_or_default()
}

/// The items of a list. Any other value has none.
pub fn items(list: &Value) -> std::slice::Iter<'_, Value> {
    list.as_array().map_or(&[][..], Vec::as_slice).iter()
}

/// The strings in a list.
pub fn strings(list: &Value) -> impl Iterator<Item = &str> {
    items(list).filter_map(Value::as_str)
}
