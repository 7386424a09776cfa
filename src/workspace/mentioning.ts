import { posix } from "node:path";
import { ignoringIn } from "../files/listing";
import { locate, uriBelow } from "../files/paths";
import type { Place } from "../ports/files";
import type { Workspace } from "./workspace";

const SEARCH_MS = 5000;

/** The URIs of the files in the same language as `place` that hold one of these words. Those that also name it come first. */
export async function filesMentioning(workspace: Workspace, place: Place, words: string[]): Promise<string[]> {
  const { files } = workspace;
  const { name, ext } = posix.parse(place.real);
  const root = files.roots().find(({ uri }) => place.uri.startsWith(`${uri}/`));
  const ripgrep = root && workspace.ripgrep(root.uri);
  if (!ripgrep || words.length === 0 || !/^\.\w+$/.test(ext)) return [];
  const { flags } = await ignoringIn(files, await locate(files, root.uri));
  const extensions = /^\.[cm]?[jt]sx?$/.test(ext) ? ".{ts,tsx,mts,cts,js,jsx,mjs,cjs}" : ext;
  const holding = async (wanted: string[]): Promise<string[]> => {
    const args = [
      ...flags,
      `--type-add=own:*${extensions}`,
      "--type=own",
      "-lwF",
      ...wanted.map((word) => `--regexp=${word}`),
      ".",
    ];
    let output = "";
    for await (const piece of ripgrep.run(args, AbortSignal.timeout(SEARCH_MS))) output += piece;
    return output.split("\0").filter(Boolean).sort();
  };
  const [users, naming] = await Promise.all([holding(words), holding([name]).then((paths) => new Set(paths))]);
  return users.sort((a, b) => Number(naming.has(b)) - Number(naming.has(a))).map((path) => uriBelow(root.uri, path));
}
