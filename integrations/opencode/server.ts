// Forwards what opencode does to `skill-audit hook opencode`, and carries out the reply.
// It prints nothing, and with the binary gone it does nothing.

import { randomUUID } from "node:crypto"
import { readFile } from "node:fs/promises"
import { dirname, join } from "node:path"
import { fileURLToPath } from "node:url"
import type { Config, Hooks, Plugin, PluginModule } from "@opencode-ai/plugin"
import type { AssistantMessage, Part, UserMessage } from "@opencode-ai/sdk"
import { hook, hookSync, type Reply } from "./hook.ts"
import { type Inline, takeInlineCommands, watchInlineCommands } from "./inline-commands.ts"

const REPORT = "skill-audit"
const SHELL = "bash"
const OWN_SKILLS = join(dirname(fileURLToPath(import.meta.url)), "skills")
/** Tools whose end tells nothing. Every tool's start matters, since it can be refused. */
const UNRECORDED = new Set(["grep", "glob", "list", "task", "todowrite", "webfetch", "websearch"])
/** Other tools' metadata may hold all their output. */
const EDITING = new Set(["edit", "write", "multiedit", "patch", "apply_patch"])

type FullConfig = Config & { skills?: { paths?: string[] }; snapshot?: boolean }
type Typed = { skill?: string; arguments: string; text: string }
type Call = { tool: string; id: string; response?: string; args: unknown }

type Message =
  | { event: "end" | "request" }
  | { event: "idle" | "titled"; title?: string; said?: string }
  | { event: "start"; parent?: string; title: string; skill_paths?: string[] }
  | ({ event: "prompt"; id: string; text: string; skill_paths?: string[] } & Partial<Typed>)
  | { event: "compacted"; id?: string; response?: string }
  | { event: "rewound"; removed: string[]; restored: boolean }
  | ({ event: "before" | "after"; metadata?: unknown; output?: string; duration_ms?: number } & Call)
  | ({ event: "error"; metadata?: unknown; text: string } & Call)

/** What the plugin remembers of one session, which may be a subagent's. */
type Session = {
  /** `null` if it has none; absent until that is known. */
  parent?: string | null
  /** The command that the next prompt is made from. */
  command?: { typed: Typed; inline: Inline[] }
  wasPrompted?: boolean
  /** opencode is also idle after a compaction, and twice after an interrupt. */
  isWorking?: boolean
  title?: string
  /** The latest message that asks the agent for something. */
  request?: UserMessage
  /** The model's latest response, and the request that it answers. */
  response?: { id: string; request: string; said: string; hasCalls?: boolean }
  /** The message that sends the agent back, until the agent has answered it. */
  sendingBack?: Promise<unknown>
  /** The calls that have started and not ended: their response, and when their command began. */
  running: Map<string, { response?: string; began?: number }>
  /** The messages that were removed since the session was last updated. */
  removed: string[]
  /** Whether the model has not been asked since a compaction. */
  wasCompacted?: boolean
  /** Context that we added in mid-turn, and the message that it goes with. */
  reminder?: { message: string; text: string }
}

/** Offers our skill to the user. It has no description, so the model is not told of it. */
async function addSkill(config: FullConfig): Promise<void> {
  config.skills = { ...config.skills, paths: [...(config.skills?.paths ?? []), OWN_SKILLS] }
  // Completion lists only commands, and swallows the Enter after a name that it does not know.
  const skill = await readFile(join(OWN_SKILLS, REPORT, "SKILL.md"), "utf8")
  const template = skill.split("---\n").at(-1) ?? ""
  const description = "Show which skills ran and which files changed afterwards"
  config.command = { [REPORT]: { template, description }, ...config.command }
}

function mayHoldSkill(part: Part): boolean {
  if (part.type !== "tool") return false
  return part.tool === "skill" || (part.tool === "read" && String(part.state.input.filePath).endsWith("SKILL.md"))
}

