import { setTimeout as delay } from "node:timers/promises";
import { logged, messageOf } from "../../util";
import { quoteForShell } from "../program";
import { Connections } from "./connections";
import { statOf } from "./disk";
import { GIT_SETTINGS, History, type Repair } from "./git";
import { type Plan, Planner } from "./layout";
import { ifKilled } from "./mending";
import type { Enclosure, Launch, Plain, SandboxPolicy, Surroundings, Wanted } from "./policy";
import { openEnclosure } from "./support";

const SERVER_POLL_MS = 250;

/** A command on its way into the sandbox. */
export interface Confined {
  launch: Launch;
  plan: Plan;
  /** Puts back what it has destroyed in the repository, and says so. Never rejects. */
  repair: Repair;
  /** The protected files that have appeared since it started, or while earlier jobs ran. */
  added(jobsGoOn: boolean): Promise<string[]>;
  /** For when those have been seen to. Until then a kill sets aside the ones at the top of the roots. */
  reviewed(): void;
}

/** The sandbox of one chat. Nothing starts before its first confined command. */
export class Sandbox {
  readonly connections = new Connections();
  /** The paths that the user has opened for this chat. */
  readonly granted = { read: new Set<string>(), write: new Set<string>() };
  /** What was kept from each command, which the user is asked for if it comes again. */
  readonly wanted = new Map<string, Wanted[]>();
  /** The commands that have turned out to call git. */
  readonly callGit = new Set<string>();
  /** The hidden files and private folders that the model has been told of. */
  readonly mentioned = new Set<string>();
  /** The port on this machine of each of the chat's servers, now and as the model last heard. */
  private servers = new Map<number, number>();
  private announced = new Map<number, number>();
  private readonly planner: Planner;
  private opened: Promise<{ enclosure: Enclosure; history: History }> | undefined;

  /** `storage` are our own folders. */
  constructor(
    private readonly around: Omit<Surroundings, "connections">,
    storage: string[],
  ) {
    this.planner = new Planner(storage);
  }

  async confine(plain: Plain, policy: SandboxPolicy): Promise<Confined> {
    const [{ enclosure, history }, plan] = await Promise.all([this.open(), this.planner.plan(policy)]);
    const repairs: Repair[] = [];
    for (const repository of plan.repositories) repairs.push(await history.keep(repository));
    const repair: Repair = async (ended) => {
      const notes: string[] = [];
      const failed = (error: unknown): string[] => [`The repository could not be checked: ${messageOf(error)}`];
      for (const each of repairs) notes.push(...(await each(ended).catch(failed)));
      return notes;
    };
    const absent = policy.readOnly ? [] : policy.protectedAtTop.filter((path) => !statOf(path));
    const setAside = absent.map(quoteForShell).map((path) => `mv -T ${path} ${path}.$$.blocked`);
    return {
      launch: await enclosure.launch({ ...plain, env: confinedEnv(plain.env, policy) }, plan, policy),
      reviewed: ifKilled(enclosure.folder, setAside),
      plan,
      repair,
      added: async (jobsGoOn) => (policy.readOnly ? [] : this.planner.review(plan, policy, plain.script, jobsGoOn)),
    };
  }

  /** Offers the servers of the chat's commands on this machine until this one has `ended`. */
  async serveUntil(ended: Promise<void>): Promise<void> {
    const hasEnded = (): Promise<boolean> =>
      Promise.race([ended.then(() => true), delay(SERVER_POLL_MS, false, { ref: false })]);
    while (!(await hasEnded())) await this.findServers();
    if (this.servers.size > 0) await this.findServers();
  }

  /** Says where the user finds each new server that could not have the same port on this machine. */
  async movedServers(): Promise<string[]> {
    await this.findServers();
    const moved = [...this.servers].filter(([own, outer]) => own !== outer && this.announced.get(own) !== outer);
    this.announced = this.servers;
    return moved.map(([own, outer]) => `Commands reach the server on port ${own}, and the user at localhost:${outer}.`);
  }

  async close(): Promise<void> {
    const closing = this.opened?.then(({ enclosure }) => enclosure.close());
    this.opened = undefined;
    await closing?.catch(logged(this.around.log, "The sandbox did not close"));
  }

  private async findServers(): Promise<void> {
    const servers = this.opened?.then(({ enclosure }) => enclosure.servers());
    this.servers =
      (await servers?.catch(logged(this.around.log, "The sandbox's servers are out of reach"))) ?? new Map();
  }

  private async open(): Promise<{ enclosure: Enclosure; history: History }> {
    // A failure to open has been reported to the command that met it.
    const earlier = this.opened;
    const known = await earlier?.catch(() => undefined);
    if (known?.enclosure.alive()) return known;
    if (this.opened !== earlier) return this.open();
    void known?.enclosure.close();
    this.opened = openEnclosure({ ...this.around, connections: this.connections }).then((enclosure) => ({
      enclosure,
      history: new History(enclosure.folder),
    }));
    return this.opened;
  }
}

function confinedEnv(env: NodeJS.ProcessEnv, { readOnly, hidesVariable }: SandboxPolicy): NodeJS.ProcessEnv {
  const kept = Object.entries(env).filter(([name, value = ""]) => !hidesVariable(name, value));
  // Otherwise git takes any folder with a HEAD in it for a repository, and runs the programs that its config names.
  const settings = Object.entries(readOnly ? { "safe.bareRepository": "explicit" } : GIT_SETTINGS);
  const first = Number(env.GIT_CONFIG_COUNT) || 0;
  const git = settings.flatMap(([key, value], index) => [
    [`GIT_CONFIG_KEY_${first + index}`, key],
    [`GIT_CONFIG_VALUE_${first + index}`, value],
  ]);
  const own = { GIT_CONFIG_COUNT: String(first + settings.length), GIT_OPTIONAL_LOCKS: "0" };
  // Otherwise npm test waits for the user to allow the registry, only to look for a newer npm.
  return { npm_config_update_notifier: "false", ...Object.fromEntries([...kept, ...git]), ...own };
}
