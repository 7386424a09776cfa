import { textOf } from "../agent/events";
import { actionCommand, type SlashCommand } from "../chats/slash";
import type { NodeFront } from "../node/front";
import { MODES } from "../permissions/policy";
import { brief } from "../util";
import { type Ask, confirmRestore, numbered } from "./questions";
import type { Screen } from "./screen";

const LISTED_CHATS = 20;

export interface CommandContext {
  front: NodeFront;
  screen: Screen;
  ask: Ask | undefined;
  /** Turns to a stored chat, or to a new one. */
  open(id?: string): Promise<void>;
}

/** The slash commands that the terminal adds to those of the chat. */
export function terminalCommands(context: CommandContext): SlashCommand[] {
  const { front, screen, ask } = context;
  const command = (name: string, description: string, act: (args: string) => unknown): SlashCommand => ({
    name,
    description,
    async expand(args) {
      await act(args);
      return "";
    },
  });
  const own = [
    command(
      "undo",
      "Take back the last turn that changed files; with its uncertain changes: /undo uncertain",
      (args) => {
        if (args && args !== "uncertain")
          throw new Error('/undo takes only "uncertain" after it, so nothing was done.');
        if (!front.store) throw new Error("This chat is not stored, so nothing can be undone.");
        return front.chat.restore.lastTurn((preview) => confirmRestore(screen, ask, "Undo", preview), args !== "");
      },
    ),
    command("redo", "Take back the last undo", (args) => {
      if (args) throw new Error("/redo takes nothing after it, so nothing was done.");
      if (!front.chat.changes.undoing.redoable()) return screen.say("There is nothing to redo.");
      return front.chat.restore.redo((preview) => confirmRestore(screen, ask, "Redo", preview));
    }),
    actionCommand("new", "Start a new chat", () => context.open().then(() => screen.say("This is a new chat."))),
    command("resume", "Go on with a stored chat", (args) => resume(context, args)),
    command("model", "Show the model, or choose one: /model ID", async (model) => {
      if (model) front.setModel(model);
      const { label } = await front.chat.backend();
      screen.say(`The model is ${label.model || "the default"} (${label.provider}).`);
    }),
    command("mode", "Show the permission mode, or choose one: /mode NAME", (name) => {
      const mode = MODES.find((mode) => mode === name);
      if (mode) front.chat.setMode(mode);
      else screen.say(`The mode is ${front.chat.mode}. There are: ${MODES.join(", ")}.`);
    }),
    command("help", "List the commands", async () => {
      const all = [...own, ...(await front.chat.commands()), { name: "exit", description: "Leave" }];
      screen.say(all.map(({ name, description }) => `/${name.padEnd(10)} ${brief(description, 100)}`).join("\n"));
    }),
  ];
  return own;
}

/** Opens the chat whose id begins with `wanted`. With "" the user chooses, and with true it is the latest. */
export async function resume({ front, screen, ask, open }: CommandContext, wanted: string | true): Promise<void> {
  const stored = (await front.store?.list()) ?? [];
  if (stored.length === 0) throw new Error("No chat is stored for this folder.");
  let found = wanted === true ? stored.slice(0, 1) : stored.filter(({ id }) => id.startsWith(wanted));
  if (!wanted) {
    const listed = stored.slice(0, LISTED_CHATS);
    const when = (time: number): string =>
      new Date(time).toLocaleString([], { dateStyle: "short", timeStyle: "short" });
    screen.say(numbered(listed.map(({ id, title, updated }) => `${id.slice(0, 8)}  ${when(updated)}  ${title}`)));
    if (!ask) throw new Error("Name one of these chats: --resume ID.");
    const typed = await ask("Which chat? ");
    if (!typed) return;
    found = listed.filter(({ id }, index) => typed === `${index + 1}` || typed === id.slice(0, 8));
  }
  const [chat, another] = found;
  if (!chat || another) throw new Error(`${another ? "More than one" : "No"} such chat is stored for this folder.`);
  if (chat.id !== front.chat.id) await open(chat.id);
  if (!ask) return;
  const { main } = front.chat.transcript;
  const last = [`> ${main.last("user")?.text ?? ""}`, textOf(main.last("assistant")?.content ?? [])];
  screen.say(`Going on with "${chat.title}", in the mode ${front.chat.mode}.`);
  screen.say(last.map((text) => brief(text, 400)).join("\n"), "dim");
}
