#!/usr/bin/env node
// Starts the binary from the package that npm chose for this system. Hooks do not come through here.
const { spawn } = require("node:child_process");
const { writeSync } = require("node:fs");

function fail(message) {
  writeSync(2, `error: ${message}\n`);
  process.exit(1);
}

const name = `skill-audit-${process.platform}-${process.arch}`;
let binary;
try {
  binary = require.resolve(`${name}/bin/skill-audit`);
} catch {
  fail(
    `the package ${name}, which holds the program, is not installed\n` +
      "hint: install again without --omit=optional; there are builds for Linux and macOS",
  );
}

const child = spawn(binary, process.argv.slice(2), { stdio: "inherit" });
const signals = ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"];
for (const signal of signals) process.on(signal, () => child.kill(signal));
child.on("error", (error) => fail(`cannot run ${binary}: ${error.message}`));
child.on("exit", (code, signal) => {
  if (!signal) process.exit(code);
  process.removeAllListeners(signal);
  process.exitCode = 1;
  process.kill(process.pid, signal);
});
