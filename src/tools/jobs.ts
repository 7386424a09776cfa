import * as z from "zod";
import { type ChatEvent, textOf } from "../agent/events";
import { tool } from "../agent/tool";
import { abortable, brief, within } from "../util";
import type { Job } from "../workspace/job";
import { LOG_BYTES, plainText } from "../workspace/output";
import { attending } from "./confine";

const MAX_WAIT_MS = 600_000;
/** How a result of Bash says that a job runs on, and how one of Job says that it is over. */
const STARTED = / as (job-\w+).*\. Read its output or stop it with the Job tool\.\]$/m;
const ENDED = /^\[(job-\w+): (?!running)/m;

export const jobTool = tool({
  name: "Job",
  description: "Returns the new output and the state of a job that Bash started, or stops it.",
  kind: "command",
  order: "serial",
  input: z.object({
    id: z.string(),
    stop: z.boolean().optional(),
    wait: z.number().nonnegative().optional().describe("ms to wait for it to end"),
    offset: z.number().int().nonnegative().optional().describe("Read from this byte instead"),
  }),
  prepare({ id, stop, wait, offset }, context) {
    const { turn, signal, progress, outputLimit } = context;
    const { jobs } = turn;
    const job = jobs.get(id);
    if (!job) {
      const known = jobs.list().map((other) => `${other.id} (${other.status})`);
      throw new Error(`There is no job ${id}. Jobs end when the window closes. Now: ${known.join(", ") || "none"}.`);
    }
    return {
      subject: `${stop ? "Stop " : ""}${headline(job.command.command)}`,
      // The command has passed the gate, and this touches nothing else.
      effects: [],
      async run() {
        job.attended = true;
        if (stop) await jobs.stop(id);
        const listener = job.printed.on(progress);
        const waitForEnd = async (): Promise<void> => {
          if (wait && !stop) await within(Math.min(wait, MAX_WAIT_MS), abortable(job.ended, signal));
        };
        const notes = await attending(job, context, waitForEnd).finally(() => {
          listener.dispose();
          job.attended = job.state !== "running";
        });
        const status = job.status();
        const text = await (offset === undefined ? unreadOutput(job, outputLimit) : page(job, offset, outputLimit));
        const content = [
          text.trimEnd() || "(no new output)",
          ...[...notes, ...job.explain(text), `${id}: ${status}`].map((note) => `[${note}]`),
        ].join("\n");
        return wait && status === "running" ? { content, waiting: true } : content;
      },
    };
  },
});

/** For a chat that is opened again: names the jobs that the model still takes to be running. */
export function lostJobsNote(events: ChatEvent[]): string | undefined {
  const running = new Map<string, string>();
  for (const event of events) {
    if (event.type === "note") {
      for (const id of running.keys()) if (event.text.includes(id)) running.delete(id);
    } else if (event.type === "tool_result" && event.kind === "command") {
      const text = textOf(event.content);
      const [started, ended] = [STARTED.exec(text)?.[1], ENDED.exec(text)?.[1]];
      if (started) running.set(started, `${started} (${brief(event.subject, 80)})`);
      if (ended) running.delete(ended);
    }
  }
  if (running.size === 0) return undefined;
  return `The chat was closed or the window reloaded, so these jobs no longer run: ${[...running.values()].join(", ")}.`;
}

export function headline(command: string): string {
  return command.trim().replace(/\n.*/s, " …");
}

/** What the job has printed since the model last heard of it. */
export function unreadOutput(job: Job, limit: number): Promise<string> {
  const from = job.reported;
  job.reported = job.output.size;
  return job.output.excerpt(from, limit, (offset) => `read on with Job, id ${job.id}, offset ${offset}`);
}

async function page({ output }: Job, offset: number, limit: number): Promise<string> {
  const { start, bytes } = await output.read(offset, limit);
  const more = start + bytes.length < output.size;
  const lines = more ? bytes.subarray(0, bytes.lastIndexOf("\n") + 1 || bytes.length) : bytes;
  const lost = `[Bytes ${offset} to ${start} were not kept. At most the first ${LOG_BYTES / 2 ** 20} MB and the end are.]\n`;
  const next = `[Goes on at offset ${start + lines.length} of ${output.size}]`;
  return (start > offset ? lost : "") + plainText(lines) + (more ? next : "");
}
