// Remembers each session of opencode 2, and sends the binary its messages in order.

import { hook, type Reply } from "../hook.ts"
import type { Call, Message, Prompt } from "../messages.ts"
import { type Context, NOTICE, type SessionInfo, type Stored } from "./api.ts"

/** A call that has started and not ended. */
export type Running = {
  call: Call
  /** opencode's id, which the calls that one script makes share. */
  given: string
  began: number
  /** The diff that opencode made for its permission check. A write's result has none. */
  files?: unknown
}

/** What the plugin remembers of one session, which may be a subagent's. */
export type Session = SessionInfo & {
  id: string
  root: string
  wasPrompted?: boolean
  isWorking?: boolean
  /** The prompts that wait in its inbox, by id, each with the inline commands that it ran. */
  queued: Map<string, { prompt: Prompt; inline: Message[] }>
  running: Running[]
  /** The commands that go on in the background, by their shell's id. */
  background: Map<string, Running>
  /** Compactions up to this time are reported. */
  compacted: number
  /** Whether the model has not been asked since a compaction. */
  wasCompacted?: boolean
  /** Whether the latest `/undo` took files back. */
  restored?: boolean
  /** The message that its context starts with. */
  first?: string
  /** Context that we add, and the message that it goes with once that is chosen. */
  reminder?: { text: string; message?: string }
}

export type Sessions = ReturnType<typeof trackSessions>

export function trackSessions(context: Context) {
  const { directory } = context.location
  const sessions = new Map<string, Promise<Session>>()
  const toasts = context.rpc.register(NOTICE, {}).catch(() => undefined)
  let earlier: Promise<unknown> = Promise.resolve()

  async function lookUp(id: string): Promise<Session> {
    // If it cannot be looked up, its calls must still be judged.
    const info = await context.session.get({ sessionID: id }).catch((): SessionInfo => ({ location: context.location }))
    const root = info.parentID ? (await known(info.parentID)).root : id
    return { ...info, id, root, queued: new Map(), running: [], background: new Map(), compacted: Date.now() }
  }

  function known(id: string): Promise<Session> {
    const session = sessions.get(id) ?? lookUp(id)
    sessions.set(id, session)
    return session
  }

  /** opencode does not wait for events, so whatever follows one does. */
  function inOrder(work: () => unknown = () => undefined): Promise<unknown> {
    earlier = earlier.then(work).catch(() => undefined)
    return earlier
  }

  async function send(session: Session, message: Message): Promise<Reply> {
    const { id, root } = session
    const reply = await hook({ session: root, agent: id === root ? undefined : id, directory, ...message })
    if (reply.context) session.reminder = { text: reply.context }
    const notice = reply.notice && { session: root, message: reply.notice }
    if (notice) void toasts.then((rpc) => rpc?.events.emit("notice", notice)).catch(() => undefined)
    return reply
  }

  /** A prompt counts once it leaves the inbox. Until then the user can take it back. */
  async function deliver(session: Session, id: string): Promise<void> {
    const queued = session.queued.get(id)
    if (!queued) return
    session.queued.delete(id)
    const stored = Boolean(session.fork) && !session.wasPrompted
    session.wasPrompted = session.isWorking = true
    await send(session, { event: "prompt", ...queued.prompt, stored })
    await Promise.all(queued.inline.map((message) => send(session, message)))
  }

  /** Returns the session's context. Hooks call this too, because they may overtake the event. */
  async function reportCompaction(session: Session): Promise<Stored[]> {
    const messages = await context.session.context({ sessionID: session.id })
    const [first] = messages
    if (first?.type === "compaction" && first.status === "completed" && first.time.created > session.compacted) {
      session.compacted = first.time.created
      session.wasCompacted = true
      await send(session, { event: "compacted", stored: true })
    }
    return messages
  }

  return { directory, known, inOrder, send, deliver, reportCompaction, peek: (id: string) => sessions.get(id) }
}
