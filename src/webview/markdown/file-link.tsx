import { signal } from "@preact/signals";
import type { ComponentChildren, VNode } from "preact";
import { useEffect } from "preact/hooks";
import { ask, tell } from "../host";
import type { Reference } from "./references";

/** The paths that the host has found. The others are asked about whenever they are drawn, as a file may appear. */
const existing = signal<ReadonlySet<string>>(new Set());
const wanted = new Set<string>();

function look(path: string): void {
  if (wanted.size === 0) {
    setTimeout(async () => {
      const paths = [...wanted];
      wanted.clear();
      const found = (await ask("existing", paths)) ?? [];
      if (found.length > 0) existing.value = new Set([...existing.value, ...found]);
    });
  }
  wanted.add(path);
}

/** A link if the file exists, and else only its text. */
export function FileLink(props: { to: Reference; streaming: boolean; children: ComponentChildren }): VNode {
  const { to, streaming, children } = props;
  const exists = existing.value.has(to.path);
  useEffect(() => {
    if (!exists && !streaming) look(to.path);
  }, [to.path, streaming]);
  if (!exists) return <>{children}</>;
  const open = (event: Event): void => {
    event.preventDefault();
    event.stopPropagation();
    tell("open", to.path, to.line);
  };
  return (
    // biome-ignore lint/a11y/useValidAnchor: it goes to a file, and must wrap like the text around it
    <a href="#" class="file" title={`Open ${to.path}`} onClick={open}>
      {children}
    </a>
  );
}
