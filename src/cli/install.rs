//! `install` and `uninstall`.

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;
use std::sync::LazyLock;

use anyhow::Result;
use clap::ValueEnum;
use clap::builder::PossibleValue;

use super::{Context, git_hooks, history};
use crate::error::hinted;
use crate::host::Host;
use crate::hosts;
use crate::hosts::install::{Feature, Problem, Setup, binary};
use crate::mux;
use crate::project::Project;
use crate::render::cells::escaped;

#[derive(clap::Args)]
pub struct Args {
    /// Without any: every host that is found
    #[arg(value_name = "HOST", ignore_case = true)]
    targets: Vec<Target>,
    #[arg(long, help = project_help())]
    project: bool,
    /// The slash commands of these features: install adds them, uninstall removes only them
    #[arg(long, value_name = "FEATURES", value_delimiter = ',', ignore_case = true)]
    with: Vec<Feature>,
    /// With git: the hooks that add a Skill-Audit trailer to commits; uninstall removes only them
    #[arg(long)]
    trailer: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Target {
    Host(Host),
    /// A multiplexer, by name.
    Plugin(&'static str),
    Git,
}

impl ValueEnum for Target {
    fn value_variants<'a>() -> &'a [Self] {
        static ALL: LazyLock<Vec<Target>> = LazyLock::new(|| {
            let plugins = mux::plugins().map(|(name, _)| Target::Plugin(name));
            Host::all().map(Target::Host).chain(plugins).chain([Target::Git]).collect()
        });
        &ALL
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        match self {
            Target::Host(host) => host.to_possible_value(),
            Target::Plugin(name) => {
                Some(PossibleValue::new(name).help(mux::named(name)?.plugin()?.about))
            }
            Target::Git => Some(PossibleValue::new("git").help("This repository's pre-push hook")),
        }
    }
}

/// The hosts that support `--project`, and the files that it writes, each as words for a message.
fn project_support() -> (String, String) {
    let (titles, files): (Vec<_>, Vec<_>) =
        hosts::profiles().filter_map(|host| Some((host.title, host.project_settings?))).unzip();
    (one_of(&titles), one_of(&files))
}

fn project_help() -> String {
    let (hosts, files) = project_support();
    format!("Only for this project, in its {files} ({hosts} only)")
}

/// `a, b or c`.
pub fn one_of(words: &[&str]) -> String {
    match words {
        [first @ .., last] if !first.is_empty() => format!("{} or {last}", first.join(", ")),
        _ => words.concat(),
    }
}

impl Args {
    /// The hosts that are named, or else all that the options allow.
    fn setups<'c>(&self, context: &'c Context) -> Result<Vec<Setup<'c>>> {
        if self.trailer && !self.targets.contains(&Target::Git) {
            return Err(hinted("--trailer is for git only", "name it: git --trailer"));
        }
        let named = |setup: &Setup<'_>| self.targets.contains(&Target::Host(setup.profile.host));
        let allowed = |setup: &Setup<'_>| !self.project || setup.profile.project_settings.is_some();
        let all = || hosts::setups(&context.settings);
        if let Some(setup) = all().find(|setup| named(setup) && !allowed(setup)) {
            let cause =
                format!("--project is for {} only, not for {}", project_support().0, setup.name());
            return Err(hinted(cause, "leave it out, and all your projects are recorded"));
        }
        let project = self.project.then(|| context.cwd()).transpose()?;
        let project = project.map(|dir| Project::of(&dir).root);
        let chosen = all().filter(|setup| self.targets.is_empty() || named(setup)).filter(allowed);
        Ok(chosen.map(|setup| Setup { project: project.clone(), ..setup }).collect())
    }
}

pub fn install(args: &Args, context: &Context) -> Result<ExitCode> {
    let mut setups = args.setups(context)?;
    if args.targets.is_empty() {
        let names: Vec<&str> = setups.iter().map(Setup::name).collect();
        setups.retain(|setup| setup.program().is_ok());
        if setups.is_empty() {
            let cause = format!("found no {} on PATH", one_of(&names));
            return Err(hinted(cause, "install an agent first, or try skill-audit demo"));
        }
    }
    binary::make_copy(&context.settings)?;
    let mut installed = Vec::new();
    let code = each(&setups, |setup| {
        let mut features = setup.receipt().map_or_else(Vec::new, |receipt| receipt.features);
        features.extend(&args.with);
        features.sort_unstable();
        features.dedup();
        setup.install(features.clone())?;
        installed.push(setup.name());
        describe(setup, &features)
    });
    for (_, plugin) in mux::plugins().filter(|it| args.targets.contains(&Target::Plugin(it.0))) {
        write!(io::stdout(), "{}", (plugin.install)(&context.settings)?)?;
    }
    if args.targets.contains(&Target::Git) {
        git_hooks::install(args.trailer, context)?;
    }
    if !installed.is_empty() {
        explain(context)?;
        offer_scan(context)?;
        let (hosts, settings) = (installed.join(", "), &context.settings);
        say(&match mux::current(settings) {
            Some(_) => format!("Next: restart {hosts}, and run `skill-audit pane` beside it."),
            None => {
                format!("Next: restart {hosts}, and run `skill-audit watch` in another terminal.")
            }
        })?;
    }
    Ok(code)
}

