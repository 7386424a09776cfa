/** A value that is parsed from the wire, and checked by whoever reads it. */
export type Json = ReturnType<typeof JSON.parse>;

/** A text in one delta, or its deltas. A promise among them holds the stream until it settles. */
export type Deltas = string | (string | PromiseLike<unknown>)[];

export interface Reply {
  thinking?: Deltas;
  text?: Deltas;
  /** A string as `input` is sent as the arguments' JSON, broken or not. */
  calls?: { name: string; input: object | string; id?: string }[];
  stop?: "max_tokens" | "refusal" | "paused" | "context_full" | "discarded";
  /** By default a token is four bytes. */
  usage?: { input?: number; output?: number; cacheRead?: number; cacheWrite?: number };
  /** Milliseconds between deltas. */
  pace?: number;
  /** Holds the response's headers. */
  before?: PromiseLike<unknown>;
  /** In place of a proper end: a broken socket, a clean close, silence, or an error inside the stream. */
  end?: "drop" | "eof" | "hang" | { error: string };
  /** An HTTP error in place of a stream. `body` replaces the format's own error body. */
  error?: { status: number; message?: string; headers?: Record<string, string>; body?: unknown };
  /** The whole stream: an object is framed as the format frames it, and a string is written as it is. */
  raw?: (object | string | PromiseLike<unknown>)[];
}

export interface SentMessage {
  role: "user" | "assistant";
  text: string;
  thinking: string;
  images: number;
  calls: { id: string; name: string; input: Json }[];
  results: { id: string; text: string; isError: boolean }[];
}

export interface Conversation {
  system: string;
  tools: string[];
  messages: SentMessage[];
}

export interface Script extends Pick<Reply, "stop" | "end"> {
  thinking: Exclude<Deltas, string>;
  text: Exclude<Deltas, string>;
  calls: { id: string; name: string; json: string }[];
  usage: Required<NonNullable<Reply["usage"]>>;
}

export interface Format {
  /** Throws for whatever the real service would refuse. */
  read(body: Json): Conversation;
  /** The chunks of a reply, in the parts that a broken stream can end between. */
  write(script: Script, body: Json): { content: (object | PromiseLike<unknown>)[]; end: (object | string)[] };
  frame(chunk: Json): string;
  error(status: number, message: string): object;
  tooLong(tokens: number, limit: number): string;
}

export function need(condition: unknown, message: string): void {
  if (!condition) throw new Error(message);
}

export function onlyKeys(value: object, allowed: string): void {
  const unknown = Object.keys(value).find((key) => !allowed.split(" ").includes(key));
  need(!unknown, `${unknown}: Extra inputs are not permitted`);
}

/** The message that more content of this role belongs to: neighbours of one role are merged. */
export function turn(messages: SentMessage[], role: SentMessage["role"]): SentMessage {
  if (messages.at(-1)?.role !== role)
    messages.push({ role, text: "", thinking: "", images: 0, calls: [], results: [] });
  return messages[messages.length - 1];
}

export function addText(message: SentMessage, text: string): void {
  if (text) message.text += (message.text && "\n") + text;
}

export function checkCalls({ tools, messages }: Conversation, legalId = /^[\w-]{1,64}$/): void {
  need(messages.length > 0, "messages: at least one message is required");
  need(new Set(tools).size === tools.length, "tools: Tool names must be unique");
  for (const name of tools) need(/^[\w-]{1,64}$/.test(name), `tools: illegal name ${name}`);
  const ids = new Set();
  for (const [index, message] of messages.entries()) {
    for (const { id, name } of message.calls) {
      need(legalId.test(id ?? ""), `messages.${index}: illegal call id ${id}`);
      need(/^[\w-]{1,64}$/.test(name ?? ""), `messages.${index}: illegal tool name ${name}`);
      need(!ids.has(id), `messages.${index}: call ids must be unique: ${id}`);
      ids.add(id);
      const answers = messages[index + 1]?.results.filter((result) => result.id === id);
      need(answers?.length === 1, `messages.${index}: call ${id} needs one result in the next message`);
    }
    for (const { id } of message.results) {
      const asked = messages[index - 1]?.calls.some((call) => call.id === id);
      need(asked, `messages.${index}: result ${id} has no call in the previous message`);
    }
  }
}

export function each(deltas: Script["text"], chunk: (text: string) => object): (object | PromiseLike<unknown>)[] {
  return deltas.map((delta) => (typeof delta === "string" ? chunk(delta) : delta));
}

export function whole(deltas: Script["text"]): string {
  return deltas.filter((delta) => typeof delta === "string").join("");
}

export function halves(json: string): string[] {
  return [json.slice(0, json.length >> 1), json.slice(json.length >> 1)];
}

export function namedEvent(chunk: Json): string {
  return `event: ${chunk.type}\ndata: ${JSON.stringify(chunk)}\n\n`;
}
