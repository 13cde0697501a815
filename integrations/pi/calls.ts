// Reports tool calls, in the shapes that Pi's session file gives them.

import { readFile, stat } from "node:fs/promises"
import { homedir } from "node:os"
import { resolve } from "node:path"
import { fileURLToPath } from "node:url"
import type { ExtensionContext, ToolCallEvent, ToolExecutionEndEvent } from "@earendil-works/pi-coding-agent"
import { hook } from "./hook.ts"

/** In bytes. A write over a larger file gets no line counts. */
const LARGEST_COMPARED = 1 << 20

type Call = {
  call: { id: string; name: string; arguments: Record<string, unknown> }
  /** The time of the model's response, which tells calls with the same id apart. */
  response?: number
  /** For a write, whether the file is there already, and its text. */
  replaces?: boolean
  previous?: string
}

/** Pi says nothing of what a write replaced, so this looks before the write. */
async function inspect(path: string, cwd: string): Promise<Pick<Call, "replaces" | "previous">> {
  const expanded = path.startsWith("file://") ? fileURLToPath(path) : path.replace(/^~(?=\/|$)/, homedir)
  const file = resolve(cwd, expanded)
  const found = await stat(file).catch(() => undefined)
  const isReadable = found?.isFile() && found.size <= LARGEST_COMPARED
  return { replaces: found !== undefined, previous: isReadable ? await readFile(file, "utf8") : undefined }
}

export class Calls {
  response?: number
  private readonly running = new Map<string, Call>()
  private readonly heldBack: object[] = []

  /** Returns why the call is refused, if it is. */
  async before({ toolCallId: id, toolName: name, input }: ToolCallEvent, ctx: ExtensionContext) {
    const args: Record<string, unknown> = input
    const found = name === "write" ? await inspect(String(args.path), ctx.cwd).catch(() => undefined) : undefined
    const call = { call: { id, name, arguments: args }, response: this.response, ...found }
    const { deny } = await hook(ctx, "before", call)
    if (!deny) this.running.set(id, call)
    return deny
  }

  replaces(id: string): boolean | undefined {
    return this.running.get(id)?.replaces
  }

  async after({ toolCallId, result, isError, durationMs }: ToolExecutionEndEvent, ctx: ExtensionContext) {
    const running = this.running.get(toolCallId)
    if (!running) return
    this.running.delete(toolCallId)
    const { name, arguments: args } = running.call
    const mayBeSkill = name === "read" && String(args.path).endsWith(".md")
    const content: unknown = mayBeSkill || name === "bash" ? result?.content : undefined
    const details: unknown = ["bash", "edit", "write"].includes(name) ? result?.details : undefined
    const ended = { ...running, message: { content, details, isError, durationMs } }
    // The other calls of this response were made without the skill, so it is reported after them.
    if (mayBeSkill) this.heldBack.push(ended)
    else await hook(ctx, "after", ended)
  }

  /** Reports the reads that were held back. */
  async flush(ctx: ExtensionContext, skills: () => object[]): Promise<void> {
    await Promise.all(this.heldBack.splice(0).map((ended) => hook(ctx, "after", { ...ended, skills: skills() })))
  }
}
