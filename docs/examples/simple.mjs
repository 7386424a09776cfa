// One question, one answer. The provider is detected from the environment.
import { Agent } from "ask-agent";

const agent = new Agent({ maxTurns: 10 });
const result = await agent.prompt("Read README.md and say in one sentence what this project is.");
await agent.close();

console.log(result.text);
console.log(`${result.reason} after ${result.turns} requests, $${result.cost.usd.toFixed(4)}`);
