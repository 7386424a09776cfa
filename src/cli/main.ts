import { version } from "../../package.json";
import { messageOf } from "../util";
import { HELP, parseArguments } from "./arguments";
import { withInput } from "./input";
import { Keyboard } from "./keyboard";
import { listen } from "./repl";
import { Screen } from "./screen";
import { EXIT_CODES, Session } from "./session";

const WRONG_USAGE = 2;
const SIGNAL_CODES = { SIGHUP: 129, SIGTERM: 143 };

async function main(): Promise<number> {
  const screen = new Screen();
  let session: Session | undefined;
  let keyboard: Keyboard | undefined;
  const close = async (): Promise<void> => {
    keyboard?.close();
    await session?.front.close();
  };
  const leave = (code: number): void => void close().finally(() => process.exit(code));
  for (const [signal, code] of Object.entries(SIGNAL_CODES)) process.once(signal, () => leave(code));
  // The reader has gone, as `head` does.
  for (const stream of [process.stdout, process.stderr]) stream.on("error", () => leave(141));
  // Our processes and sockets do not keep a program alive.
  const awake = setInterval(() => {}, 60_000);

  try {
    const invocation = parseArguments(process.argv.slice(2));
    const { action, message } = invocation;
    if (action === "help" || action === "version") {
      screen.plain(action === "help" ? HELP : `${version}\n`);
      return 0;
    }
    keyboard = action === "chat" ? new Keyboard(screen) : undefined;
    session = new Session(invocation, screen, keyboard);
    const run = keyboard
      ? listen(session, keyboard, screen, message)
      : print(session, await withInput(screen, message));
    const code = (await session.start()) ? await run() : EXIT_CODES.stopped;
    keyboard?.close();
    if (action !== "json") session.tellId();
    return code;
  } catch (error) {
    keyboard?.close();
    screen.say(`Error: ${messageOf(error)}\nSee ask-agent --help.`);
    return WRONG_USAGE;
  } finally {
    await close();
    clearInterval(awake);
    process.stdin.destroy();
  }
}

/** Gives the function that answers the one message of -p. A second Ctrl+C does not wait for the turn to end. */
function print(session: Session, message: string): () => Promise<number> {
  process.on("SIGINT", () => session.stop() || process.exit(EXIT_CODES.stopped));
  return async () => EXIT_CODES[await session.submit(message)];
}

void main().then((code) => {
  process.exitCode = code;
});
