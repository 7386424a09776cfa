// Shows the text and the calls as they come. query() makes an agent for one turn and closes it.
import { query } from "ask-agent";

for await (const event of query("Which Markdown files are there in this folder?")) {
  if (event.type === "text_delta") process.stdout.write(event.text);
  if (event.type === "tool_use") console.log(`\n[${event.name} ${event.subject}]`);
  if (event.type === "result") console.log(`\n[${event.reason}, ${event.usage.output} tokens written]`);
}
