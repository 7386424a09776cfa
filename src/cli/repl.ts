import type { Keyboard } from "./keyboard";
import type { Screen } from "./screen";
import { EXIT_CODES, type Session } from "./session";

/**
 * A chat on standard input, a line a message. It listens at once, and the function that it returns begins to answer.
 * That gives the exit code: 0 at a terminal, and otherwise that of the first turn that did not end well.
 */
export function listen(session: Session, keyboard: Keyboard, screen: Screen, first: string): () => Promise<number> {
  const { attended } = keyboard;
  const lines = [first.trim()].filter(Boolean);
  let wake = (): void => {};
  keyboard.typed.on((typed) => {
    const line = typed.trim();
    const { chat } = session.front;
    const isMessage = line !== "" && !/^(\/|(exit|reset)$)/.test(line);
    const midTurn = attended && chat.running && lines.length === 0;
    // These hold from the agent's next step. Any other command waits for the turn to end, and so does all after it.
    if (midTurn && isMessage) void chat.send(line);
    else if (midTurn && /^\/(mode|model)(\s|$)/.test(line)) void session.adjust(line);
    else if (line) lines.push(line);
    wake();
  });
  const interrupt = (): void => {
    const waited = lines.splice(0).length > 0;
    if (session.busy) session.stop();
    else if (waited) screen.say("Stopped.", "yellow");
    else if (!keyboard.takeDraft()) keyboard.close();
  };
  keyboard.interrupted.on(interrupt);
  process.on("SIGINT", interrupt);
  keyboard.closed.on(() => {
    if (attended) interrupt();
    wake();
  });

  return async () => {
    let code = 0;
    if (attended) screen.say("Ask Agent. /help lists the commands, Ctrl+C stops a turn, and exit leaves.");
    while (keyboard.open || lines.length > 0) {
      const line = lines.shift();
      if (line === undefined) {
        keyboard.prompt(false);
        await new Promise<void>((resolve) => (wake = resolve));
        continue;
      }
      if (/^\/?exit$/.test(line)) break;
      const reason = await session.submit(/^\/?reset$/.test(line) ? "/new" : line);
      if (!attended) code ||= EXIT_CODES[reason];
      if (!attended && reason === "stopped") break;
    }
    return code;
  };
}
