import * as z from "zod";
import { tool } from "../agent/tool";
import { recordAnswer } from "./answers";

export const askUserTool = tool({
  name: "AskUser",
  description: "Asks the user a question that only they can answer. They pick a choice or write their own.",
  kind: "question",
  order: "serial",
  input: z.object({ question: z.string(), choices: z.array(z.string()).optional() }),
  prepare: ({ question, choices = [] }, { turn, callId, signal }) => ({
    subject: question,
    effects: [],
    async run() {
      const request = { kind: "question", question, choices } as const;
      const answer = await turn.ask(request, signal);
      return recordAnswer(turn.thread, request, answer, turn.settings().permissionMode, callId);
    },
  }),
});
