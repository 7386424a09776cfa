import { createHash } from "node:crypto";
import { accessSync, appendFileSync, constants, existsSync, mkdirSync, readFileSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, isAbsolute, join } from "node:path";
import { parseJson } from "../util";

/** Makes the folder, private to the user, that holds all that is stored for a project. Throws if it is not writable. */
export function stateFolder(project: string): string {
  const real = realpathSync.native(project);
  const chosen = process.env[process.platform === "win32" ? "LOCALAPPDATA" : "XDG_STATE_HOME"];
  const top = chosen && isAbsolute(chosen) ? chosen : join(homedir(), ".local", "state");
  const name = `${basename(real).slice(0, 40)}-${createHash("sha256").update(real).digest("hex").slice(0, 16)}`;
  const folder = join(top, "ask-agent", name);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  accessSync(folder, constants.W_OK);
  return folder;
}

/** Strings in a file, one to a line. It is only appended to, so that two terminals lose nothing of each other's. */
export class StoredList {
  private items: string[] = [];

  /** Without a file, the list lasts as long as the program. */
  constructor(readonly file: string | undefined) {
    this.reload();
  }

  reload(): void {
    if (!this.file) return;
    const lines = existsSync(this.file) ? readFileSync(this.file, "utf8").split("\n") : [];
    this.items = lines.map((line) => parseJson(line.trim())).filter((item) => typeof item === "string");
  }

  list(): string[] {
    return this.items;
  }

  async add(items: string[]): Promise<void> {
    this.items = [...this.items, ...items];
    // The line end comes first, since an editor may have saved the file without a last one.
    if (this.file)
      appendFileSync(this.file, items.map((item) => `\n${JSON.stringify(item)}`).join(""), { mode: 0o600 });
  }
}
