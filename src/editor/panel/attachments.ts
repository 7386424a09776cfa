import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as vscode from "vscode";
import { type Attachment, textPart } from "../../agent/events";
import type { ModelInfo } from "../../agent/provider";
import { outputLimit } from "../../agent/window";
import type { Chat } from "../../chats/chat";
import { attachPlace, attachText, requireAttachable } from "../../context/attachments";
import { typedPlaces } from "../../context/references";
import { checkImage } from "../../files/image";
import { locate } from "../../files/paths";
import { type Draft, joinDrafts, keyOf, type Mention, nameAmong } from "../../ports/draft";
import { abortable } from "../../util";
import { findSymbols, mentionUri } from "./mentions";
import type { Services } from "./services";
import { gitChanges, problems, terminalText } from "./sources";

const ASSUMED: ModelInfo = { contextWindow: 100_000, vision: true };

/** Undefined where no model is set up or its server is slow to say: the message must not wait for that. */
export async function modelInfo(chat: Chat): Promise<ModelInfo | undefined> {
  const signal = AbortSignal.timeout(3000);
  const info = chat.backend().then((backend) => (backend.label.model ? backend.model(signal) : undefined));
  return abortable(info, signal).catch(() => undefined);
}

/** Reads what goes with a message: its chips, the files typed as `@path`, and what the editor adds unasked. */
export async function attach(
  services: Services,
  chat: Chat,
  draft: Draft,
  active: Mention | null,
): Promise<Attachment[]> {
  const { workspace } = chat;
  await chat.projectSettings.read();
  // A pasted log may hold an @ too, so that is no consent to more than Read would show.
  const places = (await typedPlaces(workspace.files, draft.text)).filter((place) => chat.mayRead(place));
  const typed = await Promise.all(places.map(({ uri }) => mentionUri(workspace, vscode.Uri.parse(uri))));
  const { mentions } = joinDrafts(draft, { text: "", mentions: typed });
  if (
    active?.uri &&
    !mentions.map(keyOf).includes(keyOf(active)) &&
    chat.mayRead(await locate(workspace.files, active.uri))
  ) {
    mentions.unshift(active.range ? active : { ...active, kind: "open" });
  }
  const info = (mentions.some(({ kind, held }) => !held && kind !== "open") && (await modelInfo(chat))) || ASSUMED;
  return Promise.all(
    mentions.map(async (mention) => ({
      ...(await read(services, chat, mention, info)),
      label: nameAmong(mentions, mention),
      mention,
    })),
  );
}

/** A selection means the code that is there now, so it is read at once. */
export async function pin(services: Services, chat: Chat, mention: Mention): Promise<Mention> {
  if (!mention.range) return mention;
  return chat.drafts.hold({ ...(await read(services, chat, mention, (await modelInfo(chat)) ?? ASSUMED)), mention });
}

async function read({ mcp }: Services, chat: Chat, mention: Mention, info: ModelInfo): Promise<Attachment> {
  const { kind, label, uri, held } = mention;
  const { workspace, settings } = chat;
  const place = uri === undefined ? undefined : await locate(workspace.files, uri);
  if (place) requireAttachable(workspace, settings.permissions, place);
  if (held) return chat.drafts.held(held);
  const text = (heading: string, body: string): Attachment => attachText(label, heading, body, info);
  if (kind === "problems") return text("The problems that the editor reports:", await problems(chat));
  if (kind === "git") return text("The changes since the last commit:", await gitChanges(chat, outputLimit(info)));
  if (kind === "terminal")
    return text("The last command in the user's terminal:", await terminalText("LastCommandAndLastCommandOutput"));
  if (kind === "resource") {
    const resource = (await mcp.resources()).find((other) => other.label === label && other.detail === mention.detail);
    if (!resource) throw new Error(`${label} is no longer on offer. Remove it, or start its MCP server.`);
    return resource.read();
  }

  if (!place) throw new Error(`${label} names no file. Remove it from the message.`);
  if (kind === "open") return { label, content: [textPart(`The user has ${place.label} open in the editor.`)] };
  // A symbol may have moved since it was chosen.
  const found = kind === "symbol" ? await findSymbols(label) : [];
  const [moved, ...namesakes] = found.filter((symbol) => symbol.label === label && symbol.uri === uri);
  const { range } = moved && namesakes.length === 0 ? moved : mention;
  if (!range) return attachPlace(workspace, label, place, info);
  const document = await vscode.workspace.openTextDocument(vscode.Uri.parse(place.uri));
  const what = kind === "symbol" ? `${label} is defined` : "The user has selected this";
  const whole = kind === "symbol" ? new vscode.Range(range[0], 0, range[2] + 1, 0) : new vscode.Range(...range);
  return text(`${what} in ${place.label}, from line ${range[0] + 1}:`, document.getText(whole));
}

/** Reads what was pasted or dropped as the file that it would be, for whichever model is then sent it. */
export async function holdPaste(chat: Chat, label: string, bytes: Uint8Array): Promise<Mention> {
  if (/\.(png|jpe?g|gif|webp)$/i.test(label)) checkImage(bytes, label);
  const info = { ...((await modelInfo(chat)) ?? ASSUMED), vision: true };
  const folder = await mkdtemp(join(tmpdir(), "ask-agent-"));
  try {
    const path = join(folder, `pasted${/\.\w{1,10}$/.exec(label)?.[0] ?? ""}`);
    await writeFile(path, bytes);
    const place = await locate(chat.workspace.files, path);
    const { content } = await attachPlace(chat.workspace, label, { ...place, label }, info);
    return chat.drafts.hold({ label, content });
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
