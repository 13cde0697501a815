// Runs `skill-audit hook pi`. With the binary gone, every reply is empty.

import { execFile } from "node:child_process"
import type { ExtensionContext } from "@earendil-works/pi-coding-agent"
import { BINARY } from "./feed.ts"

const PATIENCE_MS = 30_000

export type Reply = Partial<Record<"deny" | "notice" | "context" | "answer" | "send_back", string | null>>

/** Tools run in parallel, but their hooks run in turn, so that the log keeps their order. */
let latest: Promise<unknown> = Promise.resolve()

function run(input: string): Promise<string> {
  return new Promise((resolve) => {
    const options = { timeout: PATIENCE_MS, killSignal: "SIGKILL", maxBuffer: Infinity } as const
    const child = execFile(BINARY, ["hook", "pi"], options, (_error, stdout) => resolve(stdout))
    child.stdin?.on("error", () => undefined).end(input)
  })
}

export async function hook(ctx: ExtensionContext, event: string, fields: object = {}): Promise<Reply> {
  const session = ctx.sessionManager.getSessionId()
  const input = JSON.stringify({ event, session, cwd: ctx.cwd, mode: ctx.mode, pid: process.pid, ...fields })
  const replied = latest
    .then(() => run(input))
    .then((output) => JSON.parse(output || "{}") as Reply)
    .catch((): Reply => ({}))
  latest = replied
  const reply = await replied
  if (reply.notice) ctx.ui.notify(reply.notice, "warning")
  return reply
}
