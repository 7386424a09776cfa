import * as z from "zod";
import { textOf } from "../agent/events";
import { KnownFiles } from "../agent/known-files";
import { endingOf } from "../agent/limits";
import { runLoop } from "../agent/loop";
import { specOf, tool } from "../agent/tool";
import { Thread } from "../agent/transcript";
import type { Tool, ToolContext, ToolOutput, Turn } from "../agent/turn";
import { systemPrompt } from "../context/prompt";
import type { AgentFile } from "../context/skills";
import { mistakeIn, partsOf } from "../permissions/claude-rules";
import { toolExists } from "../permissions/rules";

/** These speak for the chat as a whole, or would let agents nest without end. */
const MAIN_AGENT_ONLY = ["Task", "TodoWrite", "AskUser", "ExitPlanMode"];
const ROLE = "You are a sub-agent. Your last message is all that the main agent will see, so make it a full report.";

const input = z.object({
  description: z.string().describe("A few words"),
  prompt: z.string().describe("The whole job: it sees nothing else"),
  tools: z.array(z.string()).optional().describe("Fewer tools than yours"),
  model: z.string().optional().describe("A cheaper model's id"),
});

export const taskTool = tool({
  name: "Task",
  description: "Gives a self-contained job, such as a wide search, to a sub-agent. Several in one reply run at once.",
  kind: "agent",
  order: "parallel",
  input,
  prepare: (task, context) => ({ subject: task.description, effects: [], run: () => delegate(task, context) }),
});

/** Task, with a choice among the sub-agents that files define. */
export function taskToolWith(agents: AgentFile[]): Tool {
  if (agents.length === 0) return taskTool;
  const listing = agents.map(({ name, description }) => `- ${name}: ${description}`).join("\n");
  const choice = z.enum(agents.map(({ name }) => name)).describe(`A specialist, where one fits:\n${listing}`);
  return tool({
    ...taskTool,
    input: input.extend({ subagent_type: choice.optional() }),
    prepare(task, context) {
      const agent = agents.find(({ name }) => name === task.subagent_type);
      const subject = agent ? `${agent.name}: ${task.description}` : task.description;
      const turn = agent ? narrowed(context.turn, agent) : context.turn;
      return { subject, effects: [], run: () => delegate(task, { ...context, turn }, agent?.prompt) };
    },
  });
}

/** What is taken away is denied too, since apply_patch and McpCall could do the same under another name. */
function narrowed(parent: Turn, { tools, disallowedTools, plans }: AgentFile): Turn {
  const namesIn = (rules: string[]): string[] =>
    rules.map((rule) => partsOf(rule).tool).filter((name) => !mistakeIn(name));
  const [allowed, denied] = [namesIn(tools), namesIn(disallowedTools)];
  return {
    ...parent,
    tools: parent.tools.filter(({ name }) => toolExists(name, allowed, denied)),
    policy() {
      const { mode, rules, ...rest } = parent.policy();
      return { ...rest, mode: plans ? "plan" : mode, rules: { ...rules, deny: [...rules.deny, ...denied] } };
    },
  };
}

/** The child shares the parent's gate, record of changes, cost limit and Stop; only its thread is its own. */
async function delegate(task: z.output<typeof input>, context: ToolContext, role?: string): Promise<ToolOutput> {
  const { turn: parent, callId, signal } = context;
  const tools = parent.tools.filter(
    ({ name }) => !MAIN_AGENT_ONLY.includes(name) && (task.tools?.includes(name) ?? true),
  );
  const thread = new Thread(parent.thread.transcript, callId);
  const turn = { ...parent, thread, known: new KnownFiles(), tools, takeMessages: async () => {} };
  const system = [await systemPrompt(turn, false), ROLE, role].filter(Boolean).join("\n\n");
  thread.append({ type: "user", text: task.prompt, attachments: [] });

  // The model that the call names belongs to the back end that the user had chosen then.
  for (let model = task.model; ; model = undefined) {
    const backend = await parent.backend();
    const provider = model ? backend.provider?.withModel(model) : backend.provider;
    if (!provider) throw new Error("Sub-agents are not available with this back end.");
    thread.append({ type: "epoch", origin: provider.origin, system, tools: tools.map(specOf) });
    const info = await provider.info(signal);
    const reason = await runLoop({ turn, backend, signal, info }, provider).catch(endingOf);
    if (reason === "superseded") continue;
    const report = textOf(thread.last("assistant")?.content ?? []);
    if (reason === "done") return { content: report };
    return { content: `The sub-agent ended early (${reason}).\n${report}`, isError: true };
  }
}
