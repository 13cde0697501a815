//! `install` and `uninstall`.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::ValueEnum;

use super::Context;
use crate::error::hinted;
use crate::host::Host;
use crate::hosts::install::{Feature, Problem, Site, projects};
use crate::mux::zellij;
use crate::project::Project;
use crate::render::cells::escaped;

#[derive(clap::Args)]
pub struct Args {
    /// Without any: every host that is found
    #[arg(value_name = "HOST", ignore_case = true)]
    targets: Vec<Target>,
    /// Only for this project, in its .claude/settings.local.json (Claude Code only)
    #[arg(long)]
    project: bool,
    /// The slash commands of these features: install adds them, uninstall removes only them
    #[arg(long, value_name = "FEATURES", value_delimiter = ',', ignore_case = true)]
    with: Vec<Feature>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Target {
    /// Claude Code
    Claude,
    /// Codex CLI
    Codex,
    /// opencode
    Opencode,
    /// The pane as a zellij plugin, with a layout; installed only when named
    Zellij,
}

impl Target {
    fn host(self) -> Option<Host> {
        match self {
            Target::Claude => Some(Host::Claude),
            Target::Codex => Some(Host::Codex),
            Target::Opencode => Some(Host::Opencode),
            Target::Zellij => None,
        }
    }
}

impl Args {
    /// The hosts that are named, or else all that the options allow.
    fn sites<'c>(&self, context: &'c Context) -> Result<Vec<Site<'c>>> {
        let named = |host: &Host| self.targets.iter().any(|target| target.host() == Some(*host));
        let allowed = |host: &Host| !self.project || *host == Host::Claude;
        if let Some(host) = Host::ALL.iter().find(|host| named(host) && !allowed(host)) {
            let cause = format!("--project is for Claude Code only, not for {}", host.name());
            return Err(hinted(cause, "leave it out, and all your projects are recorded"));
        }
        let project = self.project.then(|| context.cwd()).transpose()?;
        let project = project.map(|dir| Project::of(&dir).root);
        let hosts = Host::ALL.into_iter().filter(|h| self.targets.is_empty() || named(h));
        let site = |host| Site { host, project: project.clone(), settings: &context.settings };
        Ok(hosts.filter(allowed).map(site).collect())
    }
}

pub fn install(args: &Args, context: &Context) -> Result<ExitCode> {
    let mut sites = args.sites(context)?;
    if args.targets.is_empty() {
        sites.retain(|site| site.program().is_ok());
        if sites.is_empty() {
            let hosts = if args.project { "claude" } else { "claude, codex or opencode" };
            let cause = format!("found no {hosts} on PATH");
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
        installed.push(site.host);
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
        say(&format!("{}: {}", site.host.name(), done.as_deref().unwrap_or("was not installed")))
    });
    let everything = args.targets.is_empty() && args.with.is_empty() && !args.project;
    if args.targets.contains(&Target::Zellij)
        || (everything && zellij::installed(&context.settings).is_some())
    {
        write!(io::stdout(), "{}", zellij::uninstall(&context.settings)?)?;
    }
    if args.with.is_empty() && !sites.is_empty() {
        for project in projects(&context.settings).iter().filter(|_| !args.project) {
            say(&format!("claude: still installed for {project}; run uninstall --project there"))?;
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
            && super::fail(&error.context(site.host.name())) != ExitCode::SUCCESS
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
    let (host, dir) = (site.host.name(), site.dir());
    say(&format!("{host}: installed the plugin in {}{place}{with}", dir.display()))?;
    let here = site.project.as_ref().unwrap_or(&site.settings.home);
    let unchecked = |error| vec![Problem::of(&error, "skill-audit doctor")];
    let problems = site.host_problems(here).unwrap_or_else(unchecked);
    for Problem { cause, fix } in problems.into_iter().chain(site.rivals()) {
        say(&format!("  ! {cause}"))?;
        say(&format!("    to do: {fix}"))?;
    }
    Ok(())
}

fn explain(hosts: &[Host], context: &Context) -> Result<()> {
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
    let hosts: Vec<&str> = hosts.iter().map(|host| host.name()).collect();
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
