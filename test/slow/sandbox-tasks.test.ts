// Whole tasks on published packages, with model-written commands. Only the download before them uses the network.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { npm } from "../support/npm";
import { sandboxed } from "../support/sandbox";
import { downloadEnv } from "../support/setup";
import { tempFolder, writeFiles } from "../support/temp";

const run = (cwd, program, args, env = process.env) =>
  execFileSync(program, args, { cwd, env, encoding: "utf8" }).trim();
const bash = (command, expected = /(?:)/) => ({ call: ["Bash", { command }], expected });
const edit = (file_path, old_string, new_string) => [
  { call: ["Read", { file_path }], expected: /./ },
  { call: ["Edit", { file_path, old_string, new_string }], expected: /./ },
];
const commit = (subject) => [
  bash("git status --short && git diff --stat"),
  bash(`git switch -c work && git add -A && git commit -m "$(cat <<'EOF'\n${subject}\nEOF\n)"`),
  bash("git log --oneline -3", new RegExp(subject)),
];

const TASKS = {
  minimist: {
    changed: ["index.js", "package-lock.json", "package.json", "test/binary.js"],
    explore: [
      bash("ls -la && cat package.json"),
      bash("git log --oneline | head -5; git status -sb"),
      bash('grep -rn "isNumber" --include=*.js . --exclude-dir=node_modules | head -20', /function isNumber/),
      bash("sed -n '1,40p' index.js; wc -l index.js test/*.js | tail -3; node --version"),
    ],
    work: [
      bash("npx tape 'test/**/*.js' 2>&1 | tail -6", /# ok/),
      ...edit("index.js", "if ((/^0x[0-9a-f]+$/i).test(x))", "if ((/^(0x[0-9a-f]+|0b[01]+)$/i).test(x))"),
      bash(
        "cat > test/binary.js <<'EOF'\nvar parse = require('../');\n" +
          "require('tape')('binary', function (t) { t.equal(parse(['-n', '0b11']).n, 3); t.end(); });\nEOF",
      ),
      bash("timeout 120 npm run tests-only 2>&1 | tail -20", /# ok.*All files/s),
      bash("npm install --save-dev prettier 2>&1 | tail -5", /added 1 package/),
      bash("npx prettier --write test/binary.js", /binary.js/),
      bash(
        "git stash -q && node -e \"console.log(typeof require('./')(['-n', '0b11']).n)\"; git stash pop -q",
        /^string/,
      ),
      ...commit("Parse binary numbers"),
    ],
  },
  inflection: {
    changed: ["inflection/__init__.py", "test_inflection.py"],
    explore: [
      bash("find . -name '*.py' -not -path './.git/*' | xargs wc -l; cat setup.cfg"),
      bash("grep -n '^def ' inflection/__init__.py", /def dasherize/),
      bash("python3 --version && git log -3 --stat | head -30"),
    ],
    work: [
      bash("python3 -m venv .venv && source .venv/bin/activate && pip install -q pytest ruff 2>&1 | tail -3"),
      ...edit("inflection/__init__.py", "word.replace('_', '-')", "word.replace('_', '-').replace(' ', '-')"),
      bash(
        "cat >> test_inflection.py <<'EOF'\n\n\ndef test_spaces():\n    assert inflection.dasherize('a b') == 'a-b'\nEOF",
      ),
      bash("source .venv/bin/activate && python -m pytest -q 2>&1 | tail -5", /^\d+ passed/m),
      bash(
        ".venv/bin/python - <<'EOF'\nimport inflection, multiprocessing as m\n" +
          "with m.Manager() as manager, m.Pool(2) as pool:\n    print(manager.list(pool.map(inflection.dasherize, ['a b'])))\nEOF",
        /\['a-b'\]/,
      ),
      bash(".venv/bin/ruff format inflection test_inflection.py", /reformatted/),
      ...commit("Dasherize spaces"),
    ],
  },
};

describe("tasks in the sandbox", function () {
  this.timeout(600_000);
  const { chat, world } = sandboxed();
  let downloads = "";

  before(async () => {
    downloads = tempFolder({ "minimist/.gitignore": "node_modules\ncoverage\n.nyc_output\n" });
    writeFiles(downloads, { "inflection/.gitignore": ".venv\n__pycache__\n" });
    await npm(downloads, "pack", "minimist@1.2.8", "prettier@3.3.3");
    const pip = (...args) => run(downloads, "python3", ["-m", "pip", "download", "-q", ...args], downloadEnv);
    pip("--no-deps", "--no-binary=inflection", "inflection==0.5.1");
    pip("pytest", "ruff");
    run(downloads, "tar", ["xzf", "minimist-1.2.8.tgz", "-C", "minimist", "--strip-components=1"]);
    run(downloads, "tar", ["xzf", "inflection-0.5.1.tar.gz", "-C", "inflection", "--strip-components=1"]);
    const project = join(downloads, "minimist");
    const manifest = JSON.parse(readFileSync(join(project, "package.json"), "utf8"));
    const devDependencies = { tape: "^5.6.3", nyc: "^15.1.0" };
    writeFiles(project, { "package.json": JSON.stringify({ ...manifest, devDependencies }) });
    await npm(project, "install", "--ignore-scripts", "--omit-lockfile-registry-resolved");
  });

  /** An npm registry and a Python index, for what has been downloaded. */
  function registry({ url }, response) {
    const name = url.split("/").at(-1);
    const version = { name, version: "3.3.3", bin: { prettier: "bin/prettier.cjs" } };
    const versions = { "3.3.3": { ...version, dist: { tarball: "http://packages.test/prettier-3.3.3.tgz" } } };
    const links = readdirSync(downloads).map((file) => `<a href="/${file}">${file}</a>`);
    if (name === "prettier") response.end(JSON.stringify({ name, "dist-tags": { latest: "3.3.3" }, versions }));
    else if (/\.(tgz|whl)$/.test(name)) response.end(readFileSync(join(downloads, name)));
    else response.setHeader("content-type", "text/html").end(links.join("\n"));
  }

  for (const [name, { explore, work, changed }] of Object.entries(TASKS)) {
    for (const [mode, most] of Object.entries({ auto: 1, default: 3 })) {
      it(`${name} takes at most ${most} of Always Allow in ${mode} mode`, async () => {
        const folder = tempFolder();
        cpSync(join(downloads, name), folder, { recursive: true, verbatimSymlinks: true });
        for (const step of ["init -q", "add -A", "commit -qm Start"]) run(folder, "git", step.split(" "));
        const env = {
          ...(await world(registry)).env,
          ...{
            npm_config_registry: "http://packages.test",
            npm_config_audit: "false",
            npm_config_update_notifier: "false",
          },
          ...{ PIP_INDEX_URL: "http://packages.test/simple", PIP_TRUSTED_HOST: "packages.test" },
        };
        const made = chat({ folder, env, mode: "plan", answer: { choice: "always" } });
        for (const step of [...explore, ...work]) {
          if (step === work[0]) made.chat.setMode(mode);
          const { status, text } = await made.call(...step.call);
          assert.equal(status, "ok", `${JSON.stringify(step.call)}\n${text}`);
          assert.match(text, step.expected);
          assert.doesNotMatch(text, /The sandbox/);
        }
        const reasons = made.asked.map(({ reason }) => reason);
        assert.ok(
          reasons.length <= most && reasons.some((reason) => reason.includes("packages.test")),
          reasons.join("\n"),
        );
        assert.deepEqual(run(folder, "git", ["diff", "--name-only", "main", "work"]).split("\n"), changed);
        assert.equal(run(folder, "git", ["status", "--short"]), "");
      });
    }
  }
});
