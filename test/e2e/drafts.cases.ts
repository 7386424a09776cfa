// A seeded walk through the panel. Each word and chip has a name of its own, and must be in exactly one place.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { Transcript } from "../../src/agent/transcript";
import { ChatStore } from "../../src/chats/store";
import { hold } from "../support/model-server";
import type { usePanel } from "../support/panel";
import { until } from "../support/until";

const STEPS = "type type attach attach send send send takeBack stop finish resend switch switch redraw reload".split(
  " ",
);
const namesIn = (text: string) => (text.match(/\b(word|chip)\d+/g) ?? []).sort();

function storeOf(editor) {
  const chats = join(editor.profile, "data/User/globalStorage/ask-agent.ask-agent/chats");
  return new ChatStore(join(chats, readdirSync(chats)[0]));
}

/** Waits until the host has what was typed. A test's next command would otherwise overtake it, as no hand can. */
export function arrived(editor) {
  return until(() => editor.composer.evaluate(() => !Object.keys(sessionStorage).some((key) => /unsaved/.test(key))));
}

export async function walk(panel: ReturnType<typeof usePanel>, seed: number, length: number) {
  const { editor, model, button } = panel;
  const store = storeOf(editor);
  const currentId = () => JSON.parse(readFileSync(join(store.folder, "window.json"), "utf8")).currentChat;
  const running = async () => (await editor.chat.locator("main").getAttribute("data-running")) === "true";
  const written = new Map<string, string[]>();
  let id = currentId();
  let count = 0;
  let held = hold();
  model.always(() => ({ text: ["Working", held] }));

  const name = (kind: string) => {
    written.set(id, [...(written.get(id) ?? []), `${kind}${++count}`]);
    return `${kind}${count}`;
  };
  const sent = async () => new Transcript(await store.read(id)).main.events.filter(({ type }) => type === "user");
  const check = () =>
    until(async () => {
      const stored = (await sent()).flatMap(({ text, attachments }) => [
        text,
        ...attachments.map(({ label }) => label),
      ]);
      const shown = await editor.chat.locator(".composer .chips, [aria-label='Queued messages']").allInnerTexts();
      const all = [...stored, ...shown, await editor.composer.inputValue()].join(" ");
      assert.deepEqual(namesIn(all), (written.get(id) ?? []).toSorted());
      return true;
    });
  const turnTo = async (other?: string) => {
    await arrived(editor);
    const listed = await store.list();
    const title = listed.find((chat) => chat.id === other)?.title;
    await editor.execute(title ? "askAgent.showHistory" : "askAgent.newChat");
    if (title) {
      // The picker opens with the rows that it had the last time.
      await editor.quickInput
        .locator("[data-index='0'] .label-name")
        .getByText(listed[0].title, { exact: true })
        .waitFor();
      await editor.pick(title);
    }
    id = await until(() => currentId() !== id && currentId());
    await editor.chat.locator(`main[data-chat="${id}"]`).waitFor();
  };
  const idle = () => until(async () => !(await running()));

  const steps = {
    async type() {
      await editor.composer.press("ControlOrMeta+End");
      await editor.composer.pressSequentially(` ${name("word")} `);
    },
    async attach() {
      const chip = name("chip");
      await panel.paste(`${chip}.txt`, btoa("Pasted"));
      await button(`Remove ${chip}.txt`).waitFor();
    },
    async send() {
      await steps.type();
      await editor.composer.press("Enter");
    },
    async takeBack() {
      if (await button("Take back").count()) await button("Take back").first().click();
    },
    async stop() {
      if (await running()) await button("Stop").click();
      await idle();
    },
    async finish() {
      held.release();
      await idle();
      held = hold();
    },
    async resend() {
      await steps.stop();
      if ((await sent()).length === 0) return;
      await button("Edit and resend").last().press("Enter");
      const box = editor.chat.getByLabel("Edited text");
      await box.fill(`${await box.inputValue()} ${name("word")}`);
      await editor.chat.getByRole("checkbox").uncheck();
      await button("Resend").click();
    },
    switch: () => turnTo([...written.keys()].find((other) => other !== id)),
    async redraw() {
      await steps.type();
      await panel.reloadPage();
    },
    async reload() {
      await (count % 2 ? steps.send() : steps.type());
      await editor.refresh();
      // A chat that the host had not yet stored comes back with a new id.
      if (!store.has(id)) {
        written.set(currentId(), written.get(id));
        written.delete(id);
        id = currentId();
      }
      // A message that the reload overtook is sent now, and starts a turn.
      await check();
      await until(async () => {
        const last = (await store.read(id)).findLast(({ type }) => type === "user" || type === "result");
        return (last?.type === "user") === (await running());
      });
    },
  };

  const done = [];
  try {
    for (const step of fc.sample(fc.noBias(fc.constantFrom(...STEPS)), { seed, numRuns: length })) {
      const before = model.requests.length;
      const starts = step === "resend" ? (await sent()).length > 0 : step === "send" && !(await running());
      done.push(step);
      await steps[step]();
      if (starts) await until(async () => model.requests.length > before && (await running()));
      await check();
    }
    held.release();
    for (const [other, names] of written) {
      if (other !== id) await turnTo(other);
      await check();
      await idle();
      await editor.composer.press("ControlOrMeta+End");
      await editor.composer.pressSequentially(` End of ${names[0].toUpperCase()}`);
      await editor.composer.press("Enter");
      const last = await until(() => model.requests.find(({ text }) => text.includes(names[0].toUpperCase())));
      // An attachment's name is in its heading too.
      const heard = JSON.stringify(last.messages).replaceAll(/has attached \w+/g, "");
      assert.deepEqual(namesIn(heard.replaceAll("\\n", " ")), names.toSorted());
    }
  } catch (error) {
    error.message += `\nSeed ${seed}, after: ${done.join(" ")}`;
    throw error;
  }
}
