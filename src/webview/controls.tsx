import type { ComponentChildren, VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Lines } from "../view/protocol";
import { tell } from "./host";
import { isExpanded, toggle } from "./store";

/** A codicon. With a `label` it says something that the text beside it does not. */
export function Icon({ name, label }: { name: string; label?: string }): VNode {
  const className = `codicon codicon-${name}${name === "loading" ? " codicon-modifier-spin" : ""}`;
  if (!label) return <span class={className} aria-hidden="true" />;
  return <span class={className} role="img" aria-label={label} title={label} />;
}

/** The first click of a double click may have put another button under the pointer, so the second does nothing. */
function singleClick(onClick: () => void): (event: MouseEvent) => void {
  return (event) => {
    if (event.detail < 2) onClick();
  };
}

export function IconButton(props: { icon: string; label: string; onClick(): void; disabled?: boolean }): VNode {
  const { icon, label, ...rest } = props;
  return (
    <button
      type="button"
      class="icon-button"
      aria-label={label}
      title={label}
      {...rest}
      onClick={singleClick(props.onClick)}
    >
      <Icon name={icon} />
    </button>
  );
}

export function Button(props: {
  look?: "primary" | "secondary" | "link";
  title?: string;
  disabled?: boolean;
  onClick(): void;
  children: ComponentChildren;
}): VNode {
  const { look = "secondary", ...rest } = props;
  return <button type="button" class={look} {...rest} onClick={singleClick(props.onClick)} />;
}

export function CopyButton({ text, label }: { text: string; label: string }): VNode {
  const [copied, setCopied] = useState(false);
  useEffect(() => {
    const timer = copied ? setTimeout(() => setCopied(false), 1500) : undefined;
    return () => clearTimeout(timer);
  }, [copied]);
  const copy = (): void => {
    tell("copy", text);
    setCopied(true);
  };
  return <IconButton icon={copied ? "check" : "copy"} label={copied ? "Copied" : label} onClick={copy} />;
}

/** A one-line heading that expands. The children are not mounted until it does. */
export function Fold(props: {
  id: string;
  class?: string;
  icon?: VNode;
  heading: ComponentChildren;
  actions?: ComponentChildren;
  openAtFirst?: boolean;
  children: ComponentChildren;
}): VNode {
  const open = isExpanded(props.id) !== Boolean(props.openAtFirst);
  return (
    <div class={`fold ${props.class ?? ""}`}>
      <div class="fold-head">
        <button type="button" class="fold-toggle" aria-expanded={open} onClick={() => toggle(props.id)}>
          {props.icon ?? <Icon name={open ? "chevron-down" : "chevron-right"} />}
          {props.heading}
        </button>
        {props.actions}
      </div>
      {open && <div class="fold-body">{props.children}</div>}
    </div>
  );
}

/** Takes focus, so that the keyboard can scroll it. */
export function Scroller(props: { class: string; label: string; children: ComponentChildren }): VNode {
  return (
    // biome-ignore lint/a11y/useSemanticElements: a fieldset is for form controls
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls
    <div class={`scroller ${props.class}`} role="group" aria-label={props.label} tabIndex={0}>
      {props.children}
    </div>
  );
}

export function LineCounts({ added, removed }: Lines): VNode {
  return (
    <span class="line-counts">
      <span class="added">+{added}</span> <span class="removed">−{removed}</span>
    </span>
  );
}

/** The time, renewed every second while `ticking`. */
export function useNow(ticking: boolean): number {
  const [, setTick] = useState(0);
  useEffect(() => {
    const timer = ticking ? setInterval(() => setTick(Date.now()), 1000) : undefined;
    return () => clearInterval(timer);
  }, [ticking]);
  return Date.now();
}

/** Safari ends a composition before the key that confirmed it arrives, and then only the code 229 tells. */
export function isComposing(event: KeyboardEvent): boolean {
  return event.isComposing || event.keyCode === 229;
}

/** A key handler for a text field that submits on Enter. */
export function onEnter(submit: () => void): (event: KeyboardEvent) => void {
  return (event) => {
    if (event.key !== "Enter" || event.shiftKey || isComposing(event)) return;
    event.preventDefault();
    submit();
  };
}

export function focusOnMount(element: HTMLElement | null): void {
  element?.focus();
}
