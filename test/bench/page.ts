// Times that are taken inside the page, since Playwright's own polling is too coarse for them.
import type { Editor } from "../support/editor";
import { until } from "../support/until";

/** Notes in each frame when the workbench or the composer first showed, and when Enter was last pressed. */
export function keepTimes(): void {
  const now = () => performance.timeOrigin + performance.now();
  const timer = setInterval(() => {
    if (!document.querySelector(".monaco-workbench .part.editor, [aria-label=Message]")) return;
    clearInterval(timer);
    globalThis.shownAt = now();
    addEventListener(
      "keydown",
      ({ key }) => {
        if (key === "Enter") globalThis.enterAt = now();
      },
      true,
    );
  }, 5);
}

export const inPanel = (editor: Editor, body, argument?) => editor.chat.locator("body").evaluate(body, argument);

/** Starts to watch the panel for these texts, in this order. The function that it gives waits for their times. */
export async function watchFor(editor: Editor, texts: string[]): Promise<() => Promise<number[]>> {
  await inPanel(
    editor,
    (body, texts) => {
      const times = [];
      globalThis.seen = new Promise((resolve) => {
        const observer = new MutationObserver(() => {
          const shown = body.textContent;
          while (times.length < texts.length && shown.includes(texts[times.length])) {
            times.push(performance.timeOrigin + performance.now());
          }
          if (times.length < texts.length) return;
          observer.disconnect();
          resolve(times);
        });
        observer.observe(body, { subtree: true, childList: true, characterData: true });
        setTimeout(resolve, 120_000);
      });
    },
    texts,
  );
  return async () => {
    const times = await inPanel(editor, () => globalThis.seen);
    if (!times) throw new Error(`The panel never showed "${texts.at(-1)}": ${await editor.screenshot("failed-bench")}`);
    return times;
  };
}

export function idle(editor: Editor): Promise<boolean> {
  return until(async () => (await editor.chat.locator("[data-running=true]").count()) === 0, 120_000);
}
