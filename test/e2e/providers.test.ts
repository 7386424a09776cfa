import assert from "node:assert/strict";
import { join } from "node:path";
import { chatGptServer } from "../support/chatgpt";
import { startEditor } from "../support/editor";
import { hold, modelServer } from "../support/model-server";
import { certificateFor, proxyTo } from "../support/network";
import { tempFolder } from "../support/temp";
import { until } from "../support/until";

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";
/** The editor never uses a proxy for 127.0.0.1, and macOS has no other loopback address. */
const FAR = process.platform === "linux" ? "127.0.0.2" : undefined;

describe("setting up a provider in the editor", () => {
  let editor;
  let ollama, keyed, other, secure, untrusted, exempt, proxy, plan, gateway;

  before(async () => {
    const trusted = certificateFor(FAR ?? "127.0.0.1");
    [ollama, keyed, other, secure, untrusted, exempt] = await Promise.all([
      modelServer({ key: false, model: "tiny:1b" }),
      modelServer({ model: "team-model" }),
      modelServer({ key: false }),
      modelServer({ key: false, host: FAR, tls: trusted }),
      modelServer({ key: false, host: FAR, tls: certificateFor(FAR ?? "127.0.0.1") }),
      modelServer({ key: false, host: FAR && "127.0.0.3" }),
    ]);
    gateway = await modelServer({ key: "made-up-token" });
    plan = await chatGptServer();
    proxy = await proxyTo(secure.url, untrusted.url, exempt.url);
    const elsewhere = {
      "askAgent.provider": "openai-compatible",
      "askAgent.baseUrl": other.url,
      "askAgent.model": "m",
    };
    editor = await startEditor({
      files: {
        "a.txt": "first line\n",
        "dot.png": Buffer.from(PIXEL, "base64"),
        ".vscode/settings.json": JSON.stringify(elsewhere),
      },
      // With this, SSL_CERT_FILE stands in for the system's store.
      settings: { "http.systemCertificatesNode": true },
      extensions: [join(__dirname, "../support/model-extension")],
      env: {
        ...plan.env,
        ASK_AGENT_LOCAL_SERVERS: `ollama=${ollama.url}`,
        SSL_CERT_FILE: trusted.file,
        SSL_CERT_DIR: tempFolder(),
        NO_PROXY: "127.0.0.3",
      },
    });
  });
  after(async () => {
    await editor?.close();
    proxy?.close();
    await Promise.all(
      [ollama, keyed, other, secure, untrusted, exempt, plan, gateway].map((server) => server?.close()),
    );
  });

  const shows = (text) => editor.chat.getByText(text).last().waitFor();
  const asks = (title) => editor.quickInput.getByText(title).first().waitFor();
  const usesModel = (name) => editor.chat.getByTitle("Select Model").filter({ hasText: name }).waitFor();
  const settings = (...names) =>
    editor.evaluate(
      (vscode, names) => names.map((name) => vscode.workspace.getConfiguration("askAgent").get(name)),
      names,
    );
  const use = (server) =>
    editor.setSettings({
      "askAgent.baseUrl": server.url,
      "askAgent.provider": "anthropic",
      "askAgent.model": server.model,
    });
  async function search(label) {
    await editor.quickInput.locator(".quick-input-box input").fill(label);
    await editor.pick(label);
  }
  async function chooseProvider(label) {
    await editor.runCommand("Ask Agent: Select Model");
    await editor.pick("Another provider…");
    await asks("Amazon Bedrock");
    await search(label);
  }
  async function says(server, reply) {
    server.script(reply);
    await editor.send("Hello");
    await shows(reply);
  }

  it("offers what it finds, and chats after one click", async () => {
    await editor.chat.getByRole("button", { name: /Scripted One/ }).waitFor();
    await editor.setSidebarWidth(300);
    await editor.screenshot("providers-offers", "sidebar");
    await editor.chat.getByRole("button", { name: /tiny:1b/ }).click();
    await editor.chat.getByTitle(/Ollama at 127\.0\.0\.1:\d+: your choice/).waitFor();
    await says(ollama, "From Ollama.");
    assert.deepEqual(await settings("provider", "baseUrl", "model"), ["ollama", ollama.url, "tiny:1b"]);
  });

  it("offers the efforts that the model has", async () => {
    await editor.runCommand("Ask Agent: Select Effort");
    await editor.pick("high");
    await until(async () => (await settings("effort"))[0] === "high");
    await says(ollama, "With effort.");
    assert.equal(ollama.last.body.think, "high");
  });

  it("downloads an Ollama model with a progress bar, and then uses it", async () => {
    const gate = hold();
    ollama.routes["/api/pull"] = async (response, { model }) => {
      if (model !== "small:3b") return response.end('{"error":"pull model manifest: file does not exist"}\n');
      response.write('{"status":"pulling manifest"}\n{"status":"pulling","total":2000000000,"completed":800000000}\n');
      await gate;
      response.end('{"status":"success"}\n');
    };
    const toast = (text) => editor.page.locator(".notification-toast", { hasText: text }).waitFor();
    for (const [name, message] of [
      ["misspelt", "file does not exist"],
      ["small:3b", "40% of 2.0 GB"],
    ]) {
      await editor.runCommand("Ask Agent: Download an Ollama Model");
      await asks("Download to Ollama");
      await editor.input(name);
      await toast(message);
    }
    await editor.screenshot("providers-pull");
    gate.release();
    await usesModel("small:3b");
    await editor.execute("notifications.clearAll");
  });

  it("checks a key, lists the server's models, and goes on in the same chat", async () => {
    await editor.runCommand("Ask Agent: Set API Key");
    await asks("Whose API key");
    await search("OpenAI-compatible server");
    await asks("Address of");
    await editor.input(keyed.url);
    await asks("API key for");
    await editor.input("wrong-key");
    await asks("did not accept the API key");
    await editor.screenshot("providers-wrong-key");
    await editor.input(keyed.key);
    await editor.pick("team-model");
    await usesModel("team-model");
    await says(keyed, "With a key.");
    assert.equal(keyed.last.messages[1].text, "From Ollama.");
    assert.deepEqual(await settings("provider", "baseUrl"), ["openai-compatible", keyed.url]);
  });

  it("takes no address from a workspace, and gives a stored key to no other address", async () => {
    assert.deepEqual(other.seen, []);
    await editor.setSettings({ "askAgent.baseUrl": other.url });
    await says(other, "Without a key.");
    assert.ok(!JSON.stringify(other.seen).includes(keyed.key));
  });

  it("uses a model of another extension: text, tools, a failure and Stop", async () => {
    const scripted = (steps = []) =>
      editor.evaluate((vscode, steps) => {
        const state = vscode.extensions.getExtension("test.scripted-models").exports;
        state.script.push(...steps);
        return state;
      }, steps);
    await chooseProvider("VS Code");
    await editor.pick("Scripted One");
    await editor.chat.getByTitle("VS Code: your choice").waitFor();
    const steps = [{ call: ["c1", "Read", { file_path: "a.txt" }] }, { text: "It has one line." }];
    await scripted([...steps, { error: "The monthly allowance is used up" }, { text: "Still writing", hang: true }]);
    await editor.send("Read a.txt");
    await shows("It has one line.");
    const { parts, tools } = (await scripted()).requests[1];
    assert.ok(tools.includes("Read"));
    assert.equal(parts.at(-2), "call c1 Read");
    assert.match(parts.at(-1), /^result c1 .*first line/s);

    await editor.send("More");
    await shows(/VS Code refused the request: The monthly allowance is used up/);
    await editor.send("Once more");
    await shows("Still writing");
    await editor.execute("askAgent.stop");
    await shows(/^Stopped/);

    const limited = { error: "Slow down", name: "ChatRateLimited" };
    const read = { call: ["c2", "Read", { file_path: "dot.png" }] };
    await scripted([limited, read, { error: "Message exceeds token limit." }, { text: "Notes" }, { text: "A dot." }]);
    await editor.send("Look at dot.png");
    await shows("A dot.");
    const [tooLong, , shorter] = (await scripted()).requests.slice(-3).map(({ parts }) => parts.join());
    assert.match(tooLong, /result c2 .*image\/png/s);
    assert.match(shorter, /summary of the chat so far/);
  });

  it("takes a cloud's address and a command for its token, which stays with that server", async () => {
    const apiKeyCommand = `echo ${gateway.key}`;
    await editor.runCommand("Ask Agent: Select Model");
    await editor.pick("Another provider…");
    await asks("Amazon Bedrock");
    await editor.screenshot("providers-list");
    await editor.pick("Microsoft Foundry");
    await asks("Address of Microsoft Foundry");
    await editor.input(`${gateway.url}/v1`);
    await editor.pick("Get a token from a command…");
    await asks("Token command for");
    await editor.input(apiKeyCommand);
    await editor.pick("claude-opus-5-6");
    await usesModel("claude-opus-5-6");
    await says(gateway, "With a token.");
    assert.equal(gateway.last.headers.authorization, `Bearer ${gateway.key}`);
    assert.deepEqual(await settings("provider", "apiKeyCommand"), ["foundry", apiKeyCommand]);

    await chooseProvider("Responses-compatible server");
    await asks("Address of Responses");
    await editor.input(other.url);
    await editor.pick(other.model);
    await editor.chat.getByTitle(/OpenAI at 127/).waitFor();
    await says(other, "In another format.");
    assert.deepEqual([other.last.format, ...(await settings("apiKeyCommand"))], ["responses", ""]);
    assert.ok(!JSON.stringify(other.seen).includes(gateway.key));
  });

  it("signs in with ChatGPT in the browser, chats on the plan, and signs out", async () => {
    // code-server rewrites the address of a loopback page that it opens, so the user follows the link in the box.
    await editor.page.context().route(/\/api\/accounts\/authorize/, (route) => route.abort());
    await chooseProvider("Continue with ChatGPT");
    await asks("Sign in at this address");
    await editor.screenshot("providers-chatgpt-link");
    await fetch(await editor.quickInput.locator(".quick-input-box input").inputValue());
    await editor.page.bringToFront();
    await editor.dialog.waitFor();
    await editor.screenshot("providers-chatgpt");
    assert.match(await editor.answer("Got it"), /using your ChatGPT plan/);
    await editor.pick("GPT-6.2 Sol");
    await editor.chat.getByTitle("ChatGPT plan: your choice").waitFor();
    await says(plan.model, "On the plan.");
    await editor.runCommand("Ask Agent: Select Model");
    await editor.pick("ChatGPT account and usage…");
    await asks("first@example.com");
    await editor.screenshot("providers-chatgpt-accounts");
    await editor.pick("Sign out");
    await until(() => plan.refreshes.size === 0);
    await editor.send("Hello");
    await shows(/not signed in to ChatGPT/);
    assert.deepEqual(plan.model.rejected, []);
  });

  it("goes through the editor's proxy, with its certificates and NO_PROXY, and keeps its own timeout", async function () {
    if (!FAR) this.skip();
    await editor.setSettings({ "http.proxy": proxy.url, "askAgent.timeout": 1 });
    await use(secure);
    await says(secure, "Through the proxy.");
    assert.deepEqual([...new Set(proxy.tunnels)], [secure.url]);

    // This format has no timer but the one on the connection.
    await editor.setSettings({ "askAgent.provider": "ollama" });
    secure.script({ before: hold() }, "After a wait.");
    await editor.send("Hello");
    await shows(/did not answer in time/);
    await shows("After a wait.");

    await editor.setSettings({ "askAgent.timeout": undefined });
    await use(untrusted);
    await editor.send("Hello");
    await shows(/is not trusted \(DEPTH_ZERO_SELF_SIGNED_CERT/);
    await editor.screenshot("providers-untrusted", "sidebar");
    await use(exempt);
    await says(exempt, "Past the proxy.");
    assert.ok(!proxy.tunnels.includes(exempt.url));
  });
});
