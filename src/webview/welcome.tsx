import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Offer } from "../view/protocol";
import { Button, Icon } from "./controls";
import { ask, tell } from "./host";
import { state } from "./store";

const HINTS = [
  ["@", "adds files, symbols or problems"],
  ["/", "lists commands"],
  ["↑", "recalls an earlier message"],
];

export function Welcome(): VNode {
  const missing = state.model.value?.missing;
  return (
    <div class="welcome">
      <Icon name="comment-discussion-sparkle" />
      <h2>{missing ? "Choose a model" : "Ask Agent"}</h2>
      <p>{missing ?? "Ask about your code, or describe a change. You can review and undo each edit."}</p>
      {missing ? (
        <Offers key={missing} />
      ) : (
        <ul class="hints">
          {HINTS.map(([key, text]) => (
            <li key={key}>
              <kbd>{key}</kbd> {text}
            </li>
          ))}
        </ul>
      )}
      <Button look="link" onClick={() => tell("press", "walkthrough")}>
        Get Started
      </Button>
    </div>
  );
}

function Offers(): VNode {
  const [offers, setOffers] = useState<Offer[]>();
  const look = (): void => void ask("offers").then((found) => setOffers(found ?? []));
  useEffect(look, []);
  if (!offers) return <Icon name="loading" label="Looking for models" />;
  return (
    <div class="offers">
      {offers.map(({ id, label, detail }) => (
        <button key={id} type="button" class="option" onClick={() => tell("takeOffer", id)}>
          <strong>{label}</strong> <span class="dim">{detail}</span>
        </button>
      ))}
      <Button look="link" onClick={look}>
        Look again
      </Button>
    </div>
  );
}
