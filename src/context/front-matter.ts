type Value = string | string[];

/** A Markdown file, parted into its fields and its text. */
export interface Markdown {
  body: string;
  /** A field on one line, or "". */
  text(key: string): string;
  /** A field that is a list, or a text with commas. */
  list(key: string): string[];
}

const FRONT_MATTER = /^---[ \t]*\n(.*?\n)??---[ \t]*(?:\n|$)/s;
/** The commas in `*.{ts,tsx}` and `Bash(a, b)` part nothing. */
const LIST_ITEM = /(?:\{[^{}]*\}|\([^()]*\)|[^,])+/g;

export async function parseMarkdown(source: string): Promise<Markdown> {
  const [whole = "", head = ""] = FRONT_MATTER.exec(source) ?? [];
  const fields = head ? await parseFields(head) : new Map<string, Value>();
  return {
    body: source.slice(whole.length).trim(),
    text(key) {
      const value = fields.get(key) ?? "";
      return (Array.isArray(value) ? `[${value.join(", ")}]` : value).replace(/\s+/g, " ").trim();
    },
    list(key) {
      const value = fields.get(key) ?? [];
      const items = Array.isArray(value) ? value : (value.replace(/^\[(.*)\]$/s, "$1").match(LIST_ITEM) ?? []);
      return items.map((item) => item.trim().replace(/^(["'])(.*)\1$/, "$2")).filter(Boolean);
    },
  };
}

/**
 * Each field is parsed alone. Real files are often not valid YAML, as with `description: Use when: it rains` or
 * `globs: *.ts`, and their own tools take such a value as it is written.
 */
async function parseFields(head: string): Promise<Map<string, Value>> {
  const { parse } = await import("yaml");
  const parseField = (key: string, written: string): Value => {
    try {
      const value: unknown = parse(`${key}:${written}`, { schema: "failsafe", logLevel: "error" })[key];
      if (typeof value === "string") return value;
      if (Array.isArray(value) && value.every((item) => typeof item === "string")) return value;
    } catch {
      // It is taken as it is written.
    }
    const items = [...written.matchAll(/^\s*- (.*)/gm)].map(([, item = ""]) => item);
    return /^\s*\n\s*- /.test(written) ? items : written.trim();
  };
  const fields = new Map<string, Value>();
  for (const entry of head.split(/^(?=[\w-]+:)/m)) {
    const [, key, written = ""] = /^([\w-]+):(.*)/s.exec(entry) ?? [];
    if (key && !fields.has(key)) fields.set(key, parseField(key, written));
  }
  return fields;
}
