// Runs `skill-audit hook opencode`. With the binary gone, every reply is empty.

import { spawn, spawnSync } from "node:child_process"

const BINARY = "skill-audit"
const ARGS = ["hook", "opencode"]
const PATIENCE_MS = 30_000

export type Reply = Partial<Record<"deny" | "notice" | "context" | "answer" | "send_back", string | null>>

function parse(output: string | null): Reply {
  try {
    return JSON.parse(output || "{}") as Reply
  } catch {
    return {}
  }
}

export function hook(payload: object): Promise<Reply> {
  return new Promise<string>((resolve, reject) => {
    const input = JSON.stringify(payload)
    const child = spawn(BINARY, ARGS, { stdio: ["pipe", "pipe", "ignore"], env: process.env })
    const timer = setTimeout(() => child.kill(), PATIENCE_MS).unref()
    let output = ""
    child.on("error", reject).on("close", () => {
      clearTimeout(timer)
      resolve(output)
    })
    child.stdout.setEncoding("utf8").on("data", (chunk: string) => (output += chunk))
    child.stdin.on("error", reject).end(input)
  }).then(parse, () => ({}))
}

export function hookSync(payload: object): Reply {
  const input = JSON.stringify(payload)
  return parse(spawnSync(BINARY, ARGS, { input, env: process.env, encoding: "utf8", timeout: PATIENCE_MS }).stdout)
}
