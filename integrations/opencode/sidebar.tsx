/** @jsxImportSource @opentui/solid */
// The "Skill audit" section of opencode's sidebar.

import { execFile } from "node:child_process"
import type { TuiPluginApi, TuiThemeCurrent } from "@opencode-ai/plugin/tui"
import type { MouseEvent } from "@opentui/core"
import { useTerminalDimensions } from "@opentui/solid"
import { createEffect, createMemo, createSignal, Index, type JSX, on, onCleanup, Show } from "solid-js"
import { hook } from "./hook.ts"
import { BINARY, Feed, type Picture, type Run, type Tone } from "./sidebar-feed.ts"
import { NOTICE, type TuiContext } from "./v2/api.ts"

/** Between the host's Context and LSP sections. */
const ORDER = 150
const FEWEST_ROWS = 6

const COLOURS = {
  plain: "text",
  dim: "textMuted",
  title: "text",
  skill: "info",
  warn: "warning",
  error: "error",
  added: "diffAdded",
  removed: "diffRemoved",
} as const satisfies Record<Tone, keyof TuiThemeCurrent>

const run: Run = (given, signal) =>
  new Promise((resolve, reject) => {
    const args = given[0] === "frame" ? given.toSpliced(1, 0, "--unless-side-pane") : given
    execFile(BINARY, args, { signal, env: process.env }, (error, stdout, stderr) => {
      // An exit status is a number; a failure to start has a name, such as ENOENT.
      if (typeof error?.code === "string") reject(error)
      else resolve({ ok: !error, stdout, stderr })
    })
  })

type Colour = TuiThemeCurrent["text"]

function Section(props: { colour(tone: Tone): Colour; feed: Feed; picture: Picture; session: string }) {
  const terminal = useTerminalDimensions()
  const [width, setWidth] = createSignal(0)
  // The sections below ours stay within reach, however long the session.
  const height = () => Math.max(FEWEST_ROWS, Math.floor(terminal().height / 2))

  createEffect(() => {
    if (width() > 0) props.feed.show({ session: props.session, width: width(), height: height() })
  })
  onCleanup(() => props.feed.hide())

  function scroll(event: MouseEvent): void {
    const direction = event.scroll?.direction
    // While all rows fit, the wheel is the sidebar's.
    if (props.picture.rows.length < height() || (direction !== "up" && direction !== "down")) return
    event.stopPropagation()
    props.feed.send({ wheel: direction === "up" ? -3 : 3 })
  }

  return (
    <box
      onSizeChange={function () {
        setWidth(this.width)
      }}
      onMouseScroll={scroll}
    >
      <Show when={props.picture.problem}>
        <text fg={props.colour("error")}>{props.picture.problem}</text>
      </Show>
      <Index each={props.picture.rows}>
        {(row, index) => (
          <box height={1} onMouseDown={(event) => event.button === 0 && props.feed.send({ click: index })}>
            <text wrapMode="none" selectable={false}>
              <Index each={row().spans}>
                {(span) => (
                  <span style={{ fg: props.colour(span().tone), bold: span().tone === "title" }}>{span().text}</span>
                )}
              </Index>
            </text>
          </box>
        )}
      </Index>
    </box>
  )
}

/** A subagent's events are in the session that started it. */
function rootOf(api: TuiPluginApi, session: string): string {
  const parent = api.state.session.get(session)?.parentID
  return parent ? rootOf(api, parent) : session
}

async function tui(api: TuiPluginApi): Promise<void> {
  const [picture, setPicture] = createSignal<Picture>({ rows: [] })
  const feed = new Feed(run, setPicture)
  const colour = (tone: Tone) => api.theme.current[COLOURS[tone]]
  api.lifecycle.onDispose(() => feed.hide())
  api.event.on("session.idle", () => feed.retry())
  api.slots.register({
    order: ORDER,
    slots: {
      sidebar_content: (_context, slot) => (
        <Section colour={colour} feed={feed} picture={picture()} session={rootOf(api, slot.session_id)} />
      ),
    },
  })
}

function setup(context: TuiContext<Colour, JSX.Element>): () => void {
  const { data, ui } = context
  const [picture, setPicture] = createSignal<Picture>({ rows: [] })
  const feed = new Feed(run, setPicture)
  function colour(tone: Tone): Colour {
    const { text, diff } = context.theme
    const { info, warning, error } = text.feedback
    const { added, removed } = diff.text
    const signals = { skill: info.base, warn: warning.base, error: error.base, added, removed }
    return { plain: text.base, title: text.base, dim: text.muted, ...signals }[tone]
  }
  const shown = () => {
    const route = ui.router.current()
    return route.sessionID && data.session.get(route.sessionID) && data.session.root(route.sessionID)
  }

  data.on("session.execution.succeeded", () => feed.retry())
  data.on(`rpc.${NOTICE.id}.notice`, ({ data: { session, message } }) => {
    if (session === shown()) ui.toast.show({ message, variant: "warning" })
  })
  ui.slot({
    append: "sidebar.content",
    render: (slot) => (
      <Section colour={colour} feed={feed} picture={picture()} session={data.session.root(slot.sessionID)} />
    ),
  })
  // The server plugin runs in a service that all terminals share. Only this process knows its pane.
  ui.slot({
    append: "app",
    render: () => {
      createEffect(
        on(createMemo(shown), (session) => {
          const info = session ? data.session.get(session) : undefined
          if (info) void hook({ event: "shown", session, directory: info.location.directory })
        }),
      )
      return null
    },
  })
  return () => feed.hide()
}

/** opencode 1 calls `tui`, and opencode 2 calls `setup`. */
export default { id: "skill-audit-sidebar", tui, setup }
