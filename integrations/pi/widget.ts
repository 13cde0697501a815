// The compact pane, above Pi's editor.

import { execFile } from "node:child_process"
import type { ExtensionContext, ThemeColor } from "@earendil-works/pi-coding-agent"
import { truncateToWidth } from "@earendil-works/pi-tui"
import { BINARY, Feed, type Picture, type Run, type Tone } from "./feed.ts"

/** The height of the pane's compact form. */
const HEIGHT = 3

const COLOURS: Record<Tone, ThemeColor> = {
  plain: "text",
  dim: "muted",
  title: "text",
  skill: "accent",
  warn: "warning",
  error: "error",
  added: "toolDiffAdded",
  removed: "toolDiffRemoved",
}

const run: Run = ([command = "", ...rest], signal) =>
  new Promise((resolve, reject) => {
    const options = command === "frame" ? ["--unless-side-pane"] : []
    execFile(BINARY, [command, ...options, ...rest], { signal }, (error, stdout, stderr) =>
      typeof error?.code === "string" ? reject(error) : resolve({ ok: !error, stdout, stderr }),
    )
  })

export function showWidget(ctx: ExtensionContext): Feed {
  const session = ctx.sessionManager.getSessionId()
  let picture: Picture = { rows: [] }
  let redraw: (() => void) | undefined
  const feed = new Feed(run, (next) => {
    picture = next
    redraw?.()
  })
  ctx.ui.setWidget("skill-audit", (tui, theme) => {
    redraw = () => tui.requestRender()
    const lines = () =>
      picture.problem
        ? [theme.fg("error", picture.problem.replaceAll(/\s+/g, " "))]
        : picture.rows.map(({ spans }) => spans.map(({ text, tone }) => theme.fg(COLOURS[tone], text)).join(""))
    return {
      render(width) {
        // Pi exits if this throws or gives a line that is too wide, as an old one is after a resize.
        try {
          feed.show({ session, width, height: HEIGHT })
          return lines().map((line) => truncateToWidth(line, width, ""))
        } catch {
          return []
        }
      },
      invalidate: () => undefined,
      dispose: () => feed.hide(),
    }
  })
  return feed
}
