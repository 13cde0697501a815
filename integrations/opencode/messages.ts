// What the plugin tells the binary, on both versions of opencode.

export const REPORT = { name: "skill-audit", description: "Show which skills ran and which files changed afterwards" }

/** Tools whose end tells nothing. Every tool's start matters, since it can be refused. */
export const UNRECORDED = new Set(["grep", "glob", "list", "task", "subagent", "todowrite", "webfetch", "websearch"])
/** Other tools' metadata may hold all their output. */
export const EDITING = new Set(["edit", "write", "multiedit", "patch", "apply_patch"])

export type Typed = { skill?: string; arguments: string; text: string }
export type Call = { tool: string; id: string; response?: string; args: unknown }
export type Prompt = { id: string; text: string; skill_paths?: string[]; skills?: string[] } & Partial<Typed>

/** With `stored`, the binary reads the session's history from opencode's database. */
export type Message = { stored?: boolean } & (
  | { event: "end" | "request" | "report" | "shown" }
  | { event: "idle" | "titled"; title?: string; said?: string; failed?: boolean }
  | { event: "permission" | "question" | "replied"; id?: string }
  | { event: "start"; parent?: string; title?: string; skill_paths?: string[] }
  | ({ event: "prompt" } & Prompt)
  | { event: "compacted"; id?: string; response?: string }
  | { event: "rewound"; removed?: string[]; removed_from?: string; restored: boolean }
  | ({ event: "before" | "after" | "finished"; metadata?: unknown; output?: string; duration_ms?: number } & Call)
  | ({ event: "error"; metadata?: unknown; text: string; error_type?: string } & Call)
)
