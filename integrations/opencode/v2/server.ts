// The hooks of opencode 2. They send the same messages as those of opencode 1.

import { dirname } from "node:path"
import { inlineInVersion2, takeInlineCommands, watchInlineCommands } from "../inline-commands.ts"
import { EDITING, REPORT, UNRECORDED } from "../messages.ts"
import type { Content, Context, Request, ToolCall, ToolResult } from "./api.ts"
import { followEvents } from "./events.ts"
import { type Session, trackSessions } from "./sessions.ts"

/** The reason to refuse a call. opencode gives it to the model as the tool's error. */
class Refusal extends Error {}

const textsOf = (content: Content[] | string = []) =>
  typeof content === "string" ? [content] : content.flatMap(({ type, text }) => (type === "text" ? [text ?? ""] : []))

export async function setup(context: Context): Promise<(() => Promise<unknown>) | undefined> {
  // opencode 1 calls this too, with less in its context.
  if (!context.tool?.hook) return undefined
  const sessions = trackSessions(context)
  const { known, inOrder, send, deliver, reportCompaction } = sessions
  const skills = async () => (await context.skill.list().catch(() => undefined))?.data ?? []
  /** opencode 2 asks for a skill by its folder's name. Rules and logs use the name that it declares. */
  const nameOf = async (id: unknown) => (await skills()).find((skill) => skill.id === id)?.name ?? String(id)

  /** An error in a hook would fail the call or the turn, so only a refusal gets out. */
  function safely<Input extends { sessionID: string }>(run: (session: Session, input: Input) => unknown) {
    return async (input: Input): Promise<void> => {
      try {
        await inOrder()
        await run(await known(input.sessionID), input)
      } catch (error) {
        if (error instanceof Refusal) throw new Error(error.message, { cause: error })
      }
    }
  }

  async function before(session: Session, { tool, id: given, messageID: response, input }: ToolCall): Promise<void> {
    const { id: skill, path, filePath } = (input ?? {}) as Record<string, unknown>
    // The file in `path` is the one that is used, whatever else the model sent.
    const args = tool === "skill" ? { name: await nameOf(skill) } : { ...(input as object), filePath: path ?? filePath }
    const isInScript = session.running.some((outer) => outer.given === given && outer.call.tool === "execute")
    const call = { tool, id: isInScript ? `${given}.${crypto.randomUUID()}` : given, response, args }
    const { deny } = await send(session, { event: "before", ...call })
    if (deny) throw new Refusal(deny)
    if (!UNRECORDED.has(tool)) session.running.push({ call, given, began: Date.now() })
  }

  async function after(session: Session, { tool, id, result }: ToolCall & { result?: ToolResult }): Promise<void> {
    const running = session.running.find(({ given, call }) => given === id && call.tool === tool)
    // An event tells why a call failed, except for the calls of a script.
    if (!running || (!result && running.call.id === id)) return
    session.running = session.running.filter((other) => other !== running)
    const { call, began, files } = running
    if (!result) return void (await send(session, { event: "error", ...call, text: "" }))
    const { metadata, content, output } = result
    if (metadata?.status === "running" && metadata.shellID) session.background.set(metadata.shellID, running)
    const edited = EDITING.has(tool) ? { files, exists: output?.existed, ...metadata } : undefined
    const told = tool === "shell" ? { metadata, output: textsOf(content)[0] } : { metadata: edited }
    await send(session, { event: "after", ...call, ...told, duration_ms: Date.now() - began })
  }

  /** The model is about to be asked. */
  async function request(session: Session, { messages }: Request): Promise<void> {
    await inOrder(async () => {
      const waiting = messages.flatMap(({ id }) => (id && session.queued.has(id) ? [id] : []))
      await waiting.reduce((earlier, id) => earlier.then(() => deliver(session, id)), Promise.resolve())
      if (session.first !== messages[0]?.id) await reportCompaction(session)
      session.first = messages[0]?.id
    })
    // A command that ends in the background starts a turn with no prompt.
    if (session.wasCompacted || !session.isWorking) await send(session, { event: "request" })
    session.wasCompacted = false
    session.isWorking = true
    const { reminder } = session
    if (!reminder) return
    const users = messages.filter(({ role }) => role === "user")
    const carrier = reminder.message ? users.find(({ id }) => id === reminder.message) : users.at(-1)
    reminder.message ??= carrier?.id
    carrier?.content.push({ type: "text", text: reminder.text })
  }

  /** The model has ended its turn. A message that is added now makes it go on. */
  async function idle(session: Session): Promise<void> {
    const last = (await reportCompaction(session)).findLast(({ type }) => type === "assistant")
    session.isWorking = false
    const said = textsOf(last?.content).at(-1) ?? ""
    const { send_back } = await send(session, { event: "idle", title: session.title, said })
    if (send_back) await context.session.synthetic({ sessionID: session.id, text: send_back })
  }

  watchInlineCommands(inlineInVersion2)
  await context.tool.hook("execute.before", safely(before))
  await context.tool.hook("execute.after", safely(after))
  await context.permission.hook(
    "evaluate",
    safely((session, { source, metadata }) => {
      const write = session.running.find(({ given, call }) => given === source?.id && call.tool === "write")
      if (write) write.files ??= metadata?.files
    }),
  )
  await context.session.hook(
    "prompt",
    safely(async (session, { messageID: id, prompt }) => {
      const { parentID: parent, title } = session
      if (parent) await send(session, { event: "start", parent, title })
      else if (!session.wasPrompted) {
        const files = (await skills()).map(({ path }) => path).filter((path) => path.endsWith("/SKILL.md"))
        await send(session, { event: "start", skill_paths: files.map((file) => dirname(file)) })
      }
      const typed = await Promise.all((prompt.skills ?? []).map((skill) => nameOf(skill.id)))
      const inline = takeInlineCommands(sessions.directory)
      session.queued.set(id, { prompt: { id, text: prompt.text, skills: typed }, inline })
    }),
  )
  await context.session.hook("context", safely(request))
  await context.session.hook("experimental.idle", safely(idle))

  const report = safely(async (session) => {
    const { answer } = await send(session, { event: "report" })
    const description = answer ?? "Nothing is being recorded. Run `skill-audit doctor` in a terminal."
    const text = "The user looked at the skill-audit report. It asks nothing of you."
    await context.session.synthetic({ sessionID: session.id, text, description, resume: false })
  })
  await context.command.transform((commands) => commands.add({ ...REPORT, execute: report }))

  const stop = new AbortController()
  followEvents(context, sessions, stop.signal).catch(() => undefined)
  return () => {
    stop.abort()
    return inOrder()
  }
}
