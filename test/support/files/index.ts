import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { testChat } from "../chat";

/** One character for each byte. */
export const bytes = (text: string) => Buffer.from(text, "latin1");
export const utf16le = (text: string) => Buffer.from(text, "utf16le");
export const utf16be = (text: string) => utf16le(text).swap16();

/** A chat with short ways to use the file tools. The suites beside this file run on it in both hosts. */
export function fileChat(options) {
  const chat = testChat(options);
  const look = (file_path, more = {}) => chat.call("Read", { file_path, ...more });
  const edit = (file_path, old_string, new_string, more = {}) =>
    chat.call("Edit", { file_path, old_string, new_string, ...more });
  return {
    ...chat,
    look,
    edit,
    write: (file_path, content) => chat.call("Write", { file_path, content }),
    grep: async (pattern, more = {}) => (await chat.call("Grep", { pattern, ...more })).text,
    glob: async (pattern, more = {}) => (await chat.call("Glob", { pattern, ...more })).text,
    async lookAndEdit(file, old, replacement, more = {}) {
      succeeded(await look(file));
      return edit(file, old, replacement, more);
    },
    holds(name, expected) {
      assert.equal(readFileSync(chat.path(name), "latin1"), Buffer.from(expected).toString("latin1"));
    },
  };
}

export function succeeded(result, pattern = /(?:)/) {
  assert.equal(result.status, "ok", result.text);
  assert.match(result.text, pattern);
}

export function refused(result, pattern) {
  assert.equal(result.status, "error", result.text);
  assert.match(result.text, pattern);
}
