//! What a command's text says that it writes: files, folders and patterns, or anything at all.

use std::path::{Path, PathBuf};

use super::known_writers::is_writer;
use crate::shell::git::Git;
use crate::shell::options::{Options, listed};
use crate::shell::{Command, Word};

/// Programs that write or remove each operand.
const WRITE_OPERANDS: &str = "rm unlink trash shred touch truncate tee sponge chmod ed ex vi vim \
    nvim dos2unix unix2dos gzip gunzip";
/// Programs that put their operands at, or into, the last one.
const COPIERS: &str = "cp mv ln install rsync";
/// Programs that edit their operands in place with one of these options.
const IN_PLACE: [(&str, &str); 2] =
    [("sed gsed perl ruby yq", "-i -I --in-place --inplace"), ("awk gawk", "-i")];
/// Options whose value is what the program writes.
const OUTPUT_OPTIONS: &str =
    "-o --output --out --outfile --out-file --outDir --out-dir --output-dir";
const INTERPRETERS: &str = "python python3 node bun deno tsx ruby perl php";
/// An inline script with none of these only reads the files that it names.
const WRITING_CALLS: &str = "write Write 'w \"w 'a' \"a\" 'r+ \"r+ '> \"> append inplace dump( save \
    to_csv put_contents rename replace( unlink remove rmSync rmtree copy move";

/// Relative paths start where the text starts.
#[derive(Debug, PartialEq)]
pub enum Target {
    /// A file, or a folder with all that is in it.
    Path(PathBuf),
    /// The same, unless it is a folder that exists: `cp a b` then writes only `b/a`.
    Destination(PathBuf),
    /// A folder, and a pattern of paths in it.
    Pattern(PathBuf, String),
    /// A file with this name, in a folder that the text does not tell.
    Name(String),
    /// The program is known to write files, but the text does not tell which.
    Anything,
}

/// What its redirections write, and its program unless that `is_harmless`. `loop_values` are the
/// values that a variable in one of its words may have.
pub fn targets(command: &Command, is_harmless: bool, loop_values: &[Word]) -> Vec<Target> {
    let mut found = Targets { list: Vec::new(), dir: command.dir.as_deref(), loop_values };
    command.outputs.iter().for_each(|file| found.add(file));
    if is_harmless {
        return found.list;
    }
    match Git::of(command) {
        Some(git) => {
            let mut in_git = Targets { dir: git.dir.as_deref(), ..found };
            match git.subcommand.unwrap_or_default() {
                name @ ("mv" | "rm") => in_git.program(name, git.args),
                "apply" | "am" | "clean" => in_git.list.push(Target::Anything),
                _ => {}
            }
            in_git.list
        }
        None => {
            let program = command.program().unwrap_or_default();
            found.program(program, command.args());
            if listed(INTERPRETERS, program) {
                let options = Options::leading(command.args(), "-c -e -E -r --eval").0;
                options
                    .values("-c -e -E -r --eval")
                    .chain(&command.stdin)
                    .for_each(|s| found.script(s));
            }
            found.list
        }
    }
}

struct Targets<'t> {
    list: Vec<Target>,
    dir: Option<&'t Path>,
    loop_values: &'t [Word],
}

