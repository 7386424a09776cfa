// Requests for new or changed code. The model writes a plain code block, which is what it was trained on.
import { posix } from "node:path";
import * as z from "zod";
import { textOf } from "../../agent/events";
import { clip } from "../../util";
import { newSyntaxError } from "../../workspace/syntax";
import { COMMENT } from "./blocks";
import { type Desk, Interruption, MOST_FILES } from "./desk";
import { importedBy, isTest, likeliest, listing, namedIn, newPathsIn } from "./find";
import { fenced, type View } from "./prompt";
import { termsOf } from "./relevance";
import { renamedIn, renameEverywhere } from "./rename";
import { codeIn, merge, replacement } from "./rewrite";

const MOST_TRIES = 3;
const MOST_OFFERED = 16;
/** The same question again would get the same answer. */
const WARMER_EACH_TRY = 0.3;

export async function create(desk: Desk): Promise<void> {
  const question = `${listing(desk.paths)}\nWhat is the relative path of the new file?`;
  const { path } = await desk.choose(question, { path: z.string().min(1) });
  if (desk.paths.includes(path) || (desk.named.length > 0 && !desk.message.text.includes(path))) return edit(desk);
  await writeFile(desk, path);
  await desk.test();
}

/** A file of the same kind from the same folder shows the model how things are done here. */
async function writeFile(desk: Desk, file_path: string): Promise<void> {
  if (/^[/~]|\.\./.test(file_path) && !desk.message.text.includes(file_path)) {
    throw new Interruption("done", "Say where in the project the new file should go.");
  }
  const { dir, ext } = posix.parse(file_path);
  const siblings = desk.paths.filter((other) => ext && posix.parse(other).dir === dir && other.endsWith(ext));
  await desk.show(desk.named.length > 0 ? desk.named : siblings.slice(-1));
  const order = `Write the new file ${file_path}. Reply with only its content, in one code block.`;
  const code = await writeCode(desk, order, { path: file_path, lines: [] }, 0);
  if (!code) throw new Interruption("done", `The model wrote no complete text for ${file_path}.`);
  await desk.call([{ name: "Write", input: { file_path, content: `${code.join("\n")}\n` } }]);
}

export async function edit(desk: Desk, removing = false): Promise<void> {
  const failure = await desk.test();
  if (failure) return fixTest(desk, failure);
  await desk.showRelevant();
  const targets = await chooseFiles(desk);
  if (targets.length === 0) throw new Interruption("done", "Name the file that should change.");
  for (const path of targets) {
    // With the others in view, the model writes them all into this one.
    for (const other of targets) if (other !== path) desk.files.delete(other);
    if (desk.paths.includes(path)) await editFile(desk, path, removing, targets.length > 1 ? 2 : MOST_TRIES);
    else await writeFile(desk, path);
  }
  const broken = await desk.test();
  if (broken) await fixTest(desk, broken);
}

/** After the editor has reported new errors, or a hook has objected. */
export async function repair(desk: Desk): Promise<void> {
  const note = desk.run.turn.thread.last("note")?.text ?? "";
  desk.attendTo(termsOf(note));
  await desk.show(namedIn(note, desk.paths));
  const view = await pick(desk, desk.views());
  if (view) await rewrite(desk, view, 1);
}

/** The search may have missed, and the file that a request names is not always the one to change. */
async function chooseFiles(desk: Desk): Promise<string[]> {
  const fresh = newPathsIn(desk.message.text, desk.paths);
  const options = [...new Set([...desk.files.keys(), ...fresh, ...desk.paths])].slice(0, MOST_OFFERED);
  if (options.length < 2) return options;
  const question = `The files: ${options.join(", ")}\nWhich`;
  const file = z.enum(options);
  if (desk.named.length + fresh.length < 2) {
    return [(await desk.choose(`${question} file must be written or changed?`, { file })).file];
  }
  const files = z.array(file).min(1).max(MOST_FILES);
  return [...new Set((await desk.choose(`${question} files must be written or changed?`, { files })).files)];
}

async function editFile(desk: Desk, path: string, removing: boolean, mostTries: number): Promise<void> {
  await desk.show([path]);
  for (let tries = 0; tries < mostTries; tries++) {
    const views = desk.views().filter((view) => view.path === path);
    const view = await pick(desk, views);
    if (!view || (await rewrite(desk, view, tries, removing))) return;
  }
}

