import type { Attention } from "../view/protocol";
import { tell } from "./host";

function attention(): Attention {
  const written = [...document.querySelectorAll("textarea")].filter(({ value }) => value !== "");
  const field = written.find(({ dataset }) => dataset.reasonFor);
  return {
    focused: document.hasFocus(),
    writing: written.length > 0,
    reason: field && { requestId: field.dataset.reasonFor ?? "", text: field.value.trim() },
  };
}

/** Keeps the host informed, so that it opens no dialog over the user's typing. */
export function reportAttention(): void {
  let reported = "";
  const report = (): void => {
    const now = attention();
    if (JSON.stringify(now) !== reported) tell("attention", now);
    reported = JSON.stringify(now);
  };
  // The page is drawn after the event that changes it.
  for (const type of ["focus", "blur", "input", "keyup", "message"]) {
    window.addEventListener(type, () => setTimeout(report));
  }
}
