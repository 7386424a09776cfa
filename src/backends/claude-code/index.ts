import type { Backend } from "../backend";
import type { ClaudeCodeOptions, ClaudeDriver } from "./driver";

/** The value of the `provider` setting that chooses this back end. */
export const CLAUDE_CODE = "claude-code";
/** Until its first result says how large the model's window is. */
const USUAL_WINDOW = 200_000;

/** The user's own Claude Code, with our tools in place of its own. Nothing is loaded or started before a message. */
export function claudeCodeBackend(options: ClaudeCodeOptions): Backend {
  const id = options.model || "Claude Code";
  return {
    label: { provider: "Claude Code", model: id, why: "your choice" },
    can: { subAgents: false },
    model: async () => ({ id, contextWindow: USUAL_WINDOW, vision: true, small: false }),
    open() {
      let driver: ClaudeDriver | undefined;
      return {
        async run(run) {
          const { ClaudeDriver } = await import("./driver");
          driver ??= new ClaudeDriver(options);
          return driver.run(run);
        },
        close: async () => driver?.close(),
      };
    },
  };
}
