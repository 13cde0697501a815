//! Looks inside commands that run other commands, and follows those that change the shell itself.

use super::flow::Join;
use super::options::{Options, listed};
use super::walk::{Walk, Walked};
use super::word::HOLE;
use super::{Command, Word};

/// Programs that only run their operands: options with a value, and operands before the command.
const WRAPPERS: [(&str, &str, usize); 12] = [
    ("builtin command nohup setsid noglob nocorrect busybox unbuffer chronic", "", 0),
    ("exec", "-a", 0),
    ("env", "-u --unset -C --chdir -S --split-string -a --argv0 -P", 0),
    ("sudo doas", "-u --user -g --group -h --host -p --prompt -C -D --chdir -R -r -t -T -U", 0),
    ("timeout gtimeout", "-s --signal -k --kill-after", 1),
    ("nice", "-n --adjustment", 0),
    ("ionice", "-c --class -n --classdata", 0),
    ("stdbuf", "-i -o -e --input --output --error", 0),
    ("time", "-f --format -o --output", 0),
    ("caffeinate", "-t -w", 0),
    ("taskset chrt", "", 1),
    ("flock", "-w --timeout -E --conflict-exit-code", 1),
];
pub const SHELLS: &str = "sh bash zsh dash ksh ash mksh fish";
/// Tools that run a command in a project's environment, after this word if there is one.
const LAUNCHERS: [(&str, &str); 5] = [
    ("npx bunx pnpx uvx xvfb-run cross-env", ""),
    ("uv poetry pipenv pdm hatch rye pixi conda micromamba pipx", "run"),
    ("npm pnpm yarn bundle mise asdf rbenv pyenv", "exec"),
    ("pnpm yarn", "dlx"),
    ("bun npm", "x"),
];
const LAUNCHER_VALUED: &str = "-p --package -c --call --with --python --extra --group --project \
    --directory --from --env-file -n --name -e --environment -w --workspace";
const XARGS_VALUED: &str = "-a --arg-file -d --delimiter -E -I -J -L -n --max-args -P --max-procs \
    -s --max-chars -j --jobs";
/// Words of the commands that need a permission of their own under a grant.
const GUARDED_WORDS: [&str; 4] = ["push", "commit", "skill-audit", "kanoniv"];
const STDIN: &str = "- /dev/stdin /dev/fd/0 /dev/fd/63";

impl Walk {
    /// Lists a command, or what it runs in its place. `stdin` is text that is fed to it.
    pub fn run(&mut self, mut command: Command, stdin: Option<&Word>) -> Walked {
        let words = std::mem::take(&mut command.words);
        let before = self.script.commands.len();
        let dir = self.dir.clone();
        let stays = self.deeper(|walk| walk.unwrap_command(&words, stdin))?;
        if stays {
            (command.words, command.stdin) = (words.clone(), stdin.cloned());
        }
        if stays || !command.inputs.is_empty() || !command.outputs.is_empty() {
            self.emit(command);
            self.script.commands[before..].rotate_right(1);
            self.script.commands[before].dir = dir;
        }
        self.note_end(&words);
        Ok(())
    }

    /// Notes whether the shell ends with this command.
    fn note_end(&mut self, words: &[Word]) {
        let Some((first, args)) = words.split_first() else { return };
        let code = args.first().and_then(|code| code.text.parse().ok());
        let is_builtin = !self.functions.contains(&first.text);
        match first.known() {
            Some("exit") => self.ended.note(code, is_builtin),
            // These end only a function, a file that is sourced, or a login shell.
            Some("return" | "logout") => self.ended.note(code, false),
            Some("exec") => {
                // With no program it only redirects, and an unknown word may expand to nothing.
                if let (_, [program, ..]) = Options::leading(args, "-a") {
                    self.ended.note(None, is_builtin && program.program().is_some());
                }
            }
            _ => {}
        }
    }

    /// Walks a value that a shell will read as commands.
    pub fn evaluate(&mut self, text: &Word) -> Walked {
        if text.has_hole() {
            // The unknown part may hold further commands. But `trap "rm $tmp" EXIT` is common, so it
            // counts as an ordinary script unless the text has one of the guarded words.
            if text.starts_unknown() || GUARDED_WORDS.iter().any(|word| self.whole.contains(word)) {
                self.run_unknown();
                return Ok(());
            }
            self.emit(Command { words: vec![Word::literal("eval")], ..Command::default() });
            self.text(&text.text)?;
            self.variables.clear();
            return Ok(());
        }
        self.text(&text.text)
    }

