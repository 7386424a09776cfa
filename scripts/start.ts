// npm start [-- folder]: opens an editor with the packaged extension, on a profile of its own that is kept.
import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { existsSync } from "node:fs";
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
  const editor = await installEditor();
  const profile = join(OUTPUT, `profile-${editor.kind}`);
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
  const password = randomBytes(12).toString("hex");
  const server = await startServer(editor, profile, ["--auth=password", folder], { ...env, PASSWORD: password });
  console.log(`\nOpen      ${server.url}\nPassword  ${password}\n\nCtrl+C stops the editor.`);
  const opener = hasScreen() && which("xdg-open", "open");
  if (opener) spawn(opener, [server.url], { stdio: "ignore", detached: true }).unref();
  await once(server.process, "exit");
});
