//! One row of a transcript, with the fields of all the types that we read.

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::event::Millis;
use crate::hosts::shared::transcript::time;
use crate::text::Text;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound = "'de: 'a")]
pub struct Row<'a> {
    timestamp: Text<'a>,
    #[serde(default)]
    pub id: Text<'a>,
    #[serde(default)]
    pub agent_id: Text<'a>,
    pub data: Data<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a")]
pub struct Data<'a> {
    pub session_id: Text<'a>,
    pub context: Option<Box<Data<'a>>>,
    pub cwd: Text<'a>,
    pub branch: Text<'a>,
    /// What a hook was given.
    pub input: Option<Box<Data<'a>>>,
    pub timestamp: Option<Millis>,
    pub content: Text<'a>,
    pub content_length: u32,
    pub transformed_content: Text<'a>,
    pub source: Text<'a>,
    pub name: Text<'a>,
    pub trigger: Text<'a>,
    pub tool_requests: Vec<serde::de::IgnoredAny>,
    pub tool_call_id: Text<'a>,
    pub tool_name: Text<'a>,
    pub arguments: Option<&'a RawValue>,
    pub success: Option<bool>,
    pub result: Option<Box<Data<'a>>>,
    pub detailed_content: Text<'a>,
    pub agent_description: Text<'a>,
    pub parent_id: Text<'a>,
    pub info_type: Text<'a>,
    pub message: Text<'a>,
}

impl<'a> Row<'a> {
    /// With its time.
    pub fn parse(row: &'a [u8]) -> Option<(Self, Millis)> {
        let row: Row = serde_json::from_slice(row).ok()?;
        time(&row.timestamp).map(|at| (row, at))
    }
}

/// A row's type. Copilot writes it first, so most rows need not be parsed.
pub fn kind(row: &[u8]) -> Option<&str> {
    #[derive(Deserialize)]
    struct Typed<'a> {
        r#type: &'a str,
    }
    match row.strip_prefix(b"{\"type\":\"") {
        Some(rest) => str::from_utf8(&rest[..memchr::memchr(b'"', rest)?]).ok(),
        None => serde_json::from_slice::<Typed>(row).ok().map(|row| row.r#type),
    }
}
