// Lets the guard judge the shell commands inside a typed skill or command: !`git push`.
//
// opencode runs those before it calls any hook of a plugin. The only place to stop one is the
// function that starts it, so this wraps that function.

import childProcess, { type SpawnOptions } from "node:child_process"
import { randomUUID } from "node:crypto"
import { hookSync } from "./hook.ts"
import type { Message } from "./messages.ts"

type Spawned = [file: string, args: unknown, options: SpawnOptions | undefined]
type Inline = { command: string; directory?: string }

const MOST_KEPT = 100
let seen: (Inline & { refused: boolean })[] | undefined

/** opencode 1 gives an inline command a shell and nothing else. The shell tool's have a directory too. */
export function inlineInVersion1(...[command, args, options]: Spawned): Inline | undefined {
  const hasArgs = !Array.isArray(args) || args.length > 0
  return !hasArgs && typeof options?.shell === "string" && !options.cwd && !options.env ? { command } : undefined
}

/** opencode 2 starts the shell by its path, with no input. It marks the shell tool's environment. */
export function inlineInVersion2(...[file, args, options]: Spawned): Inline | undefined {
  const { cwd: directory, env, stdio } = options ?? {}
  const isShell = /^\/.*sh$/.test(file) && Array.isArray(args) && args.length === 2 && args[0] === "-c"
  const isInline = isShell && stdio?.[0] === "ignore" && !env?.OPENCODE_TERMINAL && typeof directory === "string"
  return isInline ? { command: String(args[1]), directory } : undefined
}

/** A refused command prints the reason instead, which puts the reason into the prompt. */
export function watchInlineCommands(recognise: (...given: Spawned) => Inline | undefined): void {
  if (seen) return
  seen = []
  childProcess.spawn = new Proxy(childProcess.spawn, {
    apply(spawn, self, given: Spawned) {
      const inline = recognise(...given)
      if (!inline) return Reflect.apply(spawn, self, given)
      const { command, directory = process.cwd() } = inline
      const { deny } = hookSync({ event: "before", inline: true, directory, tool: "bash", args: { command } })
      seen = [...(seen ?? []), { ...inline, refused: Boolean(deny) }].slice(-MOST_KEPT)
      if (!deny) return Reflect.apply(spawn, self, given)
      return spawn("/bin/sh", ["-c", 'printf %s "$0"', deny], { ...given[2], shell: false })
    },
  })
}

/**
 * The inline commands since the last call, as messages. Once their session is known, its log gets
 * each refusal and each command that ran.
 */
export function takeInlineCommands(directory?: string): Message[] {
  const taken = seen?.filter((inline) => inline.directory === directory) ?? []
  seen = seen?.filter((inline) => inline.directory !== directory)
  return taken.map(({ command, refused }) => ({
    event: refused ? "before" : "after",
    tool: "bash",
    id: randomUUID(),
    args: { command },
  }))
}
