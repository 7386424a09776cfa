import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import type { Answer } from "../../ports/user";
import type { Waiting } from "../../view/protocol";
import { focusComposer } from "../composer/draft";
import { Button, Icon, onEnter, Scroller } from "../controls";
import { draftIn, write } from "../fields";
import { tell } from "../host";
import { Markdown } from "../markdown/markdown";
import { state } from "../store";

/** As package.json binds them. */
const KEYS = /Mac/.test(navigator.userAgent) ? "⌥⌘" : /Windows/.test(navigator.userAgent) ? "Shift+Alt+" : "Ctrl+Alt+";

/** Nothing here ever takes focus by itself, so a key meant for something else cannot answer. */
export function Requests(): VNode | null {
  const [first, ...others] = state.requests.value;
  return first ? <Request key={first.id} request={first} more={others.length} /> : null;
}

/** The host adds what has been written in the card. */
function answerWith(id: string, choice: Answer["choice"], text?: string): void {
  tell("answer", id, { choice, text });
  focusComposer();
}

export function PlanButtons({ id }: { id: string }): VNode {
  return (
    <>
      <Button look="primary" onClick={() => answerWith(id, "allow")}>
        Approve
      </Button>
      <Button onClick={() => answerWith(id, "always")}>Approve and Accept Edits</Button>
      <Button onClick={() => answerWith(id, "deny")}>Keep Planning</Button>
    </>
  );
}

function Request({ request, more }: { request: Waiting; more: number }): VNode {
  const text = draftIn(`answer:${request.id}`)?.text ?? "";
  const answer = (choice: Answer["choice"], said?: string): void => answerWith(request.id, choice, said);
  const field = (label: string, choice: Answer["choice"]): VNode => (
    <textarea
      class="field"
      aria-label={label}
      placeholder={label}
      value={text}
      onInput={(event) => write(`answer:${request.id}`, { text: event.currentTarget.value })}
      onKeyDown={onEnter(() => text.trim() && answer(choice))}
    />
  );
  const card = (label: string, icon: string, title: string, body: ComponentChildren): VNode => (
    <section class="card request" aria-label={label} onClickCapture={ignoreSecondClick}>
      <p class="notice">
        <Icon name={icon} /> <strong>{title}</strong> {more > 0 && <span class="dim more">{more} more</span>}
      </p>
      {body}
    </section>
  );

  if (request.kind === "question") {
    return card(
      "Question",
      "question",
      "A question for you",
      <>
        <Markdown text={request.question} />
        {request.choices.map((choice) => (
          <button key={choice} type="button" class="option" onClick={() => answer("allow", choice)}>
            {choice}
          </button>
        ))}
        {field("Your own answer", "allow")}
        <div class="buttons">
          <Button look="primary" disabled={!text.trim()} onClick={() => answer("allow")}>
            Answer
          </Button>
          <Button onClick={() => answer("deny")}>Skip</Button>
        </div>
      </>,
    );
  }
  if (request.kind === "plan") {
    return card(
      "Plan",
      "tasklist",
      "Go ahead with this plan?",
      <>
        <Scroller class="plan" label="The plan">
          <Markdown text={request.plan} />
        </Scroller>
        <Button look="link" onClick={() => tell("openPlan", request.id)}>
          Open and edit the plan
        </Button>
        {field("A note, or what should change (optional)", "deny")}
        <div class="buttons">
          <PlanButtons id={request.id} />
        </div>
      </>,
    );
  }
  return card(
    "Permission request",
    "shield",
    request.title,
    <>
      <Scroller class="asked" label="What is asked">
        {request.detail && <pre>{request.detail}</pre>}
        {request.files.map((file) => (
          <Button key={file} look="link" title="Show the diff" onClick={() => tell("showRequest", request.id)}>
            <Icon name="diff" /> {file}
          </Button>
        ))}
      </Scroller>
      <p class="dim small">
        {request.reason}
        {request.always && <br />}
        {request.always}
      </p>
      {field("Reason for denying (optional)", "deny")}
      <div class="buttons">
        <Button look="primary" title={`Allow (${KEYS}Y)`} onClick={() => answer("allow")}>
          Allow
        </Button>
        {request.always && <Button onClick={() => answer("always")}>Always Allow</Button>}
        <Button title={`Deny (${KEYS}N)`} onClick={() => answer("deny")}>
          Deny
        </Button>
      </div>
      {request.prefix && <Prefix requestId={request.id} offered={request.prefix} />}
    </>,
  );
}

/** Allows from now on the commands that begin as the user says. */
function Prefix({ requestId, offered }: { requestId: string; offered: string }): VNode {
  const [lines, setLines] = useState(offered.split("\n"));
  const prefix = lines.join("\n").trim();
  const allow = (): void => {
    tell("answer", requestId, { choice: "always", prefix });
    focusComposer();
  };
  return (
    <div class="prefix">
      {lines.map((line, index) => (
        <input
          key={index}
          class="field"
          aria-label="Commands to allow from now on"
          spellcheck={false}
          value={line}
          onInput={(event) => setLines(lines.with(index, event.currentTarget.value))}
        />
      ))}
      <Button disabled={!prefix} title="Allow these commands in this workspace from now on" onClick={allow}>
        Allow Prefix
      </Button>
    </div>
  );
}

/** The next request appears where this one was, and the second half of a double click must not answer it. */
function ignoreSecondClick(event: MouseEvent): void {
  if (event.detail > 1) event.stopPropagation();
}
