import { posix } from "node:path";
import * as vscode from "vscode";
import { listFiles } from "../../changes/text/listing";
import { locate, rootNamedIn, uriBelow } from "../../changes/text/paths";
import type { Host } from "../../ports";
import type { Mention } from "../../protocol";
import { abortable } from "../../util";
import { allTabs } from "../files/open";
import type { Mcp } from "../mcp";
import { mentionOf } from "./active";
import { bestPaths, withFolders } from "./search";

const LIMIT = 20;
const LISTING_LIFE_MS = 30_000;
const SYMBOL_WAIT_MS = 200;

const SOURCES: Mention[] = [
  { kind: "problems", label: "problems", detail: "Errors and warnings" },
  { kind: "git", label: "git", detail: "Changes since the last commit" },
  { kind: "terminal", label: "terminal", detail: "The last command and its output" },
];

let listing: Promise<string[]> | undefined;

export async function findMentions(host: Host, mcp: Mcp, query: string): Promise<Mention[]> {
  // Each new @ lists the files afresh, while the user reads the first suggestions.
  const paths = (query && listing) || list(host);
  const resources = (await mcp.resources()).map(({ label, detail }): Mention => ({ kind: "resource", label, detail }));
  const lower = query.toLowerCase();
  const sources = SOURCES.filter(({ label }) => label.startsWith(lower));
  const offered = resources.filter(({ label }) => label.toLowerCase().includes(lower)).slice(0, LIMIT);
  if (!query) return [...openFiles().slice(0, 5), ...sources, ...offered];

  const [best, symbols] = await Promise.all([paths.then((all) => bestPaths(all, query, LIMIT)), findSymbols(query)]);
  const files = best.map((path) => pathMention(host, path));
  const named = files.filter(({ label }) => label.toLowerCase().includes(lower));
  return [...sources, ...named, ...symbols, ...offered, ...files.filter((file) => !named.includes(file))];
}

/** The URI of the one file whose path ends so, for a reference that gives less than the whole path. */
export async function findByEnding(host: Host, ending: string): Promise<string | undefined> {
  const found = (await (listing ?? list(host))).filter((path) => path.endsWith(`/${ending}`));
  return found.length === 1 && found[0] ? pathMention(host, found[0]).uri : undefined;
}

export async function mentionUri(host: Host, uri: vscode.Uri, range?: vscode.Range): Promise<Mention> {
  // A drop from the explorer of a remote window names the file as the client sees it.
  const place = await locate(host.files, (uri.scheme === "vscode-remote" ? vscode.Uri.file(uri.path) : uri).toString());
  const mention = mentionOf(place, range);
  if ((await host.files.stat(place.uri))?.kind !== "folder") return mention;
  return { ...mention, kind: "folder", label: `${mention.label}/` };
}

function list(host: Host): Promise<string[]> {
  const roots = host.files.roots();
  const lists = roots.map(async ({ name, uri }) => {
    const paths = await listFiles(host, await locate(host.files, uri), AbortSignal.timeout(LISTING_LIFE_MS));
    return roots.length > 1 ? paths.map((path) => `${name}/${path}`) : paths;
  });
  const fresh = Promise.allSettled(lists).then((results) =>
    withFolders(results.flatMap((result) => (result.status === "fulfilled" ? result.value : []))),
  );
  listing = fresh;
  setTimeout(() => {
    if (listing === fresh) listing = undefined;
  }, LISTING_LIFE_MS);
  return fresh;
}

function pathMention({ files }: Host, path: string): Mention {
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
async function findSymbols(query: string): Promise<Mention[]> {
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
