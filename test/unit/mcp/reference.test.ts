import assert from "node:assert/strict";
import { textOf } from "../../../src/agent/events";
import { everything, everythingOver, filesystem } from "../../support/mcp";
import { closeServers, mcpChat } from "../../support/mcp/chat";
import { tempFolder } from "../../support/temp";
import { until } from "../../support/until";

for (const transport of ["stdio", "streamableHttp", "sse"] as const) {
  describe(`MCP with server-everything over ${transport}`, () => {
    let remote;
    let t;
    before(async () => {
      if (transport !== "stdio") remote = await everythingOver(transport);
      // Without a type, so that the old transport has to be found out.
      t = mcpChat({ all: remote ? { url: remote.url } : everything });
    });
    after(async () => {
      await closeServers();
      await remote?.close();
    });

    it("asks before a call, though the server calls the tool read-only", async () => {
      assert.equal((await t.call("mcp__all__echo", { message: "hé" })).text, "Echo: hé");
      assert.deepEqual(
        t.asked.map(({ detail }) => detail),
        ['mcp__all__echo {\n  "message": "hé"\n}'],
      );
    });

    it("passes on an image", async () => {
      const { content } = await t.call("mcp__all__get-tiny-image", {});
      assert.deepEqual(
        content.map((part) => part.mediaType ?? part.type),
        ["text", "image/png"],
      );
    });

    it("shows progress until Stop", async () => {
      const running = t.call("mcp__all__trigger-long-running-operation", { duration: 100, steps: 2000 });
      await until(() => t.ofType("tool_progress").some(({ output }) => output === "1 of 2000\n"));
      t.chat.stop();
      assert.equal((await running).status, "stopped");
    });

    it("gives the server's own words for wrong arguments", async () => {
      const { status, text } = await t.call("mcp__all__get-sum", { a: "x" });
      assert.equal(status, "error");
      assert.match(text, /expected number/);
    });

    it("offers resources as attachments", async () => {
      const resource = await until(async () =>
        (await t.servers.resources()).find(({ label }) => label === "all:features.md"),
      );
      assert.match(textOf((await resource.read()).content), /# Everything Server/);
    });

    it("offers prompts as commands", async () => {
      const prompt = await until(async () =>
        (await t.servers.prompts()).find(({ name }) => name === "mcp__all__args-prompt"),
      );
      assert.match(await prompt.expand('"New York" far north'), /New York, far north/);
      await assert.rejects(prompt.expand(""), /Write \/mcp__all__args-prompt <city> \[state\]/);
    });

    if (transport !== "stdio") {
      it("ends a call when the server dies, and connects again once it is back", async () => {
        const before = t.events.length;
        const running = t.call("mcp__all__trigger-long-running-operation", { duration: 100, steps: 2000 });
        await until(() => t.events.slice(before).some(({ type, output }) => type === "tool_progress" && output));
        await remote.close();
        assert.equal((await running).status, "error");
        assert.equal(t.state("all").status, "failed");
        remote = await everythingOver(transport, remote.port);
        assert.equal((await t.call("mcp__all__echo", { message: "back" })).text, "Echo: back");
      });
    }
  });
}

describe("MCP with server-filesystem", () => {
  let t;
  before(() => {
    const folder = tempFolder({ "shared/a.txt": "alpha", "private.txt": "beta" });
    t = mcpChat({ fs: filesystem("shared") }, { folder });
  });
  after(closeServers);

  it("reads and writes", async () => {
    assert.equal((await t.call("mcp__fs__read_text_file", { path: t.path("shared/a.txt") })).text, "alpha");
    await t.call("mcp__fs__write_file", { path: t.path("shared/b.txt"), content: "new" });
    assert.equal(t.read("shared/b.txt"), "new");
  });

  it("keeps to the folder that it was given", async () => {
    assert.match((await t.call("mcp__fs__read_text_file", { path: t.path("private.txt") })).text, /Access denied/);
  });

  it("calls nothing in plan mode, whatever the tool's hints say", async () => {
    t.chat.setMode("plan");
    assert.equal((await t.call("mcp__fs__read_text_file", { path: t.path("shared/a.txt") })).status, "denied");
  });
});
