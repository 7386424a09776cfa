// An editor with a scripted model, and the steps that the panel's tests share.
import assert from "node:assert/strict";
import { type Editor, type EditorOptions, startEditor } from "./editor";
import { modelServer } from "./model-server";
import { until } from "./until";

/** Starts one editor for the enclosing `describe`, and gives each test an empty chat. */
export function usePanel(options: EditorOptions) {
  const panel = {
    editor: undefined as Editor,
    model: undefined as Awaited<ReturnType<typeof modelServer>>,
    button: (name: string | RegExp) => panel.editor.chat.getByRole("button", { name, exact: true }),
    region: (name: string) => panel.editor.chat.getByRole("region", { name, exact: true }),
    sees: (text: string | RegExp) => panel.editor.chat.getByText(text).first().waitFor(),
    idle: () => panel.editor.chat.locator("main[data-running=false] .ending").last().waitFor({ state: "attached" }),

    /** Sends a message, and waits for the end of a turn whose last reply is `reply`. */
    async turn(text: string, reply: string) {
      panel.model.script(reply);
      await panel.editor.send(text);
      await panel.sees(reply);
      await panel.idle();
    },

    async newChat() {
      await panel.editor.execute("askAgent.stop");
      const old = await panel.editor.chat.locator("main:not([data-chat=''])").getAttribute("data-chat");
      await panel.editor.execute("askAgent.newChat");
      await panel.editor.chat.locator(`main[data-chat="${old}"]`).waitFor({ state: "detached" });
      await panel.editor.chat.locator(".welcome").waitFor();
      panel.model.reset();
    },

    paste: (name: string, base64: string) =>
      panel.editor.composer.evaluate(
        (box, [name, base64]) => {
          const clipboardData = new DataTransfer();
          clipboardData.items.add(new File([Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0))], name));
          box.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true, cancelable: true }));
        },
        [name, base64],
      ),

    /** Loads the panel's page again, and leaves the extension running. */
    async reloadPage() {
      await panel.editor.composer.evaluate(() => document.body.classList.add("old"));
      await panel.editor.execute("workbench.action.webview.reloadWebviewAction");
      await until(
        async () => (await panel.editor.chat.locator("body:not(.old) main:not([data-chat=''])").count()) === 1,
      );
    },

    draftIs: (text: string) => until(async () => assert.equal(await panel.editor.composer.inputValue(), text) ?? true),
  };

  before(async () => {
    panel.model = await modelServer();
    panel.editor = await startEditor({ ...options, env: { ...panel.model.env, ASK_AGENT_LOCAL_SERVERS: "" } });
    await panel.editor.setSidebarWidth(300);
  });
  beforeEach(panel.newChat);
  after(async () => {
    await panel.editor?.close();
    await panel.model?.close();
  });
  return panel;
}
