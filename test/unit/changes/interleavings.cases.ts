import assert from "node:assert/strict";
import * as fs from "node:fs";
import fc from "fast-check";
import { closeRecords, testRecord, treeOf } from "../../support/changes";

const NAMES = ["a", "b"];

const small = fc.nat(12);
const name = fc.constantFrom("a", ...NAMES);
const choice = fc.constantFrom("merge", "merge", "overwrite");
const level = fc.constantFrom("hunk", "file", "all");
const splice = { name, at: small, remove: fc.nat(2), add: fc.nat(3) };
const step = (kind, weight, fields = {}) => ({ weight, arbitrary: fc.record({ kind: fc.constant(kind), ...fields }) });
const AGENT = [
  step("edit", 8, splice),
  step("shell", 2, {
    name,
    command: fc.constantFrom(
      "rm -f $f",
      "chmod 700 $f",
      "echo made >> $f",
      "tail -n +2 $f > t; mv t $f",
      "printf '\\0' >> $f",
    ),
  }),
  step("message", 3),
  step("keep", 2, { name, level, at: small }),
  step("undo", 4, {
    name,
    level: fc.oneof(level, fc.constantFrom("turn", "restore")),
    at: small,
    choice,
    back: fc.boolean(),
  }),
  step("redo", 2, { choice }),
  step("reload", 1),
];
const steps = (...kinds) => fc.array(fc.oneof(...kinds), { minLength: 8, maxLength: 24 });
const linesOf = (text = "") => text.match(/[^\n]*\n|[^\n]+/g) ?? [];
const usersLines = (text) => text?.match(/user \d+;/g) ?? [];

/** Plays steps on real files. `line` makes the text of a new line from its author and a number. */
async function play(record, script, line) {
  const messages = [record.message()];
  const typed = new Set(NAMES.flatMap((file) => usersLines(record.read(file))));
  let [count, conflicts] = [100, false];
  const spliced = ({ name, at, remove, add }, author) => {
    const lines = linesOf(record.read(name));
    const added = Array.from({ length: add }, () => line(author, count++));
    const removed = lines.splice(at % (lines.length + 1), remove, ...added);
    return { text: lines.join(""), added, removed };
  };
  const scopeOf = async ({ name, level, at }) => {
    if (level === "turn") return "last turn";
    if (level === "restore") return { since: messages[at % messages.length] };
    if (level === "all") return {};
    const review = await record.review(name);
    const hunk = level === "hunk" && review?.divisible ? review.hunks[at % review.hunks.length] : undefined;
    return { uri: await record.uri(name), hunk };
  };

  for (const next of script) {
    const before = treeOf(record.folder);
    if (next.kind === "edit") await record.edit(next.name, spliced(next, "agent").text);
    if (next.kind === "shell") await record.run(`f=${next.name}; ${next.command}; true`);
    if (next.kind === "message") messages.push(record.message());
    if (next.kind === "keep") await record.changes.keep(await scopeOf(next));
    if (next.kind === "type") {
      const { text, added, removed } = spliced(next, "user");
      record.save(next.name, text);
      for (const own of usersLines(added.join(""))) typed.add(own);
      for (const own of usersLines(removed.join(""))) typed.delete(own);
    }
    if (next.kind === "reload") {
      const listed = await record.listed();
      record.reload();
      assert.deepEqual(await record.listed(), listed);
    }
    if (next.kind === "redo") {
      const done = await record.redo(next.choice);
      conflicts ||= done?.preview.files.some((file) => file.conflict);
    }
    if (next.kind === "undo") {
      const { preview, copies } = await record.undo(await scopeOf(next), next.choice);
      conflicts ||= preview.files.some((file) => file.conflict);
      assert.deepEqual(preview.uncovered, []);
      const saved = next.choice === "overwrite" ? copies.map((copy) => fs.readFileSync(copy.path, "latin1")) : [];
      const left = Object.values(treeOf(record.folder)).concat(saved).join("");
      for (const own of usersLines(Object.values(before).join(""))) {
        assert.ok(left.includes(own) || !typed.has(own), `"${own}" is lost`);
      }
      if (next.back && preview.files.length > 0) {
        await record.redo();
        assert.deepEqual(treeOf(record.folder), before);
      }
    }
  }
  return { typed, conflicts };
}

const REVIEW_STEPS = steps(
  step("edit", 4, { at: small, count: fc.integer({ min: 1, max: 4 }) }),
  step("type", 4, { at: small }),
  step("alter", 3, { at: small }),
  step("keep", 3, { level, at: small }),
  step("undo", 4, { level: fc.oneof(level, fc.constant("turn")), at: small }),
  step("redo", 2),
  step("editor's undo", 3),
  step("message", 1),
  step("reload", 1),
);

/**
 * Reviews a file whose lines the agent rewrites in blocks, while the user types new lines and alters any. A line names its
 * original, as in "line 3 v0" and then "line 3 v7". After each step `check` gets the agent's lines that were kept.
 */
