// What a small model has before it while it works on one message, and the means to ask it and to act.
import { randomUUID } from "node:crypto";
import * as z from "zod";
import { runCalls } from "../../agent/calls";
import { type Block, type EventOf, type ToolCall, type ToolResult, textOf, textPart } from "../../agent/events";
import { catchUp } from "../../agent/loop";
import { masked } from "../../agent/masking";
import { type Provider, ProviderError, type Reply, type Shape } from "../../agent/provider";
import { requestReply } from "../../agent/request";
import type { Run } from "../../agent/turn";
import { openDocument } from "../../files/document";
import { locate } from "../../files/paths";
import { clip, messageOf, parseJson } from "../../util";
import { likeliest, namedIn } from "./find";
import { messagesOf, type Question, systemOf, type View } from "./prompt";
import { excerpts, type Terms, termsOf } from "./relevance";
import { testCommandFor } from "./test-command";

export const MOST_FILES = 4;
const OUTPUT_CHARS = 1200;
/** Stack frames of the runtime, rules and the bookkeeping of test runners. */
const NOISE = /\(node:|at node:|^\W*$|duration_ms|^[#ℹ] \w+ \d+$/;
const NOT_INSTALLED = /Exit code 127|No module named pytest/;

/** Ends the work on a message early. With "done" the message is for the user; with "overtaken" they have sent another. */
export class Interruption extends Error {
  constructor(
    readonly ending: "done" | "max_turns" | "overtaken",
    message?: string,
  ) {
    super(message);
  }
}

export type Call = Pick<ToolCall, "name" | "input">;

export class Desk {
  readonly terms: Terms;
  /** The files that the message names. */
  readonly named: string[];
  /** The text of each file that is shown, by its path. */
  readonly files = new Map<string, string>();
  /** What has happened since the request, for the model. */
  readonly steps: string[] = [];
  private readonly original = new Map<string, string | undefined>();
  /** Files that were edited and have their original text again. */
  private readonly takenBack = new Set<string>();
  private tested: { command: string; passed: boolean } | undefined;
  private requests = 0;

  constructor(
    readonly run: Run,
    private readonly provider: Provider,
    readonly message: EventOf<"user">,
    /** All the files that may be shown. */
    readonly paths: string[],
  ) {
    this.terms = termsOf(message.text);
    this.named = namedIn(message.text, paths);
  }

  has(tool: string): boolean {
    return this.run.turn.tools.some(({ name }) => name === tool);
  }

  /** Makes calls as a model's reply would, through the gate and the hooks. A denial of more than a Read ends the work. */
  async call(calls: Call[]): Promise<ToolResult[]> {
    const made = calls.map((call): ToolCall => ({ type: "tool_call", id: randomUUID().slice(-9), ...call }));
    this.keep(made);
    const results = await runCalls(this.run, made);
    this.run.signal.throwIfAborted();
    const denied = results.find(({ name, status }) => status === "denied" && name !== "Read");
    if (denied && !this.isCorrection(denied)) {
      throw new Interruption("done", `${denied.name} of \`${denied.subject}\` was not allowed, so I stopped.`);
    }
    for (const path of this.files.keys()) await this.load(path);
    return made.flatMap(({ id }) => results.filter(({ callId }) => callId === id));
  }

  /** The results of all the calls of this turn, also those for a message that this one has overtaken. */
  results(): ToolResult[] {
    const { events } = this.run.turn.thread;
    const start = events.findLastIndex(({ type, id }) => type === "result" && id < this.message.id);
    return events.slice(start + 1).filter((event) => event.type === "tool_result");
  }

  /** Runs a command, and shows the model its output. */
  async execute(command: string): Promise<{ passed: boolean; output: string }> {
    const [result] = await this.call([{ name: "Bash", input: { command } }]);
    const lines = textOf(result?.content ?? []).split("\n");
    const passed = result?.status === "ok";
    const output = clip(lines.filter((line) => passed || !NOISE.test(line)).join("\n"), OUTPUT_CHARS);
    this.steps.push(`\`${command}\` was run. Its output:\n${output}`);
    return { passed, output };
  }

  /** Runs the test that the user named, if there is one. Gives its output if it fails. */
  async test(): Promise<string | undefined> {
    const command = this.has("Bash") && (await testCommandFor(this.run.turn, this.message.text, this.paths));
    if (!command) return undefined;
    const { passed, output } = await this.execute(command);
    if (!passed && NOT_INSTALLED.test(output)) throw new Interruption("done", `\`${command}\` cannot be run here.`);
    this.tested = { command, passed };
    return passed ? undefined : output;
  }

  /** Lets further words count, at half their weight, in the choice of what to show. */
  attendTo(terms: Terms): void {
    for (const [term, weight] of terms) if (!this.terms.has(term)) this.terms.set(term, weight / 2);
  }

  /** Shows the files that the message names or comes with, and those that a search finds. Failing all, the last one used. */
  async showRelevant(): Promise<void> {
    const attached = this.message.attachments.map(({ content }) => textOf(content).split("\n", 2));
    for (const [, firstLine = ""] of attached) this.attendTo(termsOf(firstLine));
    const pointed = namedIn(attached.map(([heading]) => heading).join(" "), this.paths);
    const found =
      this.named.length > 0 || !this.has("Grep") ? this.named : await likeliest(this.run, this.paths, this.terms);
    const used = this.run.turn.thread.events
      .filter((event) => event.type === "tool_result")
      .map(({ subject }) => subject);
    const last = this.named.length > 0 ? [] : used.filter((subject) => this.paths.includes(subject)).slice(-1);
    await this.show([...new Set([...found, ...pointed, ...last])]);
  }

  /** Reads files and puts them before the model, in place of those that it has had longest. */
  async show(paths: string[]): Promise<void> {
    const wanted = [...new Set(paths)].filter((path) => !this.files.has(path)).slice(0, MOST_FILES);
    if (wanted.length === 0 || !this.has("Read")) return;
    const results = await this.call(wanted.map((file_path) => ({ name: "Read", input: { file_path } })));
    for (const [index, path] of wanted.entries()) if (results[index]?.seen) await this.load(path);
    for (const path of [...this.files.keys()].slice(0, -MOST_FILES)) this.files.delete(path);
    // A third of the window, at three characters to a token.
    const tooMuch = (): boolean =>
      this.views()
        .flatMap(({ lines }) => lines)
        .join("\n").length > this.run.info.contextWindow;
    for (const path of this.files.keys()) if (this.files.size > 1 && tooMuch()) this.files.delete(path);
  }

  views(): View[] {
    return [...this.files].flatMap(([path, text]) => {
      const all = text.replace(/\n$/, "").split("\n");
      return excerpts(all, this.terms).map(({ start, end }) => {
        const title = end - start === all.length ? path : `${path} (lines ${start + 1}-${end})`;
        return { title, path, start, end, lines: all.slice(start, end) };
      });
    });
  }

  /** A file's text, with secrets hidden as Read hides them. */
  async textOf(path: string): Promise<string | undefined> {
    const { files, log } = this.run.turn.workspace;
    try {
      const document = await openDocument(files, await locate(files, path));
      if (document.state === "missing") return undefined;
      return textOf(masked(this.run.turn, { kind: "read", content: [textPart(document.text)] }, []));
    } catch (error) {
      log.warn(`A file cannot be shown to the model: ${messageOf(error)}`);
      return undefined;
    }
  }

  /** The model's answer, with these fields. The server lets it write nothing else. */
  async choose<Fields extends z.ZodRawShape>(
    question: Question,
    fields: Fields,
  ): Promise<z.output<z.ZodObject<Fields>>> {
    const form = z.object(fields);
    const { $schema, ...schema } = z.toJSONSchema(form);
    const example = Object.keys(fields).map((name) => `"${name}": ...`);
    const asked = typeof question === "string" ? `${question}\nReply in JSON: {${example.join(", ")}}` : question;
    const { data } = form.safeParse(await this.fill(asked, schema));
    if (data) return data;
    throw new ProviderError(
      "request",
      'The server did not keep the reply to its schema. Try again, or set modelProfile to "compact".',
    );
  }

  async fill(question: Question, schema: Record<string, unknown>): Promise<unknown> {
    return parseJson(textOf((await this.ask(question, { schema, maxTokens: 300 })).content));
  }

  /** One request. With `afterword`, the reply streams to the user and stays in the chat, with what that adds. */
  async ask(question: Question, shape: Shape, afterword?: (said: string) => string): Promise<Reply> {
    const { run, message, steps } = this;
    const { turn, signal } = run;
    await catchUp(run);
    if (turn.thread.last("user")?.id !== message.id) throw new Interruption("overtaken");
    if (++this.requests > turn.settings().maxTurns) throw new Interruption("max_turns");
    const messages = messagesOf(run, { message, steps, views: this.views() }, question);
    const request = { chatId: turn.chatId, system: systemOf(run), tools: [], messages, signal, shape };
    const keep = (reply: Reply): Reply => {
      const said = textOf(reply.content);
      const text = afterword?.(said) ?? "";
      if (text) turn.thread.show({ type: "text_delta", text });
      this.keep([textPart(said + text)], reply.stop);
      return reply;
    };
    return requestReply(run, this.provider, request, afterword && keep);
  }

  /** Tells the user what happened. The words are ours, since a small model claims changes that it has not made. */
  report(more = ""): void {
    const edits = this.results().filter(({ name }) => name === "Edit" || name === "Write");
    const list = (ok: boolean): string[] => [
      ...new Set(edits.filter(({ status }) => (status === "ok") === ok).map(({ subject }) => subject)),
    ];
    const changed = list(true).filter((path) => !this.takenBack.has(path));
    const failed = list(false).filter((path) => !changed.includes(path));
    const quoted = (paths: string[]): string => paths.map((path) => `\`${path}\``).join(", ");
    const { tested } = this;
    const sentences = [
      changed.length > 0 ? `I edited ${quoted(changed)}.` : "I changed no file.",
      failed.length > 0 && !more && `I could not edit ${quoted(failed)}.`,
      tested ? `\`${tested.command}\` ${tested.passed ? "passes" : "fails"}.` : changed.length > 0 && "I ran no test.",
      more ||
        (changed.length === 0 &&
          !tested?.passed &&
          "Name the file and the function, and say what should be different."),
    ];
    const text = sentences.filter(Boolean).join(" ");
    this.run.turn.thread.show({ type: "text_delta", text });
    this.keep([textPart(text)]);
  }

  /** The user has turned an edit down with words that the model has not had yet, so another try may suit. */
  private isCorrection({ name, content }: ToolResult): boolean {
    const words = textOf(content);
    return (
      name === "Edit" && words.includes("Reason:") && !this.steps.some((step) => step.includes(words.slice(0, 100)))
    );
  }

  private keep(content: Block[], stop: Reply["stop"] = "done"): void {
    this.run.turn.thread.append({ type: "assistant", content, stop, model: this.provider.model });
  }

  private async load(path: string): Promise<void> {
    const [previous, text] = [this.files.get(path), await this.textOf(path)];
    if (text === undefined) this.files.delete(path);
    else this.files.set(path, text);
    const original = this.original.get(path) ?? text;
    this.original.set(path, original);
    if (text !== original) this.takenBack.delete(path);
    else if (previous !== undefined && previous !== text) this.takenBack.add(path);
  }
}
