// An agent that has two tools of ours and none of its own.
import { Agent, defineTool } from "ask-agent";
import * as z from "zod";

const calculator = defineTool({
  name: "calculator",
  description: "Does one arithmetic operation.",
  input: z.object({ a: z.number(), operator: z.enum(["+", "-", "*", "/"]), b: z.number() }),
  readOnly: true,
  concurrent: true,
  run({ a, operator, b }) {
    if (operator === "/" && b === 0) throw new Error("Division by zero has no result.");
    return { value: { "+": a + b, "-": a - b, "*": a * b, "/": a / b }[operator] };
  },
});

const currentTime = defineTool({
  name: "current_time",
  description: "Gives the date and time in a time zone.",
  input: z.object({ timeZone: z.string().describe("An IANA name, such as Asia/Tokyo") }),
  readOnly: true,
  concurrent: true,
  run: ({ timeZone }) => new Date().toLocaleString("en-GB", { timeZone, dateStyle: "full", timeStyle: "long" }),
});

const agent = new Agent({ tools: [calculator, currentTime], allowedTools: ["calculator", "current_time"] });
console.log((await agent.prompt("What is 1234 times 5678, and what time is it in Tokyo?")).text);
await agent.close();
