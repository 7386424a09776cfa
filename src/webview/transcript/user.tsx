import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { RowOf } from "../../view/protocol";
import { compose } from "../composer/draft";
import { Button, focusOnMount, IconButton, onEnter } from "../controls";
import { ask } from "../host";
import { isExpanded, state, toggle } from "../store";

const SHOWN_CHARACTERS = 600;

export function UserRow({ row }: { row: RowOf<"user"> }): VNode {
  const [editing, setEditing] = useState(false);
  if (editing) return <Editor row={row} close={() => setEditing(false)} />;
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
      {row.attachments.length > 0 && (
        <ul class="chips" aria-label="Sent with it">
          {row.attachments.map((label) => (
            <li key={label} class="chip" title={label}>
              <span>{label}</span>
            </li>
          ))}
        </ul>
      )}
      {!row.agent && !state.running.value && (
        <div class="hover-actions">
          {state.canRewind.value && <IconButton icon="edit" label="Edit and resend" onClick={() => setEditing(true)} />}
          <IconButton icon="discard" label="Restore to before this message" onClick={() => void restore(row)} />
        </div>
      )}
    </article>
  );
}

async function restore({ eventId, text }: RowOf<"user">): Promise<void> {
  if (await ask("restore", eventId)) compose([], text);
}

function Editor({ row, close }: { row: RowOf<"user">; close(): void }): VNode {
  const [text, setText] = useState(row.text);
  const [restoreFiles, setRestoreFiles] = useState(true);
  const resend = async (): Promise<void> => {
    if (text.trim() && (await ask("resend", row.eventId, text, restoreFiles))) close();
  };
  return (
    <div class="card">
      <textarea
        class="field"
        aria-label="Edited text"
        ref={focusOnMount}
        value={text}
        onInput={(event) => setText(event.currentTarget.value)}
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
        <Button onClick={close}>Cancel</Button>
      </div>
    </div>
  );
}
