// Forwards what opencode does to `skill-audit hook opencode`, and carries out the reply.
// It prints nothing, and with the binary gone it does nothing.

import { readFile } from "node:fs/promises"
import { dirname, join } from "node:path"
import { fileURLToPath } from "node:url"
import type { Config, Hooks, Plugin } from "@opencode-ai/plugin"
import { followEvents } from "./events.ts"
import { inlineInVersion1, takeInlineCommands, watchInlineCommands } from "./inline-commands.ts"
import { EDITING, REPORT, UNRECORDED } from "./messages.ts"
import { SHELL, trackSessions } from "./sessions.ts"
import { setup } from "./v2/server.ts"

const OWN_SKILLS = join(dirname(fileURLToPath(import.meta.url)), "skills")

type FullConfig = Config & { skills?: { paths?: string[] }; snapshot?: boolean }

/** Offers our skill to the user. It has no description, so the model is not told of it. */
async function addSkill(config: FullConfig): Promise<void> {
  config.skills = { ...config.skills, paths: [...(config.skills?.paths ?? []), OWN_SKILLS] }
  // Completion lists only commands, and swallows the Enter after a name that it does not know.
  const skill = await readFile(join(OWN_SKILLS, REPORT.name, "SKILL.md"), "utf8")
  const template = skill.split("---\n").at(-1) ?? ""
  config.command = { [REPORT.name]: { template, description: REPORT.description }, ...config.command }
}

const server: Plugin = async (input): Promise<Hooks> => {
  const { client, project } = input
  let config: FullConfig = {}
  const skillPaths = () => config.skills?.paths?.filter((path) => path !== OWN_SKILLS)
  const takesSnapshots = () => project.vcs === "git" && config.snapshot !== false
  const sessions = trackSessions(input)
  const { known, rootOf, send, queue } = sessions
  const { onEvent, reportRemoved } = followEvents(client, sessions, { skillPaths, takesSnapshots })

  watchInlineCommands(inlineInVersion1)

  return {
    config: (loaded) => addSkill((config = loaded)).catch(() => undefined),
    dispose: sessions.drained,
    event: async ({ event }) => onEvent(event),

    "command.execute.before": async ({ command, sessionID, arguments: args }) => {
      const inline = takeInlineCommands()
      const commands = await client.command.list().catch(() => undefined)
      const found = commands?.data?.find(({ name }) => name === command) as { source?: string } | undefined
      const skill = found?.source === "skill" || command === REPORT.name ? command : undefined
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
      for (const inline of command?.inline ?? []) queue(sessionID, inline)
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

/** opencode 1 calls `server`, and opencode 2 calls `setup`. */
export default { id: "skill-audit", server, setup }
