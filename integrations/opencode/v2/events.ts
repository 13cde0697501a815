// Follows opencode 2's events for what no hook tells: failed calls, interrupts, waits and `/undo`.

import type { Context, Handlers } from "./api.ts"
import type { Session, Sessions } from "./sessions.ts"

function handlers({ send, deliver, reportCompaction }: Sessions): Handlers<Session> {
  /** A turn that the model ended itself was reported by the idle hook. */
  async function ended(session: Session, how: { failed?: boolean; said?: string }): Promise<void> {
    if (session.isWorking) await send(session, { event: "idle", title: session.title, ...how })
    session.isWorking = false
    session.running = []
  }

  return {
    "session.inbox.delivered": (session, { inboxID }) => deliver(session, inboxID),
    "session.inbox.cancelled": (session, { inboxID }) => session.queued.delete(inboxID),
    // opencode tells the model in a message that a command in the background has ended.
    "session.inbox.enqueued": async (session, { item }) => {
      const { text: output, metadata } = item.payload
      const running = session.background.get(metadata?.shellID ?? "")
      if (!running) return
      session.background.delete(metadata?.shellID ?? "")
      await send(session, { event: "finished", ...running.call, output, metadata, duration_ms: Date.now() - running.began })
    },
    "session.tool.failed": async (session, { id, error, metadata }) => {
      const failed = session.running.filter(({ given }) => given === id)
      session.running = session.running.filter(({ given }) => given !== id)
      const cause = { text: error.message, error_type: error.type, metadata: { shellID: metadata?.shellID } }
      await Promise.all(failed.map(({ call }) => send(session, { event: "error", ...call, ...cause })))
    },
    "session.execution.succeeded": (session) => ended(session, { said: "" }),
    "session.execution.failed": (session) => ended(session, { failed: true }),
    "session.execution.interrupted": (session) => ended(session, {}),
    "session.compaction.ended": reportCompaction,
    "session.revert.staged": (session, { revert }) => (session.restored = Boolean(revert.files?.length)),
    // `/undo` removes messages only once the user goes on, when `/redo` is no longer possible.
    "session.revert.committed": (session, { to }) =>
      send(session, { event: "rewound", removed_from: to, restored: session.restored ?? false, stored: true }),
    "session.renamed": (session, { title }) => send(session, { event: "titled", title: (session.title = title) }),
    "session.moved": (session, { location }) => Object.assign(session, { location, compacted: Date.now() }),
    "session.deleted": (session) => send(session, { event: "end" }),
    "permission.asked": (session, { id }) => send(session, { event: "permission", id }),
    "permission.replied": (session, { requestID }) => {
      // The time that the user took is not the command's.
      for (const running of session.running) running.began = Date.now()
      return send(session, { event: "replied", id: requestID })
    },
    "form.created": (session, { form }) => send(session, { event: "question", id: form.id }),
    "form.replied": (session, { id }) => send(session, { event: "replied", id }),
    "form.cancelled": (session, { id }) => send(session, { event: "replied", id }),
  }
}

/** Each directory has its own instance of the plugin, and each instance gets the events of all. */
export async function followEvents(context: Context, sessions: Sessions, signal: AbortSignal): Promise<void> {
  const handle = handlers(sessions)
  for await (const { type, data } of context.event.subscribe({ signal })) {
    const id = Object.hasOwn(handle, type) && (data.sessionID ?? data.form?.sessionID)
    if (!id) continue
    void sessions.inOrder(async () => {
      const session = await (type === "session.deleted" ? sessions.peek(id) : sessions.known(id))
      const isOurs = type === "session.moved" || session?.location.directory === sessions.directory
      if (session && isOurs) await handle[type](session, data as never)
    })
  }
}
