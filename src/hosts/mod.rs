//! Everything that differs by host.
//!
//! Each host is one folder that implements [`Adapter`], and one line in [`REGISTRY`]. A host's
//! folder imports only `adapter` and `shared`. The rest of the program asks the functions here.

mod adapter;
mod claude;
mod codex;
mod copilot;
mod offered;
/// Public only for `handoff`, which gives tasks to this host.
pub mod opencode;
mod pi;
mod shared;
pub mod silence;
#[cfg(test)]
mod testhost;
#[cfg(test)]
mod tests;
pub mod transcripts;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use adapter::Adapter;
use anyhow::{Context, Result};
use clap::builder::PossibleValue;
pub use claude::payload::status_line_session;
use foldhash::HashMap;
pub use offered::{Loaded, Offered};
#[cfg(any(test, feature = "fuzz"))]
pub use opencode::tui_config::Document;
use serde_json::value::RawValue;
pub use shared::install;
use shared::install::Setup;
pub use shared::obstacles::Cause;
#[cfg(any(test, feature = "fuzz"))]
pub use shared::patch;
use shared::profile::Profile;
pub use shared::skills::{InstalledSkill, REPORT_SKILL, SkillText, files_under};

use crate::action::{Call, Reply, Step};
use crate::event::{Event, SessionId};
use crate::host::Host;
use crate::settings::Settings;
use crate::store::Store;
use crate::store::live::Live;
use crate::text::Text;

/// Every host, in the order in which commands list them.
const REGISTRY: &[&dyn Adapter] = &[
    &claude::Claude,
    &codex::Codex,
    &opencode::Opencode,
    &copilot::Copilot,
    &pi::Pi,
    #[cfg(test)]
    &testhost::TestHost,
];

/// The host that is meant where none is named, as in the log lines of the first loggers.
pub const DEFAULT: Host = claude::HOST;

impl Host {
    /// Every host that this version records.
    pub fn all() -> impl Iterator<Item = Host> {
        profiles().map(|profile| profile.host)
    }

    /// The host of that name, if this version records it.
    pub fn named(name: &str) -> Option<Host> {
        Host::all().find(|host| host.name() == name)
    }
}

impl clap::ValueEnum for Host {
    fn value_variants<'a>() -> &'a [Self] {
        static ALL: LazyLock<Vec<Host>> = LazyLock::new(|| Host::all().collect());
        &ALL
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(PossibleValue::new(self.name()).help(profile(*self).full_title))
    }
}

/// `None` for a host that only a stored file names.
fn adapter(host: Host) -> Option<&'static dyn Adapter> {
    REGISTRY.iter().copied().find(|adapter| adapter.profile().host == host)
}

pub fn profile(host: Host) -> &'static Profile {
    adapter(host).map_or(&Profile::DEFAULT, Adapter::profile)
}

pub fn profiles() -> impl Iterator<Item = &'static Profile> + Clone {
    REGISTRY.iter().map(|adapter| adapter.profile())
}

/// One of the profiles' lists, joined over all hosts: `listed_by_any(|host| host.patch_tools)`.
pub fn listed_by_any(
    list: fn(&Profile) -> &'static [&'static str],
) -> impl Iterator<Item = &'static str> + Clone {
    profiles().flat_map(list).copied()
}

/// Each host's install for all of the user's projects, whether or not it has been made.
pub fn setups(settings: &Settings) -> impl Iterator<Item = Setup<'_>> {
    REGISTRY.iter().map(|&installer| Setup {
        profile: installer.profile(),
        installer,
        project: None,
        settings,
    })
}

/// Reads one hook payload. Returns `None` for an event that we ignore.
pub fn parse(host: Host, payload: &[u8], settings: &Settings) -> Result<Option<Step>> {
    adapter(host).context("the host is not known")?.parse(payload, settings)
}

