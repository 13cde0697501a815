// Forwards what opencode does to `skill-audit hook opencode`, and carries out the reply.
// It prints nothing, and with the binary gone it does nothing.

import { spawn } from "node:child_process"
import { readFile } from "node:fs/promises"
import { dirname, join } from "node:path"
import { fileURLToPath } from "node:url"
import type { Config, Hooks, Plugin, PluginModule } from "@opencode-ai/plugin"

const BINARY = "skill-audit"
const REPORT = "skill-audit"
const PATIENCE_MS = 30_000
/** Tools whose end tells nothing. Every tool's start matters, since it can be refused. */
const UNRECORDED = new Set(["read", "grep", "glob", "list", "task", "todowrite", "webfetch", "websearch"])
/** Other tools' metadata may hold all their output. */
const EDITING = new Set(["edit", "write", "multiedit", "patch", "apply_patch"])

type Typed = { skill?: string; arguments: string; text: string }

type Message =
  | { event: "start" | "idle" | "end" }
  | ({ event: "prompt"; id: string; text: string } & Partial<Typed>)
  | { event: "before" | "after"; tool: string; id: string; args: unknown; metadata?: unknown }
  | { event: "error"; tool: string; id: string; args: unknown; text: string }

type Reply = Partial<Record<"deny" | "notice" | "context" | "answer", string | null>>

function hook(payload: object): Promise<Reply> {
  return new Promise<string>((resolve, reject) => {
    const input = JSON.stringify(payload)
    const child = spawn(BINARY, ["hook", "opencode"], {
      stdio: ["pipe", "pipe", "ignore"],
      env: process.env,
    })
    const timer = setTimeout(() => child.kill(), PATIENCE_MS).unref()
    let output = ""
    child.on("error", reject).on("close", () => {
      clearTimeout(timer)
      resolve(output)
    })
    child.stdout.setEncoding("utf8").on("data", (chunk: string) => (output += chunk))
    child.stdin.on("error", reject).end(input)
  })
    .then((output) => JSON.parse(output || "{}") as Reply)
    .catch(() => ({}))
}

/** Offers our skill to the user. It has no description, so the model is not told of it. */
async function addSkill(config: Config): Promise<void> {
  const open = config as Config & { skills?: { paths?: string[] } }
  const folder = join(dirname(fileURLToPath(import.meta.url)), "skills")
  open.skills = { ...open.skills, paths: [...(open.skills?.paths ?? []), folder] }
  // Completion lists only commands, and swallows the Enter after a name that it does not know.
  const skill = await readFile(join(folder, REPORT, "SKILL.md"), "utf8")
  const template = skill.split("---\n").at(-1) ?? ""
  const description = "Show which skills ran and which files changed afterwards"
  open.command = { [REPORT]: { template, description }, ...open.command }
}

const server: Plugin = async ({ client, directory }): Promise<Hooks> => {
  const parents = new Map<string, string | undefined>()
  const typed = new Map<string, Typed>()
  /** Calls that have started and not ended. */
  const running = new Set<string>()
  /** opencode does not wait for events, so whatever follows one does. */
  let events: Promise<unknown> = Promise.resolve()

  async function rootOf(id: string): Promise<string> {
    if (!parents.has(id)) {
      const found = await client.session.get({ path: { id } }).catch(() => undefined)
      if (found?.data) parents.set(id, found.data.parentID)
    }
    const parent = parents.get(id)
    return parent ? rootOf(parent) : id
  }

  async function send(id: string, message: Message, after = events): Promise<Reply> {
    await after
    const session = await rootOf(id)
    const reply = await hook({ session, agent: id === session ? undefined : id, directory, ...message })
    if (reply.notice) {
      const body = { message: reply.notice, variant: "warning" } as const
      client.tui.showToast({ body }).catch(() => undefined)
    }
    return reply
  }

  const queue = (id: string, message: Message) => (events = send(id, message))

  return {
    config: (config) => addSkill(config).catch(() => undefined),
    dispose: async () => void (await events),

    event: async ({ event }) => {
      if (event.type === "session.created") {
        parents.set(event.properties.info.id, event.properties.info.parentID)
        queue(event.properties.info.id, { event: "start" })
      } else if (event.type === "session.idle") {
        queue(event.properties.sessionID, { event: "idle" })
      } else if (event.type === "session.deleted") {
        parents.set(event.properties.info.id, event.properties.info.parentID)
        queue(event.properties.info.id, { event: "end" })
      } else if (event.type === "message.part.updated") {
        const { part } = event.properties
        if (part.type === "tool" && part.state.status === "error" && running.delete(part.callID)) {
          const { input: args, error: text } = part.state
          queue(part.sessionID, { event: "error", tool: part.tool, id: part.callID, args, text })
        }
      }
    },

    "command.execute.before": async ({ command, sessionID, arguments: args }) => {
      const commands = await client.command.list().catch(() => undefined)
      const found = commands?.data?.find(({ name }) => name === command) as { source?: string } | undefined
      const skill = found?.source === "skill" || command === REPORT ? command : undefined
      typed.set(sessionID, { skill, arguments: args, text: `/${command} ${args}`.trimEnd() })
    },

    "chat.message": async ({ sessionID }, { message, parts }) => {
      const command = typed.get(sessionID)
      typed.delete(sessionID)
      // opencode also writes messages of its own, such as the result of a background task.
      if (!command && parts.every((part) => part.type === "text" && part.synthetic)) return
      const said = parts.flatMap((part) => (part.type === "text" && !part.synthetic ? [part] : []))
      const text = said.map((part) => part.text).join("\n")
      const { answer, context } = await send(sessionID, { event: "prompt", id: message.id, text, ...command })
      const last = said.at(-1)
      if (last && answer) last.text += `\n\n${answer}`
      if (last && context) parts.push({ ...last, id: `${last.id}0`, text: context, synthetic: true })
    },

    "tool.execute.before": async ({ tool, sessionID, callID }, { args }) => {
      const { deny } = await send(sessionID, { event: "before", tool, id: callID, args })
      if (deny) throw new Error(deny)
      if (!UNRECORDED.has(tool)) running.add(callID)
    },

    "tool.execute.after": async ({ tool, sessionID, callID, args }, output) => {
      running.delete(callID)
      if (UNRECORDED.has(tool)) return
      const metadata: unknown = EDITING.has(tool) ? output?.metadata : undefined
      await send(sessionID, { event: "after", tool, id: callID, args, metadata })
    },

    "shell.env": async ({ sessionID }, { env }) => {
      if (sessionID) env.OPENCODE_SESSION_ID = await rootOf(sessionID)
    },
  }
}

export default { id: "skill-audit", server } satisfies PluginModule
