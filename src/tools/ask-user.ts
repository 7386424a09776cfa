import * as z from "zod";
import { tool } from "../agent/tool";

export const askUserTool = tool({
  name: "AskUser",
  description: "Asks the user a question that only they can answer. They pick a choice or write their own.",
  kind: "question",
  order: "serial",
  input: z.object({ question: z.string(), choices: z.array(z.string()).optional() }),
  prepare: ({ question, choices = [] }, { turn, signal }) => ({
    subject: question,
    effects: [],
    async run() {
      const answer = await turn.ask({ kind: "question", question, choices }, signal);
      if (answer.choice !== "deny" && answer.text) return `The user answered: ${answer.text}`;
      return "There is no answer. Use your judgement, and say what you assumed.";
    },
  }),
});
