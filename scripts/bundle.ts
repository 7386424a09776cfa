// What F5 runs first. It goes through run.mjs so that it also works on a fresh clone.
import { main, node } from "./project";

main(() => node("esbuild.mjs"));
