import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { basename, delimiter, dirname, join } from "node:path";
import { realPathOf, statOf } from "./disk";
import { isWithin, type Layout } from "./policy";

/** The machine's own are out of sight, since they hold its sockets. */
const REPLACED = ["/tmp", "/var/tmp", "/run"];

/** What the chat's private folder has for the mounts. */
export interface Private {
  temp: string;
  /** An empty file and an empty folder that nobody may read. */
  noFile: string;
  noFolder: string;
  /** What stands in for each package cache, and for each of the layout's replaced files. */
  caches: Map<string, string>;
  texts: Map<string, string>;
}

export function isReplaced(path: string): boolean {
  return REPLACED.some((folder) => path !== folder && isWithin(path, folder));
}

/** The folders that programs need, in case they lie in a replaced one. NixOS and fnm keep programs in /run. */
export function programFolders(env: NodeJS.ProcessEnv): string[] {
  const folders = (env.PATH ?? "").split(delimiter).filter(isReplaced);
  const whole = folders.map((path) => (basename(path) === "bin" && isReplaced(dirname(path)) ? dirname(path) : path));
  return [homedir(), "/run/current-system", ...whole];
}

/** bubblewrap's options for a command's view of the files. `shown` are paths to keep in sight, for reading. */
export function mountOptions(layout: Layout, own: Private, shown: string[]): string[] {
  const { writable, locked } = layout;
  const visible = [...new Set(shown)].filter(
    (path) => isReplaced(path) && statOf(path) && !writable.some((folder) => isWithin(path, folder)),
  );
  const inSight = (path: string): boolean =>
    !isReplaced(path) || [...visible, ...writable].some((folder) => isWithin(path, folder));
  const concealed = [...new Set([...layout.hidden, ...hostSockets(inSight)])].filter(inSight);
  const hiddenFolders = concealed.filter((path) => statOf(path)?.isDirectory());

  const mounts = new Map<string, [option: string, source: string]>();
  for (const path of [...visible, ...locked]) mounts.set(path, ["--ro-bind-try", path]);
  for (const [path, source] of own.caches) mounts.set(path, ["--bind", source]);
  for (const path of writable) mounts.set(path, ["--bind", path]);
  for (const [path, source] of own.texts) if (inSight(path)) mounts.set(path, ["--ro-bind", source]);
  for (const path of concealed)
    mounts.set(path, ["--ro-bind", hiddenFolders.includes(path) ? own.noFolder : own.noFile]);

  const outermostFirst = [...mounts]
    .filter(([path]) => !hiddenFolders.some((folder) => path !== folder && isWithin(path, folder)))
    .sort(([a], [b]) => a.length - b.length);
  return [
    // /proc stays read-only with the rest, or root could set the kernel's options through it.
    ...["--ro-bind", "/", "/", "--dev", "/dev"],
    ...pinned([...locked, ...layout.hidden, ...own.texts.keys()], writable).flatMap((path) => [
      "--ro-bind-try",
      path,
      path,
    ]),
    ...["--bind", own.temp, "/tmp", "--bind", own.temp, "/var/tmp", "--tmpfs", "/run"],
    ...outermostFirst.flatMap(([path, [option, source]]) => [option, source, path]),
  ];
}

/**
 * The folders above guarded files. If one were renamed, the next command would find the file unguarded. Linux renames
 * no folder that has a mount on it, even a mount that later ones cover, and covered they do not get in the way of moves.
 */
function pinned(guarded: string[], writable: string[]): string[] {
  const folders = new Set<string>();
  const movable = (path: string): boolean => writable.some((top) => path !== top && isWithin(path, top));
  for (const path of guarded)
    for (let above = dirname(path); movable(above); above = dirname(above)) folders.add(above);
  // The outermost come last, so that each is mounted on the folder itself.
  return [...folders].sort((a, b) => b.length - a.length);
}

/** A read-only mount does not keep a command from connecting to a socket in it. */
function hostSockets(inSight: (path: string) => boolean): string[] {
  const names = new Set(readFileSync("/proc/self/net/unix", "utf8").match(/(?<= )\/.*$/gm));
  const paths = [...names].filter(inSight).flatMap((name) => realPathOf(name) ?? []);
  return paths.filter((path) => statOf(path)?.isSocket() && !isWithin(path, "/dev"));
}

const CACHES = [
  ...[".cache", ".npm", ".cargo/registry", ".cargo/git", "go/pkg", ".m2/repository", ".nuget/packages"],
  ...[".gradle/caches", ".gradle/wrapper", ".gradle/daemon", ".gradle/native", ".gradle/.tmp"],
  ...[".bun/install/cache", ".yarn/berry", ".local/share/pnpm/store"],
];

/** The package caches of the tools that the user has. Some may not exist yet. */
export function cacheFolders(): string[] {
  const paths = CACHES.map((name) => join(homedir(), name));
  const { XDG_CACHE_HOME } = process.env;
  return [...paths, ...(XDG_CACHE_HOME ? [XDG_CACHE_HOME] : [])].filter((path) => statOf(dirname(path)));
}
