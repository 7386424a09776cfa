import type { EndReason } from "../agent/events";
import { KnownFiles } from "../agent/known-files";
import { endingOf } from "../agent/limits";
import type { Model } from "../agent/provider";
import { Secrets } from "../agent/secrets";
import type { Run, Turn } from "../agent/turn";
import type { Backend, Driver } from "../backends/backend";
import { Briefing } from "../context/briefing";
import type { ProjectFiles } from "../context/project-files";
import { type AgentFile, listAgents, listSkills } from "../context/skills";
import { createHooks } from "../hooks/hooks";
import type { Place } from "../ports/files";
import { chooseTools } from "../tools";
import { abortable } from "../util";
import type { Inbox } from "./inbox";
import type { ProjectSettings } from "./project-settings";
import type { ChatSetup } from "./setup";

/** What a back end is asked to do in a turn. */
export type Work = (driver: Driver, run: Run, model: Model) => Promise<EndReason>;

/** What every turn gets from its chat. */
interface Parts extends Pick<Turn, "chatId" | "thread" | "changes" | "jobs" | "policy" | "ask" | "remember"> {
  inbox: Inbox;
  projectFiles: ProjectFiles;
  projectSettings: ProjectSettings;
  /** Whether instructions in this file may take effect. */
  mayFollow(place: Place): boolean;
}

/** Equips a chat's turns, and has the chosen back end carry them out. */
export class Runner {
  private readonly secrets: Secrets;
  private readonly known = new KnownFiles();
  private driving: { backend: Backend; driver: Driver } | undefined;
  private warming: AbortController | undefined;

  constructor(
    private readonly setup: ChatSetup,
    private readonly parts: Parts,
  ) {
    this.secrets = new Secrets(setup.workspace);
  }

  newTurn(signal: AbortSignal): Omit<Turn, "tools"> {
    const { setup, parts } = this;
    const { workspace } = setup;
    const { chatId, thread, changes, jobs } = parts;
    const briefing = new Briefing(this.parts.projectFiles, parts.mayFollow);
    const hooks = createHooks({
      commands: setup.settings().hooks,
      project: () => this.parts.projectSettings.hooks(),
      callbacks: setup.callbacks,
      workspace,
      chatId,
      warn: (text) => thread.append({ type: "notice", text }),
      watch: (callId, label, run) => changes.aroundCommand(callId, label, run),
    });
    return {
      chatId,
      thread,
      workspace,
      changes,
      jobs,
      secrets: this.secrets,
      hooks,
      settings: setup.settings,
      backend: () => abortable(setup.backend(), signal),
      policy: parts.policy,
      ask: (request, signal) => abortable(parts.ask(request, signal), signal),
      remember: parts.remember,
      known: this.known,
      skills: () => listSkills(this.parts.projectFiles),
      visit: (place) => briefing.visit(place),
      brief: (run) => abortable(briefing.tell(run), signal),
      takeMessages: async () => void (await parts.inbox.deliver(hooks, signal)),
    };
  }

  /** Gives the work to the chosen back end, and hands it on whenever the user chooses another. */
  async drive(turn: Omit<Turn, "tools">, signal: AbortSignal, work: Work): Promise<EndReason> {
    const { setup } = this;
    const { workspace } = setup;
    for (;;) {
      const backend = await abortable(setup.backend(), signal);
      const driver = await this.driverOf(backend);
      const added = workspace.trusted() ? setup.tools() : [];
      const [model, more, agents] = await abortable(Promise.all([backend.model(signal), added, this.agents()]), signal);
      const tools = chooseTools(workspace, setup.settings(), { model, agents, ...backend.can }, more);
      const run = { turn: { ...turn, tools }, backend, info: model, signal };
      const ending = await work(driver, run, model).catch(endingOf);
      if (ending !== "superseded") return ending;
    }
  }

  /** Has a local server read the prompt, once. MCP servers are left out, since starting one may ask the user. */
  async warm(tooLate: () => boolean): Promise<void> {
    if (this.warming) return;
    this.warming = new AbortController();
    const { signal } = this.warming;
    const { setup } = this;
    const backend = await setup.backend();
    if (!backend.warm || !backend.label.model) return;
    const [model, agents] = await Promise.all([backend.model(signal), this.agents()]);
    const tools = chooseTools(setup.workspace, setup.settings(), { model, agents, ...backend.can }, []);
    if (!tooLate()) await backend.warm({ turn: { ...this.newTurn(signal), tools }, backend, info: model, signal });
  }

  stopWarming(): void {
    this.warming?.abort();
  }

  async close(): Promise<void> {
    await this.driving?.driver.close?.();
  }

  private async agents(): Promise<AgentFile[]> {
    return (await listAgents(this.parts.projectFiles)).filter(({ name }) =>
      this.parts.projectSettings.allowsAgent(name),
    );
  }

  private async driverOf(backend: Backend): Promise<Driver> {
    const old = this.driving;
    if (old?.backend === backend) return old.driver;
    this.driving = { backend, driver: backend.open() };
    await old?.driver.close?.();
    return this.driving.driver;
  }
}
