import assert from "node:assert/strict";
import fc from "fast-check";
import { recover } from "../../../src/providers/recovery";
import { bashTool } from "../../../src/tools/bash";
import { grepTool } from "../../../src/tools/grep";
import { TOOLS } from "../../support/provider";

const READ = '{"name":"Read","arguments":{"file_path":"a"}}';
const ofText = (text, stop = "done") => recover({ content: [{ type: "text", text }], stop }, TOOLS, true).content;
const ofCall = (name, json, stop = "done") =>
  recover({ content: [{ type: "tool_call", name, json }], stop }, [...TOOLS, bashTool, grepTool], true).content[0];

describe("recovery of a small model's calls", () => {
  const written = {
    JSON: READ,
    "JSON with a near-miss argument": '{"name":"Read","arguments":{"path":"a"}}',
    "fenced JSON": `\`\`\`json\n${READ}\n\`\`\`\n`,
    "a list": `[TOOL_CALLS][${READ}]`,
    parameters: '<|python_tag|>{"name": "read_file", "parameters": {"file_path": "a"}}',
    "a function object": '{"type":"function","function":{"name":"Read","arguments":"{\\"file_path\\":\\"a\\"}"}}',
    "a tag": `<tool_call>\n${READ}\n</tool_call>`,
    "a tag left open": `<tool_call>${READ}`,
    "loose JSON in a tag": "<tool_call>{name: 'Read', arguments: {file_path: 'a',}}</tool_call>",
    XML: "<tool_call>\n<function=Read>\n<parameter=file_path>\na\n</parameter>\n</function>\n</tool_call>",
    "XML around JSON": '<function=Read>{"file_path":"a"}</function>',
    "XML with keys and values": "<tool_call>Read\n<arg_key>file_path</arg_key>\n<arg_value>a</arg_value>\n</tool_call>",
  };
  for (const [form, text] of Object.entries(written)) {
    it(`finds a call written as ${form}`, () => {
      assert.deepEqual(
        ofText(text).map(({ name, input }) => [name, input]),
        [["Read", { file_path: "a" }]],
      );
    });
  }

  it("keeps the words and the thinking before tagged calls", () => {
    const content = ofText(
      `<think>Hm</think>I will read it.\n<tool_call>${READ}</tool_call>\n<tool_call>${READ}</tool_call>`,
    );
    assert.deepEqual(
      content.map((block) => block.text ?? block.name),
      ["Hm", "I will read it.", "Read", "Read"],
    );
    assert.notEqual(content[2].id, content[3].id);
  });

  const prose = {
    "JSON inside a sentence": `You can send ${READ} to read.`,
    "JSON after words": `Send this:\n${READ}`,
    "a fenced block after words": `Send this:\n\`\`\`json\n${READ}\n\`\`\``,
    "JSON before words": `${READ}\nThat is how it looks.`,
    "a tag inside a sentence": `Write <tool_call>${READ}</tool_call>`,
    "a tag before more words": `Here:\n<tool_call>${READ}</tool_call>\nThat is how it looks.`,
    "a tag in a code block": `Here:\n\`\`\`\n<tool_call>${READ}</tool_call>\n\`\`\``,
    "a tag announced as an example": `For example:\n<tool_call>${READ}</tool_call>`,
    "a tool that does not exist": '{"name":"Launch","arguments":{}}',
    "a tool's definition": '{"name":"Read","description":"Reads","parameters":{}}',
    "JSON that is no call": '{"name":"Read"}',
    "cut-off JSON": '{"name":"Write","arguments":{"file_path":"a","content":"f() { }}',
    "cut-off XML": "<function=Write><parameter=file_path>a</parameter><parameter=content>half",
  };
  for (const [form, text] of Object.entries(prose)) {
    it(`leaves as text ${form}`, () => assert.deepEqual(ofText(text), [{ type: "text", text }]));
  }

  it("finds nothing in a reply that hit the output limit, or in thinking", () => {
    assert.deepEqual(ofText(READ, "max_tokens"), [{ type: "text", text: READ }]);
    assert.deepEqual(
      ofText(`<think>\n<tool_call>${READ}</tool_call>`).map(({ type }) => type),
      ["thinking"],
    );
  });

  it("mends slips of syntax without changing the content", () => {
    const mended = {
      '{"file_path":"a","content":"x",}': "x",
      "{'file_path':'a','content':'x'}": "x",
      '{file_path:"a" content:"one\n\ttwo"}': "one\n\ttwo",
      '{"file_path":"a","content":"/\\d+\\.\\\\/ C:\\users"}': "/\\d+\\.\\/ C:\\users",
      '"{\\"file_path\\":\\"a\\",\\"content\\":\\"x\\"}"': "x",
    };
    for (const [json, content] of Object.entries(mended))
      assert.deepEqual(ofCall("Write", json).input, { file_path: "a", content });
  });

  it("never completes arguments, wherever they are cut and whatever the server calls the end", () => {
    const content = fc.string({ unit: fc.constantFrom("{", "}", "]", '"', "'", "\\", ",", "a", "\n") });
    const property = fc.property(content, fc.nat(), fc.constantFrom("done", "max_tokens"), (text, at, stop) => {
      const json = JSON.stringify({ file_path: "a", content: text, more: { list: [text] } });
      assert.ok(ofCall("Write", json.slice(0, 1 + (at % (json.length - 1))), stop).invalid);
    });
    fc.assert(property, { numRuns: 2000 });
    assert.ok(ofCall("Glob", "", "max_tokens").invalid);
    assert.ok(ofCall("Glob", "[1]").invalid);
  });

  it("corrects near-miss names and types", () => {
    for (const name of ["read", "read_file", "functions.Read", "Read<|channel|>commentary"]) {
      const { name: found, input } = ofCall(name, '{"filePath":"7","limit":"10"}');
      assert.deepEqual([found, input], ["Read", { file_path: "7", limit: 10 }]);
    }
    assert.deepEqual(ofCall("Read", '{"path":"a","limit":null}').input, { file_path: "a" });
    assert.deepEqual(ofCall("shell", '{"cmd":"ls","workdir":"web"}').input, { command: "ls", cwd: "web" });
    assert.deepEqual(ofCall("Grep", '{"include":"*.ts","ignore_case":true}').input, { glob: "*.ts", "-i": true });
  });

  it("guesses nothing where the right name is there too", () => {
    assert.deepEqual(ofCall("Read", '{"path":"b","file_path":"a"}').input, { path: "b", file_path: "a" });
    assert.deepEqual(ofCall("Read", '{"path":"a","file":"b"}').input, { file_path: "a", file: "b" });
  });

  it("gives an unknown tool a name that can be sent back", () => {
    assert.deepEqual([ofCall("do it!", "{}").name, ofCall("", "{}").name], ["do_it_", "unnamed"]);
  });
});
