import type { Ref, VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import { type Draft, isBlank, type RowOf } from "../../view/protocol";
import { Chips, SentChips } from "../chips";
import { focusComposer, removeChip } from "../composer/draft";
import { Button, Icon, IconButton, onEnter } from "../controls";
import { draftIn, write } from "../fields";
import { ask, tell } from "../host";
import { Markdown } from "../markdown/markdown";
import { isExpanded, state, toggle } from "../store";

const SHOWN_CHARACTERS = 600;

export function UserRow({ row }: { row: RowOf<"user"> }): VNode {
  const { eventId } = row;
  const box = useRef<HTMLTextAreaElement>(null);
  const edited = draftIn(`edit:${eventId}`);
  if (edited) return <Editor eventId={eventId} draft={edited} box={box} />;
  const edit = async (): Promise<void> => {
    write(`edit:${eventId}`, await ask("draftAt", eventId));
    // The row is drawn again whenever it scrolls into view, and must take the focus only now.
    setTimeout(() => box.current?.focus());
  };
  const restore = async (): Promise<void> => {
    await ask("restore", eventId);
    focusComposer();
  };
  const long = row.text.length > SHOWN_CHARACTERS * 1.5;
  const whole = !long || isExpanded(row.key);
  return (
    <article class="user" aria-label={row.agent ? "Task" : "You"}>
      <p>{whole ? row.text : `${row.text.slice(0, SHOWN_CHARACTERS)}…`}</p>
      {long && (
        <Button look="link" onClick={() => toggle(row.key)}>
          {whole ? "Show less" : "Show more"}
        </Button>
      )}
      <SentChips labels={row.attachments} />
      {!row.agent && !state.running.value && (
        <div class="hover-actions">
          {state.canRewind.value && <IconButton icon="edit" label="Edit and resend" onClick={edit} />}
          <IconButton icon="discard" label="Restore to before this message" onClick={restore} />
        </div>
      )}
    </article>
  );
}

/** A question or a plan, and what the user said to it. */
export function AnswerRow({ row }: { row: RowOf<"answer"> }): VNode {
  const isPlan = row.to === "plan";
  const verdict = row.accepted ? isPlan && "Approved" : isPlan ? "Not approved" : "Skipped";
  return (
    <>
      <article class={isPlan ? "card" : "reply"} aria-label={isPlan ? "The plan" : "The question"}>
        <Markdown text={row.asked} />
      </article>
      <article class="user" aria-label="Your answer">
        {verdict && (
          <div class="notice">
            <Icon name={row.accepted ? "check" : "circle-slash"} />
            <span>{row.edited ? `${verdict}, with your edits` : verdict}</span>
          </div>
        )}
        {row.text && <p>{row.text}</p>}
      </article>
    </>
  );
}

function Editor(props: { eventId: number; draft: Draft; box: Ref<HTMLTextAreaElement> }): VNode {
  const { eventId, draft, box } = props;
  const field = `edit:${eventId}` as const;
  const [restoreFiles, setRestoreFiles] = useState(true);
  const resend = (): void => {
    if (!isBlank(draft)) tell("resend", eventId, restoreFiles);
  };
  return (
    <div class="card">
      <Chips chips={draft.mentions} remove={(chip) => removeChip(field, chip)} />
      <textarea
        class="field"
        aria-label="Edited text"
        ref={box}
        value={draft.text}
        onInput={(event) => write(field, { text: event.currentTarget.value })}
        onKeyDown={onEnter(resend)}
      />
      <label>
        <input type="checkbox" checked={restoreFiles} onChange={() => setRestoreFiles(!restoreFiles)} /> Undo the file
        changes since then
      </label>
      <div class="buttons">
        <Button look="primary" onClick={resend}>
          Resend
        </Button>
        <Button onClick={() => write(field, undefined)}>Cancel</Button>
      </div>
    </div>
  );
}
