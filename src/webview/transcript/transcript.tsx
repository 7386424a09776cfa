import type { VNode } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { Virtualizer } from "virtua";
import { Icon, IconButton, useNow } from "../controls";
import { spendDetail, spendLine } from "../format";
import { loadEarlier, type RowList, state } from "../store";
import { type Group, GroupView, groupRows } from "./rows";

const NEAR_END = 8;
const NEAR_START = 600;

export function Transcript({ list }: { list: RowList }): VNode {
  const groups = useMemo(() => groupRows(list.rows), [list]);
  const scroller = useRef<HTMLDivElement>(null);
  const content = useRef<HTMLDivElement>(null);
  const position = useRef({ following: true, top: 0, height: 0, view: 0 }).current;
  const [away, setAway] = useState(false);

  function follow(following: boolean): void {
    position.following = following;
    if (following) settle();
  }

  /** The browser scrolls too, when the content shrinks or the view grows, but by no more than that. */
  function scrolled({ scrollTop, scrollHeight, clientHeight }: HTMLElement): void {
    const forced = Math.max(0, position.height - scrollHeight) + Math.max(0, clientHeight - position.view);
    const atEnd = Math.min(scrollHeight, position.height) - scrollTop - clientHeight < NEAR_END;
    if (!atEnd && scrollTop < position.top - forced - 1) position.following = false;
    if (atEnd && scrollTop > position.top) position.following = true;
    settle();
  }

  function settle(): void {
    const element = scroller.current;
    if (!element?.clientHeight) return;
    const { scrollHeight, clientHeight } = element;
    if (position.following) element.scrollTop = scrollHeight;
    Object.assign(position, { top: element.scrollTop, height: scrollHeight, view: clientHeight });
    setAway(scrollHeight - position.top - clientHeight > NEAR_END);
    if (position.top < NEAR_START) void loadEarlier(undefined);
  }

  useLayoutEffect(() => {
    const resizes = new ResizeObserver(settle);
    for (const element of [scroller.current, content.current]) if (element) resizes.observe(element);
    // The list scrolls by itself as it sets its height. This runs at once, before that can be taken for the user.
    const heights = new MutationObserver(settle);
    if (content.current?.firstChild) heights.observe(content.current.firstChild, { attributeFilter: ["style"] });
    return () => {
      resizes.disconnect();
      heights.disconnect();
    };
  }, []);

  const running = state.running.value;
  useLayoutEffect(() => {
    if (running) follow(true);
  }, [running]);

  return (
    <div class="transcript">
      {/* biome-ignore lint/a11y/useKeyWithClickEvents: it only observes the clicks of buttons, which keys also cause */}
      <div
        class="log"
        role="log"
        aria-label="Conversation"
        // Rows enter the DOM as they scroll into view, and must not be read out for that.
        aria-live="off"
        // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls
        tabIndex={0}
        ref={scroller}
        onScroll={(event) => scrolled(event.currentTarget)}
        onWheel={(event) => {
          if (event.deltaY < 0 && event.currentTarget.scrollTop > 0) position.following = false;
        }}
        onClick={({ target }) => {
          // What the user expands should open downward, not push its own heading out of view.
          if (!running && target instanceof Element && target.closest(".fold-toggle")) follow(false);
        }}
      >
        <div ref={content}>
          <Virtualizer data={groups} scrollRef={scroller} shift={list.prepended} bufferSize={400}>
            {(group: Group) => (
              <div key={group[0].peek().key} class="row">
                <GroupView group={group} />
              </div>
            )}
          </Virtualizer>
          <Progress />
        </div>
      </div>
      {away && <IconButton icon="arrow-down" label="Go to the latest" onClick={() => follow(true)} />}
    </div>
  );
}

function Progress(): VNode | null {
  const activity = state.activity.value;
  const spend = state.turnSpend.value;
  const now = useNow(activity?.kind === "retry");
  if (!state.running.value) return null;
  const waiting = state.requests.value.length > 0;
  let text = waiting ? "Waiting for you" : "Working…";
  if (activity?.kind === "writing") text = `Preparing ${activity.name}…`;
  if (activity?.kind === "compacting") text = "Summarising the chat…";
  if (activity?.kind === "retry") {
    const seconds = Math.ceil((activity.at - now) / 1000);
    text = `${activity.message} Retry ${activity.attempt}${seconds > 0 ? ` in ${seconds} s` : "…"}`;
  }
  return (
    <div class="row progress">
      <p class="notice">
        <Icon name={waiting ? "bell" : activity?.kind === "retry" ? "warning" : "loading"} /> <span>{text}</span>
      </p>
      {spend && (
        <p class="figures" title={spendDetail(spend)}>
          {spendLine(spend)}
        </p>
      )}
    </div>
  );
}
