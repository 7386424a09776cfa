import * as z from "zod";
import { Denied } from "../agent/approval";
import { tool } from "../agent/tool";
import { recordAnswer } from "./answers";

export const planTool = tool({
  name: "ExitPlanMode",
  description: "In plan mode only: shows your plan, in Markdown, for the user to approve.",
  kind: "plan",
  order: "serial",
  input: z.object({ plan: z.string() }),
  prepare({ plan }, { turn, callId, signal }) {
    if (turn.policy().mode !== "plan") throw new Error("The chat is not in plan mode. Go ahead with the work.");
    return {
      subject: /[^#\s].*/.exec(plan)?.[0] ?? "",
      effects: [],
      async run() {
        const request = { kind: "plan", plan } as const;
        const answer = await turn.ask(request, signal);
        const outcome = recordAnswer(turn.thread, request, answer, turn.settings().permissionMode, callId);
        if (answer.choice === "deny") throw new Denied(outcome);
        return outcome;
      },
    };
  },
});