    fn run_words(&mut self, words: &[Word], stdin: Option<&Word>) -> Walked {
        self.run(Command { words: words.to_vec(), ..Command::default() }, stdin)
    }

    /// Lists what the words run in turn, and returns whether they are a command in their own right.
    fn unwrap_command(&mut self, words: &[Word], stdin: Option<&Word>) -> Walked<bool> {
        let Some((first, args)) = words.split_first() else { return Ok(false) };
        let Some(program) = first.program() else { return Ok(true) };
        // A script of the project's own may have any name, and do more than the program of that name.
        let local = !super::read_only::is_installed(first);
        if let Some(&(_, valued, skipped)) = WRAPPERS.iter().find(|(is, ..)| listed(is, program)) {
            return Ok(self.wrapper(program, args, valued, skipped, stdin)? || local);
        }
        let tool_args = Options::leading(args, "-F --filter -w --workspace").1;
        let after = |&(names, word): &(&str, &str)| match tool_args.split_first() {
            _ if !listed(names, program) => None,
            _ if word.is_empty() => Some(args),
            next => next.filter(|(next, _)| *next == word).map(|(_, rest)| rest),
        };
        if let Some(args) = LAUNCHERS.iter().find_map(after) {
            return self.launcher(args, stdin);
        }
        let stays = match program {
            _ if listed(SHELLS, program) => self.shell(args, stdin)?,
            "eval" => self.evaluate(&joined(args)).map(|()| false)?,
            "watch" => {
                let (_, rest) = Options::leading(args, "-n --interval");
                let once = |walk: &mut Self| walk.in_subshell(|walk| walk.evaluate(&joined(rest)));
                self.group(Join::Repeated, once).map(|()| false)?
            }
            "su" | "script" | "runuser" => {
                let options = Options::anywhere(args, "-c --command");
                let mut texts = options.values("-c --command");
                texts
                    .try_for_each(|text| self.in_subshell(|walk| walk.evaluate(text)))
                    .map(|()| true)?
            }
            "trap" => {
                if let (_, [action, _, ..]) = Options::leading(args, "")
                    && action != "-"
                {
                    self.later(|walk| walk.evaluate(action))?;
                }
                false
            }
            "xargs" | "parallel" => {
                self.group(Join::Repeated, |walk| walk.xargs(args, stdin))?;
                program == "parallel"
            }
            "find" => self.actions(args, "-exec -execdir -ok -okdir").map(|()| true)?,
            "fd" | "fdfind" => self.actions(args, "-x -X --exec --exec-batch").map(|()| true)?,
            _ => self.builtin(program, args, stdin)? && !self.functions.contains(&first.text),
        };
        Ok(stays || local)
    }

    fn wrapper(
        &mut self,
        program: &str,
        args: &[Word],
        valued: &str,
        skipped: usize,
        stdin: Option<&Word>,
    ) -> Walked<bool> {
        let (options, rest) = Options::leading(args, valued);
        let mut rest = rest.get(skipped..).unwrap_or_default();
        if program == "command" && options.has("-v -V") {
            return Ok(false);
        }
        let may_skip = match program {
            "sudo" => options.has("-l --list"),
            "flock" => options.has("-E --conflict-exit-code"),
            _ => options.has("--help --version"),
        };
        // A wrapper runs the program, even if a function has the same name.
        let functions = std::mem::take(&mut self.functions);
        if matches!(program, "builtin" | "command") {
            self.run_words(rest, stdin)?;
        } else {
            self.in_subshell(|walk| {
                if matches!(program, "env" | "sudo") {
                    for dir in options.values("-C -D --chdir") {
                        walk.dir = dir.path_from(walk.dir.as_deref());
                    }
                    rest = walk.leading_assignments(rest)?;
                }
                // With some options it exits 0 without having run the command.
                if may_skip {
                    walk.ended.note(Some(0), false);
                }
                match (program, options.values("-S --split-string").next(), rest) {
                    ("env", Some(text), _) => walk.evaluate(&Word::literal(format!(
                        "env {} {}",
                        text.text,
                        joined(rest).text
                    ))),
                    ("setsid", ..) => walk.detached(|walk| walk.run_words(rest, stdin)),
                    ("timeout" | "gtimeout", ..) => {
                        walk.group(Join::TimeLimit, |walk| walk.run_words(rest, stdin))
                    }
                    ("flock", _, [flag, text]) if flag == "-c" => walk.evaluate(text),
                    ("sudo", _, []) if options.has("-s -i --shell --login") => {
                        walk.shell(&[], stdin).map(drop)
                    }
                    _ => walk.run_words(rest, stdin),
                }
            })?;
        }
        self.functions = functions;
        // These write a file of their own.
        Ok(program == "flock" || (program == "time" && options.has("-o --output")))
    }

