//! The dashboard: one HTML file that holds its data, its style and its script.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use foldhash::fast::RandomState;
use indexmap::IndexSet;
use serde::Serialize;
use sha2::{Digest, Sha256};

use super::survey::{Session, Survey};
use crate::event::{CommandKind, Millis, SessionId, Source, What, now};
use crate::render::cells::escaped;
use crate::render::icons::Icons;
use crate::render::present::{caveat, present};
use crate::render::tilde;
use crate::settings::IconSet;
use crate::store::Store;
use crate::timeline::Entry;

const STYLE: &str = include_str!("page.css");
const BODY: &str = include_str!("page.html");
/// One script, in the order in which its parts need each other.
const SCRIPT: &str = concat!(
    include_str!("model.js"),
    include_str!("table.js"),
    include_str!("chart.js"),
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
    /// Every distinct text, once; the first is empty.
    texts: Vec<String>,
    sessions: Vec<Packed>,
    local: bool,
    damaged: Vec<(SessionId, usize)>,
}

#[derive(Serialize)]
struct Packed {
    id: SessionId,
    /// Its starting directory, and that one's repository.
    cwd: String,
    project: String,
    host: String,
    user: String,
    /// Each is its time in seconds, its [`Code`], and three texts: its skill, its subject (a
    /// trigger, a path or a reason), and its particulars.
    events: Vec<(i64, u8, usize, usize, usize)>,
    #[serde(skip)]
    texts: Texts,
}

#[derive(Clone, Copy)]
enum Code {
    Automatic,
    Typed,
    Edit,
    FollowUp,
    Outside,
    Scratch,
    Note,
}

type Texts = IndexSet<String, RandomState>;

fn keep(texts: &mut Texts, text: &str) -> usize {
    texts.get_index_of(text).unwrap_or_else(|| texts.insert_full(text.into()).0)
}

impl Data {
    pub fn of(survey: &Survey<'_>, home: &Path) -> Result<Self> {
        let mut sessions = survey.map(|session| pack(session, home))?;
        let mut texts = Texts::from_iter([String::new()]);
        for session in &mut sessions {
            let shared: Vec<usize> =
                session.texts.drain(..).map(|text| texts.insert_full(text).0).collect();
            for (_, _, skill, subject, detail) in &mut session.events {
                [skill, subject, detail].into_iter().for_each(|text| *text = shared[*text]);
            }
        }
        let shown = |text: String| text.lines().map(escaped).collect::<Vec<_>>().join("\n");
        Ok(Data {
            generated: now(),
            texts: texts.into_iter().map(shown).collect(),
            sessions,
            local: survey.is_local(),
            damaged: Vec::from_iter(survey.damaged()),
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

fn pack(session: &Session<'_>, home: &Path) -> Packed {
    let (mut texts, mut events) = (Texts::default(), Vec::new());
    for (index, entry) in session.indexed() {
        let flags = session
            .findings(index)
            .flags
            .into_iter()
            .map(|why| (Code::Note, why.into(), "flag".into()));
        for (code, subject, detail) in describe(session, entry).into_iter().chain(flags) {
            let [skill, subject, detail] =
                [session.claimed_by(entry), &subject, &detail].map(|text| keep(&mut texts, text));
            events.push((entry.at.div_euclid(1000), code as u8, skill, subject, detail));
        }
    }
    Packed {
        id: session.id.clone(),
        cwd: escaped(session.timeline.cwd()).into_owned(),
        project: escaped(&tilde(&session.repo(), home)).into_owned(),
        host: session.entries().next().map_or("", |first| session.host(first)).to_owned(),
        user: session.user().to_owned(),
        events,
        texts,
    }
}

fn describe<'s>(session: &Session<'s>, entry: &'s Entry) -> Option<(Code, Cow<'s, str>, String)> {
    let timeline = session.timeline;
    Some(match &entry.what {
        What::Skill(_) => {
            let skill = session.invocation(entry)?;
            let code = if skill.source == Source::Prompt { Code::Typed } else { Code::Automatic };
            (code, timeline[entry.trigger].into(), timeline[skill.args].to_owned())
        }
        What::Edit(edit) => {
            let code = match edit {
                _ if edit.scratch => Code::Scratch,
                _ if entry.outside => Code::Outside,
                _ if entry.follow_up => Code::FollowUp,
                _ => Code::Edit,
            };
            let (path, tool) = (&timeline[edit.place.path], &timeline[edit.tool]);
            let detail =
                edit.lines().map_or(tool.into(), |(more, less)| format!("{tool} +{more} −{less}"));
            let caveat = caveat(timeline, entry, edit).map(|caveat| format!(", {caveat}"));
            (code, path.into(), detail + &caveat.unwrap_or_default())
        }
        What::Prompt
        | What::Answer
        | What::Read(_)
        | What::Title(_)
        | What::Stop(_)
        | What::Subagent(_) => return None,
        What::Command(command) if command.kind == CommandKind::Other => return None,
        What::Command(_)
        | What::Untracked(_)
        | What::Denied(_)
        | What::Accept(_)
        | What::Handoff(_)
        | What::Compaction(_)
        | What::Rewind(_)
        | What::Fork(_) => {
            let shown = present(timeline, entry, Icons::of(IconSet::Default));
            (Code::Note, shown.detail.into(), shown.label.into())
        }
    })
}
