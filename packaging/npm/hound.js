#!/usr/bin/env node
// Runs the binary in this platform's package, which npm chose among the optional dependencies.
const { spawn } = require("node:child_process");
const { constants } = require("node:os");

const platform = `hound-rca-${process.platform}-${process.arch}`;

/** @param {string} message @returns {never} */
function fail(message) {
  console.error(`error: ${message}`);
  process.exit(3);
}

/** @returns {string} */
function binary() {
  try {
    return require.resolve(`${platform}/hound${process.platform === "win32" ? ".exe" : ""}`);
  } catch {
    return fail(`${platform} is not installed; install hound-rca again, with its optional dependencies`);
  }
}

const hound = spawn(binary(), process.argv.slice(2), { stdio: "inherit" });
hound.on("error", (error) => fail(`cannot start hound: ${error.message}`));
hound.on("exit", (code, signal) => process.exit(signal ? 128 + constants.signals[signal] : code));
process.on("SIGTERM", () => hound.kill("SIGTERM"));
process.on("SIGHUP", () => hound.kill("SIGHUP"));
// A terminal sends Ctrl-C to both processes by itself.
process.on("SIGINT", () => process.stdin.isTTY || hound.kill("SIGINT"));
