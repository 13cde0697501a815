// Forwards what Pi does to `skill-audit hook pi`, and carries out the reply.

import type { ContextEvent, ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent"
import { Calls } from "./calls.ts"
import { Entries } from "./entries.ts"
import type { Feed } from "./feed.ts"
import { hook } from "./hook.ts"

const NAME = "skill-audit"

type Message = ContextEvent["messages"][number]
type Handler = (event: unknown, ctx: ExtensionContext) => unknown

/** `pi.on`, but an error in a handler is ignored. Pi would block the call, or show the error. */
function safely(pi: ExtensionAPI): ExtensionAPI["on"] {
  const on = pi.on.bind(pi) as (name: string, handler: Handler) => unknown
  const wrapped = (name: string, handler: Handler) =>
    on(name, (event, ctx) => (async () => handler(event, ctx))().catch(() => undefined))
  return wrapped as ExtensionAPI["on"]
}

export function register(pi: ExtensionAPI): void {
  const on = safely(pi)
  const calls = new Calls()
  const entries = new Entries()
  let feed: Feed | undefined
  let lastResponse: Message | undefined
  let hasStopped = true
  /** Whether the hook may have something to tell the model since a compaction. */
  let mayRemind = true
  /** It is not stored in the session, so it is put into each request, at the same place. */
  let reminder: { at: number; message: Message } | undefined

  const skills = () =>
    pi
      .getCommands()
      .filter(({ source }) => source === "skill")
      .map(({ name, sourceInfo }) => ({ name: name.replace(/^skill:/, ""), file: sourceInfo.path }))

  async function catchUp(ctx: ExtensionContext): Promise<void> {
    await calls.flush(ctx, skills)
    const send = (rows: unknown[]) => {
      if (rows.length === 1) return hook(ctx, "entry", { rows })
      mayRemind = true
      reminder = undefined
      return hook(ctx, "entry", { rows, skills: skills() })
    }
    await Promise.all(entries.take(ctx).map(send))
  }

  async function stop(ctx: ExtensionContext, aborted: boolean) {
    await catchUp(ctx)
    hasStopped = true
    return hook(ctx, "stop", { message: aborted ? { stopReason: "aborted" } : lastResponse })
  }

  on("session_start", async (_event, ctx) => {
    entries.start(ctx)
    await hook(ctx, "start")
    if (ctx.mode === "tui") feed = (await import("./widget.ts")).showWidget(ctx)
  })
  on("session_shutdown", async ({ reason }, ctx) => {
    feed?.hide()
    await catchUp(ctx)
    if (reason !== "reload") await hook(ctx, "end")
  })
  on("session_compact", (_event, ctx) => catchUp(ctx))
  on("session_info_changed", (_event, ctx) => catchUp(ctx))

  // Only here is each prompt known with its id, also one that was typed while the agent worked.
  on("context", async ({ messages }, ctx) => {
    hasStopped = false
    await catchUp(ctx)
    if (mayRemind) {
      mayRemind = false
      const { context: content } = await hook(ctx, "request")
      const message = { role: "custom", customType: NAME, display: false, timestamp: Date.now() } as const
      if (content) reminder = { at: messages.length, message: { ...message, content } }
    }
    return reminder && { messages: messages.toSpliced(reminder.at, 0, reminder.message) }
  })
  on("message_end", ({ message }) => {
    if (message.role !== "assistant") return
    lastResponse = message
    calls.response = message.timestamp
  })

  on("tool_call", async (event, ctx) => {
    const reason = await calls.before(event, ctx)
    return reason ? { block: true, reason } : undefined
  })
  // This puts the fact into the session file, for `scan`. The model is not sent a result's details.
  on("tool_result", ({ toolCallId, details }) => {
    const replaced = calls.replaces(toolCallId)
    return replaced === undefined || details !== undefined ? undefined : { details: { replaced } }
  })
  on("tool_execution_end", (event, ctx) => calls.after(event, ctx))

  // A dialog while the agent is idle is the user's own doing.
  on("ui_prompt_start", async ({ kind }, ctx) => {
    if (!ctx.isIdle()) await hook(ctx, kind === "confirm" ? "permission" : "question")
  })
  on("ui_prompt_end", async (_event, ctx) => {
    if (!ctx.isIdle()) await hook(ctx, "answered")
  })

  on("agent_before_settle", async ({ entries: drafts, outcome }, ctx) => {
    const { send_back: content } = await stop(ctx, outcome === "aborted")
    if (!content) return undefined
    return { entries: [...drafts, { type: "custom_message", customType: NAME, content, display: false }], continue: true }
  })
  // An interrupt skips `agent_before_settle`.
  on("agent_settled", async ({ aborted }, ctx) => {
    if (!hasStopped) await stop(ctx, aborted)
    feed?.retry()
  })

  pi.registerCommand(NAME, {
    description: "Show which skills ran and which files changed afterwards",
    handler: async (_args, ctx) => {
      const { answer } = await hook(ctx, "report")
      ctx.ui.notify(answer ?? "skill-audit did not answer. Run `skill-audit doctor`.", answer ? "info" : "warning")
    },
  })
}
