//! Commands that act on the guard itself: ours, Kanoniv's, the hosts', and terminals to type into.

use super::{Need, as_text, own_commands};
use crate::host::Host;
use crate::hosts;
use crate::shell::options::{Options, listed};
use crate::shell::{self, Command, Script, Word};

const TMUX_TYPING: &str = "send-keys send paste-buffer pasteb pipe-pane pipep";
const TMUX_STARTING: &str = "new-session new new-window neww split-window splitw respawn-pane \
    respawnp respawn-window respawnw run-shell run display-popup popup";

/// What an agent may not do even without a grant.
pub const ACCEPT: &str = "accept a flag";

/// `None` for any other command.
pub fn needs(command: &Command, script: &Script) -> Option<Vec<Need>> {
    let refuse = |what: &str| Some(vec![Need::refused(format!("an agent may not {what}"))]);
    let program = command.program()?.to_ascii_lowercase();
    let options = Options::anywhere(command.args(), "");
    let words: Vec<&str> = options.operands.iter().map(|word| word.text.as_str()).collect();
    let asks_help = command.args().last().is_some_and(|last| listed("--help -h", &last.text))
        && command.args().iter().all(|arg| arg != "--");
    if accepts_flag(command) {
        return refuse(ACCEPT);
    }
    let names_host = |word: &str| Host::named(word).is_some();
    // By their arguments, since the binary may have been copied, or be started by `cargo run`.
    for pair in words.windows(2) {
        match *pair {
            ["hook", host] if names_host(host) => return refuse("call skill-audit hook"),
            ["guard", "grant" | "scope" | "ttl" | "revoke"] if !asks_help => {
                return refuse("change a grant");
            }
            ["uninstall" | "remove", "skill-audit"] => return refuse("remove skill-audit"),
            _ => {}
        }
    }
    match (program.as_str(), &words[..]) {
        ("skill-audit", _) => Some(own_commands::needs(command, script, asks_help)),
        ("kanoniv-auth", [] | ["status" | "verify" | "audit-log" | "whoami", ..]) => {
            Some(Vec::new())
        }
        ("kanoniv-auth", _) if !asks_help => refuse("change grants or keys"),
        (_, [module, ..]) if module.starts_with("kanoniv_auth") && options.has("-m") => {
            refuse("change grants or keys")
        }
        // The new agent could be told to skip its hooks, or be sent text as if the user typed it.
        (host, words) if starts_host(host, &command.words[0]) && !asks_help => match words {
            ["mcp" | "plugin", "list" | "validate", ..] | ["models", ..] => None,
            _ => refuse("start another agent, but through skill-audit handoff run"),
        },
        ("tmux", _) if tmux(command).is_some_and(|it| it.types && !it.has_own_server) => {
            refuse("type into the user's terminals")
        }
        ("zellij" | "screen" | "wezterm" | "kitty" | "kitten" | "xdotool", words)
            if words.iter().any(|word| {
                listed("write write-chars paste send-keys stuff send-text type key", word)
            }) =>
        {
            refuse("type into the user's terminals")
        }
        _ => None,
    }
}

/// Whether a shell text would accept a flag, itself or in a terminal that it opens.
pub fn text_accepts_flag(text: &str) -> bool {
    let accepts = |command: &Command| {
        accepts_flag(command)
            || (typed_into_terminals(command).iter())
                .any(|typed| typed.text.len() < text.len() && text_accepts_flag(&typed.text))
    };
    // Few texts get as far as being parsed, which would slow the hook.
    text.contains("skill-audit")
        && (text.contains("accept") || text.contains("--input"))
        && shell::parse(text).is_ok_and(|script| script.commands.iter().any(accepts))
}

/// `frame --input` counts, because it presses the pane's keys.
fn accepts_flag(command: &Command) -> bool {
    let options = Options::anywhere(command.args(), "-m --message");
    command.program().is_some_and(|program| program.eq_ignore_ascii_case("skill-audit"))
        && !options.has("-h --help")
        && options.operands.first().is_some_and(|first| {
            first.text == "accept" || (first.text == "frame" && options.has("--input"))
        })
}

fn starts_host(program: &str, spelled: &Word) -> bool {
    let package = program.split('@').next().unwrap_or_default();
    // A scoped package has a slash in its name, so `program` holds only the end of it.
    let is_it =
        |name: &str| package == name || (name.contains('/') && spelled.text.starts_with(name));
    Host::named(package).is_some() || hosts::listed_by_any(|host| host.packages).any(is_it)
}

/// The texts that a multiplexer is asked to run.
pub fn typed_into_terminals(command: &Command) -> Vec<Word> {
    match command.program() {
        Some("tmux") => {
            tmux(command).map_or(Vec::new(), |it| it.texts.into_iter().map(as_text).collect())
        }
        Some("zellij") => {
            Vec::from_iter(command.args().splitn(2, |arg| arg == "--").nth(1).map(as_text))
        }
        Some("screen") => vec![as_text(Options::leading(command.args(), "-S -t -c").1)],
        _ => Vec::new(),
    }
}

struct TmuxCall<'c> {
    /// Whether it names a server other than the user's default one.
    has_own_server: bool,
    types: bool,
    /// What it starts or types.
    texts: Vec<&'c [Word]>,
}

fn tmux(command: &Command) -> Option<TmuxCall<'_>> {
    let (globals, rest) = Options::leading(command.args(), "-L -S -f -c -T");
    let server = globals.values("-L -S").last().and_then(Word::program);
    let (mut typing, mut texts) = (false, Vec::new());
    for part in rest.split(|word| word == ";") {
        let (action, args) = part.split_first()?;
        let types = listed(TMUX_TYPING, &action.text) || action.text.starts_with("send-k");
        let (_, words) = Options::leading(args, "-s -n -t -c -x -y -e -F -N");
        typing |= types;
        if listed(TMUX_STARTING, &action.text) {
            texts.push(words);
        } else if types {
            texts.extend(words.chunks(1).filter(|key| key[0].text.contains("git ")));
        }
    }
    let has_own_server = server.is_some_and(|name| name != "default");
    Some(TmuxCall { has_own_server, types: typing, texts })
}