/// The host that sent a payload to the hook of the host `named`. A host may run another's plugin.
/// Returns `None` if the sender also has our plugin for itself, which gets the same payload.
pub fn sender(named: Host, payload: &[u8], settings: &Settings) -> Option<Host> {
    let has_sent = |host| adapter(host).is_some_and(|it| it.has_sent(payload, settings));
    match setups(settings).find(|it| it.profile.host != named && has_sent(it.profile.host)) {
        Some(setup) => (!setup.is_registered().unwrap_or(false)).then_some(setup.profile.host),
        None => Some(named),
    }
}

/// Why a payload that [`parse`] ignores is not understood. A host sends only the events that our
/// plugin asks for, so any other means that it has changed its payloads.
pub fn unexpected(host: Host, payload: &[u8]) -> Option<String> {
    fn mentions(dir: &include_dir::Dir<'_>, word: &str) -> bool {
        dir.files().any(|file| file.contents_utf8().is_some_and(|text| text.contains(word)))
            || dir.dirs().any(|dir| mentions(dir, word))
    }
    let Profile { payload_keys, plugin, title, .. } = profile(host);
    let fields: HashMap<String, &RawValue> = serde_json::from_slice(payload).unwrap_or_default();
    match fields.get(payload_keys.event).map(|event| event.get()) {
        Some(event) if mentions(plugin, event) => None,
        Some(event) => Some(format!("{title} sent an event that we do not know: {event}")),
        None => Some(format!("{title} sent a payload without {}", payload_keys.event)),
    }
}

/// The session and directory of a payload that [`parse`] rejects, as far as they can be read.
/// Returns `None` if the payload is clearly not about a call that has yet to run.
pub fn locate_unparsed(
    host: Host,
    payload: &[u8],
    settings: &Settings,
) -> Option<(Option<SessionId>, Option<PathBuf>)> {
    let keys = &profile(host).payload_keys;
    let fields: HashMap<String, &RawValue> = serde_json::from_slice(payload).unwrap_or_default();
    let field = |key: &str| serde_json::from_str::<Text>(fields.get(key)?.get()).ok()?.present();
    let start_dir = keys.start_dir_variable.and_then(|name| settings.path_var(name));
    let dir = start_dir.or(field(keys.dir).map(PathBuf::from));
    let session = field(keys.session).map(|id| SessionId::new(&id));
    field(keys.event)
        .is_none_or(|event| keys.before_call.contains(&&*event))
        .then_some((session, dir))
}

/// A reply in the form that the host obeys. Returns `None` if there is nothing to say.
pub fn reply(host: Host, reply: &Reply, payload: &[u8]) -> Option<String> {
    adapter(host)
        .filter(|_| *reply != Reply::default())
        .map(|adapter| adapter.reply(reply, payload))
}

/// See [`Adapter::unreported`].
pub fn unreported(
    step: &mut Step,
    notes: &mut serde_json::Value,
    settings: &Settings,
) -> Vec<Step> {
    adapter(step.host).map_or_else(Vec::new, |adapter| adapter.unreported(step, notes, settings))
}

/// See [`Adapter::call_without_session`].
pub fn call_without_session(host: Host, payload: &[u8]) -> Option<(Call, PathBuf)> {
    adapter(host)?.call_without_session(payload)
}

/// See [`Adapter::is_behind`].
pub fn is_behind(step: &Step, notes: &serde_json::Value, settings: &Settings) -> bool {
    adapter(step.host).is_some_and(|adapter| adapter.is_behind(step, notes, settings))
}

/// The running sessions of all projects. Those that need the user come first, and among equals the
/// one that has been so for longest.
pub fn live_sessions(store: &Store, settings: &Settings) -> Vec<Live> {
    let mut sessions = store.live(settings.idle);
    sessions.iter_mut().for_each(|live| correct_status(live, settings));
    sessions.sort_by_key(|live| (live.status.activity.rank(), live.status.since));
    sessions
}

