//! What a run of opencode cost.

use anyhow::Result;

use super::transcript::{Database, database_file};
use crate::settings::Settings;

/// The tokens and money that model steps used. `input` excludes cache reads, and `output` excludes
/// reasoning.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize)]
pub struct Usage {
    pub input: u64,
    pub output: u64,
    pub reasoning: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub total: u64,
    /// In US dollars.
    #[serde(skip)]
    pub cost: f64,
}

impl Usage {
    pub(super) fn of(tokens: &serde_json::Value, cost: f64) -> Self {
        let count = |pointer| tokens.pointer(pointer).and_then(serde_json::Value::as_u64);
        let parts = ["/input", "/output", "/reasoning", "/cache/read", "/cache/write"];
        let usage = Usage::from_parts(parts.map(|part| count(part).unwrap_or(0)), cost);
        Usage { total: count("/total").unwrap_or(usage.total), ..usage }
    }

    fn from_parts(parts: [u64; 5], cost: f64) -> Self {
        let [input, output, reasoning, cache_read, cache_write] = parts;
        let total = parts.into_iter().fold(0, u64::saturating_add);
        Usage { input, output, reasoning, cache_read, cache_write, total, cost }
    }

    pub fn add(&mut self, more: Usage) {
        self.input = self.input.saturating_add(more.input);
        self.output = self.output.saturating_add(more.output);
        self.reasoning = self.reasoning.saturating_add(more.reasoning);
        self.cache_read = self.cache_read.saturating_add(more.cache_read);
        self.cache_write = self.cache_write.saturating_add(more.cache_write);
        self.total = self.total.saturating_add(more.total);
        self.cost += more.cost;
    }

    /// What a subagent's session and those below it used, which the stream leaves out.
    pub fn of_subagent(session: &str, settings: &Settings) -> Result<Self> {
        let database = Database::open(&database_file(settings))?;
        let table = database.table_of(session);
        let query = format!(
            "WITH RECURSIVE tree(id) AS (
                SELECT ?1 UNION SELECT {table}.id FROM {table} JOIN tree ON parent_id = tree.id)
            SELECT sum(tokens_input), sum(tokens_output), sum(tokens_reasoning),
                sum(tokens_cache_read), sum(tokens_cache_write), sum(cost)
            FROM {table} WHERE id IN tree"
        );
        Ok(database.connection.query_row(&query, [session], |row| {
            let count = |column: usize| row.get(column).map(i64::unsigned_abs);
            let parts = [count(0)?, count(1)?, count(2)?, count(3)?, count(4)?];
            Ok(Usage::from_parts(parts, row.get(5)?))
        })?)
    }
}
