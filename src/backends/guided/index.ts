// A small model cannot steer a loop of tools, but it can answer one plain question at a time. So here the program
// steers: it finds and reads the files, asks what to do and for the new code, makes the calls and checks the result.
import type { EndReason } from "../../agent/events";
import { catchUp, hasMoreToDo } from "../../agent/loop";
import type { Provider } from "../../agent/provider";
import type { Run } from "../../agent/turn";
import { answer, runCommand, study, useTool } from "./answer";
import { create, edit, repair } from "./change";
import { Desk, Interruption } from "./desk";
import { projectFiles } from "./find";
import { kindOf } from "./kind";
import { rename } from "./rename";

const INQUIRIES = { question: study, run: runCommand, tool: useTool };
const CHANGES = {
  edit,
  create,
  rename: async (desk: Desk) => ((await rename(desk)) ? desk.test() : edit(desk)),
  remove: (desk: Desk) => edit(desk, true),
};
/** How often new errors or a Stop hook may send the model back to work. */
const MOST_RETURNS = 2;

export async function runGuided(run: Run, provider: Provider): Promise<EndReason> {
  for (;;) {
    await catchUp(run);
    const message = run.turn.thread.last("user");
    if (!message) return "done";
    const desk = new Desk(run, provider, message, await projectFiles(run));
    try {
      return await work(desk);
    } catch (error) {
      if (!(error instanceof Interruption)) throw error;
      if (error.ending === "done") desk.report(error.message);
      if (error.ending !== "overtaken") return error.ending;
    }
  }
}

async function work(desk: Desk): Promise<EndReason> {
  const kind = await kindOf(desk);
  const planning = desk.run.turn.policy().mode === "plan";
  if (kind === "question" || kind === "run" || kind === "tool") {
    await INQUIRIES[kind](desk);
  } else if (planning || !desk.has(kind === "create" ? "Write" : "Edit")) {
    await study(desk);
    desk.steps.push("You cannot change files now. Say what would have to change.");
  } else {
    await CHANGES[kind](desk);
    await whileSentBack(desk, () => repair(desk));
    desk.report();
    return "done";
  }
  let ending = await answer(desk);
  await whileSentBack(desk, async () => {
    ending = await answer(desk);
  });
  return ending;
}

async function whileSentBack(desk: Desk, step: () => Promise<unknown>): Promise<void> {
  for (let returns = 0; await hasMoreToDo(desk.run, returns > 0); returns++) {
    if (returns === MOST_RETURNS)
      throw new Interruption("done", `This is still open:\n${desk.run.turn.thread.last("note")?.text}`);
    await step();
  }
}
