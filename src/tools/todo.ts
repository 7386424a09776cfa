import * as z from "zod";
import { tool } from "../agent/tool";

export const todoTool = tool({
  name: "TodoWrite",
  description: "Replaces the to-do list that the user sees. Keep one item in_progress, and tick each off when done.",
  kind: "todos",
  order: "serial",
  input: z.object({
    todos: z.array(z.object({ content: z.string(), status: z.enum(["pending", "in_progress", "completed"]) })),
  }),
  prepare: ({ todos }, { turn }) => ({
    subject: `${todos.filter((todo) => todo.status === "completed").length} of ${todos.length} done`,
    effects: [],
    async run() {
      turn.thread.append({ type: "todos", todos });
      return "The list is updated.";
    },
  }),
});
