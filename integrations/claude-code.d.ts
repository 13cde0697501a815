// The part of Claude Code's mod API that our plugin uses. No package publishes its types.

declare module "claude-code" {
  export type TextProps = {
    color?: "suggestion" | "warning" | "error" | "success"
    dimColor?: boolean
    bold?: boolean
  }

  export type CommandRunResult = { text?: string; isTextDisplayOnly?: true }

  type Elements = {
    Box: (props: { flexDirection: "column" }) => JSX.Element
    Button: (props: { key: string; label: string; plain: true; onPress: () => void }) => JSX.Element
    Text: (props: TextProps) => JSX.Element
  }

  type Child = AsyncGenerator<
    { stream: "stdout" | "stderr"; text: string },
    { code: number | null; signal: string | null }
  >

  export type EngineInterface = {
    command: {
      register(command: { name: string; description: string; immediate?: true; isTerminalOnly?: true }): Promise<unknown>
    }
    process: { spawn(request: { argv: readonly string[] }): Child }
    session: { id(): Promise<string> }
    store: {
      get(key: string): Promise<unknown>
      set(key: string, value: unknown): Promise<unknown>
      delete(key: string): Promise<unknown>
    }
    ui: {
      open(pane: { id: string; title: string; columns: number; closeOnEscape: true }): Promise<unknown>
      close(pane: { id: string }): Promise<unknown>
      panes(): Promise<readonly { id: string; isPlaced: boolean; isShown: boolean }[]>
      invalidate(event: "ui.render"): void
      resolve(event: Events["ui.render"]["input"]): Elements
    }
  }

  type Events = {
    "classic.SessionStart": { input: object; result: object }
    "command.run": { input: { command: string; origin: { kind: string } }; result: CommandRunResult }
    "session.start": { input: { isInteractive: boolean }; result: { cwd: string } }
    "turn.complete": { input: object; result: object }
    "ui.close": { input: { id: string }; result: unknown }
    "ui.open": { input: { id: string }; result: unknown }
    "ui.render": {
      input: {
        component: "Pane"
        requestId: string
        props: {
          placement: "dock" | "inline" | "widget" | "full"
          bodyColumns: number
          scroll: { bodyRows: number }
        }
      }
      result: JSX.Element
    }
    "ui.scroll": { input: { requestId: string; by: number }; result: { deny?: string } }
  }

  type Hook<Event extends Events[keyof Events]> = (
    $: EngineInterface,
    event: Event["input"],
    next: { (event: Event["input"]): Promise<Event["result"]>; origin: { isByPerson?: true } },
  ) => Event["result"] | Promise<Event["result"]>

  type On = {
    <Name extends keyof Events>(name: Name, hook: Hook<Events[Name]>): void
    <Name extends keyof Events>(name: Name, matcher: Partial<Events[Name]["input"]>, hook: Hook<Events[Name]>): void
  }

  export type Register = (on: On) => void
}

declare namespace JSX {
  type Element = { readonly type: string }
}

declare function h(type: unknown, props: unknown, ...children: unknown[]): JSX.Element

// A mod has neither the DOM nor Node, only a few web APIs.
interface AbortSignal {
  readonly aborted: boolean
  addEventListener(type: "abort", listener: () => void): void
}

declare class AbortController {
  readonly signal: AbortSignal
  abort(): void
}
