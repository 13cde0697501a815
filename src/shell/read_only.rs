//! Which commands change nothing.

use super::git::Git;
use super::options::{Options, listed};
use super::{Command, Script, Word};

/// Programs that no argument can make write a file or run a command.
const READERS: &str = "cat ls grep egrep fgrep zgrep zcat head tail wc cut tr nl tac rev paste \
    join comm cmp diff column fold fmt expand unexpand od hexdump strings stat du df pwd cd pushd \
    popd dirs echo printf true false : test [ expr seq sleep basename dirname realpath readlink \
    which whereis type whoami id groups uname arch nproc uptime free ps pgrep lsof printenv locale \
    tty getconf md5sum sha1sum sha256sum sha512sum shasum cksum md5 jq bc cal numfmt tput clear \
    export declare typeset local readonly unset set shopt read shift exit return break continue \
    wait jobs let alias hash umask ulimit getopts yes sw_vers netstat \
    lscpu lsblk";
/// Programs that only read without these options: the name, its valued options, the writing ones.
const READERS_WITHOUT: [(&str, &str, &str); 13] = [
    ("sort", "-k -t -S -T", "-o --output --compress-program"),
    ("shuf base64", "-n -w", "-o --output"),
    ("rg", "-e -g -t -T -f -A -B -C -m -r --regexp --glob", "--pre --hostname-bin"),
    ("tree", "-I -P -L", "-o -R"),
    ("date", "-d -r -f -I", "-s --set"),
    ("file", "-m", "-C --compile"),
    ("yq", "-o -p", "-i --inplace --in-place -s --split-exp"),
    ("fd fdfind", "-e -t -E -d", "-l"),
    ("bat batcat ag", "", "--pager"),
    ("mapfile readarray", "", "-C"),
    ("iconv", "-f -t", "-o --output"),
    ("ss", "", "-K --kill -D --diag"),
    ("man", "", "-P --pager -H --html -C --config-file"),
];
/// Tools, and the words that follow them when they only report.
const REPORTS: [(&str, &str); 9] = [
    ("gh", "pr,issue,run,release,repo,workflow,auth view,list,diff,checks,status"),
    ("npm pnpm", "ls,list,why,outdated"),
    ("pip pip3", "list,show,freeze"),
    ("docker podman", "ps,images,logs,inspect"),
    ("go", "version"),
    ("node npm pnpm yarn ruby", "-v"),
    ("rustc", "-vV"),
    ("java", "-version"),
    ("unzip", "-l"),
];
/// Programs whose `--version` and `--help` do nothing else.
const TOOLS: &str = "cargo rustc rustup node npm pnpm yarn bun deno python python3 pip pip3 uv go \
    java ruby gcc clang make cmake docker gh tsc pytest tmux zellij claude codex opencode";
/// Variables that make a program load other code or settings.
const LOADING: [&str; 9] = [
    "LD_",
    "DYLD_",
    "BASH_ENV",
    "BASH_FUNC",
    "GIT_CONFIG",
    "GIT_EXEC_PATH",
    "GIT_TRACE",
    "RIPGREP_CONFIG_PATH",
    "ZDOTDIR",
];

