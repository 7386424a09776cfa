import { version } from "../../package.json";
import { Agent } from "../node/agent";
import { messageOf } from "../util";
import { HELP, parseArguments } from "./arguments";
import { say, write } from "./output";
import { EXIT_CODES, print, withInput } from "./print";
import { Repl } from "./repl";

const WRONG_USAGE = 2;
const SIGNAL_CODES = { SIGHUP: 129, SIGTERM: 143 };

async function main(): Promise<number> {
  let agent: Agent | undefined;
  let working = false;
  const leave = (code: number): void => void Promise.resolve(agent?.close()).finally(() => process.exit(code));
  for (const [signal, code] of Object.entries(SIGNAL_CODES)) process.once(signal, () => leave(code));
  // The reader has gone, as `head` does.
  for (const stream of [process.stdout, process.stderr]) stream.on("error", () => leave(141));

  try {
    const { action, message, options } = parseArguments(process.argv.slice(2));
    if (action === "help" || action === "version") {
      write(process.stdout, action === "help" ? HELP : `${version}\n`);
      return 0;
    }
    const repl = action === "chat" ? new Repl() : undefined;
    agent = new Agent({ ...options, ...repl?.callbacks() });
    const first = repl ? message : await withInput(message);
    working = true;
    return await (repl ? repl.run(agent, first) : print(agent, first, action === "json"));
  } catch (error) {
    say(`Error: ${messageOf(error)}${working ? "" : "\nSee ask-agent --help."}`);
    return working ? EXIT_CODES.error : WRONG_USAGE;
  } finally {
    await agent?.close();
    process.stdin.destroy();
  }
}

void main().then((code) => {
  process.exitCode = code;
});
