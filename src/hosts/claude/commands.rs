//! How a shell command ended, from what the host tells the model. Hooks and transcripts tell it
//! in the same words.

use std::io::Read;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::action::Finished;
use crate::commands::Exit;
use crate::hosts::shared::lines;
use crate::hosts::shared::transcript::tagged;
use crate::shell::{self, options::listed};
use crate::store::files::open_to_read;
use crate::text::Text;

/// Of a longer file of output only the start is read, and it counts as cut.
const LONGEST_OUTPUT: u64 = 128 << 20;
/// If one of these comes last, the host reports its exit status 1 as a success.
const FINDERS: &str = "grep egrep fgrep rg diff cmp find test [";

/// What became of a call that ran.
pub enum Ending {
    Over {
        exit: Exit,
        output: String,
        cut: bool,
    },
    /// It goes on in the background, and writes to this file.
    Background {
        task: String,
        file: PathBuf,
    },
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a")]
struct Details<'a> {
    stdout: Option<Text<'a>>,
    stderr: Option<Text<'a>>,
    interrupted: Option<bool>,
    /// Set for an exit status that is not 0, but that the host takes for no error.
    return_code_interpretation: Text<'a>,
    persisted_output_path: Text<'a>,
    background_task_id: Text<'a>,
    background_output_path: Text<'a>,
}

impl Ending {
    /// For a call that the host reports as a success, with the tool's own details. Returns `None`
    /// if they have another form.
    pub fn of_details(details: &RawValue, wants_output: bool) -> Option<Self> {
        let details: Details = serde_json::from_str(details.get()).ok()?;
        if let Some(task) = details.background_task_id.present() {
            let file = PathBuf::from(&*details.background_output_path);
            return Some(Ending::Background { task, file });
        }
        let stdout = details.stdout?;
        let exit = match (details.interrupted, &*details.return_code_interpretation) {
            (Some(true), _) => Exit::Interrupted,
            (_, "") => Exit::Code(0),
            _ => Exit::NonZero,
        };
        if !wants_output {
            return Some(Ending::without_output(exit));
        }
        let whole = details.persisted_output_path.present();
        if let Some((output, cut)) = whole.as_ref().and_then(|file| read(Path::new(file))) {
            return Some(Ending::Over { exit, output, cut });
        }
        let mut output = String::from(stdout);
        output.extend(details.stderr.iter().flat_map(|stderr| ["\n", stderr]));
        Some(Ending::shown(exit, output, whole.is_some()))
    }

    /// For a success of which only the text for the model is left, as in a subagent's transcript.
    pub fn of_text(text: &str, command: &str) -> Self {
        let path_after = |text: &str, mark: &str| {
            let path = text.split_once(mark)?.1.lines().next()?;
            Some(PathBuf::from(
                path.split_once(".output").map_or(path.into(), |it| format!("{}.output", it.0)),
            ))
        };
        let is_note = |line: &&str| {
            line.starts_with("Command ") && line.contains(" background") && line.contains("ID: ")
        };
        if let Some(note) = text.lines().rfind(is_note) {
            let file = path_after(note, "written to: ").unwrap_or_default();
            let task = file.file_stem().unwrap_or_default().to_string_lossy().into_owned();
            return Ending::Background { task, file };
        }
        let script = shell::parse(command).ok();
        let last = script.as_ref().and_then(|script| script.commands.last()?.program());
        let exit =
            if last.is_none_or(|it| listed(FINDERS, it)) { Exit::Unknown } else { Exit::Code(0) };
        if text.starts_with("<persisted-output>") {
            let whole = path_after(text, "saved to: ").and_then(|file| read(&file));
            let (output, cut) = whole.unwrap_or((String::new(), true));
            return Ending::Over { exit, output, cut };
        }
        let is_empty = text == "(Bash completed with no output)";
        Ending::shown(exit, if is_empty { String::new() } else { text.into() }, false)
    }

    /// For a call that failed. Returns `None` if the command never ran, as when it was refused.
    pub fn of_error(error: &str) -> Option<Self> {
        let rest = error.strip_prefix("Error: ").unwrap_or(error).strip_prefix("Exit code ")?;
        let (code, output) = rest.split_once('\n').unwrap_or((rest, ""));
        let (note, after_note) = output.split_once('\n').unwrap_or((output, ""));
        let (exit, output) = match code.trim().parse() {
            _ if note.starts_with("Command timed out") => (Exit::TimedOut, after_note),
            _ if note.starts_with("[Request interrupted") => (Exit::Interrupted, after_note),
            Ok(code) if code != 0 => (Exit::Code(code), output),
            _ => (Exit::NonZero, output),
        };
        Some(Ending::shown(exit, output.into(), false))
    }

