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
