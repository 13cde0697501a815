// Lets the guard judge the shell commands inside a typed skill or command: !`git push`.
//
// opencode runs those before it calls any hook of a plugin. The only place to stop one is the
// function that starts it, so this wraps that function.

import childProcess, { type SpawnOptions } from "node:child_process"

export type Inline = { command: string; refused: boolean }

/** Returns the reason to refuse a command, if there is one. */
type Judge = (command: string) => string | null | undefined

const MOST_KEPT = 100
let seen: Inline[] | undefined

/** An inline command is given a shell and nothing else. The shell tool's have a directory too. */
function isInline(args: unknown, options?: SpawnOptions): boolean {
  const hasArgs = !Array.isArray(args) || args.length > 0
  return !hasArgs && typeof options?.shell === "string" && !options.cwd && !options.env
}

/** A refused command prints the reason instead, which puts the reason into the prompt. */
export function watchInlineCommands(judge: Judge): void {
  if (seen) return
  seen = []
  childProcess.spawn = new Proxy(childProcess.spawn, {
    apply(spawn, self, given: [string, unknown, SpawnOptions | undefined]) {
      const [command, args, options] = given
      if (!isInline(args, options)) return Reflect.apply(spawn, self, given)
      const reason = judge(command)
      seen = [...(seen ?? []), { command, refused: Boolean(reason) }].slice(-MOST_KEPT)
      if (!reason) return Reflect.apply(spawn, self, given)
      return spawn("/bin/sh", ["-c", 'printf %s "$0"', reason], { ...options, shell: false })
    },
  })
}

/** The inline commands since the last call. */
export function takeInlineCommands(): Inline[] {
  return seen?.splice(0) ?? []
}
