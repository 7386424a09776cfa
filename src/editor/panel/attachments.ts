import { randomUUID } from "node:crypto";
import { mkdir, readdir, rm, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import * as vscode from "vscode";
import { type Attachment, textPart } from "../../agent/events";
import type { ModelInfo } from "../../agent/provider";
import { outputLimit } from "../../agent/window";
import type { Chat } from "../../chats/chat";
import { attachPlace, attachText, requireAttachable } from "../../context/attachments";
import { checkImage } from "../../files/image";
import { locate } from "../../files/paths";
import { abortable } from "../../util";
import type { Mention } from "../../view/protocol";
import type { Services } from "./services";
import { gitChanges, problems, terminalText } from "./sources";

const ASSUMED: ModelInfo = { contextWindow: 100_000, vision: true };
const PASTE_LIFE_MS = 7 * 24 * 60 * 60 * 1000;

/** Undefined where no model is set up or its server is slow to say: the message must not wait for that. */
export async function modelInfo(chat: Chat): Promise<ModelInfo | undefined> {
  const signal = AbortSignal.timeout(3000);
  const info = chat.backend().then((backend) => (backend.label.model ? backend.model(signal) : undefined));
  return abortable(info, signal).catch(() => undefined);
}

/** Reads what goes with a message. `active` is what the editor adds unasked: a file's name, or a selection. */
export async function attach(
  services: Services,
  chat: Chat,
  mentions: Mention[],
  active: Mention | null,
): Promise<Attachment[]> {
  const info = ((mentions.length > 0 || active?.range) && (await modelInfo(chat))) || ASSUMED;
  const attachments = await Promise.all(mentions.map((mention) => read(services, chat, mention, info)));
  if (!active?.uri) return attachments;
  const place = await locate(chat.workspace.files, active.uri);
  if (!chat.mayRead(place)) return attachments;
  const open = { label: active.label, content: [textPart(`The user has ${place.label} open in the editor.`)] };
  return [active.range ? await read(services, chat, active, info) : open, ...attachments];
}

async function read({ mcp }: Services, chat: Chat, mention: Mention, info: ModelInfo): Promise<Attachment> {
  const { kind, label, uri, range } = mention;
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

  const { workspace, settings } = chat;
  const place = await locate(workspace.files, uri ?? "");
  if (kind === "pasted") return attachPlace(workspace, label, { ...place, label }, info);
  requireAttachable(workspace, settings.permissions, place);
  if (!range) return attachPlace(workspace, label, place, info);
  const document = await vscode.workspace.openTextDocument(vscode.Uri.parse(place.uri));
  const what = kind === "symbol" ? `${label} is defined` : "The user has selected this";
  const whole = kind === "symbol" ? new vscode.Range(range[0], 0, range[2] + 1, 0) : new vscode.Range(...range);
  return text(`${what} in ${place.label}, from line ${range[0] + 1}:`, document.getText(whole));
}

/** Keeps what was pasted or dropped as a file, so that the draft holds only its name and outlives a reload. */
export async function storePaste({ context }: Services, name: string, bytes: Uint8Array): Promise<Mention> {
  const image = /\.(png|jpe?g|gif|webp)$/i.exec(name);
  if (image) checkImage(bytes, name);
  const folder = join(context.globalStorageUri.fsPath, "pasted");
  await mkdir(folder, { recursive: true, mode: 0o700 });
  for (const old of await readdir(folder)) {
    const written = (await stat(join(folder, old)).catch(() => undefined))?.mtimeMs ?? 0;
    if (Date.now() - written > PASTE_LIFE_MS) await rm(join(folder, old), { force: true });
  }
  const path = join(folder, randomUUID() + (/\.\w{1,10}$/.exec(name)?.[0] ?? ""));
  await writeFile(path, bytes, { mode: 0o600 });
  return { kind: "pasted", label: name, uri: vscode.Uri.file(path).toString() };
}

/** The chat's log has its own copy once the message is sent. */
export async function discardPastes(mentions: Mention[]): Promise<void> {
  const pasted = mentions.flatMap(({ kind, uri }) => (kind === "pasted" && uri ? [vscode.Uri.parse(uri).fsPath] : []));
  await Promise.all(pasted.map((path) => rm(path, { force: true })));
}
