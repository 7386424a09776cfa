import * as z from "zod";
import type { Effect } from "../permissions/policy";
import type { Place } from "../ports/files";
import type { Proposal } from "../ports/user";
import type { Part, Seen, ToolSpec } from "./events";
import type { Session } from "./session";

export interface ToolContext {
  session: Session;
  callId: string;
  signal: AbortSignal;
  vision: boolean;
  /** The most characters that one result should have. It follows the model's window. */
  outputLimit: number;
  /** The latest proposal for each file, by URI, from earlier edits that will be approved together with this one. */
  overlay: ReadonlyMap<string, Proposal>;
  /** The hash of the file's text as this agent last saw it. */
  seen(uri: string): string | undefined;
  /** Whether Read would show this file without asking. */
  mayRead(place: Place): boolean;
  /** Passes the gate again for effects that come to light while running. Throws if they are denied. */
  authorize(effects: Effect[], detail: string): Promise<void>;
  progress(output: string): void;
}

export interface ToolOutput {
  content: string | Part[];
  isError?: boolean;
  diff?: string;
  seen?: Seen;
}

/** A call that is valid and has changed nothing yet. */
export interface Prepared {
  /** What it works on, in one line: a path, a pattern, a command. */
  subject: string;
  effects: Effect[];
  /** The whole of what the user is asked to approve, where `subject` does not say it all. */
  detail?: string;
  proposals?: Proposal[];
  /** The name and input that rules and hooks see, where the tool stands in for another. */
  ruleName?: string;
  ruleInput?: Record<string, unknown>;
  /** `edited` is the text, by URI, that the user accepted in place of this call's proposal. */
  run(edited: Record<string, string>): Promise<ToolOutput | string>;
}

export interface Tool extends ToolSpec {
  /** Consecutive `parallel` calls run side by side; consecutive `edit` calls are approved together. */
  order: "parallel" | "edit" | "serial";
  /** Throws an error, worded for the model, if the call cannot be made. */
  prepare(input: Record<string, unknown>, context: ToolContext): Promise<Prepared>;
}

export interface ToolDefinition<Schema extends z.core.$ZodType> extends Pick<Tool, "name" | "description" | "order"> {
  input: Schema;
  /** `given` is the input as the model wrote it. */
  prepare(input: z.output<Schema>, context: ToolContext, given: Record<string, unknown>): Promise<Prepared> | Prepared;
}

/** Makes a tool that one zod schema both describes and validates. */
export function tool<Schema extends z.core.$ZodType>(definition: ToolDefinition<Schema>): Tool {
  const { $schema, ...schema } = z.toJSONSchema(definition.input, { io: "input", override: tidySchema });
  return {
    name: definition.name,
    description: definition.description,
    order: definition.order,
    schema,
    async prepare(input, context) {
      const parsed = await z.safeParseAsync(definition.input, input);
      if (!parsed.success) throw new Error(`Invalid input for ${definition.name}:\n${z.prettifyError(parsed.error)}`);
      return definition.prepare(parsed.data, context, input);
    },
  };
}

function tidySchema({ zodSchema, jsonSchema }: { zodSchema: object; jsonSchema: z.core.JSONSchema.BaseSchema }): void {
  // Early releases of zod 4 keep descriptions in a registry that no other copy can see.
  if ("description" in zodSchema && typeof zodSchema.description === "string") {
    jsonSchema.description = zodSchema.description;
  }
  // zod spells out the safe range of every integer, which costs tokens and tells the model nothing.
  if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum;
  if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
}

export function specOf({ name, description, schema }: ToolSpec): ToolSpec {
  return { name, description, schema };
}
