import { setTimeout as sleep } from "node:timers/promises";

/** Waits until the condition gives something truthy, and gives that. A condition that throws is tried again. */
export async function until<T>(condition: () => T | PromiseLike<T>, timeout = 25_000): Promise<NonNullable<T>> {
  const deadline = Date.now() + timeout;
  for (let pause = 5; ; pause = Math.min(pause * 2, 100)) {
    let last = "";
    try {
      const value = await condition();
      if (value) return value;
    } catch (error) {
      last = `\n${error}`;
    }
    if (Date.now() > deadline) throw new Error(`Still not true after ${timeout} ms: ${condition}${last}`);
    await sleep(pause);
  }
}
