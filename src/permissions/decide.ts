import { judgeCommand } from "./commands";
import { type Case, judgeFile, restriction } from "./files";
import { ALLOW, type Decision, type Effect, type Policy, strictest } from "./policy";
import { hostOf, namesTool, parseRules, type Rule, spansServers } from "./rules";
import { judgeConnection, judgeExposure } from "./sandbox";

/** The gate: whether a call with these effects runs, waits for the user, or is refused. It does no I/O. */
export function decide(tool: string, effects: Effect[], { mode, rules: texts, compiled, trusted }: Policy): Decision {
  const allow = parseRules(texts.allow, compiled);
  const ask = parseRules(texts.ask, compiled);
  const deny = parseRules(texts.deny, compiled);
  // There is no telling what a broken rule was meant to stop.
  const [broken] = [...deny.errors, ...ask.errors];
  if (broken) return { verdict: "deny", reason: `${broken} No tool runs until the user has corrected it.` };
  if (!trusted && !effects.every(onlyReads)) {
    return { verdict: "deny", reason: "This workspace is not trusted, so it can only be read. The user can trust it." };
  }
  if (
    mode === "plan" &&
    effects.some((effect) => effect.kind === "write" || (effect.kind === "call" && !effect.readOnly))
  ) {
    return { verdict: "deny", reason: "Plan mode changes nothing until the user has approved a plan." };
  }

  const judged: Case = { tool, mode, rules: { allow: allow.rules, ask: ask.rules, deny: deny.rules } };
  const decision = strictest([
    restriction(judged.rules, `using ${tool}`, (rule) => rule.bare && namesTool(rule.tool, tool)) ?? ALLOW,
    ...effects.map((effect) => judge(effect, judged)),
  ]);
  if (decision.verdict !== "ask") return decision;
  const reason = [decision.reason, ...allow.errors.slice(0, 1)].join(" ");
  if (mode !== "dontAsk") return { ...decision, reason };
  return { verdict: "deny", reason: `${reason} In dontAsk mode, whatever would need approval is denied.` };
}

function onlyReads(effect: Effect): boolean {
  return effect.kind === "read" || (effect.kind === "call" && effect.readOnly);
}

function judge(effect: Effect, judged: Case): Decision {
  const { tool, mode, rules } = judged;
  switch (effect.kind) {
    case "read":
    case "write":
      return judgeFile(effect.kind, effect.place, judged);
    case "run":
      return judgeCommand(effect, judged);
    case "connect":
      return judgeConnection(effect, judged);
    case "expose":
      return judgeExposure(effect, judged);
    case "fetch":
      return judgeFetch(hostOf(effect.url), effect.local ?? false, judged);
    case "call":
      if (effect.readOnly || mode === "bypassPermissions") return ALLOW;
      if (rules.allow.some((rule) => rule.bare && !spansServers(rule.tool) && namesTool(rule.tool, tool))) return ALLOW;
      return { verdict: "ask", reason: `No rule allows ${tool}.`, always: [tool] };
  }
}

function judgeFetch(host: string, local: boolean, { mode, rules }: Case): Decision {
  const fetches = (rule: Rule): boolean => rule.tool === "WebFetch";
  const under = (rule: Rule): boolean => rule.host !== undefined && host.endsWith(`.${rule.host.replace("*.", "")}`);
  const restricted = restriction(rules, `fetching from ${host}`, (rule) => rule.host === host || under(rule));
  if (restricted || mode === "bypassPermissions") return restricted ?? ALLOW;
  const broadly = (rule: Rule): boolean => rule.bare || (under(rule) && rule.host?.[0] === "*");
  if (rules.allow.filter(fetches).some((rule) => rule.host === host || (!local && broadly(rule)))) return ALLOW;
  const reason = local ? `${host} is on this machine or a private network.` : `No rule allows fetching from ${host}.`;
  return { verdict: "ask", reason, always: host.includes("*") ? undefined : [`WebFetch(domain:${host})`] };
}
