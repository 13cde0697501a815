//! `handoff`: run a task in opencode, report on past runs, and set auto mode and the model.

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context as _, Result, bail, ensure};
use serde_json::json;

use super::Context;
use crate::handoff::switches::{self, Switches};
use crate::handoff::task::Task;
use crate::handoff::totals::{self, Price, Totals};
use crate::handoff::{self, launcher, report, run_log};
use crate::render::row::{Row, Tone};
use crate::when::Edge;

const LONGEST_PROMPT: u64 = 16 << 20;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Run a task in opencode; exit 1 if it fails, 124 if it times out
    Run(Run),
    /// Sum up past hand-offs by model and project, and list the failures
    Report(Report),
    /// Have the agent hand off coding tasks unasked, or not
    Auto {
        #[arg(default_value = "status")]
        mode: Mode,
        /// Print the settings as JSON
        #[arg(long)]
        json: bool,
    },
    /// Show or set the model that hand-offs use
    Model {
        /// provider/model; `pick` to choose from opencode's list; `clear` for opencode's default
        #[arg(value_name = "pick|clear|MODEL")]
        choice: Option<String>,
        /// Print the settings as JSON
        #[arg(long)]
        json: bool,
    },
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Mode {
    On,
    Off,
    Status,
}

#[derive(clap::Args)]
struct Run {
    /// The folder to work in
    #[arg(long, default_value = ".")]
    dir: PathBuf,
    /// End opencode, and all that it started, after this many seconds
    #[arg(long, value_name = "SECONDS", default_value = "300", value_parser = seconds)]
    timeout: Duration,
    /// provider/model [default: the one set by `handoff model`, else opencode's own]
    #[arg(long)]
    model: Option<String>,
    /// Approve whatever opencode's permission rules would ask about
    #[arg(long)]
    approve_all: bool,
    /// Print no progress, and the result as one JSON object
    #[arg(long)]
    json: bool,
    /// The task; `-` reads it from stdin. Put `--` before one that starts with a dash
    prompt: OsString,
}

#[derive(clap::Args)]
struct Report {
    /// Only the last DAYS days; a date or a span such as 12h also works
    #[arg(long, value_name = "DAYS")]
    since: Option<String>,
    /// Only the project of this name
    #[arg(long)]
    project: Option<String>,
    /// Only the failures and other problems
    #[arg(long)]
    fails: bool,
    /// What "saved" assumes that the calling model costs, in dollars per million tokens
    #[arg(long, value_name = "IN,OUT", default_value = "3,15")]
    price: Price,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.filter(|limit| !limit.is_zero()).ok_or("write a number of seconds above 0")
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let switches = Switches::of(&context.settings);
    let json = match args.command {
        Command::Run(args) => return hand_off(args, context),
        Command::Report(args) => return sum_up(&args, context),
        Command::Auto { mode, json } => {
            match mode {
                Mode::On => switches.set_auto(true)?,
                Mode::Off => switches.set_auto(false)?,
                Mode::Status => {}
            }
            json
        }
        Command::Model { choice, json } => {
            match choice.as_deref() {
                Some("pick") => pick(&switches, context)?,
                Some("clear") => switches.set_model(None)?,
                Some(model) => switches.pick(model, || switches::models(&context.settings))?,
                None => {}
            }
            json
        }
    };
    if json {
        return context.json(&json!({"auto": switches.auto(), "model": switches.model()?}));
    }
    writeln!(io::stdout(), "{}", switches.status()?)?;
    Ok(ExitCode::SUCCESS)
}

fn pick(switches: &Switches, context: &Context) -> Result<()> {
    let (models, mut choice) = (switches::models(&context.settings)?, String::new());
    write!(io::stderr(), "{}Number or name (none keeps the model): ", switches::menu(&models))?;
    if io::stdin().read_line(&mut choice)? == 0 {
        writeln!(io::stderr())?;
    }
    if choice.trim().is_empty() { Ok(()) } else { switches.pick(choice.trim(), || Ok(models)) }
}

fn hand_off(args: Run, context: &Context) -> Result<ExitCode> {
    let Run { dir, timeout, model, approve_all, json, prompt } = args;
    let dir = dir.canonicalize().with_context(|| format!("cannot use {}", dir.display()))?;
    ensure!(dir.is_dir(), "{} is not a folder", dir.display());
    let mut prompt = prompt.into_encoded_bytes();
    let launcher = context.settings.var(launcher::VARIABLE).and_then(|pid| pid.parse().ok());
    if prompt == b"-" || launcher.is_some() {
        prompt.clear();
        if io::stdin().take(LONGEST_PROMPT + 1).read_to_end(&mut prompt)? as u64 > LONGEST_PROMPT {
            bail!("the prompt is longer than the limit of {} MB", LONGEST_PROMPT >> 20);
        }
    }
    ensure!(!prompt.trim_ascii().is_empty(), "the prompt is empty");
    let Some(launcher) = launcher else { return launcher::run_worker(&prompt).map(Into::into) };
    let approve_all = approve_all || context.settings.approve_all;
    let task = Task { dir, prompt, timeout, model, approve_all, launcher };
    // A closed stdout must change neither the run nor its exit code.
    let show = |row: Row| drop((!json).then(|| row.write(&mut io::stdout(), context.colour())));
    let summary = handoff::run::run(&task, &context.settings, show)?;
    summary.rows().into_iter().for_each(show);
    drop(json.then(|| context.json(&summary)));
    Ok(summary.exit_code.into())
}

fn sum_up(args: &Report, context: &Context) -> Result<ExitCode> {
    let in_minutes = |days: f64| format!("{}m", (days * 24.0 * 60.0).round());
    let since = args.since.as_ref().map(|text| text.parse().map_or(text.clone(), in_minutes));
    let since = since.map(|since| context.bound(Some(&since), Edge::Start)).transpose()?;
    let (run_log, mut totals) = (run_log::path(&context.settings), Totals::new(args.price));
    totals.damaged_lines = run_log::read(&run_log, |entry| {
        let at = entry.ts.time();
        if at >= since && args.project.as_ref().is_none_or(|name| *name == totals::project(entry)) {
            totals.take(entry, at);
        }
    })?;
    let most_failures = if args.fails { 50 } else { 10 };
    totals.finish(if args.json { usize::MAX } else { most_failures });
    if args.json {
        return context.json(&totals);
    }
    let rows = if totals.by_project.is_empty() && totals.damaged_lines == 0 {
        let which = if since.is_some() || args.project.is_some() { "matching " } else { "" };
        vec![Row::of(&format!("No {which}hand-offs in {}", run_log.display()), Tone::Plain)]
    } else if args.fails {
        report::only_failures(&totals, &context.clock())
    } else {
        report::whole(&totals, &context.clock())
    };
    context.print(rows)?;
    Ok(ExitCode::SUCCESS)
}
