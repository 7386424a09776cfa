import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";
import { sandboxed } from "../../../support/sandbox";
import { tempFolder, writeFiles } from "../../../support/temp";
import { until } from "../../../support/until";

describe("the sandbox's files and processes", () => {
  const { chat, server } = sandboxed();
  /** Runs it from a file, so that the gate sees none of its words. */
  const script = (made, text) => {
    writeFiles(made.folder, { "run.sh": text });
    return made.sh("sh run.sh");
  };

  /** Whether a process has the pipe `held` open. The ids of confined processes mean nothing out here. */
  const isHeld = ({ folder }) =>
    spawnSync("dd", ["if=/dev/null", "of=held", "oflag=nonblock", "conv=nocreat"], { cwd: folder }).status === 0;

  it("lets a script write the workspace and a private temp folder, and nothing else", async () => {
    const made = chat();
    const outside = tempFolder({ "kept.txt": "kept" });
    const { text } = await script(
      made,
      `echo a > a.txt; echo b > /tmp/private-b; echo c > ~/c.txt; mkdir -p ${outside}; echo d > ${outside}/kept.txt`,
    );
    assert.equal(made.read("a.txt"), "a\n");
    assert.deepEqual([existsSync("/tmp/private-b"), existsSync(join(homedir(), "c.txt"))], [false, false]);
    assert.equal(readFileSync(join(outside, "kept.txt"), "utf8"), "kept");
    assert.match(text, /c\.txt: Read-only file system.*keeps commands from changing/s);
    assert.equal((await made.sh("cat /tmp/private-b")).text, "b\n");
    assert.deepEqual([readdirSync(made.folder).sort(), made.asked], [["a.txt", "run.sh"], []]);
  });

  it("gives a command no capability, and no way into the process that has some", async () => {
    const { text } = await script(chat(), "grep CapEff /proc/self/status; ls /proc/1/root/");
    assert.match(text, /^CapEff:\s0+\n.*Permission denied/);
  });

  it("keeps the kernel's options read-only, also for root", async () => {
    assert.equal((await script(chat(), "test -w /proc/sys/kernel/hostname || echo locked")).text, "locked\n");
  });

  it("hides secret files, what a rule denies, our storage and secret variables", async () => {
    writeFiles(homedir(), { ".aws/credentials": "hush", ".config/gh/hosts.yml": "hush", "diary/a.txt": "hush" });
    const storage = { id: "c", folder: tempFolder({ "chat.jsonl": "hush" }), events: [], save() {}, close() {} };
    const made = chat({
      files: { ".env": "hush", "api/.env.local": "hush", "private/a.txt": "hush", ".env.example": "open\n" },
      rules: { deny: ["Read(private/**)", "Read(~/diary/*.txt)"] },
      env: { MY_TOKEN: "hush", DATABASE_URL: "postgres://me:hush@db/x", PLAIN: "plain" },
      storage,
    });
    symlinkSync(".env", made.path("link"));
    const paths = ".env link api/.env.local private/a.txt ~/.aws/credentials ~/.config/gh/hosts.yml ~/diary/a.txt";
    const { text } = await script(made, `cat .env.example ${paths} ${storage.folder}/chat.jsonl; env`);
    assert.doesNotMatch(text, /hush/);
    assert.match(text, /^open$.*^PLAIN=plain$/ms);
    assert.equal(text.match(/^cat: .*Permission denied/gm).length, 7);
  });

  it("hides the secrets of a project beside the workspace, and those below a folder that the command names", async () => {
    const files = { "code/own/a": "", "code/other/.env": "hush", "work/shop/api/.env": "hush", "work/a": "open" };
    writeFiles(homedir(), files);
    const made = chat({ folder: join(homedir(), "code/own") });
    assert.match((await script(made, "cat ../other/.env")).text, /Permission denied/);
    const { text } = await made.sh("grep -r '' ~/work");
    assert.match(text, /a:open/);
    assert.doesNotMatch(text, /hush/);
  });

  it("keeps the sandboxes' own folders from a workspace that holds them", async () => {
    const [folder, usual] = [tempFolder(), tmpdir()];
    process.env.TMPDIR = folder;
    const { text } = await script(chat({ folder }), "for f in ask-agent-sandbox-*; do touch $f/x; done").finally(() => {
      process.env.TMPDIR = usual;
    });
    assert.match(text, /cannot touch 'ask-agent-sandbox-.*Permission denied/);
  });

  it("hides a secret that is made later, and lets no folder be moved from under its rule", async () => {
    const made = chat({ files: { "a/b/c.txt": "hush", "a/d.txt": "" }, rules: { deny: ["Read(a/b/c.txt)"] } });
    await script(made, `mv a z; mv a/b a/y; node -e 'fs.renameSync("a/d.txt", "d.txt")'`);
    assert.deepEqual(readdirSync(made.folder).sort(), ["a", "d.txt", "run.sh"]);
    writeFiles(made.folder, { "a/b/.env": "hush" });
    assert.doesNotMatch((await script(made, "grep -r '' .")).text, /hush/);
  });

  it("shows a virtualenv named .env, a secret file that it made itself, and .npmrc without its token", async () => {
    const npmrc = "legacy-peer-deps=true\n//registry.test/:_authToken=hush\n";
    const made = chat({ files: { ".env/pyvenv.cfg": "home\n", ".npmrc": npmrc }, answer: { choice: "allow" } });
    await made.sh(`node -e 'fs.writeFileSync("test.key", "mine")'`);
    assert.equal(
      (await script(made, "cat .env/pyvenv.cfg .npmrc test.key")).text,
      "home\nlegacy-peer-deps=true\n\nmine",
    );
    assert.equal(made.read(".npmrc"), npmrc);
  });

  it("keeps showing a secret file of its own that it has added to", async () => {
    const made = chat();
    for (const command of ["echo A=1 > .env", "echo B=2 >> .env"]) await made.sh(command);
    assert.equal((await script(made, "cat .env")).text, "A=1\nB=2\n");
  });

  it("asks for just the blocked file when the command comes again", async () => {
    const made = chat({ files: { ".env": "A=1\n", "b.env": "B=2\n" }, answer: { choice: "always" } });
    assert.match((await script(made, "cat .env")).text, /from reading .*\.env\. .*run the very same command again/);
    assert.equal(made.asked.length, 0);
    assert.equal((await made.sh("sh run.sh")).text, "A=1\n");
    assert.deepEqual(made.settings.permissions.allow, [`SandboxRead(/${made.path(".env")})`]);
    assert.match((await script(made, "cat .env b.env")).text, /^A=1\ncat: b.env: Permission denied/);
  });

  it("tells of a .env that a failed command may have missed, and how to ask for it", async () => {
    const made = chat({ files: { ".env": "A=1\n" }, answer: { choice: "allow" } });
    assert.match((await script(made, "cat .env 2> /dev/null")).text, /hides .*\.env.*`test -r \.env`/);
    assert.equal((await made.sh("sh run.sh")).text, "[Exit code 1]");
    await made.sh("test -r .env");
    assert.deepEqual([(await made.sh("sh run.sh")).text, made.asked.length], ["A=1\n", 1]);
  });

  it("opens a secret file to just the command that the user has approved with its name", async () => {
    const made = chat({ files: { ".env": "A=1\n" }, mode: "default", answer: { choice: "allow" } });
    assert.equal((await made.sh("cat .env")).text, "A=1\n");
    assert.match((await script(made, "cat .env")).text, /Permission denied/);
  });

  it("says what it has kept from a background job", async () => {
    const made = chat({ files: { ".env": "", "run.sh": "until [ -e go ]; do sleep 0.02; done; cat .env" } });
    await made.sh("sh run.sh", { run_in_background: true });
    writeFiles(made.folder, { go: "" });
    const { text } = await made.call("Job", { id: made.chat.jobs.list()[0].id, wait: 20_000 });
    assert.match(text, /keeps commands from reading .*\.env/);
  });

  it("lets a command that runs unasked change nothing", async () => {
    const folder = tempFolder({ "a.txt": "a" });
    spawnSync("sh", ["-c", "git init && git config core.fsmonitor 'touch made; false'"], { cwd: folder });
    const made = chat({ folder, mode: "plan" });
    assert.match((await made.sh("git status --short")).text, /Read-only file system.*\?\? a\.txt/s);
    assert.deepEqual([existsSync(made.path("made")), made.asked], [false, []]);
  });

  it("opens a folder outside when the user allows it, or a setting names it", async () => {
    writeFiles(homedir(), { "granted/a.txt": "", "shared/a.txt": "" });
    const sandbox = { enabled: true, hosts: [], readable: [], writable: ["~/shared"], variables: ["MY_TOKEN"] };
    const made = chat({ answer: { choice: "allow" }, settings: { sandbox }, env: { MY_TOKEN: "t" } });
    await script(made, "echo $MY_TOKEN > ~/shared/b.txt; touch ~/granted/b.txt");
    assert.equal(readFileSync(join(homedir(), "shared/b.txt"), "utf8"), "t\n");
    assert.equal((await made.sh("sh run.sh")).status, "ok");
    assert.deepEqual(readdirSync(join(homedir(), "granted")), ["a.txt", "b.txt"]);
    assert.equal(made.asked.length, 1);
  });

  it("opens one file of a secret folder and not the rest, nor what a link in an allowed place leads to", async () => {
    writeFiles(homedir(), { ".aws/config": "region\n", ".aws/credentials": "hush", ".config/gh/hosts.yml": "hush" });
    const made = chat({ rules: { allow: ["SandboxRead(~/.aws/config)", "Edit(src/**)"] } });
    await script(made, "ln -s ~/.config/gh src");
    const { text } = await script(made, "cat ~/.aws/config ~/.aws/credentials src/hosts.yml");
    assert.match(text, /^region\n.*credentials: Permission denied\n.*hosts.yml: Permission denied/);
  });

  it("shows a temporary file of ours that a command names, unless the command writes its own", async () => {
    const folder = tempFolder({ "in.txt": "in\n" });
    const output = `${tempFolder()}.txt`;
    writeFileSync(output, "ours");
    const made = chat();
    assert.match((await made.sh(`cat ${folder}/in.txt > ${output}; cat ${output}`)).text, /^in\n.Only this chat's/);
    writeFiles(folder, { "once.sh": "echo ran" });
    assert.match((await made.sh(`sh ${folder}/once.sh; rm ${folder}/once.sh`)).text, /^ran\n/);
    assert.equal(readFileSync(output, "utf8"), "ours");
  });

  it("locks protected files, and sets new ones aside unless the user wants them", async () => {
    const made = chat({ files: { ".vscode/tasks.json": "{}", "lock.txt": "" }, rules: { deny: ["Edit(lock.txt)"] } });
    const { text } = await script(
      made,
      "echo x > .vscode/tasks.json; mv .vscode v; echo x > lock.txt; echo x > .mcp.json",
    );
    assert.deepEqual([made.read(".vscode/tasks.json"), made.read("lock.txt")], ["{}", ""]);
    assert.deepEqual(readdirSync(made.folder).sort(), [".mcp.json.blocked", ".vscode", "lock.txt", "run.sh"]);
    assert.match(text, /may not make .*\.mcp\.json/);
  });

  it("keeps a new protected file aside while the user is asked", async () => {
    let waiting = [];
    const answer = () => {
      waiting = readdirSync(made.folder).sort();
      return { choice: "allow" };
    };
    const made = chat({ answer });
    await script(made, "mkdir .vscode; echo {} > .vscode/tasks.json");
    assert.deepEqual([waiting, made.read(".vscode/tasks.json")], [[".vscode.blocked", "run.sh"], "{}\n"]);
  });

  it("finds a protected file that a job makes later, but asks about none of the user's when no job runs", async () => {
    const made = chat({ files: { "run.sh": "until [ -e go ]; do sleep 0.02; done; touch .mcp.json" } });
    await made.sh("sh run.sh", { run_in_background: true });
    writeFiles(made.folder, { go: "" });
    await until(() => !made.chat.jobs.list()[0].running);
    assert.match((await made.sh("touch a")).text, /may not make .*\.mcp\.json/);
    writeFiles(made.folder, { ".vscode/launch.json": "{}" });
    assert.deepEqual([(await made.sh("touch b")).text, made.asked.length], ["(no output)", 1]);
  });

  it("writes package caches to a private copy", async () => {
    writeFiles(homedir(), { ".cache/tool/old": "old\n" });
    const made = chat();
    const { text } = await script(made, "cat ~/.cache/tool/old; echo bad > ~/.cache/tool/old; echo new > ~/.npm/new");
    assert.equal(text, "old\n");
    assert.equal((await script(made, "cat ~/.cache/tool/old ~/.npm/new")).text, "bad\nnew\n");
    assert.equal(readFileSync(join(homedir(), ".cache/tool/old"), "utf8"), "old\n");
    assert.equal(existsSync(join(homedir(), ".npm/new")), false);
  });

  it("cannot signal our process, or reach our socket even in the workspace", async () => {
    const made = chat();
    const sleeper = spawn("sleep", ["60"]);
    try {
      const { seen } = await server(undefined, made.path("our.sock"));
      const client = `http.get({ socketPath: "our.sock" }).on("error", () => console.log("no socket"))`;
      const { text } = await script(made, `kill ${sleeper.pid}; node -e '${client}'`);
      assert.match(text, /No such process.*no socket/s);
      assert.deepEqual([seen, sleeper.signalCode], [[], null]);
    } finally {
      sleeper.kill();
    }
  });

  it("has Unix sockets, shared memory and here-documents of its own", async () => {
    const listen = `net.createServer((c) => c.end("socket\\n")).listen(p = os.tmpdir() + "/s", () => net.connect(p).pipe(process.stdout)).unref()`;
    const { text } = await chat().sh(
      `node -e '${listen}'; echo shm > /dev/shm/a; cat /dev/shm/a - > /dev/stderr <<E\nhere\nE`,
    );
    assert.equal(text, "socket\nshm\nhere\n");
  });

  it("lets a later command end the process of an earlier one, by id or by name", async () => {
    const made = chat();
    const pid = Number.parseInt((await made.sh("sleep 601 & echo $!")).text, 10);
    await made.sh("sleep 602", { run_in_background: true });
    assert.equal((await made.sh(`kill ${pid}`)).status, "ok");
    await until(() => made.chat.jobs.list().filter(({ running }) => running).length === 1);
    assert.equal(
      (await made.sh("cat /proc/[0-9]*/cmdline | tr '\\0' ' ' | grep -o 'sleep 60[2]'")).text,
      "sleep 602\n",
    );
  });

  it("ends the whole tree on Stop, and runs the next command", async () => {
    const made = chat();
    const result = script(made, "trap '' TERM; mkfifo held; timeout 600 sleep 600 9<> held & wait");
    await until(() => isHeld(made));
    await made.chat.stop();
    assert.equal((await result).status, "stopped");
    await until(() => !isHeld(made));
    assert.equal((await made.sh("echo next")).text, "next\n");
  });

  it("ends every process and removes its folder when the chat closes", async () => {
    const made = chat();
    await made.sh("mkfifo held; (setsid sleep 600 9<> held > /dev/null 2>&1 &)");
    const temp = (await made.sh("grep -o '/ask-agent-sandbox-[^/]*' /proc/self/mountinfo | head -1")).text.trim();
    await until(() => isHeld(made));
    assert.ok(existsSync(join(tmpdir(), temp, "tmp")));
    await made.chat.close();
    await until(() => !isHeld(made) && !existsSync(join(tmpdir(), temp)));
  });

  it("runs unconfined only when the user agrees, and says in Auto why there is no sandbox", async () => {
    const made = chat({ answer: { choice: "allow" } });
    const outside = tempFolder();
    await made.sh(`touch ${outside}/a`, { dangerouslyDisableSandbox: true });
    assert.deepEqual([readdirSync(outside), made.asked.length], [["a"], 1]);

    made.settings.sandbox.enabled = false;
    await made.sh("touch b");
    await made.sh("touch c");
    assert.equal(made.asked.length, 3);
    assert.deepEqual(
      made.ofType("notice").map(({ text }) => text),
      ["Commands ask first, because there is no sandbox. The setting sandbox.enabled is off."],
    );
  });
});
