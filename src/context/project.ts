import { SKIPPED_FOLDERS } from "../files/listing";
import { locate, placeBelow, uriBelow } from "../files/paths";
import type { Files, Place, Root } from "../ports/files";
import { brief, isRecord, parseJson } from "../util";
import { gitState } from "../workspace/git-state";
import type { Workspace } from "../workspace/workspace";

// What a colleague would see at a glance in a project's folder, in about 300 tokens.

type MayRead = (place: Place) => boolean;

const MAX_MANIFEST_BYTES = 256_000;
const LISTING = 280;
const CHANGED = 200;

/** The first of these files that is there names the package manager. */
const NODE_LOCKS = { "pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun" };
const PYTHON_LOCKS = { "uv.lock": "uv", "poetry.lock": "poetry", "pdm.lock": "pdm", "Pipfile.lock": "pipenv" };
const OTHER_TESTS = {
  "Cargo.toml": "cargo test",
  "go.mod": "go test ./...",
  gradlew: "./gradlew test",
  "pom.xml": "mvn test",
  "mix.exs": "mix test",
  ".rspec": "bundle exec rspec",
};
const PYTHON_FILES = ["pyproject.toml", "setup.cfg", "setup.py", "tox.ini", "requirements.txt", "requirements-dev.txt"];

export interface Tooling {
  packageManagers: string[];
  testCommands: string[];
}

/** How the project in a folder is installed and tested, as far as its own files say. */
export async function toolingOf(files: Files, folderUri: string, mayRead: MayRead): Promise<Tooling> {
  const names = (await files.list(folderUri)).map(({ name }) => name);
  const first = (table: Record<string, string>): string | undefined =>
    Object.entries(table).find(([file]) => names.includes(file))?.[1];
  const read = async (name: string): Promise<string> => {
    const place = names.includes(name) && (await locate(files, uriBelow(folderUri, name)));
    const stat = place && mayRead(place) && (await files.stat(place.uri));
    if (!place || !stat || stat.kind !== "file" || stat.size > MAX_MANIFEST_BYTES) return "";
    return new TextDecoder().decode(await files.scan(place.uri));
  };
  const [manifest, makefile = "", ...python] = await Promise.all(
    ["package.json", "Makefile", ...PYTHON_FILES].map(read),
  );
  const tooling: Tooling = { packageManagers: [], testCommands: [] };

  const json = parseJson(manifest ?? "");
  if (isRecord(json)) {
    const manager = /^(npm|pnpm|yarn|bun)@/.exec(String(json.packageManager))?.[1] ?? first(NODE_LOCKS) ?? "npm";
    const script = isRecord(json.scripts) ? json.scripts.test : undefined;
    tooling.packageManagers.push(manager);
    // "bun test" is Bun's own runner, not the script.
    const command = manager === "bun" ? "bun run test" : `${manager} test`;
    if (typeof script === "string" && !script.includes("no test specified")) tooling.testCommands.push(command);
  }
  const manager = first(PYTHON_LOCKS);
  if (manager) tooling.packageManagers.push(manager);
  if (names.includes("pytest.ini") || names.includes("conftest.py") || python.some((text) => text.includes("pytest"))) {
    tooling.testCommands.push(manager ? `${manager} run pytest` : "pytest");
  }
  const other = first(OTHER_TESTS) ?? (/^test:/m.test(makefile) ? "make test" : undefined);
  if (other) tooling.testCommands.push(other);
  return tooling;
}

export async function describeFolder(files: Files, root: Root, mayRead: MayRead): Promise<string[]> {
  const [entries, { packageManagers, testCommands }] = await Promise.all([
    files.list(root.uri),
    toolingOf(files, root.uri, mayRead),
  ]);
  const top = await locate(files, root.uri);
  const shown = entries.filter(
    ({ name }) => !name.startsWith(".") && !SKIPPED_FOLDERS.includes(name) && mayRead(placeBelow(top, name)),
  );
  const namesOf = (folders: boolean): string[] =>
    shown.flatMap(({ name, kind }) => ((kind === "folder") === folders ? name + (folders ? "/" : "") : [])).sort();
  return [
    line("Top level", [...namesOf(true), ...namesOf(false)], LISTING),
    line("Package manager", packageManagers),
    line("Tests", testCommands),
  ].flat();
}

export async function describeGit(workspace: Workspace, { path }: Root): Promise<string[]> {
  const git = path && (await gitState(workspace, path));
  if (!git) return [];
  return [
    line("Git branch", [git.branch]),
    line("Uncommitted", git.changed.length > 0 ? git.changed : ["nothing"], CHANGED),
    line("Last commits", git.commits),
  ].flat();
}

/** As many items as fit. They come from the project, so none can begin a line or a tag of its own. */
function line(title: string, items: string[], room = Number.POSITIVE_INFINITY): string[] {
  const shown: string[] = [];
  for (const item of items) {
    const text = brief(item, 70).replaceAll("<", "&lt;");
    if ([...shown, text].join("; ").length > room) break;
    shown.push(text);
  }
  if (shown.length < items.length) shown.push(`${items.length - shown.length} more`);
  return shown.length > 0 ? [`${title}: ${shown.join("; ")}`] : [];
}