/// See [`Adapter::client`].
pub fn client(step: &Step, known: Option<u32>, settings: &Settings) -> Option<u32> {
    adapter(step.host)?.client(step, known, settings)
}

/// See [`Adapter::status`].
pub fn correct_status(live: &mut Live, settings: &Settings) {
    if let Some(adapter) = live.state.host.and_then(adapter) {
        adapter.status(live, settings);
    }
}

/// See [`Adapter::diffs`].
pub fn diffs(
    host: Host,
    session: &SessionId,
    edits: &[Event<'_>],
    settings: &Settings,
) -> Vec<Option<String>> {
    adapter(host)
        .map_or_else(|| vec![None; edits.len()], |adapter| adapter.diffs(session, edits, settings))
}

/// See [`Adapter::takes_context`].
pub fn takes_context(step: &Step) -> bool {
    adapter(step.host).is_some_and(|adapter| adapter.takes_context(step))
}

/// Whether a file is one of the host's own plan, memory or scratch files.
pub fn is_scratch(host: Host, file: &Path, settings: &Settings) -> bool {
    adapter(host).is_some_and(|adapter| adapter.is_scratch(file, settings))
}

/// The skills that a session in `dir` can use, sorted by name. The file of one that is built into
/// the host is empty.
pub fn installed_skills(host: Host, dir: &Path, settings: &Settings) -> Vec<InstalledSkill> {
    let mut skills = adapter(host).map_or_else(Vec::new, |adapter| adapter.skills(dir, settings));
    skills.sort_by(|a, b| a.name.cmp(&b.name));
    skills.dedup_by(|a, b| a.name == b.name);
    skills
}

/// Like [`installed_skills`], but a skill that has two names is there under each.
pub fn skills_by_any_name(host: Host, dir: &Path, settings: &Settings) -> Vec<InstalledSkill> {
    let mut skills = installed_skills(host, dir, settings);
    let aliased = |skill: &InstalledSkill| {
        Some(InstalledSkill { name: adapter(host)?.skill_alias(skill)?, file: skill.file.clone() })
    };
    skills.extend(skills.iter().filter_map(aliased).collect::<Vec<_>>());
    skills
}

/// Tells the model how it invokes a skill on this host.
pub fn how_to_invoke(host: Host, skill: &str) -> String {
    profile(host).how_to_invoke.replace("{skill}", skill)
}

/// The same for an installed skill. Some subagents have no skill tool, so it names the file too.
pub fn how_to_load(host: Host, skill: &InstalledSkill) -> String {
    let invoke = how_to_invoke(host, &skill.name);
    if skill.file.is_file() {
        format!("{invoke} (its file is {})", skill.file.display())
    } else {
        invoke
    }
}

/// The session that this command was started from, if any. When one host starts another, the
/// command inherits both variables. The inner session is then the one that was prompted last.
pub fn enclosing_session(settings: &Settings) -> Option<SessionId> {
    let ids = profiles().filter_map(|profile| settings.var(profile.session_variable?));
    let store = Store::new(&settings.dir);
    let seen = |id: &SessionId| Some(store.state(id)?.presence?.seen);
    // In a subagent, opencode 2 gives the subagent's own id.
    let owner = |id: &str| {
        let live = (!store.knows(&SessionId::new(id))).then(|| store.live(settings.idle));
        let parent = live.into_iter().flatten().find(|live| live.state.agents.contains_key(id));
        parent.map_or_else(|| SessionId::new(id), |live| live.id)
    };
    ids.map(owner).max_by(|a, b| seen(a).cmp(&seen(b)))
}

/// The files and folders that decide whether any host calls our hook in the project at `root`.
pub fn registration_files(settings: &Settings, root: &Path) -> Vec<PathBuf> {
    let files = REGISTRY.iter().flat_map(|adapter| adapter.registration_files(root, settings));
    files.chain([settings.plugin_dir()]).collect()
}
