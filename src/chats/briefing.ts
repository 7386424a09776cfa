import { lastNote, noteOnce } from "../agent/messages";
import type { Thread } from "../agent/transcript";
import { openDocument } from "../changes/text/document";
import { locate } from "../changes/text/paths";
import type { Mode } from "../permissions/policy";
import type { Files, Place } from "../ports/files";
import { unsavedNote } from "../tools/bash";
import { clip } from "../util";

const NAMES = ["AGENTS.md", "CLAUDE.md"];

const MODE_NOTES: Partial<Record<Mode, string>> = {
  plan: "Plan mode is on: change nothing. Read and search, then present your plan with ExitPlanMode.",
  dontAsk: "Nobody can approve calls now: those that the user's rules do not allow are denied.",
};

/**
 * What an agent must know that can change during a chat: the mode, unsaved files, and the instruction files of the
 * folders that it has worked in. Those are read once for each message of the user.
 */
export class Briefing {
  private readonly folders = new Map<string, Promise<{ label: string; text: string }[]>>();

  constructor(
    private readonly files: Files,
    private readonly mayRead: (place: Place) => boolean,
  ) {
    for (const root of files.roots()) this.load(root.uri);
  }

  visit({ uri, relative }: Place): void {
    if (relative === undefined) return;
    const root = this.files.roots().find((root) => uri.startsWith(`${root.uri}/`));
    if (!root) return;
    const names = uri.slice(root.uri.length + 1).split("/");
    let folder = root.uri;
    for (const name of names.slice(0, -1)) {
      folder += `/${name}`;
      this.load(folder);
    }
  }

  /** It is appended rather than put in the system prompt, so that a change never rewrites what was sent. */
  async tell(thread: Thread, mode: Mode, limit: number): Promise<void> {
    for (const { label, text } of (await Promise.all(this.folders.values())).flat()) {
      noteOnce(thread, `instructions:${label}`, `Follow ${label} for work in its folder:\n\n${clip(text, limit)}`);
    }
    const state = (key: string, text: string | undefined, over: string): void => {
      if (text || lastNote(thread, key)) noteOnce(thread, key, text ?? over);
    };
    state("mode", MODE_NOTES[mode], "You may now edit files and run commands.");
    state("unsaved", await unsavedNote(this.files), "No file has unsaved changes now.");
  }

  private load(folder: string): void {
    if (this.folders.has(folder)) return;
    const reading = Promise.all(NAMES.map((name) => this.read(`${folder}/${name}`).catch(() => undefined)));
    // One file is often a link to the other, or a copy.
    const distinct = reading.then((found) =>
      found.flatMap((file, index) =>
        file && found.findIndex((other) => other?.text === file.text) === index ? [file] : [],
      ),
    );
    this.folders.set(folder, distinct);
  }

  private async read(uri: string): Promise<{ label: string; text: string } | undefined> {
    if ((await this.files.stat(uri))?.kind !== "file") return undefined;
    const place = await locate(this.files, uri);
    const text = this.mayRead(place) ? (await openDocument(this.files, place)).text.trim() : "";
    return text ? { label: place.label, text } : undefined;
  }
}
