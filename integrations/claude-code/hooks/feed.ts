// Keeps a session's rows up to date through `skill-audit frame` and `skill-audit wait`.
// Several hosts' plugins share this file through symlinks, so it uses no host's API.

export const BINARY = "skill-audit"

export type Tone = "plain" | "dim" | "title" | "skill" | "warn" | "error" | "added" | "removed"
export type Row = { spans: { text: string; tone: Tone }[] }
export type Input = { click: number } | { wheel: number }
export type View = { session: string; width: number; height: number }

/** With a `problem` the rows are no longer live. With no binary there is neither. */
export type Picture = { rows: Row[]; problem?: string }

export type Ended = { ok: boolean; stdout: string; stderr: string }

/** Runs the binary until it ends or `signal` aborts. Rejects if it cannot be started. */
export type Run = (args: string[], signal?: AbortSignal) => Promise<Ended>

type Frame = { rows: Row[]; state: string; cursor: string }

/** Has one process at a time: a `frame`, or the `wait` that follows it. */
export class Feed {
  private view?: View
  private state = ""
  private inputs: Input[] = []
  /** Aborted once the latest frame is out of date; absent while the feed rests. */
  private current?: AbortController

  constructor(
    private readonly run: Run,
    private readonly draw: (picture: Picture) => void,
  ) {}

  show(view: View): void {
    if (JSON.stringify(view) === JSON.stringify(this.view)) return
    if (view.session !== this.view?.session) this.inputs = []
    this.view = view
    this.wake()
  }

  /** Ends the pending `wait`. What is folded stays so for the next `show`. */
  hide(): void {
    this.view = undefined
    this.current?.abort()
  }

  send(input: Input): void {
    this.inputs.push(input)
    this.wake()
  }

  /** A feed that failed rests until something happens in the host; nothing is tried on a timer. */
  retry(): void {
    if (!this.current) this.wake()
  }

  private wake(): void {
    if (this.current) this.current.abort()
    else void this.follow()
  }

  private async follow(): Promise<void> {
    while (this.view) {
      this.current = new AbortController()
      const { signal } = this.current
      const failure = await this.step(this.view, signal).catch((): Picture => ({ rows: [] }))
      if (failure && !signal.aborted) {
        this.draw(failure)
        break
      }
    }
    this.current = undefined
  }

  /** Draws a frame and waits until it is out of date. Returns what to draw if that fails. */
  private async step(view: View, signal: AbortSignal): Promise<Picture | undefined> {
    const inputs = this.inputs.splice(0).map((input) => `--input=${JSON.stringify(input)}`)
    const layout = [`--width=${view.width}`, `--height=${view.height}`, `--state=${this.state}`]
    const framed = await this.run(["frame", "--exact", "--bare", "--json", ...layout, ...inputs, "--", view.session])
    // The state may be the cause: it can be from before an upgrade.
    this.state = ""
    if (!framed.ok) return { rows: [], problem: problem(framed) }
    const { rows, state, cursor } = JSON.parse(framed.stdout) as Frame
    this.state = state
    if (view.session === this.view?.session) this.draw({ rows })
    if (signal.aborted) return undefined
    const waited = await this.run(["wait", `--since=${cursor}`], signal)
    return waited.ok ? undefined : { rows, problem: problem(waited) }
  }
}

function problem({ stderr }: Ended): string {
  return `Skill audit is not updating. ${stderr.trim()}`.trimEnd()
}
