import { lastNote, noteOnce } from "../agent/messages";
import type { Thread } from "../agent/transcript";
import type { Run, Turn } from "../agent/turn";
import { outputLimit } from "../agent/window";
import { diskPath, locate } from "../files/paths";
import type { Files, Place, Root } from "../ports/files";
import { logged, within } from "../util";
import { changedFilesNote } from "./changed-files";
import { Instructions } from "./instructions";
import { describeFolder, describeGit } from "./project";
import type { ProjectFiles } from "./project-files";

const MAX_ROOTS = 3;
/** Where git takes longer, what it says comes with a later step. */
const GIT_WAIT_MS = 150;

async function modeNote({ policy, tools, workspace, settings }: Turn): Promise<string | undefined> {
  const { mode } = policy();
  if (mode === "auto" && !(await workspace.sandbox.problem(settings().sandbox))) {
    return "Auto mode is on: edits in the workspace, and all commands in the sandbox, run without approval.";
  }
  if (mode === "dontAsk") return "Nobody can approve calls now: those that the user's rules do not allow are denied.";
  if (mode !== "plan") return undefined;
  const how = tools.some(({ kind }) => kind === "plan")
    ? "present your plan with ExitPlanMode"
    : "report what you find";
  return `Plan mode is on: change nothing. Study the code, then ${how}.`;
}

/**
 * What an agent must know that can change during a chat: the mode, unsaved files, and the instruction files of the
 * folders that it has worked in. Those are read once for each message of the user.
 */
export class Briefing {
  private readonly files: Files;
  private readonly instructions: Instructions;
  private git: Promise<string[]> | undefined;

  constructor(
    private readonly project: ProjectFiles,
    private readonly mayRead: (place: Place) => boolean,
  ) {
    this.files = project.files;
    this.instructions = new Instructions(project);
  }

  visit({ uri, relative }: Place): void {
    if (relative !== undefined) this.instructions.visit(uri);
  }

  /** It is appended rather than put in the system prompt, so that a change never rewrites what was sent. */
  async tell(run: Run): Promise<void> {
    const { turn, info } = run;
    const { thread } = turn;
    const attached = thread.last("user")?.attachments.flatMap(({ seen }) => Object.keys(seen ?? {})) ?? [];
    for (const uri of attached) this.instructions.visit(uri);
    const [instructions, news, returned] = await Promise.all([
      this.instructions.notes(outputLimit(info)),
      changedFilesNote(run),
      turn.changes.undoing.returned(),
      this.introduce(turn),
    ]);
    for (const { undo, note } of returned) noteOnce(thread, `returned:${undo}`, note);
    if (news) thread.append({ type: "note", text: news });
    follow(thread, instructions);
    for (const problem of this.project.takeProblems()) noticeOnce(thread, problem);
    const state = (key: string, text: string | undefined, over: string): void => {
      if (text || lastNote(thread, key)) noteOnce(thread, key, text ?? over);
    };
    state("mode", await modeNote(turn), "You may now edit files and run commands. Some may need approval.");
    state("unsaved", await unsavedNote(this.files), "No file has unsaved changes now.");
  }

  /** The project at a glance: once, and again when a summary has replaced it. */
  private async introduce(turn: Turn): Promise<void> {
    const { thread, workspace, tools } = turn;
    if (!tools.some(({ kind }) => kind === "read" || kind === "search")) return;
    const ofRoots = async (describe: (root: Root) => Promise<string[]>): Promise<string[]> => {
      const roots = this.files.roots();
      const parts = roots.slice(0, MAX_ROOTS).map(async (root) => {
        const lines = this.mayRead(await locate(this.files, root.uri)) ? await describe(root) : [];
        return roots.length > 1 && lines.length > 0 ? [`In ${root.name}/`, ...lines] : lines;
      });
      return (await Promise.all(parts).catch(logged(workspace.log, "Describing the project")))?.flat() ?? [];
    };
    const askGit = async (): Promise<string[] | undefined> => {
      const asked = this.git !== undefined;
      this.git ??= ofRoots((root) => describeGit(workspace, root));
      const lines = await (asked ? Promise.race([this.git, undefined]) : within(GIT_WAIT_MS, this.git));
      if (lines?.length) this.git = undefined;
      return lines;
    };
    const [project, git] = await Promise.all([
      lastNote(thread, "project") ? [] : ofRoots((root) => describeFolder(this.files, root, this.mayRead)),
      lastNote(thread, "git") ? [] : askGit(),
    ]);
    for (const [key, lines] of Object.entries({ project, git })) {
      if (lines?.length) noteOnce(thread, key, lines.join("\n"));
    }
  }
}

/** Gives the model each file's note, and names to the user the files that are new to the chat. */
function follow(thread: Thread, notes: Map<string, string>): void {
  const fresh: string[] = [];
  for (const [label, text] of notes) {
    const key = `instructions:${label}`;
    if (lastNote(thread, key) === text) continue;
    if (!thread.transcript.events.some((event) => event.type === "note" && event.key === key)) fresh.push(label);
    thread.append({ type: "note", key, text });
  }
  if (fresh.length > 0) noticeOnce(thread, `Instructions loaded: ${fresh.join(", ")}`);
}

export function noticeOnce({ transcript }: Thread, text: string): void {
  const told = transcript.events.some((event) => event.type === "notice" && event.text === text);
  if (!told) transcript.main.append({ type: "notice", text });
}

/** The chat tells the model this before it chooses a command, and each result says it again. */
export async function unsavedNote(files: Files): Promise<string | undefined> {
  const uris = files.unsavedUris().filter(diskPath).slice(0, 10);
  const labels = await Promise.all(uris.map(async (uri) => (await locate(files, uri)).label));
  if (labels.length === 0) return undefined;
  return `Unsaved in the editor, so commands see the older text on disk: ${labels.join(", ")}. Only the user can save.`;
}
