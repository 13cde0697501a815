// Remembers each session of opencode 1, and sends the binary its messages in order.

import type { PluginInput } from "@opencode-ai/plugin"
import type { Part, UserMessage } from "@opencode-ai/sdk"
import { hook, hookSync, type Reply } from "./hook.ts"
import type { Message, Typed } from "./messages.ts"

export const SHELL = "bash"

/** What the plugin remembers of one session, which may be a subagent's. */
type Session = {
  /** `null` if it has none; absent until that is known. */
  parent?: string | null
  /** The command that the next prompt is made from. */
  command?: { typed: Typed; inline: Message[] }
  wasPrompted?: boolean
  /** opencode is also idle after a compaction, and twice after an interrupt. */
  isWorking?: boolean
  /** Whether the latest request to the model failed. */
  failed?: boolean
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

export function mayHoldSkill(part: Part): boolean {
  if (part.type !== "tool") return false
  return part.tool === "skill" || (part.tool === "read" && String(part.state.input.filePath).endsWith("SKILL.md"))
}

export type Sessions = ReturnType<typeof trackSessions>

export function trackSessions({ client, directory }: PluginInput) {
  const sessions = new Map<string, Session>()
  /** opencode does not wait for events, so whatever follows one does. */
  let events: Promise<unknown> = Promise.resolve()

  function known(id: string): Session {
    const session = sessions.get(id) ?? { running: new Map(), removed: [] }
    sessions.set(id, session)
    return session
  }

  const infoOf = async (id: string) => (await client.session.get({ path: { id } }).catch(() => undefined))?.data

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

  const sendSync = (id: string, message: Message) => shown(hookSync({ ...addressOf(id), ...message }))

  return { known, rootOf, send, sendSync, queue, drained: async () => void (await events) }
}
