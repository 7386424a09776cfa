import type { Backend } from "../backend";
import type { ClaudeCodeOptions, Driver } from "./driver";

/** The user's own Claude Code, with our tools in place of its own. Nothing is loaded or started before a message. */
export function claudeCodeBackend(options: ClaudeCodeOptions): Backend {
  let driver: Driver | undefined;
  return {
    key: `claude-code ${JSON.stringify(options)}`,
    async run(session, signal) {
      const { Driver } = await import("./driver");
      driver ??= new Driver(options);
      return driver.run(session, signal);
    },
    close: async () => driver?.close(),
  };
}
