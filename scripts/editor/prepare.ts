// Does the slow parts of starting a test editor once for a whole run.
import { cpSync, existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { name, publisher, version } from "../../package.json";
import { freshEnv } from "../../test/support/env";
import { tempFolder } from "../../test/support/temp";
import { OUTPUT } from "../project";
import { packageExtension, VSIX } from "../vsix";
import { type Installation, installBrowser, installEditor, type Release } from "./install";
import { installExtension } from "./launch";

export interface Prepared {
  editor: Installation;
  browser?: string;
  /** The VSIX as the editor unpacked it. Each test editor starts from a copy. */
  extension: string;
}

const RECORD = join(OUTPUT, "prepared.json");

export async function prepareEditor(release: Release = "pinned"): Promise<void> {
  const editor = await installEditor(release);
  const browser = editor.kind === "code-server" ? await installBrowser() : undefined;
  await packageExtension();
  const profile = tempFolder();
  await installExtension(editor, profile, VSIX, freshEnv());
  const extension = join(OUTPUT, "installed");
  rmSync(extension, { recursive: true, force: true });
  cpSync(join(profile, "extensions", `${publisher}.${name}-${version}`), extension, { recursive: true });
  writeFileSync(RECORD, JSON.stringify({ editor, browser, extension } satisfies Prepared));
}

export function prepared(): Prepared {
  if (!existsSync(RECORD)) throw new Error("The extension has not been packaged yet. Use npm run test:e2e.");
  return JSON.parse(readFileSync(RECORD, "utf8"));
}
