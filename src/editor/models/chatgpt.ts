import * as vscode from "vscode";
import type { ChatGptAccounts } from "../../providers/chatgpt/accounts";
import type { Account } from "../../providers/chatgpt/oauth";
import { CHATGPT_USAGE_PAGE } from "../../providers/presets";
import { messageOf } from "../../util";
import { editorBrowser } from "../browser";
import { type Item, input, pick } from "./inputs";

/** OpenAI's guidelines fix these words. */
export const CONTINUE = "Continue with ChatGPT";

/** Signs in, or offers the accounts that are known. `next` follows once one of them can be used. */
export async function chooseAccount(accounts: ChatGptAccounts, next: () => Promise<void>): Promise<void> {
  const known = await accounts.list();
  const enter = async (account?: Account): Promise<void> => {
    if (await signIn(accounts, account)) await next();
  };
  if (known.length === 0) return enter();
  const items = known.flatMap((account, index): Item[] => {
    const name = `${account.email ?? "Account"} (${account.clientId.slice(-4)})`;
    const again = { label: CONTINUE, description: name, run: () => enter(account) };
    const out = { label: "Sign out", description: name, run: () => signOut(accounts, account) };
    if (!account.session?.plan) return account.session ? [again, out] : [again];
    const run = (): Promise<void> => accounts.use(account).then(next);
    return [{ label: name, description: index === 0 ? "in use" : undefined, run }, out];
  });
  await pick("ChatGPT accounts", [
    ...items,
    { label: "Another account or workspace…", run: () => enter() },
    { label: "Manage usage", run: () => editorBrowser.open(CHATGPT_USAGE_PAGE) },
  ]);
}

/** False if the user gives up. */
async function signIn(accounts: ChatGptAccounts, known?: Account): Promise<boolean> {
  const [stop, box] = [new AbortController(), new vscode.CancellationTokenSource()];
  const visit = async (url: string): Promise<string> => {
    // In a remote window this forwards the port.
    await editorBrowser.reach(new URL(url).searchParams.get("redirect_uri") ?? "");
    await editorBrowser.open(url);
    const prompt =
      "Sign in at this address. If that ends at a page that does not load, paste that page's address here.";
    const validateInput = (text: string): string | undefined =>
      text !== url && URL.canParse(text) ? undefined : prompt;
    const pasted = await input({ title: CONTINUE, value: url, prompt, validateInput }, box.token);
    if (!pasted) stop.abort();
    return pasted ?? "";
  };
  const first = !(await accounts.list()).some((account) => account.session?.plan ?? true);
  try {
    const { session } = await accounts.signIn({ visit, signal: stop.signal }, known);
    if (!session?.plan) throw new Error("You did not allow the use of your plan. Sign in again, or use an API key.");
  } catch (error) {
    if (stop.signal.aborted) return false;
    throw new Error(`The sign-in with ChatGPT failed. ${messageOf(error)}`);
  } finally {
    box.cancel();
  }
  if (first) {
    const detail = "What Ask Agent asks of a model counts against your plan. Manage that in your ChatGPT settings.";
    const gotIt = { title: "Got it", isCloseAffordance: true };
    await vscode.window.showInformationMessage("You're using your ChatGPT plan", { modal: true, detail }, gotIt);
  }
  return true;
}

async function signOut(accounts: ChatGptAccounts, account: Account): Promise<void> {
  await accounts.signOut(account).catch((error) => {
    const fix = "Disconnect Ask Agent in your ChatGPT settings.";
    throw new Error(`You are signed out here, but OpenAI could not be told (${messageOf(error)}). ${fix}`);
  });
}
