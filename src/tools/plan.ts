import * as z from "zod";
import { Denied } from "../agent/approval";
import { tool } from "../agent/tool";

export const planTool = tool({
  name: "ExitPlanMode",
  description: "In plan mode only: shows your plan, in Markdown, for the user to approve.",
  kind: "plan",
  order: "serial",
  input: z.object({ plan: z.string() }),
  prepare({ plan }, { turn, signal }) {
    if (turn.policy().mode !== "plan") throw new Error("The chat is not in plan mode. Go ahead with the work.");
    return {
      subject: /[^#\s].*/.exec(plan)?.[0] ?? "",
      effects: [],
      async run() {
        const answer = await turn.ask({ kind: "plan", plan }, signal);
        if (answer.choice === "deny") {
          throw new Denied(`The plan is not approved. ${answer.text ?? "Ask the user what should change."}`);
        }
        turn.thread.append({ type: "mode", mode: answer.choice === "always" ? "acceptEdits" : "default" });
        return "The user approved the plan. Carry it out.";
      },
    };
  },
});
