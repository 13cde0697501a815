//! The grouped `--help`, and what else is generated from the command line: completions, the man
//! page and the command reference.

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;
use clap::builder::styling::Style;
use clap::{Command, CommandFactory};

use super::{Cli, Context};

const GROUPS: [(&str, &[&str]); 6] = [
    ("The pane", &["pane", "watch", "next", "demo"]),
    ("One session or branch", &["status", "report", "list", "check", "accept", "steps", "segment"]),
    ("History", &["scan", "show", "skills", "stats", "blame", "dashboard", "export", "clear"]),
    ("Control", &["rules", "guard", "handoff", "trailer"]),
    ("Set-up", &["install", "uninstall", "doctor", "completions", "man"]),
    ("For other programs", &["frame", "wait", "hook"]),
];

const EXAMPLES: &str = "\
Examples:
  skill-audit demo                 see the pane, with no set-up
  skill-audit install              record every agent that is found
  skill-audit pane                 open the pane beside this tmux or zellij pane
  skill-audit check --branch       check this branch's edits against .skill-audit.toml
  skill-audit blame src/auth       which sessions and skills changed this folder
  skill-audit guard grant --scopes code.edit,test.run --ttl 4h";

#[derive(clap::Args)]
pub struct CompletionArgs {
    /// The shell to complete for
    shell: clap_complete::Shell,
}

#[derive(clap::Args)]
pub struct ManArgs {
    /// Print the reference as Markdown
    #[arg(long)]
    markdown: bool,
}

/// The command line, with a help that lists the commands in groups.
pub fn command() -> Command {
    let command = Cli::command();
    let (bold, mut listed) = (Style::new().bold(), String::new());
    for (group, names) in GROUPS {
        listed += &format!("{}{group}:{bold:#}\n", bold.underline());
        for each in names.iter().filter_map(|name| command.find_subcommand(name)) {
            let about = each.get_about().map(ToString::to_string).unwrap_or_default();
            listed += &format!("  {bold}{:<12}{bold:#} {about}\n", each.get_name());
        }
        listed.push('\n');
    }
    let options = format!("{}Options:{bold:#}\n{{options}}", bold.underline());
    let template =
        format!("{{about}}\n\n{{usage-heading}} {{usage}}\n\n{listed}{options}{{after-help}}");
    command.help_template(template).after_help(EXAMPLES)
}

pub fn completions(args: &CompletionArgs, context: &Context) -> Result<ExitCode> {
    // The generator panics on a closed pipe, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command(), "skill-audit", &mut script);
    // For bash, the generator encodes the hyphen in our name in two different ways. Unless they are
    // made the same, no subcommand is ever completed.
    let script = String::from_utf8(script)?.replace("skill__subcmd__audit", "skill__audit");
    print(script.as_bytes(), context)
}

pub fn man(args: &ManArgs, context: &Context) -> Result<ExitCode> {
    let mut root = command().disable_help_subcommand(true).term_width(100);
    root.build();
    let mut page = Vec::new();
    if args.markdown {
        writeln!(page, "# Commands\n\nThis page is the output of `skill-audit man --markdown`.\n")?;
        writeln!(
            page,
            "Exit 0 is success, 1 a failed check or an error, 2 wrong usage; `hook` always exits 0."
        )?;
        writeln!(page, "Colour appears only on a terminal and without `NO_COLOR`.")?;
        for mut each in [root.clone()].into_iter().chain(below(&root)) {
            let help = each.render_help().to_string();
            let help: Vec<&str> = help.lines().map(str::trim_end).collect();
            writeln!(page, "\n## {}\n\n```text\n{}\n```", full_name(&each), help.join("\n"))?;
        }
    } else {
        let man = clap_mangen::Man::new(root.clone());
        man.render_title(&mut page)?;
        man.render_name_section(&mut page)?;
        man.render_synopsis_section(&mut page)?;
        // One page for all: each command's sections go under a heading of its own.
        for each in below(&root) {
            let (name, man, mut sections) =
                (full_name(&each), clap_mangen::Man::new(each), Vec::new());
            man.render_synopsis_section(&mut sections)?;
            man.render_description_section(&mut sections)?;
            man.render_options_section(&mut sections)?;
            writeln!(page, ".SH \"{}\"", name.to_uppercase())?;
            for line in String::from_utf8(sections)?.lines() {
                writeln!(page, "{}", if line.starts_with(".SH") { ".PP" } else { line })?;
            }
        }
        writeln!(
            page,
            ".SH EXAMPLES\n.nf\n{}\n.fi",
            EXAMPLES.trim_start_matches("Examples:\n").replace('-', "\\-")
        )?;
        man.render_version_section(&mut page)?;
    }
    print(&page, context)
}

/// Every command below `command` that users see, each before its own subcommands.
fn below(command: &Command) -> Vec<Command> {
    let shown =
        command.get_subcommands().filter(|each| !each.is_hide_set() && each.get_name() != "help");
    shown.flat_map(|each| [each.clone()].into_iter().chain(below(each))).collect()
}

fn full_name(command: &Command) -> String {
    command.get_bin_name().unwrap_or(command.get_name()).to_owned()
}

fn print(bytes: &[u8], context: &Context) -> Result<ExitCode> {
    let mut out = context.out();
    out.write_all(bytes)?;
    out.flush()?;
    Ok(ExitCode::SUCCESS)
}

#[test]
fn every_command_is_in_one_group() {
    let command = command();
    let shown = command.get_subcommands().filter(|each| !each.is_hide_set());
    let mut names: Vec<&str> = shown.map(Command::get_name).collect();
    let mut grouped: Vec<&str> =
        GROUPS.iter().flat_map(|(_, names)| names.iter().copied()).collect();
    names.sort_unstable();
    grouped.sort_unstable();
    assert_eq!(grouped, names);
    command.debug_assert();
}
