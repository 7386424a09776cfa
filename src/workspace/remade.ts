import { existsSync } from "node:fs";
import { basename, join } from "node:path";

/** Folders of dependencies, build output and caches. If they are ignored too, a tool can make them again. */
const REMADE = new RegExp(
  "^(\\.?(venv\\d*|build|dist|out|target|coverage|vendor|deps)|(.*[._-])?cache_*|__pycache__|_build|_site|" +
    "bin|obj|debug|release|pods|deriveddata|bower_components|site-packages|htmlcov|cmake-build-.*|.*\\.egg-info|" +
    "\\.(next|nuxt|output|svelte-kit|angular|turbo|yarn|pnpm-store|gradle|tox|nox|terraform|dart_tool|stack-work|vs|vscode-test))$",
  "i",
);
/** Tools mark such a folder with one of these, whatever it is called. */
const REMADE_MARKS = ["CACHEDIR.TAG", "pyvenv.cfg", "CMakeCache.txt", "conda-meta"];

export function isRemade(path: string): boolean {
  return REMADE.test(basename(path)) || REMADE_MARKS.some((name) => existsSync(join(path, name)));
}