    pub fn without_output(exit: Exit) -> Self {
        Ending::Over { exit, output: String::new(), cut: true }
    }

    /// Drops the host's note after the output, and looks for its note that a part is left out.
    fn shown(exit: Exit, mut output: String, cut: bool) -> Self {
        let last_line = output.trim_end().rfind('\n').map_or(0, |at| at + 1);
        if output[last_line..].starts_with("Shell cwd was reset to ") {
            output.truncate(last_line);
        }
        let cut = cut || output.contains(" truncated] ...");
        Ending::Over { exit, output, cut }
    }

    pub fn finished(
        self,
        id: Option<String>,
        command: String,
        duration_ms: Option<u64>,
    ) -> Option<Box<Finished>> {
        let Ending::Over { exit, output, cut } = self else { return None };
        Some(Box::new(Finished { id, command, exit, output, cut, duration_ms }))
    }
}

/// The host's message that a command in the background has ended.
pub struct Notice<'t> {
    pub task: &'t str,
    /// The id of the call that started it. Older versions leave it out.
    pub call: Option<&'t str>,
    file: &'t str,
    exit: Exit,
}

impl<'t> Notice<'t> {
    pub fn all_in(prompt: &'t str) -> impl Iterator<Item = Notice<'t>> {
        let is_notice = prompt.trim_start().starts_with("<task-notification>");
        prompt.split("<task-notification>").filter(move |_| is_notice).filter_map(|text| {
            // The summary quotes the command before it gives the status.
            let summary = tagged(text, "summary")?.strip_prefix("Background command")?;
            let after_command = summary.rsplit('"').next()?;
            let exit = match (tagged(text, "status")?, code_after(after_command, "exit code ")) {
                ("completed" | "failed", Some(code)) => Exit::Code(code),
                ("failed", None) => Exit::NonZero,
                ("completed", None) => Exit::Unknown,
                _ => Exit::Interrupted,
            };
            let (task, file) = (tagged(text, "task-id")?, tagged(text, "output-file")?);
            Some(Notice { task, call: tagged(text, "tool-use-id"), file, exit })
        })
    }

    pub fn ending(&self) -> Ending {
        let (output, cut) = read(Path::new(self.file)).unwrap_or((String::new(), true));
        Ending::Over { exit: self.exit, output: split_status(output).0, cut }
    }
}

/// How a command in the background ended, once the file of its output says that it has.
pub fn ending_in(file: &Path) -> Option<Ending> {
    let last = lines::backwards(file, |_, line| match line {
        [] => ControlFlow::Continue(()),
        line => ControlFlow::Break(line.starts_with(STATUS.as_bytes())),
    });
    let (output, cut) = last.filter(|has_ended| *has_ended).and_then(|_| read(file))?;
    let (output, code) = split_status(output);
    Some(Ending::Over { exit: code.map_or(Exit::Unknown, Exit::Code), output, cut })
}

/// How the last line of a background command's file begins.
const STATUS: &str = "[exited with code ";

fn split_status(mut output: String) -> (String, Option<i32>) {
    let last_line = output.trim_end().rfind('\n').map_or(0, |at| at + 1);
    let code = code_after(&output[last_line..], STATUS);
    if code.is_some() {
        output.truncate(last_line);
    }
    (output, code)
}

fn code_after(text: &str, mark: &str) -> Option<i32> {
    text.split_once(mark)?.1.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

/// A file's text, and whether that is only its start.
fn read(file: &Path) -> Option<(String, bool)> {
    let (file, metadata) = open_to_read(file).ok()?;
    let mut bytes = Vec::with_capacity(metadata.len().min(LONGEST_OUTPUT) as usize);
    file.take(LONGEST_OUTPUT).read_to_end(&mut bytes).ok()?;
    let text =
        String::from_utf8(bytes).unwrap_or_else(|it| String::from_utf8_lossy(it.as_bytes()).into());
    Some((text, metadata.len() > LONGEST_OUTPUT))
}
