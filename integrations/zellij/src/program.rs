//! Runs `skill-audit` through zellij, and reads what it answers.

use std::collections::BTreeMap;

use percent_encoding::percent_decode_str;
use serde::Deserialize;
use serde_json::Value;
use zellij_tile::prelude::run_command_with_env_variables_and_cwd;

use crate::paint::Row;
use crate::tab::OWN_TITLE;

type Map = BTreeMap<String, String>;

#[derive(Default)]
pub struct Program {
    binary: String,
    variables: Map,
    /// Whether the pane starts on the board.
    all: bool,
}

#[derive(Deserialize)]
pub struct Frame {
    pub rows: Vec<Row>,
    pub effects: Vec<Effect>,
    pub state: String,
    pub cursor: String,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Effect {
    Quit,
    Open {
        argv: Vec<String>,
    },
    #[serde(other)]
    Unknown,
}

/// What a command was run for. zellij hands the context back with the result.
#[derive(Clone, Copy)]
pub enum Purpose<'c> {
    Frame,
    /// With the name of its wait file.
    Wait(&'c str),
    Open,
}

impl Frame {
    pub fn parse(printed: &[u8]) -> Result<Self, String> {
        serde_json::from_slice(printed)
            .map_err(|error| format!("The \"binary\" setting names no skill-audit: {error}"))
    }
}

impl<'c> Purpose<'c> {
    pub fn of(context: &'c Map) -> Self {
        match context.get("wait") {
            Some(wait_file) => Purpose::Wait(wait_file),
            None if context.contains_key("open") => Purpose::Open,
            None => Purpose::Frame,
        }
    }

    fn context(self) -> Map {
        let (key, value) = match self {
            Purpose::Frame => ("frame", ""),
            Purpose::Wait(wait_file) => ("wait", wait_file),
            Purpose::Open => ("open", ""),
        };
        Map::from([(key.into(), value.into())])
    }
}

impl Program {
    /// Settings in capitals are the program's environment. Values are percent-encoded, because
    /// zellij's command line has no other way to pass a comma.
    pub fn new(configuration: &Map) -> Self {
        let decoded = |value: &String| percent_decode_str(value).decode_utf8_lossy().into_owned();
        let variables = configuration.iter().filter(|(key, _)| !key.contains(char::is_lowercase));
        Program {
            binary: configuration.get("binary").map_or("skill-audit".into(), decoded),
            all: configuration.get("all").is_some_and(|all| all == "true"),
            variables: variables.map(|(key, value)| (key.clone(), decoded(value))).collect(),
        }
    }

    pub fn frame(&self, (width, height): (usize, usize), state: &str, inputs: &[Value]) {
        let (width, height) = (width.to_string(), height.to_string());
        let inputs: Vec<String> = inputs.iter().map(|input| format!("--input={input}")).collect();
        let mut argv = vec![&self.binary, "frame", "--json", "--state", state];
        argv.extend(["--width", &width, "--height", &height]);
        argv.extend(self.all.then_some("--all"));
        argv.extend(inputs.iter().map(String::as_str));
        self.run(&argv, Purpose::Frame);
    }

    pub fn wait(&self, cursor: &str, wait_file: &str) {
        let argv = [&self.binary, "wait", "--since", cursor, "--zellij-ticket", wait_file];
        self.run(&argv, Purpose::Wait(wait_file));
    }

    /// Through zellij's command line: a pane that a plugin opens stays when its command ends, and
    /// closing it would take one more permission.
    pub fn open(&self, command: &[String]) {
        let mut argv = vec!["zellij", "run", "--floating", "--close-on-exit", "--name", OWN_TITLE];
        argv.extend(["--x", "5%", "--y", "5%", "--width", "90%", "--height", "90%", "--"]);
        argv.extend(command.iter().map(String::as_str));
        self.run(&argv, Purpose::Open);
    }

    /// In the root folder, which unlike the plugin's own cannot have been removed.
    fn run(&self, argv: &[&str], purpose: Purpose<'_>) {
        let variables = self.variables.clone();
        run_command_with_env_variables_and_cwd(argv, variables, "/".into(), purpose.context());
    }

    /// Why a command failed, in words for the screen; `None` if it did not.
    pub fn failure(
        &self,
        purpose: Purpose<'_>,
        code: Option<i32>,
        stderr: &[u8],
    ) -> Option<String> {
        let said = String::from_utf8_lossy(stderr);
        // zellij reports a command that it cannot start as status 2 with the system's error.
        let unstarted = code == Some(2) && said.ends_with(')') && said.contains("(os error ");
        let binary = &self.binary;
        match purpose {
            _ if code == Some(0) => None,
            Purpose::Open => Some(format!("Cannot run zellij to open a floating pane: {said}")),
            _ if unstarted => Some(format!(
                "Cannot run {binary}: {said}. Put skill-audit on zellij's PATH, or give its full \
                 path in this plugin's \"binary\" setting."
            )),
            _ => Some(format!("{binary} failed. {said}")),
        }
    }
}
