import { readdirSync, readFileSync, type Stats, statSync } from "node:fs";
import { homedir } from "node:os";
import { basename, join, relative } from "node:path";
import { fileUri } from "../files/paths";
import { isSecretPath, isSecretVariable } from "../permissions/names";
import type { Host } from "../ports";
import type { Place } from "../ports/files";

/** The search goes level by level, so it is the deepest folders that it leaves out. */
const MAX_FOLDERS = 1000;
const MAX_BYTES = 64_000;
const MIN_LENGTH = 12;
/** A file that changed this recently can change again and keep its time. */
const CLOCK_TICK_MS = 50;
const NOT_ENTERED = /^(\.git|node_modules|\.?venv|site-packages|__pycache__|target|dist|\.cache|\.next)$/;
const EXAMPLE = /^\.env.*[._-](example|sample|template)$/;

export interface Secret {
  /** The file's label or the variable's name. */
  name: string;
  place?: Place;
  values: string[];
}

/** The long values in the secret files of the workspace and the home folder, and in secret variables. */
export class Secrets {
  private readonly known = new Map<string, { changed: number; found: string[] }>();
  private last: Secret[] | undefined;

  constructor(private readonly host: Pick<Host, "files" | "shell">) {}

  /** Without `fresh`, they are as they were last found. */
  list(fresh: boolean): Secret[] {
    if (fresh || !this.last) this.last = [...this.inFiles(), ...this.inVariables()];
    return this.last;
  }

  private inVariables(): Secret[] {
    return Object.entries({ ...process.env, ...this.host.shell.env() }).flatMap(([name, value = ""]) => {
      const values = [...(isSecretVariable(name) && isLong(value) ? [value] : []), ...passwordsIn(value)];
      return values.length > 0 ? [{ name, values }] : [];
    });
  }

  private inFiles(): Secret[] {
    const roots = this.host.files.roots().flatMap(({ path }) => path ?? []);
    const queue = [...roots.map((root) => ({ root, folder: root })), { root: "", folder: homedir() }];
    const secrets: Secret[] = [];
    const examples = new Set<string>();
    for (const { root, folder } of queue) {
      for (const entry of this.remembered(folder, () => entriesWorthSeeing(folder))) {
        const path = join(folder, entry);
        const name = (root ? relative(root, path) : path).replaceAll("\\", "/");
        if (entry.endsWith("/")) {
          if ((root || isSecretPath(`${name}/`)) && queue.length < MAX_FOLDERS) queue.push({ root, folder: path });
          continue;
        }
        const values = this.remembered(path, (stats) =>
          stats.isFile() && stats.size <= MAX_BYTES ? valuesIn(readFileSync(path, "utf8")) : [],
        );
        const real = path.replaceAll("\\", "/");
        const place = { uri: fileUri(path), label: name, real, relative: root ? name : undefined };
        if (EXAMPLE.test(entry)) for (const value of values) examples.add(value);
        else secrets.push({ name, place, values });
      }
    }
    return secrets.map((secret) => ({ ...secret, values: secret.values.filter((value) => !examples.has(value)) }));
  }

  private remembered(path: string, read: (stats: Stats) => string[]): string[] {
    try {
      const stats = statSync(path);
      const known = this.known.get(path);
      if (known?.changed === stats.ctimeMs) return known.found;
      const settled = Date.now() - stats.ctimeMs > CLOCK_TICK_MS;
      const found = read(stats);
      if (settled) this.known.set(path, { changed: stats.ctimeMs, found });
      return found;
    } catch {
      // What is gone or closed to us is so to a command too.
      return [];
    }
  }
}

/** Secret files, their examples, and folders, which end in a slash. */
function entriesWorthSeeing(folder: string): string[] {
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    if (entry.isDirectory()) return NOT_ENTERED.test(entry.name) ? [] : [`${entry.name}/`];
    return isSecretPath(`${basename(folder)}/${entry.name}`) || EXAMPLE.test(entry.name) ? [entry.name] : [];
  });
}

/** Whatever has a secret's name or looks random. Such a file also holds addresses and names, which the model needs. */
function valuesIn(text: string): string[] {
  const named = [...text.matchAll(/(?<![\w-])([\w-]+)["']?[ \t]*[=:][ \t]*(?:"([^"\n]*)"|'([^'\n]*)'|([^\s{[]\S*))/g)]
    .filter(([, name = ""]) => isSecretVariable(name.replaceAll("-", "_")))
    .map(([, , double, single, bare]) => double ?? single ?? bare ?? "");
  const random = (text.match(/[\w+/-]{20,}/g) ?? []).filter((token) => /[a-z\d]{16}/i.test(token) && /\d/.test(token));
  return [...new Set([...named.filter(isLong), ...passwordsIn(text), ...random])];
}

function passwordsIn(text: string): string[] {
  return [...text.matchAll(/:\/\/[^\s:/@]*:([^\s/@]+)@/g)].map(([, password = ""]) => password).filter(isLong);
}

/** A path only says where a secret is, and `${NAME}` where it comes from. */
function isLong(value: string): boolean {
  return value.length >= MIN_LENGTH && !/^([.~]?\/[\w./-]*$|\$\{)/.test(value);
}
