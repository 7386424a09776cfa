import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { Button, focusOnMount } from "./controls";
import { PlanButtons } from "./dock/requests";
import { draftIn, write } from "./fields";
import { Markdown } from "./markdown/markdown";
import { state } from "./store";

/** A waiting plan, in a tab of its own. */
export function PlanDocument({ id }: { id: string }): VNode | null {
  const [editing, setEditing] = useState(false);
  const request = state.requests.value.find((other) => other.id === id);
  if (request?.kind !== "plan") return null;
  const text = draftIn(`plan:${id}`)?.text ?? request.plan;
  return (
    <main class="document">
      <header class="buttons">
        <PlanButtons id={id} />
        <span class="spacer" />
        <Button onClick={() => setEditing(!editing)}>{editing ? "Preview" : "Edit"}</Button>
      </header>
      {editing ? (
        <textarea
          aria-label="The plan's text"
          ref={focusOnMount}
          value={text}
          onInput={(event) => write(`plan:${id}`, { text: event.currentTarget.value })}
        />
      ) : (
        // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls
        <article aria-label="The plan" tabIndex={0}>
          <Markdown text={text} />
        </article>
      )}
    </main>
  );
}
