import { clip } from "../util";
import { type ChatEvent, textOf } from "./events";
import { userParts } from "./messages";

/** The events as plain text, for a model that cannot be sent them as they are. Tool input and output are trimmed. */
export function narrate(events: ChatEvent[], longest: number): string {
  const lines = events.flatMap((event): string[] => {
    if (event.type === "tool_result") {
      // Quoted, so that no line of it can pass for the user's.
      const output = JSON.stringify(clip(textOf(event.content), longest));
      return [`Result of ${event.name} (${event.status}): ${output}`];
    }
    if (event.type === "note") return event.key ? [] : [`Note: ${clip(event.text, longest)}`];
    if (event.type !== "assistant") return userParts(event).map((part) => `User: ${textOf([part]) || "(image)"}`);
    return event.content.flatMap((block) => {
      if (block.type === "text") return [`Agent: ${block.text}`];
      return block.type === "tool_call"
        ? [`Agent calls ${block.name}: ${clip(JSON.stringify(block.input), longest)}`]
        : [];
    });
  });
  return lines.join("\n");
}
