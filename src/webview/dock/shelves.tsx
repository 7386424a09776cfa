import type { VNode } from "preact";
import type { Todo } from "../../agent/events";
import type { ChangedFile } from "../../changes/review";
import { plural } from "../../util";
import { SentChips } from "../chips";
import { focusComposer } from "../composer/draft";
import { Button, Fold, Icon, IconButton, LineCounts } from "../controls";
import { tell } from "../host";
import { state } from "../store";

const TODO_ICONS: Record<Todo["status"], [icon: string, label: string]> = {
  pending: ["circle-large", "To do"],
  in_progress: ["record", "In progress"],
  completed: ["pass-filled", "Done"],
};
const FILE_ICONS = { created: "diff-added", changed: "diff-modified", deleted: "diff-removed" };

/** What stays in view above the composer, each part only while it has something to say. */
export function Shelves(): VNode {
  return (
    <div class="shelves">
      <Warnings />
      <Todos />
      <OtherChanges />
      <Changes />
      <Jobs />
      <Queue />
    </div>
  );
}

function Warnings(): VNode {
  const failed = state.failedServers.value;
  return (
    <>
      {state.saveError.value && (
        <p class="line notice" role="alert">
          <Icon name="error" /> <span>{state.saveError.value}</span>
        </p>
      )}
      {state.model.value?.mistake && (
        <p class="line notice" role="alert">
          <Icon name="error" />
          <span>
            {state.model.value.mistake}{" "}
            <Button look="link" onClick={() => tell("press", "open_settings")}>
              Open Settings
            </Button>
          </span>
        </p>
      )}
      {!state.trusted.value && (
        <p class="line notice">
          <Icon name="shield" />{" "}
          <span>
            This folder is not trusted, so the agent can only read.{" "}
            <Button look="link" onClick={() => tell("press", "manage_trust")}>
              Manage Trust
            </Button>
          </span>
        </p>
      )}
      {failed.length > 0 && (
        <p class="line">
          <Icon name="warning" /> <span class="subject">MCP failed: {failed.join(", ")}</span>
          <Button look="link" onClick={() => tell("press", "show_servers")}>
            Show Servers
          </Button>
        </p>
      )}
    </>
  );
}

function Todos(): VNode | null {
  const todos = state.todos.value;
  if (todos.length === 0) return null;
  const done = todos.filter((todo) => todo.status === "completed").length;
  const heading = (
    <>
      <span class="name">
        To-dos {done}/{todos.length}
      </span>{" "}
      <span class="subject">{todos.find((todo) => todo.status === "in_progress")?.content}</span>
    </>
  );
  return (
    <section aria-label="To-do list">
      <Fold id="#todos" heading={heading}>
        <ul>
          {todos.map(({ content, status }, index) => (
            <li key={index} class={`line notice ${status}`}>
              <Icon name={TODO_ICONS[status][0]} label={TODO_ICONS[status][1]} /> <span>{content}</span>
            </li>
          ))}
        </ul>
      </Fold>
    </section>
  );
}

function OtherChanges(): VNode | null {
  const count = state.otherChanges.value;
  if (count === 0 || state.changes.value?.count) return null;
  return (
    <p class="line">
      <Icon name="diff-multiple" /> <span class="subject">{plural(count, "file")} from other chats</span>
      <Button look="link" onClick={() => tell("press", "review")}>
        Review
      </Button>
    </p>
  );
}

