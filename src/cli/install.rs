//! `install` and `uninstall`.

use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::LazyLock;

use anyhow::Result;
use clap::ValueEnum;
use clap::builder::PossibleValue;

use super::Context;
use crate::error::hinted;
use crate::host::Host;
use crate::hosts;
use crate::hosts::install::{Feature, Problem, Site};
use crate::mux::zellij;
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
}

#[derive(Clone, Copy, PartialEq)]
enum Target {
    Host(Host),
    Zellij,
}

impl ValueEnum for Target {
    fn value_variants<'a>() -> &'a [Self] {
        static ALL: LazyLock<Vec<Target>> =
            LazyLock::new(|| Host::all().map(Target::Host).chain([Target::Zellij]).collect());
        &ALL
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        let zellij = "The pane as a zellij plugin, with a layout; installed only when named";
        match self {
            Target::Host(host) => host.to_possible_value(),
            Target::Zellij => Some(PossibleValue::new("zellij").help(zellij)),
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
    fn sites<'c>(&self, context: &'c Context) -> Result<Vec<Site<'c>>> {
        let named = |site: &Site<'_>| self.targets.contains(&Target::Host(site.profile.host));
        let allowed = |site: &Site<'_>| !self.project || site.profile.project_settings.is_some();
        let all = || hosts::sites(&context.settings);
        if let Some(site) = all().find(|site| named(site) && !allowed(site)) {
            let cause =
                format!("--project is for {} only, not for {}", project_support().0, site.name());
            return Err(hinted(cause, "leave it out, and all your projects are recorded"));
        }
        let project = self.project.then(|| context.cwd()).transpose()?;
        let project = project.map(|dir| Project::of(&dir).root);
        let chosen = all().filter(|site| self.targets.is_empty() || named(site)).filter(allowed);
        Ok(chosen.map(|site| Site { project: project.clone(), ..site }).collect())
    }
}

pub fn install(args: &Args, context: &Context) -> Result<ExitCode> {
    let mut sites = args.sites(context)?;
    if args.targets.is_empty() {
        let names: Vec<&str> = sites.iter().map(Site::name).collect();
        sites.retain(|site| site.program().is_ok());
        if sites.is_empty() {
            let cause = format!("found no {} on PATH", one_of(&names));
            return Err(hinted(cause, "install an agent first, or try skill-audit demo"));
        }
    }
    let mut installed = Vec::new();
    let code = each(&sites, |site| {
        let mut features = site.receipt().map_or_else(Vec::new, |receipt| receipt.features);
        features.extend(&args.with);
        features.sort_unstable();
        features.dedup();
        site.install(features.clone())?;
        installed.push(site.name());
        describe(site, &features)
    });
    if !installed.is_empty() {
        explain(&installed, context)?;
    }
    if args.targets.contains(&Target::Zellij) {
        write!(io::stdout(), "{}", zellij::install(&context.settings)?)?;
    }
    Ok(code)
}

pub fn uninstall(args: &Args, context: &Context) -> Result<ExitCode> {
    let sites = args.sites(context)?;
    let code = each(&sites, |site| {
        let done = match site.receipt() {
            _ if args.with.is_empty() => site.uninstall()?.then(|| "uninstalled".to_owned()),
            Some(mut receipt) => {
                receipt.features.retain(|feature| !args.with.contains(feature));
                site.install(receipt.features)?;
                Some(format!("still recording, now without {}", names(&args.with)))
            }
            None => None,
        };
        say(&format!("{}: {}", site.name(), done.as_deref().unwrap_or("was not installed")))
    });
    let everything = args.targets.is_empty() && args.with.is_empty() && !args.project;
    if args.targets.contains(&Target::Zellij)
        || (everything && zellij::installed(&context.settings).is_some())
    {
        write!(io::stdout(), "{}", zellij::uninstall(&context.settings)?)?;
    }
    if args.with.is_empty() && !sites.is_empty() {
        for site in hosts::sites(&context.settings).filter(|_| !args.project) {
            for project in site.projects() {
                let (host, advice) = (site.name(), "run uninstall --project there");
                say(&format!("{host}: still installed for {project}; {advice}"))?;
            }
        }
        let dir = context.settings.dir.display();
        say(&format!("Restart any agent that is running. The logs stay in {dir}."))?;
    }
    Ok(code)
}

/// One host's failure does not keep the others from their turn.
fn each(sites: &[Site<'_>], mut act: impl FnMut(&Site<'_>) -> Result<()>) -> ExitCode {
    let mut code = ExitCode::SUCCESS;
    for site in sites {
        if let Err(error) = act(site)
            && super::fail(&error.context(site.name())) != ExitCode::SUCCESS
        {
            code = ExitCode::FAILURE;
        }
    }
    code
}

fn describe(site: &Site<'_>, features: &[Feature]) -> Result<()> {
    let place = site.project.as_ref().map(|dir| format!(" for {}", dir.display()));
    let with = (!features.is_empty()).then(|| format!(", with {}", names(features)));
    let (place, with) = (place.unwrap_or_default(), with.unwrap_or_default());
    let (host, dir) = (site.name(), site.dir());
    say(&format!("{host}: installed the plugin in {}{place}{with}", dir.display()))?;
    let here = site.project.as_ref().unwrap_or(&site.settings.home);
    let unchecked = |error| vec![Problem::of(&error, "skill-audit doctor")];
    let problems = site.installer.problems(site, here).unwrap_or_else(unchecked);
    for Problem { cause, fix } in problems.into_iter().chain(site.installer.duplicate_loggers(site))
    {
        say(&format!("  ! {cause}"))?;
        say(&format!("    to do: {fix}"))?;
    }
    Ok(())
}

fn explain(hosts: &[&str], context: &Context) -> Result<()> {
    let settings = &context.settings;
    let (dir, file) = (settings.dir.display(), settings.file());
    say("")?;
    say(&format!("Stored in {dir}, for you alone: skill names, file paths and line counts."))?;
    say("File content and command output are never stored.")?;
    if settings.prompts {
        say("Also stored: skill arguments, and the first 300 characters of your prompts.")?;
        say(&format!("To store no prompt text, put `prompts = false` in {}.", file.display()))?;
    } else {
        say("Prompt excerpts are turned off.")?;
    }
    say("")?;
    say(&format!("Next: restart {}. Then open the pane:", hosts.join(", ")))?;
    say("  skill-audit pane     beside the agent, in tmux or zellij")?;
    say("  skill-audit watch    in any other terminal")?;
    say("If nothing shows, run skill-audit doctor.")
}

fn names(features: &[Feature]) -> String {
    features.iter().map(|feature| feature.name()).collect::<Vec<_>>().join(", ")
}

/// Unbuffered, since a host's own commands take a moment each.
fn say(line: &str) -> Result<()> {
    Ok(writeln!(io::stdout(), "{}", escaped(line))?)
}
