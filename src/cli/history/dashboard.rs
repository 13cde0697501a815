//! `dashboard`.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context as _, Result};

use super::Context;
use super::query::{Exports, Query, write_to};
use super::skills::directory;
use crate::history::dashboard::{Data, usual_path};
use crate::render::cells::escaped;
use crate::store::files::create_private_dir;

#[derive(clap::Args)]
pub struct Args {
    /// Write to this file [default: state/dashboard.html among the logs]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Do not open it in a browser
    #[arg(long)]
    no_open: bool,
    #[command(flatten)]
    exports: Exports,
    #[command(flatten)]
    query: Query,
}

pub fn run(args: &Args, context: &Context) -> Result<()> {
    args.query.run_on(&args.exports, context, |survey| {
        let data = Data::of(survey, directory(survey, context)?.as_deref(), &context.settings)?;
        if args.query.json {
            return write_to(args.output.as_deref(), context, |out| {
                serde_json::to_writer(&mut *out, &data)?;
                Ok(writeln!(out)?)
            });
        }
        if args.output.is_none() {
            let dir = context.store.state_dir();
            create_private_dir(&dir).with_context(|| format!("cannot make {}", dir.display()))?;
        }
        let file = args.output.clone().unwrap_or_else(|| usual_path(&context.store));
        write_to(Some(&file), context, |out| Ok(out.write_all(data.page()?.as_bytes())?))?;
        if file != Path::new("-") {
            let file = std::path::absolute(file)?;
            writeln!(io::stdout(), "{}", escaped(&file.to_string_lossy()))?;
            if !args.no_open {
                open(&file, context)?;
            }
        }
        Ok(())
    })
}

/// The page is written by now, so a missing browser is not an error.
fn open(file: &Path, context: &Context) -> io::Result<()> {
    let default = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };
    let words = context.settings.var("BROWSER").and_then(shlex::split).unwrap_or_default();
    let (program, args) = words.split_first().map_or((default, &[][..]), |(p, args)| (p, args));
    let mut browser = Command::new(program);
    browser.args(args).arg(file).process_group(0);
    match browser.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn() {
        Ok(_) => Ok(()),
        Err(error) => writeln!(
            io::stderr(),
            "cannot run {} ({error}); open the file in a browser",
            escaped(program)
        ),
    }
}
