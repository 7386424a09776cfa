import type { Transcript } from "../agent/transcript";
import type { Changes } from "../changes/changes";
import { type Selection, whereIs } from "../changes/undo";
import type { Confirm, Done } from "../changes/undoing";
import { plural } from "../util";

export type WhatToRestore = "files" | "conversation" | "both";

interface Restorable {
  transcript: Transcript;
  changes: Changes;
  canRewind: boolean;
  rewind(to: number): number;
  stop(): Promise<void>;
}

/** Takes a chat back, and forward again. Each method gives undefined if `confirm` has declined. */
export class Restore {
  constructor(private readonly chat: Restorable) {}

  /** What waits for review: everything, a file or a hunk. The agent goes on meanwhile. */
  async selection(selection: Selection, confirm: Confirm): Promise<Done | undefined> {
    return this.report(await this.chat.changes.undoing.undo(selection, confirm), selection.uri ? undefined : "Undid");
  }

  /** The last turn that changed files. `all` takes in its uncertain changes, also after an undo that left them. */
  async lastTurn(confirm: Confirm, all = false): Promise<Done | undefined> {
    return this.report(
      await this.chat.changes.undoing.undo(all ? "all of the last turn" : "last turn", this.stopping(confirm)),
      "Undid",
    );
  }

  /** Goes back to just before one of the user's messages. False if `confirm` has declined. */
  async before(eventId: number, what: WhatToRestore, confirm: Confirm): Promise<Done | boolean> {
    const { chat } = this;
    const message = chat.transcript.events[eventId - 1];
    if (message?.type !== "user") throw new Error("Only a message of yours can be restored to.");
    if (what !== "files" && !chat.canRewind) {
      throw new Error("This back end keeps the conversation itself, so only the files can be restored.");
    }
    const rewind = (): number => chat.rewind(message.parent);
    if (what === "conversation") {
      await chat.stop();
      chat.changes.undoing.rewound(rewind());
      chat.changes.undoing.tellSince(message.parent);
      return true;
    }
    const done = await chat.changes.undoing.undo(
      { since: eventId },
      this.stopping(confirm),
      what === "both" ? rewind : undefined,
    );
    if (done && what === "both") chat.changes.undoing.tellSince(message.parent);
    return this.report(done, "Undid") ?? false;
  }

  /** Takes back the latest undo, if there is one. */
  async redo(confirm: Confirm): Promise<Done | undefined> {
    const { chat } = this;
    const ask = chat.changes.undoing.redoable()?.conversation ? this.stopping(confirm) : confirm;
    return this.report(await chat.changes.undoing.redo(ask, (head) => chat.rewind(head)), "Redid");
  }

  /** The agent must not build on a turn that is being taken back, so agreeing stops it. */
  private stopping(confirm: Confirm): Confirm {
    return async (preview, versions) => {
      const choice = await confirm(preview, versions);
      if (choice) await this.chat.stop();
      return choice;
    };
  }

  private report(done: Done | undefined, verb: string | undefined): Done | undefined {
    if (!done) return undefined;
    const blocked = new Set(done.copies.flatMap(({ label, blocked }) => (blocked ? label : [])));
    const files = done.preview.files.filter(({ label }) => !blocked.has(label));
    const conflicts = done.choice === "merge" && files.some(({ conflict }) => conflict);
    const rest = conflicts ? ", except where they conflict with yours" : "";
    const { main } = this.chat.transcript;
    if (verb && files.length > 0) {
      main.append({ type: "notice", text: `${verb} the changes to ${plural(files.length, "file")}${rest}.` });
    }
    const { uncertain, uncovered } = done.preview;
    if (uncertain) main.append({ type: "notice", text: uncovered.join("\n") });
    const { copies } = done;
    if (copies.length > 0) main.append({ type: "notice", text: copies.map(whereIs).join("\n"), copies });
    return done;
  }
}
