import type { ChangeEvent, ChangeLog } from "./events";
import { clearIntent } from "./intent";
import { broughtBack, namesOf, sinceRewind } from "./notes";
import type { Sources } from "./review";
import type { Tally } from "./tally";
import {
  type Choice,
  type Copy,
  carryOut,
  makePlan,
  type Plan,
  type Preview,
  type Selection,
  type Versions,
  versionsIn,
} from "./undo";

/** Is shown what would happen, and again if that has changed by the time of its answer. Undefined cancels. */
export type Confirm = (preview: Preview, versions: Versions[]) => Promise<Choice | undefined>;

export interface Done {
  preview: Preview;
  choice: Choice;
  copies: Copy[];
}

/** Undo and redo from start to end: plans them, asks the user, records them and tells the model. */
export class Undoing {
  /** `settled` resolves when the record is complete. */
  constructor(
    private readonly sources: Sources,
    private readonly tally: Tally,
    private readonly log: ChangeLog,
    private readonly settled: () => Promise<void>,
  ) {}

  /**
   * Takes back what is selected, or all since an event, or the last turn that changed something. `rewind` is called
   * once the files are written, and gives the head of the conversation that it left. Undefined if cancelled.
   */
  undo(
    scope: Selection | { since: number } | "last turn" | "all of the last turn",
    confirm: Confirm,
    rewind?: () => number,
  ): Promise<Done | undefined> {
    const plan = (all: boolean): Promise<Plan> =>
      typeof scope === "string"
        ? this.planLastTurn(all, scope !== "last turn")
        : makePlan(this.sources, { ...scope, all });
    return this.confirmed(plan, confirm, ({ preview, files: [first] }, outcome) => {
      let head: number | undefined;
      try {
        head = rewind?.();
      } finally {
        // The files are written, so Redo needs the record whatever became of the conversation.
        const event = {
          since: preview.since,
          line: first?.line,
          head,
          spared: preview.uncertain && (true as const),
          ...outcome,
        };
        if (first || head !== undefined || preview.uncertain)
          this.tally.record({ type: "change", action: "undo", ...event });
      }
      if (!first || head !== undefined) return;
      const what = first.line === undefined ? "your changes to" : `your change at line ${first.line + 1} of`;
      const rest =
        preview.files.some(({ conflict }) => conflict) && !outcome.overwrite
          ? ", except where they had edited the same lines"
          : "";
      this.log.tell(
        `The user undid ${what} ${namesOf(preview)}${rest}. Do not make them again unless asked. Read a file again before you edit it.`,
      );
    });
  }

  /** Notes, for Redo, that the conversation left `head`, and no file with it. */
  rewound(head: number): void {
    this.tally.record({ type: "change", action: "undo", files: [], head });
  }

  /** Tells the model, whose conversation has gone back to the event `head`, what has become of files since. */
  tellSince(head: number): void {
    const note = sinceRewind(this.sources.history, head);
    if (note) this.log.tell(note);
  }

  /** For each undo that the user has taken back by hand, a note for the model, which was told of the undo. */
  async returned(): Promise<{ undo: number; note: string }[]> {
    const undos = this.sources.history.standingUndos();
    if (undos.length === 0) return [];
    await this.tally.count(undos.flatMap(({ files }) => files.map(({ uri }) => uri)));
    return undos.flatMap((undo) => {
      const files = undo.files.filter(({ uri }) => !this.tally.stands(undo, uri));
      return files.length > 0 ? { undo: undo.id, note: broughtBack({ files }) } : [];
    });
  }

  /** What Redo would take back: whether the conversation is part of that, or has gone on since. */
  redoable(): { conversation: boolean; outdated: boolean } | undefined {
    const { history } = this.sources;
    const undo = history.lastUndo(this.tally.stands);
    return undo && { conversation: undo.head !== undefined, outdated: undo.id < history.lastMessage() };
  }

  /** Takes back the latest undo. If that rewound the conversation, `rewind` is called with the head to return to. */
  async redo(confirm: Confirm, rewind?: (head: number) => void): Promise<Done | undefined> {
    await this.settled();
    await this.tally.count();
    const undo = this.sources.history.lastUndo(this.tally.stands);
    if (!undo) return undefined;
    return this.confirmed(
      () => makePlan(this.sources, { redo: undo.id }),
      confirm,
      ({ preview }, outcome) => {
        this.tally.record({ type: "change", action: "redo", undo: undo.id, ...outcome });
        if (undo.head !== undefined) {
          rewind?.(undo.head);
          this.tellSince(undo.head);
        } else if (preview.files.length > 0) this.log.tell(broughtBack(preview));
      },
    );
  }

  /** With `leftovers` it takes in uncertain changes, also those that an earlier undo of a turn has left. */
  private async planLastTurn(all: boolean, leftovers: boolean): Promise<Plan> {
    await this.tally.count();
    for (const since of this.sources.history.turns(this.tally.stands, leftovers)) {
      const plan = await makePlan(this.sources, { since, all: all || leftovers });
      if (plan.files.length > 0 || plan.skipped) return plan;
    }
    return { files: [], skipped: false, preview: { files: [], uncovered: this.sources.history.uncoveredLately() } };
  }

  /** The agent and the user may go on while a question is open, so the plan that is written is always a new one. */
  private async confirmed(
    plan: (all: boolean) => Promise<Plan>,
    confirm: Confirm,
    written: (plan: Plan, outcome: Pick<Extract<ChangeEvent, { action: "undo" }>, "files" | "overwrite">) => void,
  ): Promise<Done | undefined> {
    await this.settled();
    let all = false;
    let shown = await plan(all);
    for (;;) {
      const answer = await confirm(shown.preview, versionsIn(shown));
      if (!answer) return undefined;
      if (answer === "all" && !all) {
        all = true;
        const { files, uncertain = [] } = shown.preview;
        const offered = new Set([...files.map(({ label }) => label), ...uncertain]);
        shown = await plan(all);
        if (shown.preview.files.some(({ label, conflict }) => conflict || !offered.has(label))) continue;
      }
      const choice: Choice = answer === "all" ? "merge" : answer;
      const done = await this.sources.workspace.exclusively(async () => {
        const { preview } = shown;
        shown = await plan(all);
        if (JSON.stringify(preview) !== JSON.stringify(shown.preview)) return undefined;
        const { changes, copies } = await carryOut(this.sources, shown, choice);
        written(shown, { files: changes, overwrite: choice === "overwrite" || undefined });
        clearIntent(this.sources.snapshots);
        return { preview, choice, copies };
      });
      if (done) return done;
    }
  }
}
