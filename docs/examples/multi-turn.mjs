// The history lasts across calls, until reset().
import { Agent } from "ask-agent";

const agent = new Agent();

await agent.prompt("Our release is called Heron. Remember that.");
console.log((await agent.prompt("What is our release called?")).text);
console.log(`${agent.messages.length} messages`);

await agent.reset();
console.log((await agent.prompt("What is our release called?")).text);
await agent.close();
