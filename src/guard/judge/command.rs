//! What each simple command of a shell text needs.

use std::path::Path;

use super::label::label;
use super::protected::Depth;
use super::{Finding, Judge, Need, own, publishing, runners};
use crate::commands::activates_environment;
use crate::guard::scope::EDIT;
use crate::shell::git::Git;
use crate::shell::options::{Options, listed};
use crate::shell::{Command, Doubts, SHELLS, Script, Word};

/// Programs that never open the files that their arguments name.
const NEVER_OPENING: &str = "echo printf ls stat test [ du df cd pushd basename dirname realpath readlink \
    which type tree";
/// Programs whose first operand is a pattern or a script, unless an option gives that.
const MATCHING: &str = "grep egrep fgrep rg ag sed awk jq";
const INTERPRETERS: [&str; 8] = ["python", "node", "perl", "ruby", "php", "deno", "bun", "awk"];

impl Judge<'_> {
    pub(super) fn script(&mut self, script: &Script) -> Vec<Finding> {
        self.git.look_ahead(script);
        let (doubts, mut findings) = (script.doubts(), Vec::new());
        for (name, value) in &script.assignments {
            if let Some(refused) = self.refuse_read(value, Some(Path::new("")), Depth::Shallow) {
                let subject = format!("{name}={value}");
                findings.push(Finding { subject, label: String::new(), needs: vec![refused] });
            }
        }
        for command in &script.commands {
            let dir = command.dir.as_deref();
            let mut needs = self.program(command, script, doubts);
            needs.extend(self.keys_read(command));
            needs.extend(command.outputs.iter().flat_map(|file| self.write(file, dir)));
            needs.dedup();
            let outputs = command.outputs.iter().map(|file| format!("> {file}"));
            let words = command.words.iter().take(40).map(Word::to_string).chain(outputs);
            let subject = words.collect::<Vec<_>>().join(" ");
            findings.push(Finding { subject, label: label(command), needs });
        }
        findings
    }

    fn program(&mut self, command: &Command, script: &Script, doubts: Doubts) -> Vec<Need> {
        if command.words.is_empty() {
            return Vec::new();
        } else if self.is_late() {
            return vec![Need::too_complex()];
        }
        let Some(program) = command.program() else { return vec![Need::unknown("the program")] };
        if command.only_reads(doubts) || activates_environment(command) {
            return Vec::new();
        }
        let publishing = publishing::scope(command).map(Need::scope);
        if let Some(git) = Git::of(command) {
            return self.git_command(&git, command).into_iter().chain(publishing).collect();
        }
        let mut needs = match own::needs(command, script) {
            Some(needs) if needs.is_empty() => return needs,
            Some(needs) => needs,
            None => runners::needs(command).unwrap_or_else(|| vec![Need::scope(EDIT)]),
        };
        needs.extend(self.files_changed(program, command, script));
        for text in own::typed_into_terminals(command) {
            needs.extend(self.inner_text(&text, None));
        }
        // `jj git push` is a command of jj, and does not run git.
        if !listed("man tldr info jj", program) {
            needs.extend(self.wrapped(command, script, doubts));
        }
        needs.extend(publishing);
        needs
    }

    /// What git needs behind a wrapper that we do not know, as in `strace git push`.
    fn wrapped(&mut self, command: &Command, script: &Script, doubts: Doubts) -> Vec<Need> {
        let args = command.args();
        for (at, pair) in args.windows(2).enumerate() {
            let (name, next) = (pair[0].program().unwrap_or_default(), &pair[1].text);
            if name == "git" && listed("push commit -C -c -P --no-pager", next) {
                let inner = Command { words: args[at..].to_vec(), ..command.clone() };
                return self.program(&inner, script, doubts);
            }
            let is_shell = listed(SHELLS, name) && next.starts_with('-') && next.ends_with('c');
            let is_nix = command.program() == Some("nix-shell") && listed("--run --command", name);
            let text = args.get(at + 1 + usize::from(is_shell)).filter(|_| is_shell || is_nix);
            if let Some(text) = text.filter(|text| text.text.contains("git ")) {
                return self.inner_text(text, command.dir.as_deref());
            }
        }
        Vec::new()
    }

    /// The refusal of a program that could change one of the guard's own files.
    fn files_changed(&self, program: &str, command: &Command, script: &Script) -> Option<Need> {
        let (args, dir) = (command.args(), command.dir.as_deref());
        let any =
            |files: &[&Word], depth| files.iter().find_map(|f| self.refuse_change(f, dir, depth));
        let options = Options::anywhere(args, "-t --target-directory");
        if listed("cp mv ln install rsync", program) {
            let (target, sources) = match options.values("-t --target-directory").next() {
                Some(target) => (target, &options.operands[..]),
                None => options.operands.split_last().map(|(target, rest)| (*target, rest))?,
            };
            let into = |source: &&Word| {
                let name = source.text.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
                let file = Word { text: format!("{}/{name}", target.text), glob: source.glob };
                // Copying a folder may overwrite anything below the folder of that name.
                self.refuse_change(
                    &file,
                    dir,
                    if name == "." { Depth::Shallow } else { Depth::Partial },
                )
            };
            let moved = || any(sources, Depth::Recursive).filter(|_| program == "mv");
            let linked = || any(sources, Depth::Shallow).filter(|_| program == "ln");
            let folder = self.locate(target, dir).is_some_and(|target| target.is_dir());
            let landed = || sources.iter().filter(|_| folder).find_map(into);
            return any(&[target], Depth::Shallow).or_else(landed).or_else(moved).or_else(linked);
        }
        let depth = match program {
            "rm" | "trash" | "shred" | "unlink" => Depth::Recursive,
            "chmod" | "chown" | "chattr" | "find" => Depth::Partial,
            _ => Depth::Shallow,
        };
        // An argument that is unknown may be any value of the text, or a file that `find` found.
        let finds = script.commands.iter().filter(|other| other.program() == Some("find"));
        let values = (script.assignments.iter().map(|(_, value)| value))
            .chain(finds.flat_map(Command::args))
            .filter(|value| !value.glob || !value.text.starts_with(['*', '?']));
        let maybe: Vec<&Word> = match args.iter().any(Word::has_hole) {
            true if script.commands.len() < 100 => values.collect(),
            _ => Vec::new(),
        };
        let given = options.given.iter().filter_map(|(_, value)| value.as_ref());
        let keyed = args.iter().filter_map(|arg| Some(Word::literal(arg.text.split_once('=')?.1)));
        any(&options.operands, depth)
            .or_else(|| given.cloned().chain(keyed).find_map(|file| any(&[&file], Depth::Shallow)))
            .or_else(|| any(&maybe, Depth::Shallow))
    }

    /// The refusal of a command that could print or copy a private key.
    fn keys_read(&self, command: &Command) -> Option<Need> {
        let (dir, program) = (command.dir.as_deref(), command.program().unwrap_or_default());
        let redirected =
            command.inputs.iter().find_map(|f| self.refuse_read(f, dir, Depth::Shallow));
        if redirected.is_some() || listed(NEVER_OPENING, program) {
            return redirected;
        }
        let interpreted = INTERPRETERS.iter().any(|name| program.starts_with(name));
        if interpreted && command.args().iter().any(|arg| arg.text.contains(".kanoniv")) {
            return Some(Need::refused("an agent may not run code on ~/.kanoniv"));
        }
        let matching = listed(MATCHING, program);
        let valued = match program {
            "git" | "gh" => "-m --message --body --title",
            _ if matching => "-e --regexp -f --file -A -B -C -m -g --glob",
            _ => "",
        };
        let options = Options::anywhere(command.args(), valued);
        let deep = match program {
            "grep" | "egrep" | "fgrep" | "diff" => options.has("-r -R --recursive"),
            "rg" | "ag" => options.has("-u -. --hidden --unrestricted -g --glob"),
            "cp" => options.has("-r -R -a --recursive --archive"),
            "find" => command.args().iter().any(|arg| arg.text.ends_with(".key")),
            _ => listed("tar zip rsync scp", program) || options.has("--no-index"),
        };
        let skipped = usize::from(matching && !options.has("-e --regexp -f --file"));
        let mut files: Vec<&Word> = options.operands.iter().skip(skipped).copied().collect();
        let here = Word::literal(".");
        if matching && files.is_empty() && (deep || program == "rg") {
            files.push(&here);
        }
        // The last operand of a copy is where it goes.
        let sources = files.len().saturating_sub(listed("cp rsync scp", program).into());
        let depth = |index| if deep && index < sources { Depth::Recursive } else { Depth::Shallow };
        let prose = |name: &str| listed("-e --regexp -m --message --body --title -g --glob", name);
        let mut given = options.given.iter().filter(|(name, _)| !prose(name));
        (files
            .iter()
            .enumerate()
            .find_map(|(index, file)| self.refuse_read(file, dir, depth(index))))
        .or_else(|| {
            given.find_map(|(_, file)| self.refuse_read(file.as_ref()?, dir, Depth::Shallow))
        })
    }
}
