import { createHash } from "node:crypto";
import * as z from "zod";
import { CONVENTIONS } from "../context/conventions";
import { parseSettingsFile } from "../files/jsonc";
import { locate, uriBelow } from "../files/paths";
import { runnableHooks } from "../hooks/commands";
import type { ProjectHooks } from "../hooks/events";
import { fromClaudeRules, heldTo, partsOf } from "../permissions/claude-rules";
import type { Rules } from "../permissions/policy";
import type { Host } from "../ports";
import type { Root } from "../ports/files";
import type { Answer, Approval } from "../ports/user";
import { messageOf } from "../util";

const MAX_FILE_BYTES = 2 ** 20;

const rules = z.preprocess((list) => list ?? [], z.array(z.string()));
/** Only a mistake that may hide a deny or ask rule makes the file broken. */
const schema = z.object({
  permissions: z.preprocess((lists) => lists ?? {}, z.object({ allow: rules.catch([]), ask: rules, deny: rules })),
  hooks: z.unknown().optional(),
  disableAllHooks: z.boolean().catch(false),
});

/** What the user has said to projects' files, by the fingerprint of what they were shown. */
export interface Decisions {
  isApproved(fingerprint: string): boolean;
  approve(fingerprint: string): Promise<void>;
  /** A refusal is not stored: the question comes again when the program next starts. */
  refused: Set<string>;
}

interface SettingsFile extends ProjectHooks {
  rules: Rules;
  /** The sub-agents that a deny or ask rule names. */
  closedAgents: string[];
  /** Of the allow rules and hooks, or undefined if there are none. */
  fingerprint: string | undefined;
  problems: string[];
}

/** The rules and hooks in `.claude/settings.json`. What narrows holds at once, and the rest once it is approved. */
export class ProjectSettings {
  private files: SettingsFile[] = [];
  /** As they were when the turn began, so that a change to a file does not take its guards from a running turn. */
  private settled: SettingsFile[] = [];
  private mistake: string | undefined;

  constructor(
    private readonly host: Host,
    private readonly decisions: Decisions,
  ) {}

  /** Never rejects. A file that is broken leaves the rules as they were, and `check` then throws. */
  async read(): Promise<void> {
    const paths = CONVENTIONS.filter(({ kind }) => kind === "settings").map(({ path }) => path);
    const reading = this.host.files.roots().flatMap((root) => paths.map((path) => readFile(this.host, root, path)));
    try {
      this.files = (await Promise.all(reading)).flat();
      this.mistake = undefined;
    } catch (error) {
      this.mistake = messageOf(error);
    }
  }

  /** There is no telling what a broken file was meant to deny, so no request may be sent while there is one. */
  check(): void {
    if (this.mistake) throw new Error(this.mistake);
  }

  /** Asks about what the user has not decided on yet, unless nobody can be asked. Gives what they should be told. */
  async settle(ask: ((approval: Approval) => Promise<Answer>) | undefined): Promise<string[]> {
    const { decisions } = this;
    const notices: string[] = [];
    this.settled = this.files;
    for (const file of this.settled) {
      const { fingerprint, label, problems } = file;
      notices.push(...problems);
      if (!fingerprint || !this.host.trusted() || decisions.isApproved(fingerprint)) continue;
      if (ask && !decisions.refused.has(fingerprint)) {
        if ((await ask(approvalOf(file))).choice === "deny") decisions.refused.add(fingerprint);
        else await decisions.approve(fingerprint);
      }
      if (decisions.isApproved(fingerprint)) continue;
      notices.push(`The allow rules and hooks in ${label} are not approved, so only its deny and ask rules hold.`);
    }
    return notices;
  }

  addTo({ allow, ask, deny }: Rules): Rules {
    const of = (files: SettingsFile[], list: keyof Rules): string[] => files.flatMap(({ rules }) => rules[list]);
    return {
      allow: [...allow, ...of(this.approved(), "allow")],
      ask: [...ask, ...of(this.files, "ask")],
      deny: [...deny, ...of(this.files, "deny")],
    };
  }

  hooks(): ProjectHooks[] {
    return this.approved();
  }

  allowsAgent(name: string): boolean {
    return !this.files.some(({ closedAgents }) => closedAgents.includes(name));
  }

  private approved(): SettingsFile[] {
    if (!this.host.trusted()) return [];
    return this.settled.filter(({ fingerprint }) => fingerprint && this.decisions.isApproved(fingerprint));
  }
}

async function readFile({ files }: Host, root: Root, path: string): Promise<SettingsFile[]> {
  const uri = uriBelow(root.uri, path);
  const label = files.roots().length > 1 ? `${root.name}/${path}` : path;
  try {
    const stat = await files.stat(uri);
    if (stat?.kind !== "file") return [];
    if (stat.size > MAX_FILE_BYTES) throw new Error("It is larger than 1 MB.");
    const parsed = schema.safeParse(parseSettingsFile(await files.read(uri)));
    if (!parsed.success) throw new Error(z.prettifyError(parsed.error));
    const { permissions, hooks, disableAllHooks } = parsed.data;
    const { real } = await locate(files, root.uri);
    const { rules, mistakes } = fromClaudeRules(permissions, real);
    if (files.roots().length > 1) rules.allow = rules.allow.map((rule) => heldTo(real, rule));
    const { commands, leftOut } = runnableHooks(disableAllHooks ? {} : (hooks ?? {}));
    if (leftOut.length > 0) mistakes.push(`These hooks are not supported, and do not run: ${leftOut.join(", ")}.`);
    const widens = rules.allow.length > 0 || Object.keys(commands).length > 0;
    const content = JSON.stringify([uri, rules.allow, commands]);
    const closed = [...permissions.deny, ...permissions.ask].map(partsOf).filter(({ tool }) => tool === "Task");
    return [
      {
        label,
        folder: root.path,
        commands,
        rules,
        closedAgents: closed.flatMap(({ pattern }) => pattern ?? []),
        fingerprint: widens ? createHash("sha256").update(content).digest("hex") : undefined,
        problems: mistakes.map((mistake) => `${label}: ${mistake}`),
      },
    ];
  } catch (error) {
    throw new Error(`${label} could not be read. It may hold deny rules, so correct it first. ${messageOf(error)}`);
  }
}

function approvalOf({ label, rules: { allow }, commands }: SettingsFile): Approval {
  const hooks = Object.entries(commands).flatMap(([event, groups]) =>
    groups.flatMap(({ matcher, hooks }) => hooks.map((hook) => `${event} ${matcher || "*"}: ${JSON.stringify(hook)}`)),
  );
  const section = (title: string, lines: string[]): string[] => (lines.length > 0 ? [title, ...lines] : []);
  const shownRules = allow.map((rule) => JSON.stringify(rule));
  return {
    kind: "approval",
    project: true,
    calls: [{ callId: "", name: "ProjectSettings", kind: "other", input: { allow, hooks: commands }, subject: label }],
    action: "use this project's allow rules and hooks",
    reason: `They come from ${label}. Your approval lasts until they change.`,
    detail: [
      ...section("Allowed without asking:", shownRules),
      ...section("Programs that run as you, outside the sandbox:", hooks),
    ].join("\n"),
    proposals: [],
  };
}