function Changes(): VNode | null {
  const changes = state.changes.value;
  if (!changes || !(changes.count > 0 || changes.canRedo || changes.uncovered.length > 0)) return null;
  const { files, count, uncovered, limits } = changes;
  const warnings = uncovered.map((text) => (
    <li key={text} class="line notice small">
      <Icon name="warning" /> <span>{text}</span>
    </li>
  ));
  if (count === 0) {
    return (
      <ul aria-label="Changed files">
        {warnings}
        {changes.canRedo && (
          <li class="line">
            <Icon name="discard" /> <span class="subject">Undone</span>
            <Button look="link" onClick={() => tell("press", "redo")}>
              Redo
            </Button>
          </li>
        )}
      </ul>
    );
  }
  const heading = (
    <>
      <span class="name whole">{plural(count, "file")}</span> <LineCounts {...changes} />
    </>
  );
  const actions = (
    <>
      <Button look="primary" title="Keep all changes" onClick={() => tell("press", "keep")}>
        Keep
      </Button>
      <Button title="Undo all changes" onClick={() => tell("press", "undo")}>
        Undo
      </Button>
      <IconButton icon="diff-multiple" label="Review Changes" onClick={() => tell("press", "review")} />
      {changes.canRedo && <IconButton icon="redo" label="Redo" onClick={() => tell("press", "redo")} />}
    </>
  );
  return (
    <section aria-label="Changed files">
      <Fold id="#changes" heading={heading} actions={actions} openAtFirst>
        <ul>
          {files.map((file) => (
            <ChangedRow key={file.uri} file={file} />
          ))}
          {count > files.length && <li class="line dim">and {plural(count - files.length, "more file")}</li>}
          {warnings}
        </ul>
        {limits && (
          <Fold id="#limits" class="small dim" icon={<Icon name="info" />} heading="What undo does not cover">
            <p class="line">{limits}</p>
          </Fold>
        )}
      </Fold>
    </section>
  );
}

function ChangedRow({ file }: { file: ChangedFile }): VNode {
  const { uri, label, status, command, uncertain } = file;
  const slash = label.lastIndexOf("/");
  const cause = uncertain ? `uncertain: ${uncertain}` : command && `changed while “${command}” ran`;
  return (
    <li class={`fold-head ${status}`}>
      <button
        type="button"
        class="fold-toggle"
        title={`${label}\n${cause ?? status}`}
        onClick={() => tell("press", "review", uri)}
      >
        <Icon name={FILE_ICONS[status]} label={status} />
        <span class="name">{label.slice(slash + 1)}</span>{" "}
        <span class="subject">{cause ?? label.slice(0, Math.max(0, slash))}</span>{" "}
        {!file.whole && <LineCounts {...file} />}
      </button>
      <IconButton icon="check" label={`Keep ${label}`} onClick={() => tell("press", "keep", uri)} />
      <IconButton icon="discard" label={`Undo ${label}`} onClick={() => tell("press", "undo", uri)} />
    </li>
  );
}

function Jobs(): VNode | null {
  if (state.jobs.value.length === 0) return null;
  return (
    <ul aria-label="Background jobs">
      {state.jobs.value.map(({ id, command, failure }) => (
        <li key={id} class="fold-head">
          <button
            type="button"
            class="fold-toggle"
            title={`${command}\nShow its output`}
            onClick={() => tell("showJob", id)}
          >
            <Icon name={failure ? "error" : "server-process"} />
            <span class="subject">{command}</span> <span class="time">{failure?.replace("exited with", "exit")}</span>
          </button>
          <IconButton
            icon={failure ? "close" : "stop-circle"}
            label={`${failure ? "Dismiss" : "Stop"} job ${id}`}
            onClick={() => tell("stopJob", id)}
          />
        </li>
      ))}
    </ul>
  );
}

function Queue(): VNode | null {
  if (state.queue.value.length === 0) return null;
  const takeBack = (index: number, text: string): void => {
    tell("takeBack", index, text);
    focusComposer();
  };
  return (
    <ul aria-label="Queued messages">
      {state.queue.value.map(({ text, attachments }, index) => (
        <li key={index} class="line queued">
          <Icon name="clock" label="Queued" />
          <span class="subject" title={text}>
            {text}
          </span>
          <IconButton icon="close" label="Take back" onClick={() => takeBack(index, text)} />
          <SentChips labels={attachments} />
        </li>
      ))}
    </ul>
  );
}
