import { type Case, fileRestriction, restriction } from "./files";
import { absoluteRule, isProtected, isSecret } from "./paths";
import { ALLOW, type ConnectEffect, type Decision, type ExposeEffect, type Rules } from "./policy";
import { hostOf, parseAll, type Rule, type RuleCache } from "./rules";

/** The tools whose allow rules open a path to confined commands. What a command may write, it may read. */
const OPENING = { read: ["Read", "SandboxRead", "SandboxWrite"], write: ["Edit", "SandboxWrite"] };

/** The rules on paths as globs, absolute or from any root. One that matches a folder covers its files. */
export function pathRules(
  rules: Rules,
  cache?: RuleCache,
): Record<"hidden" | "readOnly" | "readable" | "writable", string[]> {
  const { allow, ask, deny } = parseAll(rules, cache);
  const globs = (list: Rule[], tools: string[]): string[] =>
    list.flatMap(({ tool, path }) => (path && tools.includes(tool) ? [path.glob] : []));
  return {
    hidden: globs([...deny, ...ask], ["Read", "SandboxRead"]),
    readOnly: globs([...deny, ...ask], ["Edit", "SandboxWrite"]),
    readable: globs(allow, OPENING.read),
    writable: globs(allow, OPENING.write),
  };
}

export function judgeExposure({ access, place }: ExposeEffect, judged: Case): Decision {
  const { mode, rules } = judged;
  const tool = access === "read" ? "SandboxRead" : "SandboxWrite";
  const restricted = fileRestriction(access, place, { ...judged, tool });
  if (restricted || mode === "bypassPermissions") return restricted ?? ALLOW;
  if (access === "write" && mode === "plan") return { verdict: "deny", reason: "Plan mode changes nothing." };
  if (access === "write" && isProtected(place)) {
    return { verdict: "ask", reason: `${place.label} can make programs run or change what the agent may do.` };
  }
  const secret = isSecret(place);
  const opens = (rule: Rule): unknown =>
    OPENING[access].includes(rule.tool) && (secret ? rule.path?.names(place) : rule.path?.strictly(place));
  if (rules.allow.some(opens) || (!secret && (access === "read" || place.relative !== undefined))) return ALLOW;
  const why = secret ? "may hold secrets" : "is outside the workspace";
  const reason = `A command wants to ${access} ${place.label}, which ${why}.`;
  return { verdict: "ask", reason, always: absoluteRule(tool, place) };
}

export function judgeConnection({ host: given, port, local }: ConnectEffect, { mode, rules }: Case): Decision {
  const host = hostOf(`http://${given.includes(":") && !given.startsWith("[") ? `[${given}]` : given}`);
  const address = local ? `${host}:${port}` : host;
  const onPort = (rule: Rule): boolean => rule.tool === "Network" && (rule.port ?? port) === port;
  const under = (rule: Rule): boolean => host.endsWith(`.${rule.host?.replace("*.", "")}`);
  // A host that may not be fetched may not be reached with curl either.
  const guards = (rule: Rule): boolean =>
    rule.bare
      ? rule.tool === "Network"
      : (onPort(rule) || rule.tool === "WebFetch") && (rule.host === host || under(rule));
  const restricted = restriction(rules, `connecting to ${address}`, guards);
  if (restricted || mode === "bypassPermissions") return restricted ?? ALLOW;
  const broadly = (rule: Rule): boolean => !local && (rule.bare || (rule.host?.[0] === "*" && under(rule)));
  if (rules.allow.some((rule) => onPort(rule) && (rule.host === host || broadly(rule)))) return ALLOW;
  const reason = `A command wants to connect to ${address}${local ? ", on this machine or a private network" : ""}.`;
  return { verdict: "ask", reason, always: host.includes("*") ? undefined : [`Network(${address})`] };
}
