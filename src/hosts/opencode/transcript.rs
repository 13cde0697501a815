//! opencode's history: its SQLite database, or one session as `opencode export` writes it.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use foldhash::HashMap;
use jiff::Timestamp;
use memchr::memmem;
use rusqlite::{Connection, OpenFlags};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{HOST, tools};
use crate::action::{Action, Intent, Outcome, Started};
use crate::event::{Millis, Source};
use crate::hosts::shared::lines;
use crate::hosts::shared::skills::{FILE_NAME, declared_name};
use crate::hosts::shared::transcript::{Confidence, Format, PastStep, tokens};
use crate::store::files::open_to_read;
use crate::text::Text;

pub static DATABASE: Format = Format {
    folders: |settings, _| vec![settings.data_home().join("opencode")],
    has_name: |name| name.starts_with("opencode") && name.ends_with(".db"),
    detect: |_, head| head.starts_with("SQLite format 3").then_some(Confidence::Certain),
    journal: |path| Some(path.with_extension("db-wal")),
    read: |files, _, reading| reading.each(files, read_database),
    ..Format::DEFAULT
};

/// An export has no usual folder, so it is read only when the user names it.
pub static EXPORT: Format = Format {
    detect: |_, head| {
        let start = head.trim_start_matches(|c: char| c.is_whitespace() || "\u{feff}{".contains(c));
        let fits = start.starts_with("\"info\"") || start.starts_with("\"messages\"");
        fits.then_some(Confidence::Certain)
    },
    read: |files, _, reading| reading.each(files, read_export),
    ..Format::DEFAULT
};

const LARGEST_EXPORT: u64 = 256 << 20;

/// A session's or a message's own facts.
#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct Info<'a> {
    id: Text<'a>,
    #[serde(rename = "parentID")]
    parent: Text<'a>,
    directory: Text<'a>,
    role: Text<'a>,
    time: Times,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Times {
    created: Option<Millis>,
    end: Option<Millis>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct Part<'a> {
    r#type: Text<'a>,
    text: Text<'a>,
    synthetic: Option<bool>,
    tool: Text<'a>,
    #[serde(rename = "callID")]
    call: Text<'a>,
    state: State<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
struct State<'a> {
    status: Text<'a>,
    input: Option<&'a RawValue>,
    metadata: Option<&'a RawValue>,
    output: Text<'a>,
    time: Times,
}

fn read_database(path: &Path, steps: &mut Vec<PastStep>) -> Result<usize> {
    open_to_read(path)?;
    let database = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    // A transaction gives one consistent snapshot while opencode goes on writing.
    let database = database.unchecked_transaction()?;
    let mut sessions =
        database.prepare("SELECT id, parent_id, directory, time_created FROM session")?;
    let sessions =
        sessions.query_map([], |row| Ok((row.get(0)?, (row.get(1)?, row.get(2)?, row.get(3)?))))?;
    let sessions: HashMap<String, (Option<String>, String, Millis)> =
        sessions.collect::<Result<_, _>>()?;
    let mut threads = HashMap::default();
    for (id, (_, dir, created)) in &sessions {
        let parent = |id: &&String| sessions.get(*id)?.0.as_ref();
        let root = std::iter::successors(Some(id), parent).take(sessions.len() + 1).last();
        threads.insert(id.as_str(), thread(id, root.unwrap_or(id), dir, *created, steps));
    }
    let mut parts = database.prepare("SELECT session_id, message_id, data FROM part")?;
    let mut messages = database.prepare("SELECT data FROM message WHERE id = ?")?;
    let (mut rows, mut damaged, from) = (parts.query([])?, 0, steps.len());
    while let Some(row) = rows.next()? {
        let mut take = || {
            let part = row.get_ref(2).ok()?.as_bytes().ok()?;
            if is_relevant(part) {
                let text = |column| row.get_ref(column).ok()?.as_str().ok();
                let (thread, id) = (threads.get(text(0)?)?, text(1)?);
                let message: String = messages.query_row([id], |row| row.get(0)).ok()?;
                let message = Info { id: id.into(), ..serde_json::from_str(&message).ok()? };
                steps.extend(read_part(thread, &message, part)?);
            }
            Some(())
        };
        damaged += usize::from(take().is_none());
    }
    // A fork shares calls with its parent. The older session comes first, so that it gets them.
    let created = |past: &PastStep| sessions.get(past.step.session.as_str()).map(|(.., at)| *at);
    steps[from..].sort_by_cached_key(created);
    Ok(damaged)
}

