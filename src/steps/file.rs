//! Reads `[[step]]` tables, which rules files, `steps.toml` and the profiles share.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;
use toml::{Spanned, Value};

use super::pattern::{Pattern, Patterns};
use super::{Asks, Step};
use crate::event::{same_skill, typed_name};
use crate::handwritten::{line_at, toml_problem};

const KEYS: [&str; 10] =
    ["name", "skill", "need", "before", "since", "when", "unless", "never", "until", "enforce"];

/// One `[[step]]`, as it is written.
pub type Table = Spanned<BTreeMap<Spanned<String>, Spanned<Value>>>;

/// A cause, and its byte offset in the file.
type Mistake = (usize, String);

/// Reads the steps file of the skill with this name. The error starts with the line of the mistake.
pub fn parse(text: &str, skill: &str) -> Result<Vec<Arc<Step>>, String> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct File {
        #[serde(default)]
        step: Vec<Table>,
    }
    let file: File = toml::from_str(text).map_err(|error| toml_problem(text, &error))?;
    read(&file.step, Some(skill))
        .map_err(|(at, cause)| format!("line {}: {cause}", line_at(text, at)))
}

/// `owner` is the skill whose file it is; `None` for a project's rules file.
pub fn read(tables: &[Table], owner: Option<&str>) -> Result<Vec<Arc<Step>>, Mistake> {
    let mut steps: Vec<Arc<Step>> = Vec::new();
    for table in tables {
        let step = step(table, owner)?;
        if steps
            .iter()
            .any(|other| other.skill == step.skill && other.name.eq_ignore_ascii_case(&step.name))
        {
            return Err((
                table.span().start,
                format!("there is another step named {:?}", step.name),
            ));
        }
        steps.push(Arc::new(step));
    }
    Ok(steps)
}

fn step(table: &Table, owner: Option<&str>) -> Result<Step, Mistake> {
    let (start, fields) = (table.span().start, table.as_ref());
    if let Some(key) = fields.keys().find(|key| !KEYS.contains(&key.as_ref().as_str())) {
        return Err((
            key.span().start,
            format!("{:?} is no key of a step{}", key.as_ref(), nearest(key.as_ref(), &KEYS)),
        ));
    }
    let wrong = |key: &str, cause: &str| {
        (fields.get(key).map_or(start, |value| value.span().start), cause.to_owned())
    };
    let text = |key: &str| match fields.get(key).map(Spanned::as_ref) {
        Some(Value::String(text)) if !text.trim().is_empty() => Ok(Some(text.trim().to_owned())),
        Some(_) => Err(wrong(key, &format!("{key} must be text in quotes"))),
        None => Ok(None),
    };
    let patterns = |key: &str| -> Result<Patterns, Mistake> {
        let values = match fields.get(key).map(Spanned::as_ref) {
            Some(Value::Array(values)) if !values.is_empty() => &values[..],
            Some(value) => std::slice::from_ref(value),
            None => &[],
        };
        let parse = |value: &Value| {
            Pattern::parse(value.as_str().ok_or("write an event in quotes, or a list of them")?)
        };
        values
            .iter()
            .map(parse)
            .collect::<Result<_, _>>()
            .map(Patterns)
            .map_err(|cause| wrong(key, &format!("{key}: {cause}")))
    };
    let stray = |keys: &[&str], main: &str| match keys.iter().find(|key| fields.contains_key(**key))
    {
        Some(key) => Err(wrong(key, &format!("{key} does not go with {main}"))),
        None => Ok(()),
    };

    let asks = if fields.contains_key("need") {
        stray(&["never", "until"], "need")?;
        let before = Some(patterns("before")?).filter(|before| !before.is_empty());
        Asks::Need {
            need: patterns("need")?,
            before: before.unwrap_or(Patterns(vec![Pattern::Stop])),
            since: patterns("since")?,
        }
    } else if fields.contains_key("never") {
        stray(&["before", "since"], "never")?;
        Asks::Never { never: patterns("never")?, until: patterns("until")? }
    } else {
        return Err((start, "a step needs either need or never".into()));
    };
    if !fields.contains_key("when") {
        stray(&["unless"], "a step that has no when")?;
    }
    let enforce = match (fields.get("enforce").map(Spanned::as_ref), owner) {
        (None, _) => false,
        (Some(_), Some(_)) => {
            return Err(wrong("enforce", "only a project's .skill-audit.toml can enforce a step"));
        }
        (Some(value), None) => {
            value.as_bool().ok_or_else(|| wrong("enforce", "enforce must be true or false"))?
        }
    };
    let skill = text("skill")?.map(|name| typed_name(&name).to_owned());
    if let Some((named, owner)) = skill.as_ref().zip(owner)
        && !same_skill(named, owner)
    {
        return Err(wrong("skill", &format!("this file is for the skill {owner}, not {named}")));
    }
    Ok(Step {
        name: text("name")?.ok_or((start, "a step needs a name".into()))?,
        skill: owner.map(str::to_owned).or(skill),
        enforce,
        asks,
        when: patterns("when")?,
        unless: patterns("unless")?,
    })
}

/// `; did you mean "test"?`, with the valid word that is nearest to `word`.
pub fn nearest(word: &str, valid: &[&str]) -> String {
    let likeness = |valid: &str| strsim::jaro_winkler(&word.to_lowercase(), valid);
    let best = valid.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    format!("; did you mean {:?}?", best.unwrap_or(&""))
}