impl Targets<'_> {
    fn program(&mut self, program: &str, args: &[Word]) {
        let in_place = IN_PLACE.iter().find(|(programs, _)| listed(programs, program));
        if let Some((_, flags)) = in_place {
            // In `-i.before`, the letters after `-i` are a suffix and not more options.
            let bare = |arg: &Word| match arg.text.split_once("i.") {
                Some((flags, _)) if flags.starts_with('-') => Word::literal(format!("{flags}i")),
                _ => arg.clone(),
            };
            let args: Vec<Word> = args.iter().map(bare).collect();
            let options = Options::anywhere(&args, "-e --expression -f --file -M");
            if options.has(flags) {
                let script = usize::from(!options.has("-e --expression -f --file"));
                let files =
                    options.operands.iter().filter(|word| !word.text.is_empty()).skip(script);
                for file in files {
                    let count = self.list.len();
                    self.add(file);
                    // As in `grep -rl old | xargs sed -i …`.
                    self.list.extend((self.list.len() == count).then_some(Target::Anything));
                }
                return;
            }
        }
        if listed(COPIERS, program) {
            return self.copy(program, args);
        }
        let options = Options::anywhere(args, OUTPUT_OPTIONS);
        let is_writer = is_writer(program, args);
        if is_writer || listed(WRITE_OPERANDS, program) {
            // A writer's plain words are subcommands and packages, even if a folder has that name.
            // And `pip install .` does not mean that each change in the project is pip's.
            let files = options.operands.iter();
            files
                .filter(|word| !is_writer || (word.text.contains(['.', '/']) && word.text != "."))
                .for_each(|f| self.add(f));
        }
        let outputs = options.given.iter().filter(|(name, _)| listed(OUTPUT_OPTIONS, name));
        outputs.flat_map(|(_, file)| file).for_each(|file| self.add(file));
        self.list.extend(is_writer.then_some(Target::Anything));
    }

    fn copy(&mut self, program: &str, args: &[Word]) {
        let valued = if program == "rsync" { "--exclude" } else { "-t --target-directory -m" };
        let options = Options::anywhere(args, valued);
        let mut sources = options.operands.clone();
        let folder = options.values("-t --target-directory").next();
        let Some(to) = folder.or_else(|| sources.pop()) else { return };
        for source in sources {
            let from =
                if program == "rsync" { &source.text } else { source.text.trim_end_matches('/') };
            let name = from.rsplit('/').next().unwrap_or_default();
            self.add(&Word { text: format!("{}/{name}", to.text), glob: source.glob || to.glob });
            if program == "mv" {
                self.add(source);
            }
        }
        match to.path_from(self.dir) {
            Some(path) => self.list.push(Target::Destination(path)),
            None => self.add(to),
        }
    }

    /// The strings in an inline script that look like paths.
    fn script(&mut self, script: &Word) {
        if !WRITING_CALLS.split(' ').any(|call| script.text.contains(call)) {
            return;
        }
        let in_path = |c: char| c.is_alphanumeric() || "/.*_-~@+[]".contains(c);
        let strings = script.text.split(['\'', '"', '`']).filter(|text| {
            text.chars().all(in_path)
                && text.contains(['.', '/'])
                && text.contains(char::is_alphanumeric)
        });
        for text in strings {
            // A script may join a name to any folder.
            match (text.contains('/'), text.contains('*')) {
                (false, false) => self.list.push(Target::Name(text.into())),
                (false, true) => self.add(&Word { text: format!("**/{text}"), glob: true }),
                (true, glob) => self.add(&Word { text: text.into(), glob }),
            }
        }
    }

    /// Adds what a word names, if the text tells that.
    fn add(&mut self, word: &Word) {
        if word.has_hole() && !self.loop_values.is_empty() {
            let words = self.loop_values.iter().map(|value| word.with_value(value));
            self.list.extend(words.filter_map(|word| target(&word, self.dir)));
        } else {
            self.list.extend(target(word, self.dir));
        }
    }
}

fn target(word: &Word, dir: Option<&Path>) -> Option<Target> {
    if let Some(path) = word.path_from(dir).filter(|_| !word.text.is_empty()) {
        return Some(Target::Path(path));
    }
    let name = Word { text: word.text.rsplit('/').next()?.into(), ..*word };
    let pattern = word.pattern();
    let folder =
        pattern[..pattern.find(['*', '?', '[']).unwrap_or(0)].rfind('/').map_or(0, |at| at + 1);
    let start = Word::literal(&pattern[..folder]).path_from(dir);
    // A variable that is the whole path or the whole name could be any file.
    match start.filter(|_| !word.starts_unknown() && name != Word::unknown()) {
        Some(start) => Some(Target::Pattern(start, pattern[folder..].into())),
        None => name.known().filter(|name| !name.is_empty()).map(|name| Target::Name(name.into())),
    }
}

#[cfg(test)]
mod tests {
    use super::super::effects::Effects;
    use super::*;

    fn written(text: &str) -> String {
        let shown = |target: &Target| match target {
            Target::Path(path) => path.display().to_string(),
            Target::Destination(path) => format!("to:{}", path.display()),
            Target::Pattern(folder, pattern) => format!("{}<{pattern}>", folder.display()),
            Target::Name(name) => format!("name:{name}"),
            Target::Anything => "anything".into(),
        };
        Effects::of(text).unwrap().targets.iter().map(shown).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn only_what_is_written_is_a_target() {
        for (text, targets) in [
            ("sed -i s/a/b/ src/b.rs && cargo test src/c.rs", "src/b.rs"),
            ("sed -i '' s/a/b/ a; perl -pi -e s/a/b/ b", "a b"),
            ("cd src && sed -i.bak -e s/a/b/ */*.rs", "src/<*/*.rs>"),
            ("for f in a/*.rs b; do sed -i s/a/b/ \"$f\"; done", "a/<*.rs> b"),
            ("for n in a b; do touch src/$n.rs; done", "src/a.rs src/b.rs"),
            ("grep -rl a . | xargs sed -i s/a/b/", "anything"),
            ("pip install -e .; black src/a.py", "anything src/a.py anything"),
            ("cat a > b; cp c/d .; mv e f", "b ./d to:. f/e e to:f"),
            ("git -C lib rm -r old; gcc a.c -o a", "lib/old a"),
            ("cd $X && rm a; npm test > $TMPDIR/out", "name:a name:out"),
            ("rm -rf $(mktemp -d); mkdir -p src; pytest tests/test_update.py", ""),
            (
                "python3 - <<E\nopen('src/a.py', 'w').write(open(\"b.py\").read())\nE",
                "src/a.py name:b.py",
            ),
            ("node -e 'require(\"./package.json\")'", ""),
        ] {
            assert_eq!(written(text), targets, "{text}");
        }
    }
}