/// Whether a part may be a prompt, a skill or an edit. Most are not, and are never parsed.
fn is_relevant(part: &[u8]) -> bool {
    let values = |key: &'static str| {
        memmem::find_iter(part, key).filter_map(move |at| lines::value(&part[at + key.len()..]))
    };
    let recorded = |tool: &[u8]| {
        matches!(tool, b"skill" | b"edit" | b"write" | b"multiedit" | b"patch" | b"apply_patch")
    };
    values("\"tool\"").any(recorded) || values("\"type\"").any(|kind| kind == b"text")
}

fn read_export(path: &Path, steps: &mut Vec<PastStep>) -> Result<usize> {
    #[derive(Default, Deserialize)]
    #[serde(default, bound = "'de: 'a")]
    struct Export<'a> {
        info: Info<'a>,
        messages: Vec<Export<'a>>,
        parts: Vec<&'a RawValue>,
    }
    let (mut file, size) = open_to_read(path)?;
    ensure!(size.len() <= LARGEST_EXPORT, "an export may be 256 MB at most; scan the database");
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    let text = encoding_rs::UTF_8.decode(&bytes).0;
    let Export { info, messages, .. } =
        serde_json::from_str(&text).context("the export is not whole")?;
    let root = if info.parent.is_empty() { &info.id } else { &info.parent };
    let thread = thread(&info.id, root, &info.directory, info.time.created.unwrap_or(0), steps);
    let mut damaged = 0;
    for Export { info: message, parts, .. } in &messages {
        for found in parts.iter().map(|part| read_part(&thread, message, part.get().as_bytes())) {
            damaged += usize::from(found.is_none());
            steps.extend(found.flatten());
        }
    }
    Ok(damaged)
}

/// A session at its start. One that has a parent is a subagent of its `root`.
fn thread(id: &str, root: &str, dir: &str, created: Millis, steps: &mut Vec<PastStep>) -> PastStep {
    let mut thread = PastStep::new(HOST, root, dir, created);
    if id != root {
        thread.step.agent = Some(id.into());
        steps.push(thread.clone().with(Action::AgentStart(Started::default())));
    }
    thread
}

/// Returns `None` for a damaged part, and `Some(None)` for one that has nothing to record.
fn read_part(thread: &PastStep, message: &Info<'_>, part: &[u8]) -> Option<Option<PastStep>> {
    let part: Part = serde_json::from_slice(part).ok()?;
    let at = Timestamp::from_millisecond(part.state.time.end.or(message.time.created)?).ok()?;
    let mut past = thread.at_time(at.as_millisecond());
    if &*part.r#type == "tool" && &*part.state.status == "completed" {
        let mut call = tools::call(&part.tool, part.call.present(), part.state.input).ok()?;
        tools::complete(&mut call, part.state.metadata);
        match call.intent {
            Intent::Skill { .. } => past.tokens = tokens(&part.state.output),
            Intent::Edit(_) => {}
            _ => return Some(None),
        }
        return Some(Some(past.with(Action::After(call, Outcome::ran(true)))));
    }
    if (&*part.r#type, &*message.role) != ("text", "user") || part.synthetic == Some(true) {
        return Some(None);
    }
    past.step.turn = message.id.present();
    let Some((name, args)) = typed_skill(&part.text) else {
        return Some(Some(past.with_prompt(&part.text)));
    };
    past = PastStep { tokens: tokens(&part.text), ..past.with_prompt(&format!("/{name} {args}")) };
    // A fork gives the messages that it copies new ids. A copy is known by being older than its
    // session.
    if past.at >= thread.at {
        past =
            past.with(Action::Skill { name, args: args.into(), source: Source::Prompt, id: None });
    }
    Some(Some(past))
}

/// A typed skill is stored as its body, then two lines about its folder, then the arguments.
fn typed_skill(text: &str) -> Option<(String, &str)> {
    let (dir, rest) = text.rsplit_once("\nBase directory for this skill: ")?.1.split_once('\n')?;
    let rest = rest.strip_prefix("Relative paths in this skill")?;
    let args = rest.split_once('\n').map_or("", |(_, args)| args.trim());
    Some((declared_name(&Path::new(dir.trim()).join(FILE_NAME)), args))
}
