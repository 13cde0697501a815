//! The dashboard: one HTML file that holds its data, its style and its script.
//!
//! | file | its job |
//! |---|---|
//! | `rows.rs` | a session as rows of numbers, which stand for texts and verdicts |
//! | `model.js` | filters and sums those rows |
//! | `address.js` | keeps the view, the filters and the theme in the address |
//! | `table.js`, `chart.js` | elements, lists, tables and bars |
//! | `findings.js`, `report.js`, `timeline.js`, `lists.js` | the parts of the views |
//! | `page.js` | the controls, and which parts a view has |

mod rows;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use indexmap::IndexMap;
use jiff::tz::TimeZone;
use rayon::prelude::*;
use serde::Serialize;
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::repository::{Repository, is_named};
use super::skill_report::{Catalog, Observations, Question};
use super::survey::Survey;
use crate::event::{Millis, SessionId, now};
use crate::project::Project;
use crate::render::cells::{escaped, file_name};
use crate::render::tilde;
use crate::settings::Settings;
use crate::store::Store;
use rows::{Packed, Texts};

const STYLE: &str = include_str!("page.css");
const BODY: &str = include_str!("page.html");
/// One script, in the order in which its parts need each other.
const SCRIPT: &str = concat!(
    include_str!("model.js"),
    include_str!("table.js"),
    include_str!("address.js"),
    include_str!("chart.js"),
    include_str!("findings.js"),
    include_str!("report.js"),
    include_str!("timeline.js"),
    include_str!("lists.js"),
    include_str!("page.js"),
);

/// Where the page goes if the user names no file.
pub fn usual_path(store: &Store) -> PathBuf {
    store.state_dir().join("dashboard.html")
}

/// What the page shows. `model.js` reads it.
#[derive(Serialize)]
pub struct Data {
    generated: Millis,
    /// The filters that it was written with, by the names of their options.
    filters: IndexMap<&'static str, String>,
    /// Whether the sessions are this user's own, and not from exports.
    local: bool,
    /// The folder whose installed skills the reports cover, if any.
    folder: Option<String>,
    /// Every distinct text of the rows, once; the first is empty.
    texts: Vec<String>,
    projects: Vec<String>,
    hosts: BTreeSet<String>,
    sessions: Vec<Packed>,
    /// How many lines cannot be read, for each log that has any.
    damaged: BTreeMap<SessionId, usize>,
    /// What `skills NAME --json` prints, for each skill.
    reports: Value,
}

impl Data {
    /// The skills that could have fired are those of `dir`. With none, no skill is called unused.
    pub fn of(survey: &Survey<'_>, dir: Option<&Path>, settings: &Settings) -> Result<Self> {
        let catalog = &dir.map(|dir| Catalog::of(dir, settings)).unwrap_or_default();
        let question = Question { catalog, filter: survey.filter, name: None };
        let (mut sessions, seen) = survey.sum(
            |(sessions, seen): &mut (Vec<Packed>, Observations), session| {
                sessions.push(Packed::of(session));
                seen.take(session, &question);
            },
            |(mut sessions, seen), (more, also_seen)| {
                sessions.extend(more);
                (sessions, seen.merge(also_seen))
            },
        )?;
        let mut reports = serde_json::to_value(seen.reports(&question))?;
        make_visible(&mut reports);
        let mut texts = Texts::from_iter([String::new()]);
        sessions.iter_mut().for_each(|session| session.share(&mut texts));
        let zone = TimeZone::system();
        let filters = survey.filter.given(&zone);
        Ok(Data {
            generated: now(),
            filters: filters.map(|(option, value)| (option, visible(&value))).collect(),
            local: survey.is_local(),
            folder: dir.map(|dir| visible(&tilde(&dir.to_string_lossy(), &settings.home))),
            texts: texts.iter().map(|text| visible(text)).collect(),
            projects: sort_into_projects(&mut sessions, survey.is_local(), &settings.home),
            hosts: sessions
                .iter()
                .flat_map(|session| &session.hosts)
                .map(|it| visible(it))
                .collect(),
            sessions,
            damaged: survey.damaged(),
            reports,
        })
    }

    /// The page. Its policy lets it load nothing, and run no script but ours.
    pub fn page(&self) -> Result<String> {
        // With no `<`, nothing in the data can end its element or open a comment.
        let data = serde_json::to_string(self)?.replace('<', "\\u003c");
        let hash = |source: &str| BASE64_STANDARD.encode(Sha256::digest(source));
        let (script, style) = (hash(SCRIPT), hash(STYLE));
        Ok(format!(
            "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
             <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; \
             script-src 'sha256-{script}'; style-src 'sha256-{style}'; img-src data:\">\n\
             <style>{STYLE}</style>\n{BODY}\
             <script id=\"data\" type=\"application/json\">{data}</script>\n\
             <script>{SCRIPT}</script>\n</html>\n"
        ))
    }
}

/// Returns the projects' names, and tells each session its own and all those for which `--project`
/// selects it. A session in a subfolder or a removed worktree may be of more than one.
fn sort_into_projects(sessions: &mut [Packed], is_local: bool, home: &Path) -> Vec<String> {
    // Each person keeps a repository in another folder, so exports go by its name.
    let key = |it: &Packed| if is_local { it.repo.clone() } else { file_name(&it.repo).into() };
    let keys = Vec::from_iter(BTreeSet::from_iter(sessions.iter().map(key)));
    let on_disk = |key: &String| {
        (is_local && !key.is_empty()).then(|| Repository::of(&Project::of(Path::new(key))))
    };
    let repositories: Vec<Option<Repository>> = keys.par_iter().map(on_disk).collect();
    sessions.par_iter_mut().for_each(|session| {
        session.project = keys.binary_search(&key(session)).unwrap_or_default();
        let selects = |&index: &usize| match &repositories[index] {
            Some(repository) => repository.holds(&session.dir, session.logged_repo.as_deref()),
            None => is_named(&keys[index], &session.dir, || session.repo.clone()),
        };
        session.projects = (0..keys.len()).filter(selects).collect();
    });
    keys.iter().map(|key| visible(&tilde(key, home))).collect()
}

/// A text with its control characters spelled out, but for line breaks.
fn visible(text: &str) -> String {
    text.lines().map(escaped).collect::<Vec<_>>().join("\n")
}

fn make_visible(value: &mut Value) {
    match value {
        Value::String(text) => *text = visible(text),
        Value::Array(items) => items.iter_mut().for_each(make_visible),
        Value::Object(fields) => fields.values_mut().for_each(make_visible),
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}
