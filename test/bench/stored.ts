// Stored chats for the benchmarks, made by repeating the events of one real turn.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { ChatStore } from "../../src/chats/store";
import type { Editor } from "../support/editor";
import type { ModelServer } from "../support/model-server";
import { markdown, median, range } from "./measure";
import { idle, watchFor } from "./page";

/** Gives a function that stores a chat with this title and number of messages. The last one ends in `End of <title>.` */
export async function chatMaker(editor: Editor, model: ModelServer) {
  model.script("Sample.");
  await editor.send("Sample?");
  await editor.chat.getByText("Sample.").first().waitFor();
  await idle(editor);
  const chats = join(editor.profile, "data/User/globalStorage/ask-agent.ask-agent/chats");
  const store = new ChatStore(join(chats, readdirSync(chats)[0]));
  const sample = await store.read((await store.list())[0].id);

  return (title: string, messages: number) => {
    const chat = store.create();
    for (const turn of range(messages / 2)) {
      const text = turn === messages / 2 - 1 ? `End of ${title}.` : markdown(turn);
      const changes = { user: { text: title }, assistant: { content: [{ type: "text", text }] }, result: { text } };
      for (const event of sample.filter(({ type }) => turn === 0 || (type !== "epoch" && type !== "note"))) {
        const parent = chat.events.length;
        chat.events.push({ ...event, ...changes[event.type], id: parent + 1, parent });
      }
    }
    chat.save();
    chat.close();
  };
}

/** From Enter in the history to the last message in the panel. */
async function openingTime(editor: Editor, title: string): Promise<number> {
  await editor.execute("askAgent.newChat");
  await editor.execute("askAgent.showHistory");
  // Fewer letters than start a search of the messages, which would run beside the opening.
  await editor.quickInput.locator(".quick-input-box input").fill(title.slice(0, 2));
  await editor.quickInput.locator(".monaco-list-row.focused", { hasText: title }).waitFor();
  const seen = await watchFor(editor, [`End of ${title}.`]);
  await editor.page.keyboard.press("Enter");
  const [shownAt] = await seen();
  return shownAt - (await editor.page.evaluate(() => globalThis.enterAt));
}

export async function openingTimes(editor: Editor, model: ModelServer) {
  await editor.execute("askAgent.newChat");
  const store = await chatMaker(editor, model);
  store("Brief", 50);
  store("Huge", 5000);
  const [brief, huge] = [[], []];
  for (const _ of range(5)) {
    brief.push(await openingTime(editor, "Brief"));
    huge.push(await openingTime(editor, "Huge"));
  }
  return { openBrief: median(brief), openHuge: median(huge) };
}
