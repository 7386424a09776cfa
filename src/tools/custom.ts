import { $ZodType } from "zod/v4/core";
import { tool } from "../agent/tool";
import type { Tool } from "../agent/turn";

/** A zod 4 schema. It is described by its shape, so that one from any copy of zod fits. */
export interface InputSchema<Input> {
  readonly "~standard": { readonly types?: { readonly output: Input } | undefined };
}

export interface CustomToolContext {
  /** Aborts when the turn is stopped. */
  signal: AbortSignal;
  /** Shows more output while the tool runs. The model is not sent it. */
  progress(output: string): void;
}

export interface CustomTool<Input = unknown> {
  name: string;
  description: string;
  /** A `z.object(...)`. */
  input: InputSchema<Input>;
  /** It changes nothing, so it runs without approval, in plan mode too. */
  readOnly?: boolean;
  /** It may run beside other such calls of the same reply. */
  concurrent?: boolean;
  /** A string is sent to the model as it is, and anything else as JSON. So is the message of an error. */
  run(input: Input, context: CustomToolContext): unknown;
}

/** Checks a tool of your own, and gives `run` the type of its input. */
export function defineTool<Input>(definition: CustomTool<Input>): CustomTool<Input> {
  customTool(definition);
  return definition;
}

/** The caller's code gets its input and nothing of the chat, through which it could reach the user's provider. */
export function customTool(definition: CustomTool): Tool {
  const { name, description, input, readOnly, concurrent } = definition;
  if (typeof name !== "string" || !/^[\w-]{1,64}$/.test(name) || name.startsWith("mcp__")) {
    throw new TypeError(`A tool's name has 1 to 64 letters, digits, _ or -, and does not begin with mcp__: ${name}`);
  }
  if (typeof description !== "string" || typeof definition.run !== "function") {
    throw new TypeError(`The tool ${name} needs a description and a run function.`);
  }
  const wrongInput = new TypeError(`The input of the tool ${name} must be a z.object() from zod 4.`);
  if (!(input instanceof $ZodType)) throw wrongInput;
  const made = tool({
    name,
    description,
    input,
    kind: "other",
    order: concurrent ? "parallel" : "serial",
    prepare: (parsed, { signal, progress }, given) => ({
      subject: JSON.stringify(given).slice(0, 200),
      detail: `${name} ${JSON.stringify(given, null, 2)}`,
      effects: [{ kind: "call", readOnly: readOnly === true }],
      async run() {
        const value = await definition.run(parsed, { signal, progress: (output) => progress(String(output)) });
        return typeof value === "string" ? value : (JSON.stringify(value, withBigInts) ?? "");
      },
    }),
  });
  if (made.schema.type !== "object") throw wrongInput;
  return made;
}

function withBigInts(_: string, value: unknown): unknown {
  return typeof value === "bigint" ? String(value) : value;
}