async function review(record, script, check) {
  const uri = await record.uri("a");
  const kept = new Set();
  /** The line that each of the agent's replaced. To keep a line is to keep the changes that led to it. */
  const replaced = new Map();
  /** The file before each undo that the editor can still take back. */
  let undone = [];
  const scopeOf = async ({ level, at }) => {
    const { hunks = [] } = (await record.review("a")) ?? {};
    const hunk = level === "hunk" ? hunks[at % hunks.length] : undefined;
    return { scope: level === "turn" ? "last turn" : { uri, hunk }, hunks: hunk ? [hunk] : hunks };
  };
  record.message();
  for (const [time, next] of script.entries()) {
    const text = record.read("a");
    const lines = linesOf(text);
    const at = next.at % lines.length;
    if (next.kind === "edit") {
      const chosen = (index) => index >= at && index < at + next.count;
      const edited = lines.map((line, index) => (chosen(index) ? line.replace(/v\d+/, `v${time + 1}`) : line));
      for (const [index, line] of edited.entries()) if (line !== lines[index]) replaced.set(line, lines[index]);
      await record.edit("a", edited.join(""));
    }
    if (next.kind === "type") record.save("a", lines.toSpliced(at, 0, `user ${time};\n`).join(""));
    if (next.kind === "alter") record.save("a", lines.with(at, lines[at].replace("\n", ` user ${time};\n`)).join(""));
    if (next.kind === "keep") {
      const { scope, hunks } = await scopeOf(next);
      await record.changes.keep(scope);
      for (let line of hunks.flatMap((hunk) => hunk.added)) for (; line; line = replaced.get(line)) kept.add(line);
    }
    if (next.kind === "undo") await record.undo((await scopeOf(next)).scope);
    if (next.kind === "redo") await record.redo();
    if (next.kind === "message") record.message();
    if (next.kind === "reload") record.reload();
    if (next.kind === "editor's undo") record.save("a", undone.pop() ?? text);
    else if (record.read("a") !== text) undone = next.kind === "undo" ? [...undone, text] : [];
    await check(kept, script.slice(0, time + 1));
  }
}

/** Declares the properties as tests. `runs` has the seed and the number of runs. */
export function checkInterleavings(runs) {
  const check = (script, test) => fc.assert(fc.asyncProperty(script, test).afterEach(closeRecords), runs);

  it("is undone to the exact bytes, however often lines repeat", () =>
    check(steps(...AGENT), async (script) => {
      const record = testRecord({ a: Buffer.from("}\n\ncaf\xe9\r\n}\n\n}\nend", "latin1") });
      const before = treeOf(record.folder);
      await play(record, script, (_, number) => ["}\n", "\n", "caf\xe9\r\n", "}\n", "x\n"][number % 5]);
      await record.undo({ since: 0 }, "overwrite");
      assert.deepEqual(treeOf(record.folder), before);
    }));

  it("leaves each original line present, or replaced by a change that was kept, exactly once", () =>
    check(REVIEW_STEPS, async (script) => {
      const originals = Array.from({ length: 6 }, (_, number) => `line ${number} v0\n`);
      const record = testRecord({ a: originals.join("") });
      const withoutVersions = (lines) => lines.flatMap((line) => line.match(/line \d+/) ?? []);
      await review(record, script, async (kept, done) => {
        const now = record.read("a");
        // What would be left if all that waits for review were undone.
        const settled = String((await (await record.review("a"))?.baseline()) ?? now);
        const typed = done.flatMap(({ kind }, time) => (kind === "type" || kind === "alter" ? `user ${time};` : []));
        assert.deepEqual(withoutVersions(linesOf(now)), withoutVersions(originals));
        // Where the user has altered a line of the agent's, the old one is still shown as removed, beside theirs.
        const altered = withoutVersions(linesOf(now).filter((line) => line.includes("user")));
        const unaltered = (lines) => withoutVersions(lines).filter((line) => !altered.includes(line));
        assert.deepEqual(unaltered(linesOf(settled)), unaltered(originals));
        assert.deepEqual(usersLines(now).sort(), typed.sort());
        for (const line of linesOf(settled)) {
          assert.ok(line.includes("user") || originals.includes(line) || kept.has(line), `nobody kept ${line}`);
        }
      });
    }));

  it("loses nothing that the user types in between", () =>
    check(steps(...AGENT, step("type", 7, splice)), async (script) => {
      const record = testRecord({ a: Array.from({ length: 12 }, (_, number) => `user ${number};\n`).join("") });
      const line = (author, number) => (number % 3 === 0 ? "}\n" : `${author} ${number};\n`);
      const { typed, conflicts } = await play(record, script, line);
      const { preview } = await record.undo({ since: 0 });
      if (conflicts || preview.files.some((file) => file.conflict)) return;
      const left = NAMES.map((file) => record.read(file) ?? "").join("");
      assert.deepEqual(new Set(usersLines(left)), typed);
      assert.doesNotMatch(left, /agent|made/);
    }));
}
