import { posix } from "node:path";
import * as vscode from "vscode";
import { listFiles } from "../../files/listing";
import { locate, rootNamedIn, uriBelow } from "../../files/paths";
import { abortable } from "../../util";
import { bestPaths, withFolders } from "../../view/path-search";
import type { Mention } from "../../view/protocol";
import type { Workspace } from "../../workspace/workspace";
import { allTabs } from "../files/open";
import type { Mcp } from "../mcp/mcp";
import { mentionOf } from "./active";

const LIMIT = 20;
const LISTING_LIFE_MS = 30_000;
const SYMBOL_WAIT_MS = 200;

const SOURCES: Mention[] = [
  { kind: "problems", label: "problems", detail: "Errors and warnings" },
  { kind: "git", label: "git", detail: "Changes since the last commit" },
  { kind: "terminal", label: "terminal", detail: "The last command and its output" },
];

/** Finds what an @ may mean. */
export class Mentions {
  private readonly listings = new Map<Workspace, Promise<string[]>>();

  constructor(private readonly mcp: Mcp) {}

  async find(workspace: Workspace, query: string): Promise<Mention[]> {
    // Each new @ lists the files afresh, while the user reads the first suggestions.
    const paths = (query && this.listings.get(workspace)) || this.list(workspace);
    const resources = (await this.mcp.resources()).map(
      ({ label, detail }): Mention => ({ kind: "resource", label, detail }),
    );
    const lower = query.toLowerCase();
    const sources = SOURCES.filter(({ label }) => label.startsWith(lower));
    const offered = resources.filter(({ label }) => label.toLowerCase().includes(lower)).slice(0, LIMIT);
    if (!query) return [...openFiles().slice(0, 5), ...sources, ...offered];

    const [best, symbols] = await Promise.all([paths.then((all) => bestPaths(all, query, LIMIT)), findSymbols(query)]);
    const files = best.map((path) => pathMention(workspace, path));
    const named = files.filter(({ label }) => label.toLowerCase().includes(lower));
    return [...sources, ...named, ...symbols, ...offered, ...files.filter((file) => !named.includes(file))];
  }

  /** The URIs of the files whose paths end so, for a reference that gives less than the whole path. */
  async byEnding(workspace: Workspace, ending: string): Promise<string[]> {
    const paths = await (this.listings.get(workspace) ?? this.list(workspace));
    const suffix = `/${ending}`;
    return paths.filter((path) => path.endsWith(suffix)).flatMap((path) => pathMention(workspace, path).uri ?? []);
  }

  private list(workspace: Workspace): Promise<string[]> {
    const roots = workspace.files.roots();
    const lists = roots.map(async ({ name, uri }) => {
      const paths = await listFiles(
        workspace,
        await locate(workspace.files, uri),
        AbortSignal.timeout(LISTING_LIFE_MS),
      );
      return roots.length > 1 ? paths.map((path) => `${name}/${path}`) : paths;
    });
    const fresh = Promise.allSettled(lists).then((results) =>
      withFolders(results.flatMap((result) => (result.status === "fulfilled" ? result.value : []))),
    );
    this.listings.set(workspace, fresh);
    setTimeout(() => {
      if (this.listings.get(workspace) === fresh) this.listings.delete(workspace);
    }, LISTING_LIFE_MS);
    return fresh;
  }
}

export async function mentionUri(workspace: Workspace, uri: vscode.Uri, range?: vscode.Range): Promise<Mention> {
  // A drop from the explorer of a remote window names the file as the client sees it.
  const place = await locate(
    workspace.files,
    (uri.scheme === "vscode-remote" ? vscode.Uri.file(uri.path) : uri).toString(),
  );
  const mention = mentionOf(place, range);
  if ((await workspace.files.stat(place.uri))?.kind !== "folder") return mention;
  return { ...mention, kind: "folder", label: `${mention.label}/` };
}

function pathMention({ files }: Workspace, path: string): Mention {
  const roots = files.roots();
  const root = rootNamedIn(roots, path) ?? roots[0];
  const uri = root && uriBelow(root.uri, roots.length > 1 ? path.slice(root.name.length) : path);
  const name = posix.basename(path);
  if (path.endsWith("/")) return { kind: "folder", label: `${name}/`, detail: path, uri };
  return { kind: "file", label: name, detail: path, uri };
}

function openFiles(): Mention[] {
  const uris = allTabs().flatMap(({ input }) => (input instanceof vscode.TabInputText ? [input.uri] : []));
  return uris
    .filter((uri) => vscode.workspace.getWorkspaceFolder(uri))
    .map((uri) => mentionOf({ uri: uri.toString(), label: vscode.workspace.asRelativePath(uri) }));
}

/** A language service that is still starting must not hold up the files. */
export async function findSymbols(query: string): Promise<Mention[]> {
  if (!/^[\w$]{2,}$/.test(query)) return [];
  const search = vscode.commands.executeCommand<vscode.SymbolInformation[]>(
    "vscode.executeWorkspaceSymbolProvider",
    query,
  );
  const symbols = await abortable(search, AbortSignal.timeout(SYMBOL_WAIT_MS)).catch(() => []);
  return symbols
    .filter(({ location }) => vscode.workspace.getWorkspaceFolder(location.uri))
    .slice(0, LIMIT / 2)
    .map(({ name, location: { uri, range } }) => ({
      kind: "symbol",
      label: name,
      detail: `${vscode.workspace.asRelativePath(uri)}:${range.start.line + 1}`,
      uri: uri.toString(),
      range: [range.start.line, 0, range.end.line, 0],
    }));
}
