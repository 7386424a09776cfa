import assert from "node:assert/strict";
import { cpSync, existsSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { ROOT } from "../../../scripts/project";
import { everything, oddServer, pidsIn } from "../../support/mcp";
import { call, hold, modelServer } from "../../support/model-server";
import { FROM_SOURCE, startProgram } from "../../support/program";
import { tempFolder, writeFiles } from "../../support/temp";
import { until } from "../../support/until";

const MAIN = [...FROM_SOURCE, join(ROOT, "src/cli/main.ts")];
const HOSTILE = "a\u001b]52;c;eA==\u0007b\u009b2Jc\rd ⚠️";
// biome-ignore lint/suspicious/noControlCharactersInRegex: these are what must not reach a terminal
const CONTROLS = /[\u0007\u001b\u009b\r]/;
const write = (name) => call("Write", { file_path: name, content: "made\n" });

describe("the terminal front", () => {
  let model;
  let cwd;
  let state;
  beforeEach(async () => {
    model = await modelServer();
    cwd = tempFolder();
    state = tempFolder();
  });
  afterEach(async () => {
    await model.close();
    assert.deepEqual(model.rejected, []);
  });
  const env = () => ({ ...model.env, XDG_STATE_HOME: state, LOCALAPPDATA: state });
  const start = (args, options = {}) =>
    startProgram(process.execPath, [...MAIN, ...args], { cwd, env: env(), ...options });
  const print = (...args) => start(["-p", ...args], { input: "" }).ended;
  const read = (name) => readFileSync(join(cwd, name), "utf8");
  const exists = (name) => existsSync(join(cwd, name));

  it("-p takes piped input and a key from a file, prints only the answer, and lets no escape through", async () => {
    const lines = Object.entries({ ...model.env, OTHER_SECRET: "made-up" }).map((pair) => pair.join("="));
    writeFiles(cwd, { "keys.env": lines.join("\n") });
    const bash = call("Bash", { command: "env" });
    model.script({ text: "First", ...bash }, write("a.txt"), call("Read", { file_path: HOSTILE }), HOSTILE);
    const args = ["-p", "Explain", "--env-file", "keys.env", "--allow", "Bash"];
    const { code, stdout, stderr } = await start(args, { env: {}, input: "the log" }).ended;
    assert.equal(code, 0);
    assert.match(model.requests[0].text, /^Explain\n\nthe log/);
    assert.match(model.requests[1].results[0].text, /PATH=/);
    assert.doesNotMatch(model.requests[1].results[0].text, /made-up/);
    assert.match(stdout, /^a.*d ⚠️\n$/);
    assert.match(stderr, /• Bash env\n✗ Write a\.txt: .*Nobody can be asked/);
    assert.doesNotMatch(stdout + stderr, CONTROLS);
    assert.ok(!exists("a.txt"));
  });

  it("--json prints each event exactly, and a limit has its own exit code", async () => {
    model.script({ text: HOSTILE, ...write("a.txt") });
    const { code, stdout } = await start(["-p", "--json", "--max-turns=1", "--permission-mode=acceptEdits", "Go"])
      .ended;
    const events = stdout
      .trimEnd()
      .split("\n")
      .map((line) => JSON.parse(line));
    assert.deepEqual([code, events.at(-1).reason, events.at(-1).text], [3, "max_turns", HOSTILE]);
    assert.doesNotMatch(stdout, CONTROLS);
    assert.ok(exists("a.txt"));
  });

  it("tells wrong usage from a failed turn", async () => {
    model.script({ error: { status: 400, message: "Scripted-failure" } });
    const [wrong, failed] = await Promise.all([start(["--max-turns=x"]).ended, start(["-p"], { input: "Go" }).ended]);
    assert.deepEqual([wrong.code, wrong.stdout, failed.code, failed.stdout], [2, "", 1, ""]);
    assert.match(wrong.stderr, /maxTurns.*--help/s);
    assert.match(failed.stderr, /Scripted-failure/);
  });

  it("stops -p on Ctrl+C", async () => {
    model.script({ text: ["Half", hold()] });
    const { child, ended } = start(["-p", "Go"], { input: "" });
    const request = await model.request(0);
    child.kill("SIGINT");
    assert.deepEqual([(await ended).code, await request.closed], [130, { aborted: true }]);
  });

  it("says once that the last run was killed, and undoes what it had written", async () => {
    model.script(write("a.txt"), { text: ["Half", hold()] });
    const { child, ended } = start(["-p", "Go", "--permission-mode=acceptEdits"], { input: "" });
    await model.request(1);
    child.kill("SIGKILL");
    await ended;
    assert.match((await print("-c", "/undo")).stderr, /interrupted.*Undid/s);
    assert.ok(!exists("a.txt"));
    assert.doesNotMatch((await print("-c", "/redo")).stderr, /interrupted/);
  });

  it("chats over a pipe, where no line counts as an approval", async () => {
    model.script(write("a.txt"), "One", "Two", "Three");
    const { code, stdout } = await start([], { input: "Write\ny\nreset\nAnew\nexit\nNever\n" }).ended;
    assert.deepEqual([code, stdout, exists("a.txt")], [0, "One\nTwo\nThree\n", false]);
    assert.deepEqual(
      model.requests.map(({ messages }) => messages.length),
      [1, 3, 5, 1],
    );
  });

  it("fixes a planted bug in a real package, and later runs go on with that chat, undo it and redo it", async () => {
    const [right, wrong] = ["return segs[segs.length - 2];", "return segs[segs.length - 1];"];
    cpSync(dirname(require.resolve("picomatch")), cwd, { recursive: true });
    const original = read("lib/utils.js");
    const planted = original.replace(right, wrong);
    const check = `require("node:assert").equal(require("./lib/utils").basename("src/lib/"), "lib");`;
    writeFiles(cwd, { "lib/utils.js": planted, "check.js": `${check} console.log("check passed");` });
    const [file_path, bash] = ["lib/utils.js", call("Bash", { command: `"${process.execPath}" check.js` })];
    const edit = call("Edit", { file_path, old_string: wrong, new_string: right });
    const echo = ({ results }) => `**${/check passed/.exec(results[0].text)}**`;
    model.script(bash, call("Grep", { pattern: "exports\\.basename" }), call("Read", { file_path }), edit, bash, echo);

    const fixed = await print("Fix the check", "--permission-mode=acceptEdits", "--allow=Bash");
    assert.match(model.requests[1].results[0].text, /AssertionError/);
    assert.deepEqual([fixed.code, fixed.stdout, read(file_path)], [0, "**check passed**\n", original]);
    const [, id] = /--resume (\S+)/.exec(fixed.stderr);

    const undone = await print("--continue", "/undo");
    assert.deepEqual([undone.code, read(file_path)], [0, planted]);
    assert.match(undone.stderr, /Revert lib\/utils\.js\nUndid the changes to 1 file/);

    model.script("You undid it.");
    const later = await start(["--resume", id.slice(0, 8)], { input: "What happened?\n/redo\n" }).ended;
    assert.deepEqual([later.code, later.stdout, read(file_path)], [0, "You undid it.\n", original]);
    assert.match(model.last.messages[0].text, /Fix the check/);
    assert.match(model.last.text, /The user undid your changes to lib\/utils\.js/);
    if (process.platform !== "win32") assert.equal(statSync(join(state, "ask-agent")).mode & 0o777, 0o700);
  });

  it("keeps chats apart by folder, gives a chat to one run at a time, and does not keep checks switched off", async () => {
    const first = start(["--permission-mode=plan"]);
    model.script("One", write("a.txt"), "Two");
    first.child.stdin.write("Go\n/mode bypassPermissions\n");
    await until(() => first.output.stderr.includes("now bypassPermissions"));
    const [taken, elsewhere, unnamed] = await Promise.all([
      print("-c", "Hello"),
      print("-c", "Hello", "--cwd", tempFolder()),
      print("Hello", "--resume"),
    ]);
    assert.deepEqual([taken.code, elsewhere.code, unnamed.code], [2, 2, 2]);
    assert.match(taken.stderr, /open in another/);
    assert.match(elsewhere.stderr, /No chat is stored/);
    assert.match(unnamed.stderr, /1\. \w{8} .* Go\n/);
    first.child.stdin.end();
    await first.ended;
    assert.deepEqual([(await print("-c", "Write")).stdout, exists("a.txt")], ["Two\n", false]);
  });

  /** Gives the id of a chat whose command only waited, while that of another terminal wrote a.txt. */
  async function watchAnotherTerminal() {
    const waitFor = (name) => `until [ -e ../${name} ]; do sleep 0.02; done`;
    cwd = join(tempFolder({ "project/keep.txt": "" }), "project");
    const commands = {
      Watch: `touch ../watching; ${waitFor("made")}`,
      Make: `${waitFor("watching")}; echo x > a.txt; touch ../made; ${waitFor("end")}`,
    };
    model.always(({ results, text }) =>
      results.length > 0 ? "Done" : call("Bash", { command: commands[/Watch|Make/.exec(text)[0]] }),
    );
    const making = print("Make", "--permission-mode=bypassPermissions");
    const watched = await print("Watch", "--permission-mode=bypassPermissions");
    writeFiles(dirname(cwd), { end: "" });
    await making;
    return /--resume (\S+)/.exec(watched.stderr)[1];
  }

  it("does not undo what a command of another terminal did meanwhile", async () => {
    const id = await watchAnotherTerminal();
    const { stderr } = await print("/undo", "--resume", id);
    assert.ok(exists("a.txt"), stderr);
    assert.match(stderr, /a\.txt stays.*\/undo uncertain/s);
    await print("/undo uncertain", "--resume", id);
    assert.ok(!exists("a.txt"));
  });

  it("keeps the agent and undo out of what is stored, where that lies in the workspace", async () => {
    state = join(cwd, "my [state]");
    const elsewhere = tempFolder();
    model.script("Noted");
    await print("A heron", "--cwd", elsewhere);
    const [other] = readdirSync(join(state, "ask-agent"));
    const folder = join(state, "ask-agent", other);
    const [title, rules] = [join(folder, "chats", readdirSync(join(folder, "chats"))[0], "title.txt"), "rules.jsonl"];
    model.script(
      call("Read", { file_path: title }),
      call("Grep", { pattern: "heron", output_mode: "content" }),
      write(join(folder, rules)),
      call("Bash", { command: 'echo made > a.txt; for f in */*/*/*/*/title.txt; do cat "$f"; done; true' }),
      "Done",
    );
    await print("Look", "--permission-mode=auto");
    const results = model.requests.slice(2).map(({ results }) => results[0].text);
    assert.doesNotMatch(results.join(), /A heron/);
    assert.deepEqual([results.length, existsSync(join(folder, rules))], [4, false]);

    // Another terminal stores a rule while a command runs.
    const command = "touch begun; until [ -e end ]; do sleep 0.02; done";
    model.script(call("Bash", { command }), "Done");
    const waiting = print("Wait", "--permission-mode=bypassPermissions");
    await until(() => exists("begun"));
    writeFiles(folder, { [rules]: '"Read"' });
    writeFiles(cwd, { end: "" });
    await waiting;
    await print("-c", "/undo");
    assert.deepEqual([exists("begun"), existsSync(join(folder, rules))], [false, true]);
  });

  it("hides the chats of other projects from a confined command, wherever they are stored", async function () {
    if (process.platform !== "linux") this.skip();
    // The sandbox gives a command a /tmp of its own, which would hide them anyway.
    state = join(ROOT, ".cache", `state-${process.pid}`);
    model.script("Noted", call("Bash", { command: `grep -r heron '${state}'` }), "Done");
    await print("A heron", "--cwd", tempFolder());
    await print("Look", "--permission-mode=auto");
    rmSync(state, { recursive: true });
    assert.doesNotMatch(model.last.results[0].text, /A heron/);
    assert.match(model.last.results[0].text, /sandbox keeps commands from reading/);
  });

  it("answers where nothing can be stored", async () => {
    model.script("Fine");
    state = join(tempFolder({ file: "" }), "file");
    const { code, stdout, stderr } = await print("Go");
    assert.deepEqual([code, stdout], [0, "Fine\n"]);
    assert.match(stderr, /^Nothing is stored/);
  });

  it("has the chat's commands, prompt files, and the prompts of servers from --mcp-config", async () => {
    const servers = JSON.stringify({ mcpServers: { all: everything } });
    writeFiles(cwd, { ".claude/commands/greet.md": "Greet $ARGUMENTS", "own.json": servers });
    model.always("Done");
    const chat = start(["--mcp-config", "own.json"]);
    chat.child.stdin.write("/help\n");
    const [prompt] = await until(() => /^\/\S*simple\S*/m.exec(chat.output.stderr));
    chat.child.stdin.end(`/greet Ada\n/compact\n/model other\n${prompt}\n/new\n/plan\n/init\n/undo\n`);
    const { code, stderr } = await chat.ended;
    assert.equal(code, 0);
    assert.match(stderr, /Compacting.*model is other.*new chat.*now plan.*nothing to undo/s);
    const [greet, , asked, init] = model.requests;
    assert.match(greet.text, /^Greet Ada/);
    assert.ok(greet.tools.includes("mcp__all__echo"));
    assert.match(asked.text, /simple prompt/);
    assert.deepEqual([asked.body.model, init.messages.length], ["other", 1]);
    assert.match(init.text, /write AGENTS\.md/);
  });

  describe("at a terminal", () => {
    before(function () {
      // util-linux's script gives the program a real terminal.
      if (process.platform !== "linux") this.skip();
    });
    function terminal(args = [], TERM = "xterm-256color") {
      const command = `exec ${[process.execPath, ...MAIN, ...args].map((word) => `'${word}'`).join(" ")}`;
      const program = startProgram("script", ["-qefc", command, "/dev/null"], { cwd, env: { ...env(), TERM } });
      let read = 0;
      const once = async (shown, keys = "") => {
        read = await until(() => program.output.stdout.indexOf(shown, read) + 1);
        program.child.stdin.write(keys);
      };
      return { ...program, once };
    }

    it("asks, keeps a draft, and Ctrl+C stops the turn and then leaves", async () => {
      const { child, ended, once } = terminal();
      const typed = hold();
      model.script({ before: typed, ...write("a.txt") }, write("b.txt"), write("c.txt"), { text: ["Half", hold()] });

      await once("> ", "Not this\r\u0003");
      await once("Stopped.");
      await once("> ", "Go\r");
      await model.request(0);
      child.stdin.write("typed early");
      await once("early");
      typed.release();
      await once("+made");
      await once("Allow?", "y\r");
      await once("b.txt");
      await once("Allow?", "Wrong name\r");
      await once("c.txt");
      await once("Allow?", "\u0003 and at once");
      await once("Stopped.");
      await once("> ", "\r");
      await once("Half", "\u0003");
      await once("Stopped.");
      await once("> ", "\u0003");
      assert.equal((await ended).code, 0);
      assert.deepEqual([read("a.txt"), exists("b.txt"), exists("c.txt")], ["made\n", false, false]);
      assert.match(model.requests[2].results[0].text, /Reason: Wrong name/);
      assert.match(model.last.text, /typed early and at once/);
    });

    it("takes a paste as one draft, shows output as it comes, renders Markdown, and asks about a conflict", async () => {
      const { ended, once } = terminal(["--permission-mode=acceptEdits", "--allow=Bash"]);
      const bash = call("Bash", { command: "echo $((6*7))x; until [ -e go ]; do sleep 0.02; done; rm go" });
      model.script(bash, write("a.txt"), `Some **bold** &#27;[5m\n\n- ${HOSTILE}\n\n\`\`\`\n${HOSTILE}\n\`\`\``);
      await once("> ", "See \u001b[200~one\r\ttwo\r\u001b[201~please\r");
      await once("│ 42x");
      writeFiles(cwd, { go: "" });
      await once("Some \u001b[1mbold");
      await once("• a⟨U+001B⟩]52");
      writeFiles(cwd, { "a.txt": "mine\n" });
      await once("> ", "/undo\r");
      await once("a.txt: conflicts");
      await once("[o]verwrite", "\r");
      await once("> ", "exit\r");
      const { stdout } = await ended;
      assert.match(model.requests[0].text, /^See one\n\ttwo\nplease/);
      assert.equal(read("a.txt"), "mine\n");
      for (const sent of ["\u001b]", "\u0007", "\u009b", "\u001b[5m"]) assert.ok(!stdout.includes(sent));
    });

    it("takes another model or mode from the next step of a turn", async () => {
      const { ended, once } = terminal(["--permission-mode=acceptEdits", "Go"]);
      const typed = hold();
      model.script({ before: typed, ...write("a.txt") }, "Finished");
      await model.request(0);
      await once("… ", "/mode plan\r/model other\r");
      await once("model is other");
      typed.release();
      await once("Finished", "exit\r");
      await ended;
      assert.deepEqual([exists("a.txt"), model.last.body.model], [false, "other"]);
    });

    it("undoes an uncertain change only when that is chosen", async () => {
      const { ended, once } = terminal(["--resume", await watchAnotherTerminal()]);
      await once("> ", "/undo\r");
      await once("a.txt stays");
      await once("[u]ncertain too", "\r");
      await once("> ", "/undo\r");
      await once("[u]ncertain too", "u\r");
      await once("Undid the changes to 1 file");
      assert.ok(!exists("a.txt"));
      await once("> ", "/redo\r");
      await once("Redo?", "y\r");
      await once("Redid", "exit\r");
      await ended;
      assert.equal(read("a.txt"), "x\n");
    });

    it("remembers Always Allow, and a project's server for its exact definition only", async () => {
      const pids = join(tempFolder(), "pids");
      const define = (args) => {
        const team = { ...oddServer({ pids }), env: { A: args } };
        writeFiles(cwd, { ".mcp.json": JSON.stringify({ mcpServers: { team } }) });
      };
      define("one");
      model.always(({ results }) => results[0]?.text ?? call("mcp__team__act"));
      assert.match((await print("Go")).stderr, /team is not started.*approve/);
      assert.deepEqual(pidsIn(pids), []);

      const { ended, once } = terminal(["--resume"], "dumb");
      await once("Which chat?", "1\r");
      await once("odd-server.cjs");
      await once("Start this MCP server", "y\r");
      await once("> ", "Again\r");
      await once("Allow?", "a\r");
      await once("act {}", "exit\r");
      await ended;
      assert.match((await print("Go")).stdout, /act \{\}/);

      define("two");
      assert.match((await print("Go")).stderr, /team is not started/);
      assert.equal(pidsIn(pids).length, 2);
    });

    it("remembers a prefix as the user has edited it", async () => {
      model.script(call("Bash", { command: "touch made-a" }), call("Bash", { command: "touch made-b" }), "Both");
      const { ended, once } = terminal(["Go"], "dumb");
      await once("[p]refix", "p\r");
      await once("Enter for touch *", "touch made-*\r");
      await once("Both", "exit\r");
      await ended;
      assert.deepEqual([read("made-a"), read("made-b")], ["", ""]);
    });

    it("asks for a server's secret without showing it", async () => {
      const own = { ...oddServer(), env: { TOKEN: ["$", "{input:token}"].join("") } };
      writeFiles(cwd, { "own.json": JSON.stringify({ servers: { own } }) });
      model.script(call("mcp__own__act", { env: true }), "Seen");
      const { ended, once } = terminal(["--mcp-config=own.json", "--allow=mcp__own", "Go"]);
      await once("Your answer", "made-up-tokex\u007fn\r");
      await once("Seen", "exit\r");
      assert.doesNotMatch((await ended).stdout, /made-up/);
      assert.match(model.last.results[0].text, /"TOKEN":"made-up-token"/);
    });
  });
});
