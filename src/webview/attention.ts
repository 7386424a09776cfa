import type { Attention } from "../view/protocol";
import { tell } from "./host";

function attention(): Attention {
  const writing = [...document.querySelectorAll("textarea")].some(({ value }) => value !== "");
  return { focused: document.hasFocus(), writing };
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
