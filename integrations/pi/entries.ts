// Picks the session's new entries that change what is in the model's context.

import type { ExtensionContext, SessionEntry } from "@earendil-works/pi-coding-agent"

/** Of a long text in an earlier entry, only this many characters at each end are sent. */
const KEPT = 1000

function shortened(entries: SessionEntry[]): unknown[] {
  const shorten = (_key: string, value: unknown) =>
    typeof value === "string" && value.length > 2 * KEPT ? value.slice(0, KEPT) + value.slice(-KEPT) : value
  return JSON.parse(JSON.stringify(entries, shorten)) as unknown[]
}

export class Entries {
  private seen = 0
  /** Whether the earlier entries may show a fork, or a move in the tree, that is not recorded yet. */
  private hasMoved = false

  start({ sessionManager }: ExtensionContext): void {
    this.seen = sessionManager.getEntries().length
    this.hasMoved = this.seen > 0
  }

  /** For each new entry that matters, a list that ends in it. Earlier rows are there only if they matter to it. */
  take({ sessionManager }: ExtensionContext): unknown[][] {
    const all = sessionManager.getEntries()
    const first = this.seen
    this.seen = all.length
    return all.slice(first).flatMap((entry, index) => {
      const at = first + index
      this.hasMoved ||= entry.parentId !== (all[at - 1]?.id ?? null)
      if (entry.type === "session_info") return [[entry]]
      const isPrompt = entry.type === "message" && entry.message.role === "user"
      if (!isPrompt && entry.type !== "compaction" && entry.type !== "context_edit") return []
      const earlier = this.hasMoved || !isPrompt ? [sessionManager.getHeader(), ...shortened(all.slice(0, at))] : []
      this.hasMoved = false
      return [[...earlier, entry]]
    })
  }
}