    fn leading_assignments<'w>(&mut self, mut words: &'w [Word]) -> Walked<&'w [Word]> {
        while let Some((word, rest)) = words.split_first() {
            match word.text.split_once('=') {
                Some((name, value)) if !name.contains(HOLE) => {
                    self.assign(name, Word::literal(value))?;
                }
                _ if word == "-" => {}
                _ => break,
            }
            words = rest;
        }
        Ok(words)
    }

    fn launcher(&mut self, args: &[Word], stdin: Option<&Word>) -> Walked<bool> {
        let (options, rest) = Options::leading(args, LAUNCHER_VALUED);
        self.in_subshell(|walk| {
            walk.launched = true;
            if options.has("--help --version") {
                walk.ended.note(Some(0), false);
            }
            for dir in options.values("--directory") {
                walk.dir = dir.path_from(walk.dir.as_deref());
            }
            options.values("-c --call").try_for_each(|text| walk.evaluate(text))?;
            // `mise exec node@22 -- …`
            let rest = match rest {
                [tool, dashes, rest @ ..] if dashes == "--" && tool.text.contains('@') => rest,
                _ => walk.leading_assignments(rest)?,
            };
            walk.run_words(rest, stdin)
        })?;
        Ok(rest.is_empty())
    }

    fn shell(&mut self, args: &[Word], stdin: Option<&Word>) -> Walked<bool> {
        let given = args;
        // `+e` is an option too.
        let signed = |arg: &Word| match arg.text.strip_prefix('+') {
            Some(letters) => Word::literal(format!("-{letters}")),
            None => arg.clone(),
        };
        let args: Vec<Word> = args.iter().map(signed).collect();
        let (options, rest) = Options::leading(&args, "-o -O --rcfile --init-file");
        let text = match rest.first() {
            _ if options.has("--version --help")
                || options.given.iter().any(|(o, _)| o == "-n") =>
            {
                return Ok(false);
            }
            text if options.has("-c") => text,
            Some(file) if file.starts_unknown() && rest.len() > 1 && file.program().is_none() => {
                None
            }
            Some(file) if !options.has("-s") && !listed(STDIN, &file.text) => return Ok(true),
            _ => stdin,
        };
        self.in_subshell(|walk| {
            // Only exported variables reach the new shell.
            walk.variables.clear();
            walk.functions.clear();
            walk.pipefail = false;
            walk.set_options(&given[..given.len() - rest.len()]);
            walk.evaluate(text.unwrap_or(&Word::unknown()))
        })?;
        Ok(options.has("--rcfile --init-file"))
    }

    fn xargs(&mut self, args: &[Word], stdin: Option<&Word>) -> Walked {
        let (options, rest) = Options::leading(args, XARGS_VALUED);
        let mark = options.values("-I -J --replace").next().map(|mark| mark.text.as_str());
        let words = match mark.or(options.has("-i --replace").then_some("{}")) {
            _ if rest.is_empty() => return Ok(()),
            Some(mark) => filled(rest, mark, "\0"),
            None => rest.iter().cloned().chain([Word::unknown()]).collect(),
        };
        // Input that the text itself prints may be commands rather than names.
        let mut piped = self.script.commands.iter().rev().take_while(|c| c.chain == self.chain);
        let printed =
            stdin.is_some() || piped.any(|c| matches!(c.program(), Some("echo" | "printf")));
        self.in_subshell(|walk| {
            if printed { walk.run_words(&words, None) } else { walk.run_found(&words) }
        })
    }

    /// The commands that `find` and `fd` run on each file.
    fn actions(&mut self, mut args: &[Word], flags: &str) -> Walked {
        while let Some(at) = args.iter().position(|arg| listed(flags, &arg.text)) {
            let elsewhere = args[at].text.ends_with("dir");
            args = &args[at + 1..];
            let end = args.iter().position(|arg| arg == ";" || arg == "+").unwrap_or(args.len());
            let words = filled(&args[..end], "{}", "./\0");
            self.in_subshell(|walk| {
                walk.dir.take_if(|_| elsewhere);
                walk.group(Join::Repeated, |walk| walk.run_found(&words))
            })?;
            args = &args[end..];
        }
        Ok(())
    }

    /// In `sh -c 'wc -l {}'` the hole is a file's name or a line of input, taken as one word.
    fn run_found(&mut self, words: &[Word]) -> Walked {
        let mut words = words.to_vec();
        if let [shell, _, text, ..] = &mut words[..]
            && shell.program().is_some_and(|shell| listed(SHELLS, shell))
        {
            text.text = text.text.replace(HOLE, "${found}");
        }
        self.functions.clear();
        self.run_words(&words, None)
    }

    /// Follows what a builtin does to the shell, and returns whether to list it.
    fn builtin(&mut self, program: &str, args: &[Word], stdin: Option<&Word>) -> Walked<bool> {
        if listed(
            "printf test [ read let declare typeset local export readonly unset wait",
            program,
        ) && (program != "printf" || args.first().is_some_and(|arg| arg.text.starts_with("-v")))
        {
            args.iter().for_each(|arg| self.subscripts(arg));
        }
        match program {
            "cd" | "pushd" | "popd" => {
                let searches = self.script.assignments.iter().any(|(name, _)| name == "CDPATH");
                self.dir = match Options::leading(args, "").1 {
                    [] if program == "cd" => Some("~".into()),
                    [dir] if dir != "-" && program != "popd" && !searches => {
                        dir.path_from(self.dir.as_deref())
                    }
                    _ => None,
                };
                self.forget_dir_and_branch();
            }
            "git" if args.iter().any(|arg| listed("checkout switch", &arg.text)) => {
                self.forget_dir_and_branch();
            }
            "export" | "declare" | "typeset" | "local" | "readonly" => {
                let (options, rest) = Options::leading(args, "");
                for arg in rest {
                    let Some((name, value)) = arg.text.split_once('=') else { continue };
                    self.assign(name, Word::literal(value))?;
                    if program == "export" {
                        self.remember(name, &Word::literal(value));
                    }
                }
                if options.has("-n") || rest.iter().any(Word::starts_unknown) {
                    self.variables.clear();
                }
            }
            "read" | "mapfile" | "readarray" | "getopts" | "let" => self.variables.clear(),
            "set" => self.set_options(args),
            "unset" => {
                self.variables.clear();
                self.functions.clear();
            }
            "printf" if args.first().is_some_and(|arg| arg.text.starts_with("-v")) => {
                self.variables.clear();
            }
            "source" | "." => {
                self.variables.clear();
                if args.first().is_some_and(|file| listed(STDIN, &file.text)) {
                    self.evaluate(stdin.unwrap_or(&Word::unknown()))?;
                }
            }
            // From here on, any name may stand for any program.
            "alias" if args.iter().any(|arg| arg.text.contains('=')) => self.run_unknown(),
            "hash" if Options::leading(args, "").0.has("-p") => self.run_unknown(),
            _ => {}
        }
        Ok(true)
    }

    /// After a `cd` or a checkout, forgets the variables that held `$PWD` or the current branch.
    fn forget_dir_and_branch(&mut self) {
        self.variables.retain(|_, value| !value.contains("HEAD") && !value.starts_with('.'));
    }
}

fn joined(words: &[Word]) -> Word {
    Word::literal(words.iter().map(|word| word.text.as_str()).collect::<Vec<_>>().join(" "))
}

fn filled(words: &[Word], mark: &str, with: &str) -> Vec<Word> {
    words.iter().map(|word| Word { text: word.text.replace(mark, with), ..*word }).collect()
}
