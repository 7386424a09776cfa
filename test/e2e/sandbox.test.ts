import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { startEditor } from "../support/editor";
import { call, modelServer } from "../support/model-server";
import { freePort } from "../support/serve";
import { until } from "../support/until";

describe("the sandbox in the editor", () => {
  it("runs commands unasked in Auto, asks for a port, and offers a command's server to the browser", async function () {
    if (process.platform !== "linux") this.skip();
    const database = createServer((_request, response) => response.end("rows")).listen(0, "127.0.0.1");
    await once(database, "listening");
    const port = await freePort();
    const files = {
      ".env": "KEY=hush",
      "serve.js": `require("http").createServer((_, r) => r.end("page")).listen(${port});`,
      "test.js": `try { require("fs").readFileSync(".env") } catch (error) { console.log(error.code) }
        const path = "http://localhost:${database.address().port}/";
        require("http").get(process.env.HTTP_PROXY, { path }, (reply) => reply.pipe(process.stdout));`,
    };
    const model = await modelServer();
    const editor = await startEditor({ files, env: model.env, settings: { "askAgent.permissionMode": "auto" } });
    try {
      const serve = call("Bash", { command: "node serve.js", run_in_background: true });
      model.script(serve, call("Bash", { command: "node test.js" }), "All done.");
      await editor.send("Try it.");
      await editor.page.getByText(`Ask Agent to connect to localhost:${database.address().port}`).waitFor();
      await editor.screenshot("sandbox-port");
      await editor.answer("Allow");
      await editor.chat.getByText("All done.").waitFor();
      assert.match(JSON.stringify(model.requests.at(-1)), /EACCES\\nrows/);
      assert.equal(await until(async () => (await fetch(`http://127.0.0.1:${port}`)).text()), "page");
    } finally {
      database.close();
      await editor.close();
      await model.close();
    }
  });
});
