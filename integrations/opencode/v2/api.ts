// The parts of opencode 2's plugin API that we use. Its own types, in `@opencode/plugin`, cannot
// be installed beside those of opencode 1: they need different versions of `@opentui/core`.

export type SessionInfo = { parentID?: string; title?: string; fork?: object; location: { directory: string } }
export type Content = { type: string; text?: string }
export type Stored = { type: string; time: { created: number }; status?: string; content?: Content[] }
export type Request = { sessionID: string; messages: { id?: string; role: string; content: Content[] }[] }
export type ToolCall = { tool: string; sessionID: string; messageID: string; id: string; input: unknown }
export type ToolResult = { content?: Content[] | string; output?: { existed?: boolean }; metadata?: Metadata }
export type Metadata = { shellID?: string; status?: string; files?: unknown }

/** What each event has besides a `sessionID`. A new form has that inside the form. */
type Events = {
  "session.inbox.enqueued": { item: { payload: { text?: string; metadata?: Metadata } } }
  "session.inbox.delivered": { inboxID: string }
  "session.inbox.cancelled": { inboxID: string }
  "session.tool.failed": { id: string; error: { type: string; message: string }; metadata?: Metadata }
  "session.execution.succeeded": object
  "session.execution.failed": object
  "session.execution.interrupted": object
  "session.compaction.ended": object
  "session.revert.staged": { revert: { files?: unknown[] } }
  "session.revert.committed": { to: string }
  "session.renamed": { title: string }
  "session.moved": Pick<SessionInfo, "location">
  "session.deleted": object
  "permission.asked": { id: string }
  "permission.replied": { requestID: string }
  "form.created": { form: { id: string } }
  "form.replied": { id: string }
  "form.cancelled": { id: string }
}
export type Handlers<Session> = { [Type in keyof Events]: (session: Session, data: Events[Type]) => unknown }
export type Event = { type: keyof Events; data: { sessionID?: string; form?: { sessionID: string } } }

type Hooks<Inputs> = {
  hook<Name extends keyof Inputs>(name: Name, run: (input: Inputs[Name]) => Promise<void>): Promise<unknown>
}
type Command = { name: string; description: string; execute(input: { sessionID: string }): Promise<void> }
type Notice = { session: string; message: string }

/** Only the terminal can show a toast, so the server plugin sends it this event. */
export const NOTICE = { id: "skill-audit", methods: {}, events: { notice: { schema: { type: "object" } } } }

export type Context = {
  location: { directory: string }
  event: { subscribe(options: { signal: AbortSignal }): AsyncIterable<Event> }
  skill: { list(): Promise<{ data: { id: string; name: string; path: string }[] }> }
  command: { transform(edit: (commands: { add(command: Command): void }) => void): Promise<unknown> }
  rpc: {
    register(of: typeof NOTICE, methods: object): Promise<{ events: { emit(name: "notice", data: Notice): Promise<void> } }>
  }
  tool: Hooks<{ "execute.before": ToolCall; "execute.after": ToolCall & { result?: ToolResult } }>
  permission: Hooks<{ evaluate: { sessionID: string; source?: { id?: string }; metadata?: Metadata } }>
  session: Hooks<{
    prompt: { sessionID: string; messageID: string; prompt: { text: string; skills?: { id: string }[] } }
    context: Request
    "experimental.idle": { sessionID: string }
  }> & {
    get(input: { sessionID: string }): Promise<SessionInfo>
    /** The messages from the latest compaction on. */
    context(input: { sessionID: string }): Promise<Stored[]>
    synthetic(input: { sessionID: string; text: string; description?: string; resume?: boolean }): Promise<unknown>
  }
}

export type TuiContext<Colour, Element> = {
  theme: {
    text: { base: Colour; muted: Colour; feedback: Record<"info" | "warning" | "error", { base: Colour }> }
    diff: { text: { added: Colour; removed: Colour } }
  }
  data: {
    on(type: string, run: (event: { data: Notice }) => void): unknown
    session: { get(id: string): SessionInfo | undefined; root(id: string): string }
  }
  ui: {
    router: { current(): { sessionID?: string } }
    toast: { show(options: { message: string; variant: "warning" }): void }
    slot(claim: { append: string; render(slot: { sessionID: string }): Element }): unknown
  }
}
