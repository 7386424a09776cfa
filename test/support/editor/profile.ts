import { cpSync } from "node:fs";
import { join } from "node:path";
import { tempFolder } from "../temp";

/** A window that stays still, and makes no requests of its own. */
const QUIET = {
  "chat.disableAIFeatures": true,
  "editor.minimap.enabled": false,
  "extensions.autoCheckUpdates": false,
  "extensions.autoUpdate": false,
  "extensions.ignoreRecommendations": true,
  "files.autoSave": "off",
  "git.openRepositoryInParentFolders": "never",
  "json.schemaDownload.enable": false,
  "npm.fetchOnlinePackageInfo": false,
  "remote.autoForwardPorts": false,
  "remote.autoForwardPortsSource": "output",
  "security.workspace.trust.startupPrompt": "never",
  "telemetry.telemetryLevel": "off",
  "terminal.integrated.gpuAcceleration": "off",
  "typescript.disableAutomaticTypeAcquisition": true,
  "window.dialogStyle": "custom",
  "window.menuStyle": "custom",
  "window.titleBarStyle": "custom",
  "files.simpleDialog.enable": true,
  "workbench.colorTheme": "Dark Modern",
  "workbench.enableExperiments": false,
  "workbench.reduceMotion": "on",
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "workbench.startupEditor": "none",
  "workbench.tips.enabled": false,
};

/** A new profile with these settings and unpacked extensions. `remote` says that a server will use it. */
export function createProfile(settings: Record<string, unknown>, extensions: string[], remote: boolean): string {
  // A server reads the extension's machine settings from a file of its own, and later changes go there too.
  const all = Object.entries({ ...QUIET, ...settings });
  const onServer = ([name]) => remote && name.startsWith("askAgent.");
  const profile = tempFolder({
    "data/User/settings.json": JSON.stringify(Object.fromEntries(all.filter((entry) => !onServer(entry)))),
    "data/Machine/settings.json": JSON.stringify(Object.fromEntries(all.filter(onServer))),
  });
  for (const [index, folder] of extensions.entries()) {
    cpSync(folder, join(profile, "extensions", `extension-${index}`), { recursive: true });
  }
  return profile;
}
