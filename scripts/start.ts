// npm start [-- folder]: opens an editor with the packaged extension, on a profile of its own that is kept.
import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { writeFiles } from "../test/support/temp";
import { hasScreen, installEditor } from "./editor/install";
import { commandLine, installExtension, startServer } from "./editor/launch";
import { main, OUTPUT, run, which } from "./project";
import { packageExtension, VSIX } from "./vsix";

/** So that a new profile does not open on VS Code's own chat, which is easy to take for this one. */
const FIRST_SETTINGS = { "workbench.secondarySideBar.defaultVisibility": "hidden", "workbench.startupEditor": "none" };

main(async () => {
  // npm runs scripts in the project's folder, and says in INIT_CWD where the user was.
  const folder = resolve(process.env.INIT_CWD ?? ".", process.argv[2] ?? ".");
  if (!existsSync(folder)) throw new Error(`There is no folder ${folder}. Usage: npm start [-- folder]`);
  // The current code-server has to be compiled, which is too slow for a first look.
  const editor = await installEditor("current", "pinned");
  const profile = process.env.ASK_AGENT_PROFILE ?? join(OUTPUT, `profile-${editor.kind}`);
  if (!existsSync(profile)) writeFiles(profile, { "data/User/settings.json": JSON.stringify(FIRST_SETTINGS, null, 2) });
  // Commands that the agent runs must not think that they are inside this npm script.
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^(npm_|INIT_CWD$)/.test(name)));
  await packageExtension();
  await installExtension(editor, profile, VSIX, env);
  console.log("The chat is under Ask Agent in the activity bar. Trust the folder to allow edits and commands.");

  if (editor.kind === "desktop") {
    const [program, ...args] = commandLine(editor, profile);
    return run(program, [...args, folder], { ...env, ELECTRON_RUN_AS_NODE: undefined });
  }
  // The browser keeps keys, trust and open tabs under the page's address, so the port must not change.
  const file = join(profile, "address.json");
  const kept = existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : {};
  const { port = 0, password = randomBytes(12).toString("hex") } = kept;
  const flags = ["--auth=password", folder];
  const server = await startServer(editor, profile, flags, { ...env, PASSWORD: password }, port).catch((error) => {
    if (!/EADDRINUSE/.test(error.message)) throw error;
    const other = `To take another, delete ${file}. You would have to set your keys again.`;
    throw new Error(`Port ${port} is in use, perhaps by an earlier npm start. ${other}`);
  });
  writeFileSync(file, JSON.stringify({ port: Number(new URL(server.url).port), password }), { mode: 0o600 });
  console.log(`\nOpen      ${server.url}\nPassword  ${password}\n\nCtrl+C stops the editor.`);
  const opener = hasScreen() && which("xdg-open", "open");
  if (opener) spawn(opener, [server.url], { stdio: "ignore", detached: true }).unref();
  await once(server.process, "exit");
});