pub fn uninstall(args: &Args, context: &Context) -> Result<ExitCode> {
    let setups = args.setups(context)?;
    let code = each(&setups, |setup| {
        let done = match setup.receipt() {
            _ if args.with.is_empty() => setup.uninstall()?.then(|| "uninstalled".to_owned()),
            Some(mut receipt) => {
                receipt.features.retain(|feature| !args.with.contains(feature));
                setup.install(receipt.features)?;
                Some(format!("still recording, now without {}", names(&args.with)))
            }
            None => None,
        };
        say(&format!("{}: {}", setup.name(), done.as_deref().unwrap_or("was not installed")))
    });
    let everything = args.targets.is_empty() && args.with.is_empty() && !args.project;
    for (name, plugin) in mux::plugins() {
        let is_named = args.targets.contains(&Target::Plugin(name));
        if is_named || (everything && (plugin.is_installed)(&context.settings)) {
            write!(io::stdout(), "{}", (plugin.uninstall)(&context.settings)?)?;
        }
    }
    if args.targets.contains(&Target::Git) {
        git_hooks::uninstall(args.trailer, context)?;
    }
    if args.with.is_empty() && !setups.is_empty() {
        for setup in hosts::setups(&context.settings).filter(|_| !args.project) {
            for project in setup.projects() {
                let (host, advice) = (setup.name(), "run uninstall --project there");
                say(&format!("{host}: still installed for {project}; {advice}"))?;
            }
        }
        let dir = context.settings.dir.display();
        say(&format!("Restart any agent that is running. The logs stay in {dir}."))?;
        let copy = binary::copy(&context.settings);
        if everything && copy.exists() {
            say(&format!("Delete {} once no git hook calls it.", copy.display()))?;
        }
    }
    Ok(code)
}

/// Runs `act` on every host, even after one has failed.
fn each(setups: &[Setup<'_>], mut act: impl FnMut(&Setup<'_>) -> Result<()>) -> ExitCode {
    let mut code = ExitCode::SUCCESS;
    for setup in setups {
        if let Err(error) = act(setup)
            && super::fail(&error.context(setup.name())) != ExitCode::SUCCESS
        {
            code = ExitCode::FAILURE;
        }
    }
    code
}

fn describe(setup: &Setup<'_>, features: &[Feature]) -> Result<()> {
    let place = setup.project.as_ref().map(|dir| format!(" for {}", dir.display()));
    let with = (!features.is_empty()).then(|| format!(", with {}", names(features)));
    let (place, with) = (place.unwrap_or_default(), with.unwrap_or_default());
    let (host, dir) = (setup.name(), setup.dir());
    say(&format!("{host}: installed the plugin in {}{place}{with}", dir.display()))?;
    let here = setup.project.as_ref().unwrap_or(&setup.settings.home);
    let unchecked = |error| vec![Problem::of(&error, "skill-audit doctor")];
    let mut problems = setup.installer.problems(setup, here).unwrap_or_else(unchecked);
    problems.extend(setup.version().and_then(|version| setup.untried(&version)));
    for Problem { cause, fix } in
        problems.into_iter().chain(setup.installer.duplicate_loggers(setup))
    {
        say(&format!("  ! {cause}"))?;
        say(&format!("    to do: {fix}"))?;
    }
    Ok(())
}

fn explain(context: &Context) -> Result<()> {
    let settings = &context.settings;
    let (dir, file) = (settings.dir.display(), settings.file());
    say("")?;
    say(&format!("Stored in {dir}, for you alone: skill names, file paths and line counts."))?;
    say(
        "Of a command: a label such as `cargo test`, and its result. File content is never stored.",
    )?;
    if settings.prompts {
        say("Also stored: the first 300 characters of your prompts, skill arguments,")?;
        say("titles of sessions and subagents, and the subjects of commits.")?;
        say(&format!("To store no prompt text, put `prompts = false` in {}.", file.display()))?;
    } else {
        say("Prompt excerpts are turned off.")?;
    }
    say("")
}

/// Earlier sessions keep the first pane and `skills` from being empty.
fn offer_scan(context: &Context) -> Result<()> {
    if io::stdin().is_terminal() && io::stdout().is_terminal() {
        write!(io::stdout(), "Add your earlier sessions, from the agents' transcripts? [Y/n] ")?;
        io::stdout().flush()?;
        let mut answer = String::new();
        if io::stdin().read_line(&mut answer)? == 0 {
            say("")?;
        } else if matches!(&*answer.trim().to_ascii_lowercase(), "" | "y" | "yes") {
            history::scan::run(history::scan::Args::default(), context)?;
            return say("");
        }
    }
    say("`skill-audit scan` adds your earlier sessions.")?;
    say("")
}

fn names(features: &[Feature]) -> String {
    features.iter().map(|feature| feature.name()).collect::<Vec<_>>().join(", ")
}

/// Prints at once, because the next step may run a host's own command, which is slow.
pub fn say(line: &str) -> Result<()> {
    Ok(writeln!(io::stdout(), "{}", escaped(line))?)
}
