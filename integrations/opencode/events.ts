// Follows opencode's events for what no hook tells: starts, stops, waits, compactions and `/undo`.

import type { PluginInput } from "@opencode-ai/plugin"
import type { AssistantMessage, Event, Part, UserMessage } from "@opencode-ai/sdk"
import { mayHoldSkill, type Sessions, SHELL } from "./sessions.ts"

/** Other plugins may still change the configuration, so these read it each time. */
type Configured = { skillPaths(): string[] | undefined; takesSnapshots(): boolean }

/** The events about what the user is asked. The SDK's types lack most of them. */
const ASKING: Partial<Record<string, "permission" | "question" | "replied">> = {
  "permission.asked": "permission",
  "permission.replied": "replied",
  "question.asked": "question",
  "question.replied": "replied",
  "question.rejected": "replied",
}

export function followEvents(
  client: PluginInput["client"],
  { known, queue, sendSync }: Sessions,
  { skillPaths, takesSnapshots }: Configured,
) {
  function compacted(id: string, pruned?: { id: string; response: string }): void {
    known(id).wasCompacted = true
    queue(id, { event: "compacted", ...pruned }, true)
  }

  /** `/undo` removes messages only once the user goes on, when `/redo` is no longer possible. */
  function reportRemoved(id: string): void {
    const removed = known(id).removed.splice(0)
    if (removed.length > 0) queue(id, { event: "rewound", removed, restored: takesSnapshots() }, true)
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
    const { send_back } = sendSync(id, { event: "idle", title: session.title, said })
    if (send_back) session.sendingBack = tell(id, send_back, true)
  }

  function idle(id: string): void {
    const session = known(id)
    const { sendingBack, isWorking, title, failed } = session
    session.failed = false
    session.sendingBack = undefined
    session.isWorking = false
    // The message came too late for that turn, as it can outside git.
    if (sendingBack && !session.parent) void sendingBack.then(() => tell(id, "Go on.", false))
    else if (isWorking && !sendingBack) queue(id, { event: "idle", title, failed })
  }

  function responding({ id, sessionID, parentID, summary }: AssistantMessage): void {
    const session = known(sessionID)
    if (session.response?.id === id) return
    session.failed = false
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

  function onEvent(event: Event): void {
    const asking = ASKING[event.type]
    if (asking) {
      const { sessionID, id, requestID } = event.properties as { sessionID: string; id?: string; requestID?: string }
      queue(sessionID, { event: asking, id: requestID ?? id })
    } else if (event.type === "session.error") {
      const { sessionID, error } = event.properties
      if (sessionID) known(sessionID).failed = error?.name !== "MessageAbortedError"
    } else if (event.type === "session.created" || event.type === "session.deleted") {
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
  }

  return { onEvent, reportRemoved }
}
