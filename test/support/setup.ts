// Mocha loads this before any test file.
import { exitOnSignals } from "../../scripts/project";
import { freshEnv } from "./env";
import { onFailure } from "./failures";

const DOWNLOADS =
  /^(HOME|PATH|HF_HUB_.*|HF_ENDPOINT|(HTTPS?|NO)_PROXY|.*_CA_(BUNDLE|CERTS)|.*_CERT(_FILE|_DIR)?|PIP_.*)$/i;

/** The variables that a download needs. They are for the install step of a live test, never for the product. */
export const downloadEnv = Object.fromEntries(Object.entries(process.env).filter(([name]) => DOWNLOADS.test(name)));

const env = freshEnv();
for (const name of Object.keys(process.env)) delete process.env[name];
Object.assign(process.env, env);
exitOnSignals();

export const mochaHooks = {
  async afterEach() {
    if (this.currentTest.state !== "failed") return;
    for (const report of onFailure) await report(this.currentTest.title);
  },
};