const server: Plugin = async ({ client, directory, project }): Promise<Hooks> => {
  const sessions = new Map<string, Session>()
  let config: FullConfig = {}
  /** opencode does not wait for events, so whatever follows one does. */
  let events: Promise<unknown> = Promise.resolve()

  watchInlineCommands(
    (command) => hookSync({ event: "before", inline: true, directory: process.cwd(), tool: SHELL, args: { command } }).deny,
  )

  function known(id: string): Session {
    const session = sessions.get(id) ?? { running: new Map(), removed: [] }
    sessions.set(id, session)
    return session
  }

  const infoOf = async (id: string) => (await client.session.get({ path: { id } }).catch(() => undefined))?.data
  const skillPaths = () => config.skills?.paths?.filter((path) => path !== OWN_SKILLS)

  async function rootOf(id: string): Promise<string> {
    const session = known(id)
    if (session.parent === undefined) {
      const info = await infoOf(id)
      if (info) session.parent = info.parentID ?? null
    }
    return session.parent ? rootOf(session.parent) : id
  }

  /** Needs `rootOf` to have looked the session up. */
  function addressOf(id: string): object {
    let session = id
    for (let parent = known(id).parent; parent; parent = known(parent).parent) session = parent
    return { session, agent: id === session ? undefined : id, directory }
  }

  /** The session as `opencode export` gives it, without the parts that cannot hold a skill. */
  async function historyOf(id: string): Promise<object | undefined> {
    const found = await client.session.messages({ path: { id } }).catch(() => undefined)
    const messages = found?.data?.map(({ info, parts }) => ({
      info,
      parts: parts.filter((part) => (info.role === "user" ? part.type !== "file" : mayHoldSkill(part))),
    }))
    return messages && { info: await infoOf(id), messages }
  }

  async function send(id: string, message: Message, withHistory = false): Promise<Reply> {
    await events
    await rootOf(id)
    const history = withHistory ? await historyOf(id) : undefined
    return shown(await hook({ ...addressOf(id), history, ...message }))
  }

  function shown(reply: Reply): Reply {
    if (reply.notice) {
      const body = { message: reply.notice, variant: "warning" } as const
      client.tui.showToast({ body }).catch(() => undefined)
    }
    return reply
  }

  function queue(id: string, message: Message, withHistory = false): void {
    events = send(id, message, withHistory).catch(() => undefined)
  }

  function compacted(id: string, pruned?: { id: string; response: string }): void {
    known(id).wasCompacted = true
    queue(id, { event: "compacted", ...pruned }, true)
  }

  /** `/undo` removes messages only once the user goes on, when `/redo` is no longer possible. */
  function reportRemoved(id: string): void {
    const removed = known(id).removed.splice(0)
    const restored = project.vcs === "git" && config.snapshot !== false
    if (removed.length > 0) queue(id, { event: "rewound", removed, restored }, true)
  }

  /** Adds a message that is hidden from the user, and is no prompt. */
  function tell(id: string, text: string, noReply: boolean): Promise<unknown> {
    const { agent, model, variant } = (known(id).request ?? {}) as Partial<UserMessage> & { variant?: string }
    const parts = [{ type: "text" as const, text, synthetic: true }]
    const body = { agent, model, variant: variant ?? (model as { variant?: string })?.variant, noReply, parts }
    return client.session.prompt({ path: { id }, body }).catch(() => undefined)
  }

  /**
   * The model has ended its turn. opencode calls no hook that it would wait for, and once it is idle,
   * `opencode run` exits and a subagent's answer is final. So this blocks while it asks, and adds the
   * message while opencode still takes its snapshot of the files.
   */
  function stopped(id: string, said: string): void {
    const session = known(id)
    session.isWorking = false
    const { send_back } = shown(hookSync({ ...addressOf(id), event: "idle", title: session.title, said }))
    if (send_back) session.sendingBack = tell(id, send_back, true)
  }

  function idle(id: string): void {
    const session = known(id)
    const { sendingBack, isWorking, title } = session
    session.sendingBack = undefined
    session.isWorking = false
    // The message came too late for that turn, as it can outside git.
    if (sendingBack && !session.parent) void sendingBack.then(() => tell(id, "Go on.", false))
    else if (isWorking && !sendingBack) queue(id, { event: "idle", title })
  }

  function responding({ id, sessionID, parentID, summary }: AssistantMessage): void {
    const session = known(sessionID)
    if (session.response?.id === id) return
    session.response = summary ? undefined : { id, request: parentID, said: "" }
    session.sendingBack = undefined
  }

  function partUpdated(part: Part): void {
    const session = known(part.sessionID)
    // A fork's copies of old parts are announced too.
    const latest = session.response?.id === part.messageID ? session.response : undefined
    if (latest && part.type === "text") latest.said = part.text
    if (latest && part.type === "tool") latest.hasCalls = true
    if (latest && part.type === "step-start") session.isWorking = true
    if (latest && part.type === "step-finish" && part.reason === "stop" && !latest.hasCalls) {
      // With a prompt in the queue, the agent goes on.
      if (latest.request >= (session.request?.id ?? "")) stopped(part.sessionID, latest.said)
    }
    if (part.type !== "tool") return
    const { state, tool, callID: id, messageID: response, sessionID } = part
    if (state.status === "error" && session.running.delete(id)) {
      const metadata = tool === SHELL ? state.metadata : undefined
      queue(sessionID, { event: "error", tool, id, response, args: state.input, metadata, text: state.error })
    } else if (state.status === "completed" && state.time.compacted && mayHoldSkill(part)) {
      if (session.wasPrompted) compacted(sessionID, { id, response })
    }
  }

  return {
    config: (loaded) => addSkill((config = loaded)).catch(() => undefined),
    dispose: async () => void (await events),

    event: async ({ event }) => {
      if (event.type === "session.created" || event.type === "session.deleted") {
        const { id, parentID: parent, title } = event.properties.info
        Object.assign(known(id), { parent: parent ?? null, title })
        if (event.type === "session.deleted") queue(id, { event: "end" })
        else queue(id, { event: "start", parent, title, skill_paths: parent ? undefined : skillPaths() })
      } else if (event.type === "session.updated") {
        const { id, title } = event.properties.info
        const session = known(id)
        if (session.title && session.title !== title) queue(id, { event: "titled", title })
        session.title = title
        reportRemoved(id)
      } else if (event.type === "session.idle") {
        idle(event.properties.sessionID)
      } else if (event.type === "session.compacted") {
        compacted(event.properties.sessionID)
      } else if (event.type === "message.removed") {
        known(event.properties.sessionID).removed.push(event.properties.messageID)
      } else if (event.type === "message.updated") {
        const { info } = event.properties
        if (info.role === "assistant" && !info.time.completed) responding(info)
      } else if (event.type === "message.part.updated") {
        partUpdated(event.properties.part)
      }
    },

    "command.execute.before": async ({ command, sessionID, arguments: args }) => {
      const inline = takeInlineCommands()
      const commands = await client.command.list().catch(() => undefined)
      const found = commands?.data?.find(({ name }) => name === command) as { source?: string } | undefined
      const skill = found?.source === "skill" || command === REPORT ? command : undefined
      known(sessionID).command = { inline, typed: { skill, arguments: args, text: `/${command} ${args}`.trimEnd() } }
    },

    "chat.message": async ({ sessionID }, { message, parts }) => {
      reportRemoved(sessionID)
      const session = known(sessionID)
      const { command } = session
      session.command = undefined
      session.isWorking = true
      session.request = message
      // opencode also writes messages of its own, such as the result of a background task.
      if (!command && parts.every((part) => part.type === "text" && part.synthetic)) return
      const said = parts.flatMap((part) => (part.type === "text" && !part.synthetic ? [part] : []))
      const text = said.map((part) => part.text).join("\n")
      // Only its messages show that a session is a fork.
      const isFirst = !session.wasPrompted && !session.parent
      session.wasPrompted = true
      const prompt = { id: message.id, text, skill_paths: isFirst ? skillPaths() : undefined, ...command?.typed }
      const { answer, context } = await send(sessionID, { event: "prompt", ...prompt }, isFirst)
      for (const { command: line, refused } of command?.inline ?? []) {
        // Now that the session is known, its log gets each refusal, and each command that ran.
        queue(sessionID, { event: refused ? "before" : "after", tool: SHELL, id: randomUUID(), args: { command: line } })
      }
      const last = said.at(-1)
      if (last && answer) last.text += `\n\n${answer}`
      if (last && context) parts.push({ ...last, id: `${last.id}0`, text: context, synthetic: true })
      else if (context) session.reminder = { message: message.id, text: context }
    },

    // After a compaction in mid-turn there is no prompt that could carry the reminder.
    "experimental.chat.messages.transform": async (_input, { messages }) => {
      const last = messages.findLast(({ info }) => info.role === "user")?.info
      if (!last) return
      const { sessionID } = last
      const session = known(sessionID)
      // This hook also gets the messages for the next summary, which do not start with the last one.
      if (session.wasCompacted && messages[0]?.parts.some((part) => part.type === "compaction")) {
        session.wasCompacted = false
        const { context } = await send(sessionID, { event: "request" })
        if (context) session.reminder = { message: last.id, text: context }
      }
      if (!session.reminder) return
      const { message: messageID, text } = session.reminder
      const carrier = messages.find(({ info }) => info.id === messageID)
      carrier?.parts.push({ type: "text", id: `prt_${messageID}`, sessionID, messageID, text, synthetic: true })
    },

    "tool.execute.before": async ({ tool, sessionID, callID: id }, { args }) => {
      const session = known(sessionID)
      const response = session.response?.id
      const { deny } = await send(sessionID, { event: "before", tool, id, response, args })
      if (deny) throw new Error(deny)
      if (!UNRECORDED.has(tool)) session.running.set(id, { response })
    },

    "tool.execute.after": async ({ tool, sessionID, callID: id, args }, output) => {
      if (UNRECORDED.has(tool)) return
      const session = known(sessionID)
      const { response = session.response?.id, began } = session.running.get(id) ?? {}
      session.running.delete(id)
      // A command's metadata repeats its output.
      const result =
        tool === SHELL
          ? { metadata: { ...output?.metadata, output: undefined }, output: output?.output }
          : { metadata: EDITING.has(tool) ? output?.metadata : undefined }
      await send(sessionID, { event: "after", tool, id, response, args, duration_ms: began && Date.now() - began, ...result })
    },

    "shell.env": async ({ sessionID, callID }, { env }) => {
      if (!sessionID) return
      env.OPENCODE_SESSION_ID = await rootOf(sessionID)
      // Any permission prompt is over by now.
      const call = known(sessionID).running.get(callID ?? "")
      if (call) call.began = Date.now()
    },
  }
}

export default { id: "skill-audit", server } satisfies PluginModule
