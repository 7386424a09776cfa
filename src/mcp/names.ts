import { createHash } from "node:crypto";

/** The longest tool name that every provider takes. */
const MAX_NAME = 64;
const MAX_SERVER = 32;

/**
 * The name that the model, rules and hooks know. It depends on nothing but its own two parts, so a rule keeps its
 * meaning when other tools come and go. The server's part never holds `__`, or `mcp__a` would match a server `a__b`.
 */
export function aliasOf(server: string, name: string): string {
  const cleanServer = server.replace(/[^A-Za-z0-9-]+/g, "_").replace(/_$/, "");
  const prefix = `mcp__${legal(server, cleanServer, MAX_SERVER)}__`;
  return prefix + legal(name, name.replace(/[^\w-]/g, "_"), MAX_NAME - prefix.length);
}

/** A name that had to change ends in a hash of the original, which keeps `a.b` apart from `a_b`. */
function legal(original: string, clean: string, room: number): string {
  if (clean === original && clean && clean.length <= room) return clean;
  const hash = createHash("sha256").update(original).digest("hex").slice(0, 8);
  return `${clean.slice(0, room - hash.length - 1)}-${hash}`;
}
