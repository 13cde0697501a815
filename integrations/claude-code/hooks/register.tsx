// The pane inside Claude Code, and the commands `/skill-audit-pane` and `/skill-audit`.

import type { CommandRunResult, EngineInterface, Register, TextProps } from "claude-code"
import { BINARY, type Ended, Feed, type Picture, type Tone } from "./feed.ts"

const PANE = "skill-audit"
const COLUMNS = 40
const COMPACT_ROWS = 3
/** In the plugin's store while the user has the pane switched off. */
const OFF = "pane-off"
const MISSING = `Cannot run ${BINARY}. Install the binary, then run skill-audit install.`

const STYLES: Record<Tone, TextProps> = {
  plain: {},
  dim: { dimColor: true },
  title: { bold: true },
  skill: { color: "suggestion" },
  warn: { color: "warning" },
  error: { color: "error", bold: true },
  added: { color: "success" },
  removed: { color: "error" },
}

let feed: Feed | undefined
let picture: Picture | undefined

/** Through `spawn`, since `$.process.run` has a time limit and cannot be stopped. */
async function run($: EngineInterface, args: string[], signal?: AbortSignal): Promise<Ended> {
  const child = $.process.spawn({ argv: [BINARY, ...args] })
  signal?.addEventListener("abort", () => void child.return({ code: null, signal: null }).catch(() => undefined))
  const output = { stdout: "", stderr: "" }
  for (;;) {
    const piece = await child.next()
    if (piece.done) return { ok: piece.value?.code === 0, ...output }
    output[piece.value.stream] += piece.value.text
  }
}

async function open($: EngineInterface): Promise<void> {
  await $.ui.open({ id: PANE, title: "Skill audit", columns: COLUMNS, closeOnEscape: true })
  // The host would reuse its drawing from before a close, and only a fresh one starts the feed.
  $.ui.invalidate("ui.render")
}

async function openUnasked($: EngineInterface): Promise<void> {
  if (await $.store.get(OFF)) return
  // The hook may be opening the side pane at this moment. Asking for the same settles that first.
  await run($, ["pane", "open", "--auto"])
  if (!(await run($, ["pane", "status"])).ok) await open($)
}

/** An open pane may be out of sight: behind another, or opened unasked on a narrow terminal. */
async function isShowing($: EngineInterface): Promise<boolean> {
  return (await $.ui.panes()).some(({ id, isPlaced, isShown }) => id === PANE && isPlaced && isShown)
}

async function toggle($: EngineInterface): Promise<string> {
  if (await isShowing($)) {
    await $.ui.close({ id: PANE })
    feed?.hide()
    await $.store.set(OFF, true)
    return "Pane off, in new sessions too."
  }
  await open($)
  await $.store.delete(OFF)
  return "Pane on. Esc closes it for this session."
}

/** Shown to the user, and kept out of the model's context. */
const answer = (text: string): CommandRunResult => ({ text, isTextDisplayOnly: true })

export const register: Register = (on) => {
  on("session.start", async ($, e, next) => {
    feed = new Feed(
      (args, signal) => run($, args, signal),
      (drawn) => {
        picture = drawn
        $.ui.invalidate("ui.render")
      },
    )
    await $.command.register({
      name: "skill-audit-pane",
      description: "Show or hide the live pane of skills and changed files",
      immediate: true,
      isTerminalOnly: true,
    })
    // With no binary there is nothing to show, and nothing to say.
    if (e.isInteractive) openUnasked($).catch(() => undefined)
    return next(e)
  })

  // After /clear and /resume the same process has another session.
  on("classic.SessionStart", ($, e, next) => {
    $.ui.invalidate("ui.render")
    return next(e)
  })

  on("turn.complete", (_$, e, next) => {
    feed?.retry()
    return next(e)
  })

  on("command.run", { command: "skill-audit-pane" }, async ($) => answer(await toggle($)))

  // The command hook answers this too, but the host shows that as an operation that was stopped.
  on("command.run", { command: "skill-audit:skill-audit" }, async ($, e, next) => {
    const report = await run($, ["report", "--", await $.session.id()]).catch(() => undefined)
    if (!report) return answer(MISSING)
    if (!report.ok) return next(e)
    if (e.origin.kind === "sdk") return answer(report.stdout.trimEnd())
    // On screen the text is Markdown, which would eat the `*` and `_` of a path.
    return answer(["this session", "```text", report.stdout.trimEnd(), "```"].join("\n"))
  })

  // The host opens its Diff pane at the first edit, just when ours has something to show.
  // Only a fresh open comes to the front; Diff stays as a tab.
  on("ui.open", { id: "diff" }, async ($, e, next) => {
    const staysInFront = !next.origin.isByPerson && (await isShowing($))
    const opened = await next(e)
    if (staysInFront && !(await isShowing($))) {
      await $.ui.close({ id: PANE })
      await open($)
    }
    return opened
  })

  on("ui.close", { id: PANE }, (_$, e, next) => {
    feed?.hide()
    return next(e)
  })

  on("ui.scroll", { requestId: PANE }, (_$, e) => {
    feed?.send({ wheel: e.by })
    return {}
  })

  on("ui.render", { component: "Pane", requestId: PANE }, async ($, e) => {
    const { Box, Button, Text } = $.ui.resolve(e)
    const { placement, bodyColumns, scroll } = e.props
    const height = placement === "inline" ? COMPACT_ROWS : Math.max(1, scroll.bodyRows)
    feed?.show({ session: await $.session.id(), width: Math.max(1, bodyColumns), height })
    const problem = picture?.problem ?? (picture?.rows.length === 0 ? MISSING : undefined)
    return (
      <Box flexDirection="column">
        {problem !== undefined && <Text color="error">{problem}</Text>}
        {picture?.rows.map(({ spans }, row) => (
          <Button key={`row-${row}`} label={`Row ${row + 1}`} plain onPress={() => feed?.send({ click: row })}>
            {spans.map(({ text, tone }) => (
              <Text {...STYLES[tone]}>{text}</Text>
            ))}
          </Button>
        ))}
      </Box>
    )
  })
}