/** Shows the failing test and what it imports, then tries changes to the latter until the test passes. */
async function fixTest(desk: Desk, output: string): Promise<void> {
  desk.attendTo(termsOf(output));
  const traced = [...new Set([...desk.named, ...namedIn(output, desk.paths)])].slice(0, 2);
  await desk.show(traced);
  const imported = traced.flatMap((path) => importedBy(desk.files.get(path) ?? "", desk.paths));
  const suspects = imported.length > 0 ? imported : desk.paths;
  await desk.show(suspects.length > 2 ? await likeliest(desk.run, suspects, desk.terms) : suspects);
  // A test passes soonest if the test is changed.
  const isCheck = (path: string): boolean => isTest(path) || /\bassert/.test(desk.files.get(path) ?? "");
  for (let tries = 0, last = output; tries < MOST_TRIES; tries++) {
    const code = desk.views().filter(({ path }) => !isCheck(path));
    const view = await pick(desk, code.length > 0 ? code : desk.views().filter(({ path }) => !isTest(path)));
    if (!view) return;
    const before = desk.files.get(view.path) ?? "";
    if (!(await rewrite(desk, view, tries, false, true))) continue;
    const failure = await desk.test();
    if (!failure) return;
    if (gistOf(failure) === gistOf(last)) await apply(desk, view.path, before);
    last = failure;
  }
}

/** Without what differs from run to run: times, line numbers and the notes in brackets that Bash adds. */
function gistOf(output: string): string {
  return output.replace(/\d+\.\d+|(?<=line |:)\d+|^\[.*\]$\n?/gm, "").trim();
}

async function pick(desk: Desk, views: View[]): Promise<View | undefined> {
  if (views.length < 2) return views[0];
  const titles = views.map(({ title }) => title);
  const { file } = await desk.choose(`Which of these has the code that must change: ${titles.join(", ")}?`, {
    file: z.enum(titles),
  });
  return views.find(({ title }) => title === file);
}

/** False if nothing was changed. */
async function rewrite(desk: Desk, view: View, tries: number, removing = false, explain = tries > 0): Promise<boolean> {
  const { path, lines, start, end, title } = view;
  const before = desk.files.get(path) ?? "";
  const lead = explain ? "First say in one sentence what is wrong in it. Then reply" : "Reply";
  const order = `Edit ${title} to do what the request asks, and change nothing else. ${lead} with the updated code in one code block.`;
  const code = await writeCode(desk, order, view, tries);
  if (!code) return false;
  const renamed = renamedIn(lines, code, desk.message.text);
  if (renamed) return renameEverywhere(desk, ...renamed);
  const merged = merge(lines, code, (name) => removing && desk.message.text.includes(name));
  const after = before
    .split("\n")
    .toSpliced(start, end - start, ...merged)
    .join("\n");
  const error = await newSyntaxError(desk.run.turn.workspace, path, before, after);
  if (error) desk.steps.push(`Your last code for ${path} was not used, since it has a syntax error: ${error}`);
  return !error && apply(desk, path, after, before);
}

/** Made against the text that the model saw, the Edit keeps what the user has typed since, or fails. */
async function apply(
  desk: Desk,
  file_path: string,
  after: string,
  before = desk.files.get(file_path) ?? "",
): Promise<boolean> {
  if (after === before) return false;
  const [result] = await desk.call([{ name: "Edit", input: { file_path, ...replacement(before, after) } }]);
  if (result) desk.steps.push(clip(`${textOf(result.content)}\n${result.diff ?? ""}`.replace(/^[ @].*\n/gm, ""), 600));
  return result?.status === "ok";
}

async function writeCode(
  desk: Desk,
  order: string,
  old: Pick<View, "path" | "lines">,
  tries: number,
): Promise<string[] | undefined> {
  const nested = /\.(md|mdx|markdown)$/i.test(old.path);
  const fresh = old.lines.length === 0;
  desk.run.turn.thread.show({ type: "call_delta", name: fresh ? "Write" : "Edit" });
  const reply = await desk.ask(order, {
    maxTokens: fresh ? 1500 : Math.ceil(fenced(old).length / 2) + 500,
    // What follows the code is of no use, and takes as long to write.
    stop: nested ? undefined : "\n```\n\n",
    temperature: tries * WARMER_EACH_TRY,
  });
  const code = reply.stop === "done" ? codeIn(textOf(reply.content), nested) : undefined;
  // Models like to head their code with the file's name.
  const [first = ""] = code ?? [];
  return COMMENT.test(first) && first.includes(old.path) && !old.lines.includes(first) ? code?.slice(1) : code;
}
