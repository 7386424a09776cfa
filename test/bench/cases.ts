// The wide benchmark's work, each at a usual size and at ten times that.
import assert from "node:assert/strict";
import type { Editor } from "../support/editor";
import { oddServer } from "../support/mcp";
import { call, type ModelServer, type Reply } from "../support/model-server";
import { FORMATS } from "../support/provider";
import { tempFolder } from "../support/temp";
import { until } from "../support/until";
import { fileName, markdown, range, repository } from "./measure";
import { idle, watchFor } from "./page";
import { chatMaker } from "./stored";

export interface Work {
  folder?: string;
  provider?: string;
  mcpServers?: object;
  /** One turn, which every front can run. */
  replies?: Reply[];
  /** The deltas of its last reply. */
  answer?: string[];
  /** What its last tool result must say, so that a quick failure is not taken for speed. */
  expect?: RegExp;
  /** Or something that only the panel can do. It sets the scene, and gives the part that is timed. */
  inPanel?(editor: Editor, model: ModelServer): Promise<() => Promise<unknown>>;
}

export interface Case {
  name: string;
  unit: string;
  /** The usual size. */
  size: number;
  work(size: number): Work;
}

const repositories = new Map<number, string>();
function files(count: number): string {
  if (!repositories.has(count)) repositories.set(count, repository(count, 5));
  return repositories.get(count);
}

const megabytes = (size) =>
  `${`${"A line of a big file. ".repeat(4).padEnd(99, ".")}\n`.repeat(size * 10_000)}needle\n`;
const lines = (count, word) => range(count).map((line) => `export const value${line} = "${word}";\n`);

function rewrite(count: number): Work {
  return {
    folder: tempFolder({ "a.txt": lines(count, "old").join("") }),
    replies: [
      call("Read", { file_path: "a.txt" }),
      call("Edit", { file_path: "a.txt", old_string: '"old"', new_string: '"new"', replace_all: true }),
    ],
    expect: /a\.txt/,
  };
}

function longReply(kilobytes: number): string[] {
  const text = range(kilobytes * 10)
    .map(markdown)
    .join("\n");
  return text.slice(0, text.lastIndexOf("##", kilobytes * 1000)).match(/.{1,16}/gs);
}

async function undoOf(editor: Editor, model: ModelServer, replies: Reply[], restored: () => boolean) {
  model.script(...replies, "Changed.");
  await editor.send("Change it.");
  await editor.chat.getByText("Changed.").first().waitFor({ timeout: 120_000 });
  await idle(editor);
  assert.ok(!restored());
  return async () => {
    const undone = editor.execute("askAgent.undoLastTurn");
    await editor.answer("Undo");
    await until(restored, 120_000);
    await undone;
  };
}

const inRepository = (name, replies, expect): Case => ({
  name,
  unit: "files",
  size: 10_000,
  work: (size) => ({ folder: files(size), replies, expect }),
});

export const CASES: Case[] = [
  inRepository("Glob", [call("Glob", { pattern: "**/file77*.txt" })], /file77/),
  inRepository("Grep", [call("Grep", { pattern: "needle7777;" })], /file7777\.txt/),
  inRepository("A command that writes a file", [call("Bash", { command: "date > new.txt; echo ok" })], /ok/),
  {
    name: "@-search",
    unit: "files",
    size: 10_000,
    work: (size) => ({
      folder: files(size),
      inPanel: async (editor) => async () => {
        const seen = await watchFor(editor, ["file7777.txt"]);
        await editor.composer.pressSequentially("@file7777");
        await seen();
      },
    }),
  },
  {
    name: "Read, Grep and Edit a file",
    unit: "MB",
    size: 5,
    work: (size) => ({
      folder: tempFolder({ "big.txt": megabytes(size) }),
      replies: [
        call("Read", { file_path: "big.txt", offset: size * 10_000 }),
        call("Edit", { file_path: "big.txt", old_string: "needle", new_string: "thread" }),
        call("Grep", { pattern: "thread", path: "big.txt" }),
      ],
      expect: /thread/,
    }),
  },
  {
    name: "Command output",
    unit: "MB",
    size: 10,
    work: (size) => ({
      replies: [
        call("Bash", { command: `yes 'A line of output from a long build' | head -c ${size}000000; echo END` }),
      ],
      expect: /END/,
    }),
  },
  { name: "A diff", unit: "lines", size: 500, work: rewrite },
  {
    name: "Undo a diff",
    unit: "lines",
    size: 500,
    work(size) {
      const { folder, replies } = rewrite(size);
      const inPanel = (editor, model) => undoOf(editor, model, replies, () => !editor.read("a.txt").includes("new"));
      return { folder, inPanel };
    },
  },
  {
    name: "Undo a command",
    unit: "files",
    size: 100,
    work(size) {
      const replies = [call("Bash", { command: 'for file in dir*/*; do echo new >> "$file"; done' })];
      const restored = (editor) => range(size).every((index) => !editor.read(fileName(index)).includes("new"));
      const inPanel = (editor, model) => undoOf(editor, model, replies, () => restored(editor));
      return { folder: repository(size, 60), inPanel };
    },
  },
  ...Object.entries(FORMATS).map(([format, provider]) => ({
    name: `A streamed reply, ${format} format`,
    unit: "KB",
    size: 10,
    work: (size) => ({ provider, replies: [], answer: longReply(size) }),
  })),
  {
    name: "List and search the history",
    unit: "chats",
    size: 100,
    work: (size) => ({
      async inPanel(editor, model) {
        const store = await chatMaker(editor, model);
        for (const index of range(size)) store(`Chat ${index}`, 50);
        return async () => {
          await editor.execute("askAgent.showHistory");
          await editor.quickInput.locator(".quick-input-box input").fill("End of Chat 0.");
          await editor.quickInput.getByText("End of Chat 0.").first().waitFor({ timeout: 120_000 });
        };
      },
    }),
  },
  {
    name: "Start a server and call a tool",
    unit: "MCP tools",
    size: 20,
    work(size) {
      const tools = range(size).map((index) => ({
        name: `tool${index}`,
        description: `Looks up record number ${index}, and gives all that is known of it.`,
        inputSchema: { type: "object", properties: { text: { type: "string" } } },
      }));
      const name = "mcp__many__tool7";
      const reply = ({ tools }) => (tools.includes(name) ? call(name, {}) : call("McpCall", { name, arguments: {} }));
      return { mcpServers: { many: oddServer({ tools }) }, replies: [reply], expect: /./ };
    },
  },
];