impl Script {
    /// The reasons, anywhere in the text, to doubt that a reading command only reads.
    pub fn doubts(&self) -> Doubts {
        let printed = (self.commands.iter())
            .filter(|command| matches!(command.program(), Some("echo" | "printf")))
            .flat_map(|command| command.args().iter().filter(|arg| !listed("-n -e", &arg.text)));
        let values = self.assignments.iter().map(|(_, value)| value).chain(printed);
        let is_option = |word: &str| {
            let name = word.strip_prefix("--").or(word.strip_prefix('-'));
            name.is_some_and(|name| name.starts_with(char::is_alphabetic))
        };
        let loads = |name: &String| LOADING.iter().any(|start| name.starts_with(start));
        Doubts {
            loose_options: values.flat_map(|value| value.text.split_whitespace()).any(is_option),
            loads_code: self.assignments.iter().any(|(name, to)| loads(name) && to != "/dev/null"),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Doubts {
    /// The text stores or prints an option, so an unknown argument may be that option.
    /// For example, `X=-delete; find . $X`.
    loose_options: bool,
    /// The text sets a variable such as `LD_PRELOAD`.
    loads_code: bool,
}

impl Command {
    /// Whether the program changes nothing; its redirections are not considered.
    pub fn only_reads(&self, doubts: Doubts) -> bool {
        let Some(first) = self.words.first() else { return true };
        let (Some(program), args) = (first.program(), self.args()) else { return false };
        if self.launched || doubts.loads_code || !is_installed(first) {
            return false;
        }
        if listed(READERS, program) {
            return true;
        }
        let hidden = |arg: &Word| {
            let name = arg.text.split('=').next().unwrap_or_default();
            (doubts.loose_options && arg.starts_unknown())
                || (name.starts_with('-') && name.len() < 4 && Word::literal(name).has_hole())
        };
        if args.iter().any(hidden) {
            return false;
        }
        if let Some((_, valued, writing)) = READERS_WITHOUT.iter().find(|r| listed(r.0, program)) {
            return !Options::anywhere(args, valued).has(writing);
        }
        let operands = |valued| Options::anywhere(args, valued).operands;
        match program {
            "find" => {
                let writing = "-delete -fprint -fprint0 -fprintf -fls";
                !args.iter().any(|arg| listed(writing, &arg.text))
            }
            "sed" | "gsed" => sed_only_reads(args),
            "awk" | "gawk" | "mawk" => awk_only_reads(args),
            // A second operand is the output.
            "uniq" => operands("-f -s -w").len() < 2,
            "python" | "python3" if matches!(args, [m, tool, ..] if m == "-m" && tool == "json.tool") => {
                operands("-m --indent").len() < 2
            }
            "xxd" => operands("-c -g -l -s -o").len() < 2,
            "less" | "more" => args.iter().all(|arg| !arg.text.starts_with(['+', '-'])),
            "hostname" => operands("").is_empty(),
            "tee" => operands("").iter().all(|file| listed("/dev/null /dev/stderr", &file.text)),
            _ if reports(program, args) => true,
            _ if listed(TOOLS, program) => {
                matches!(args, [only] if listed("--version -V --help", &only.text))
            }
            _ => Git::of(self).is_some_and(|git| git.only_reads()),
        }
    }
}

fn reports(program: &str, args: &[Word]) -> bool {
    let mut known = REPORTS.iter().filter(|(tools, _)| listed(tools, program));
    known.any(|(_, words)| {
        let mut args = args.iter();
        let mut is_next = |any: &str| args.next().is_some_and(|a| any.split(',').any(|w| a == w));
        // With more after it, `-v` may mean "verbose".
        let ends = words.starts_with('-') && program != "unzip";
        words.split(' ').all(&mut is_next)
            && args.all(|arg| !ends && !arg.text.starts_with("--log") && arg != "--python")
    })
}

/// Whether a program is found on the PATH or in a system's `bin`, unlike a project's own `./ls`.
pub fn is_installed(program: &Word) -> bool {
    let folders = "/bin /usr/bin /usr/local/bin /sbin /usr/sbin /opt/homebrew/bin ~/.cargo/bin \
                   ~/.local/bin";
    program.text.rsplit_once('/').is_none_or(|(folder, _)| listed(folders, folder))
}

fn sed_only_reads(args: &[Word]) -> bool {
    let options = Options::anywhere(args, "-e --expression -f --file -l");
    let mut scripts: Vec<&Word> = options.values("-e --expression").collect();
    if scripts.is_empty() {
        scripts.extend(options.operands.first());
    }
    !options.has("-i -I --in-place -f --file")
        && scripts.iter().all(|script| sed_script_only_prints(&script.text).is_some())
}

/// `None` at the commands and flags that write a file or run a program, and at anything unusual.
fn sed_script_only_prints(script: &str) -> Option<()> {
    fn skip_past(end: char, chars: &mut impl Iterator<Item = char>) -> Option<()> {
        loop {
            match chars.next()? {
                '\\' => drop(chars.next()),
                c if c == end => return Some(()),
                _ => {}
            }
        }
    }
    /// Within `[…]` the end is an ordinary character.
    fn skip_pattern(end: char, chars: &mut std::str::Chars<'_>) -> Option<()> {
        loop {
            match chars.next()? {
                c if c == end => return Some(()),
                '\\' => drop(chars.next()),
                '[' => {
                    let set = chars.as_str().strip_prefix('^').unwrap_or(chars.as_str());
                    let mut set = set.strip_prefix(']').unwrap_or(set);
                    // A class such as `[:space:]` has a bracket of its own.
                    *chars = loop {
                        let (inside, after) = set.split_once(']')?;
                        if !["[:", "[.", "[="].iter().any(|class| inside.contains(class)) {
                            break after.chars();
                        }
                        set = after;
                    };
                }
                _ => {}
            }
        }
    }
    let mut chars = script.chars();
    while let Some(c) = chars.next() {
        match c {
            '/' => skip_pattern('/', &mut chars)?,
            's' | 'y' => {
                let end = chars.next()?;
                if c == 's' { skip_pattern(end, &mut chars) } else { skip_past(end, &mut chars) }?;
                skip_past(end, &mut chars)?;
                let mut flags = chars.by_ref().take_while(|c| !";}\n".contains(*c));
                flags.all(|flag| flag.is_ascii_digit() || "gpiImM ".contains(flag)).then_some(())?;
            }
            // A hole here is a line number, as in `"${n}p"`.
            _ if c.is_ascii_digit() || "\0,$!~+;{} \t\npPdDnNgGhHxlqQz=I".contains(c) => {}
            _ => return None,
        }
    }
    Some(())
}

fn awk_only_reads(args: &[Word]) -> bool {
    let (options, rest) = Options::leading(args, "-F -v");
    let Some(program) = rest.first().and_then(Word::known) else { return false };
    // Outside strings, `>` after `print` redirects, and a lone `|` runs a command.
    let unescaped = program.replace("\\\\", "").replace("\\\"", "");
    let code: String = unescaped.split('"').step_by(2).collect::<String>().replace("||", "");
    let redirects = code.split([';', '}']).any(|statement| {
        statement.split_once("print").is_some_and(|(_, printed)| printed.contains(['>', '|']))
    });
    let runs = program.contains("system") || program.contains('@');
    let pipes_in = program.contains("getline") && program.contains('|');
    // A quote inside a pattern would make us take code for a string.
    let unsure = program.contains("/\"") && program.contains(['>', '|']);
    options.only("-F -v") && !(redirects || runs || pipes_in || unsure)
}
