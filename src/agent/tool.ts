import * as z from "zod";
import type { ToolSpec } from "./events";
import type { Prepared, Tool, ToolContext } from "./turn";

export interface ToolDefinition<Schema extends z.core.$ZodType>
  extends Pick<Tool, "name" | "description" | "kind" | "order"> {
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
    kind: definition.kind,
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
