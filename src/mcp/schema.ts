import { isRecord } from "../util";

type Schema = Record<string, unknown>;

const TYPES = ["string", "number", "integer", "boolean", "object", "array", "null"];
const BOUNDS = ["minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems"];
/** Providers disagree about these, so the model is told of them in words. */
const NOTED = ["format", "pattern", "default", "exclusiveMinimum", "exclusiveMaximum"];
const MAX_DEPTH = 8;
/** References that repeat one another could otherwise unfold into millions of nodes. */
const MAX_NODES = 1000;

/**
 * Restates a tool's schema in the plain subset that providers accept: an object at the root, no references, and only
 * well-formed, common keywords. It may allow more than the original, which the server enforces in any case.
 */
export function plainSchema(root: Schema): Schema {
  let nodes = 0;

  /** Folds `$ref` and `allOf` into the node itself. `path` holds the nodes that it lies within. */
  function flatten(node: unknown, path: unknown[]): { schema: Schema; path: unknown[] } {
    if (!isRecord(node) || path.includes(node) || nodes++ > MAX_NODES) return { schema: {}, path };
    const { $ref, allOf, ...own } = node;
    const inner = [...path, node];
    const parts = [...($ref ? [target(root, $ref)] : []), ...listOf(allOf)].map((part) => flatten(part, inner));
    const schema = [...parts.map((part) => part.schema), own].reduce(merge);
    return { schema, path: [...new Set([...inner, ...parts.flatMap((part) => part.path)])] };
  }

  function simplify(node: unknown, outer: unknown[], depth: number): Schema {
    const { schema, path } = flatten(node, outer);
    const child = (inner: unknown): Schema => (depth < MAX_DEPTH ? simplify(inner, path, depth + 1) : {});
    const plain: Schema = {};
    const types = [...new Set([schema.type ?? (schema.properties ? "object" : [])].flat())].filter(isType);
    if (types.length > 0) plain.type = types.length === 1 ? types[0] : types;
    const notes = NOTED.filter((key) => key in schema).map((key) => `(${key}: ${JSON.stringify(schema[key])})`);
    const words = typeof schema.description === "string" ? [schema.description, ...notes] : notes;
    if (words.length > 0) plain.description = words.join(" ");
    const values = "const" in schema ? [schema.const] : listOf(schema.enum);
    if (values.length > 0) plain.enum = values;
    for (const key of BOUNDS) if (typeof schema[key] === "number") plain[key] = schema[key];
    if (types.includes("array")) plain.items = child(schema.items);
    if (isRecord(schema.properties)) {
      const properties = Object.entries(schema.properties);
      plain.properties = Object.fromEntries(properties.map(([name, value]) => [name, child(value)]));
      const required = properties.map(([name]) => name).filter((name) => listOf(schema.required).includes(name));
      if (required.length > 0) plain.required = required;
    }
    if (isRecord(schema.additionalProperties)) plain.additionalProperties = child(schema.additionalProperties);
    const choices = listOf(schema.anyOf ?? schema.oneOf);
    if (choices.length > 0) plain.anyOf = choices.map(child);
    return plain;
  }

  // Providers refuse a choice at the root, so it becomes one object with the properties of all its branches.
  const { anyOf, properties, required } = simplify(root, [], 0);
  const variants = new Map<string, unknown[]>();
  for (const branch of listOf(anyOf).filter(isRecord)) {
    for (const [name, value] of Object.entries(recordOf(branch.properties))) {
      variants.set(name, [...(variants.get(name) ?? []), value]);
    }
  }
  const optional = [...variants].map(([name, values]) => [name, values.length > 1 ? { anyOf: values } : values[0]]);
  return {
    type: "object",
    properties: { ...Object.fromEntries(optional), ...recordOf(properties) },
    ...(required ? { required } : {}),
  };
}

/** Anthropic refuses a whole request over one argument with a name such as `$filter` or `ids[]`. */
export function hasPlainNames(schema: Schema): boolean {
  return Object.keys(recordOf(schema.properties)).every((name) => /^[\w.-]{1,64}$/.test(name));
}

/** Follows a reference within the schema. One that points elsewhere is never fetched. */
function target(root: Schema, reference: unknown): unknown {
  const [document, ...steps] = String(reference).split("/");
  if (document !== "#") return undefined;
  return steps
    .map((step) => step.replaceAll("~1", "/").replaceAll("~0", "~"))
    .reduce<unknown>((node, step) => (typeof node === "object" && node ? Reflect.get(node, step) : undefined), root);
}

function merge(base: Schema, more: Schema): Schema {
  const merged: Schema = { ...base, ...more, required: [...listOf(base.required), ...listOf(more.required)] };
  if (merged.properties) merged.properties = { ...recordOf(base.properties), ...recordOf(more.properties) };
  return merged;
}

function isType(value: unknown): boolean {
  return TYPES.some((type) => type === value);
}

function listOf(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

function recordOf(value: unknown): Schema {
  return isRecord(value) ? value : {};
}
