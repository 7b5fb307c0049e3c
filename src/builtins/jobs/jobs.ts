// What the model and the user are told of the job table.

import type { AgentToolResult } from "../../agent/tool.ts";
import { headOf } from "../../env/bytes.ts";
import type { ExtensionAPI } from "../../extensions/api.ts";
import type { ExtensionContext } from "../../extensions/context.ts";
import { textResult } from "../../tools/result.ts";
import { visible } from "../visible.ts";
import { type Job, JobTable } from "./table.ts";

const brief = ({ command }: Job): string => visible(headOf(command.replace(/\s+/g, " "), 100));

export class Jobs {
	readonly #api: ExtensionAPI;
	readonly #table = new JobTable();
	/** Stopped by the model, which need not hear of it again. */
	readonly #killed = new WeakSet<Job>();
	#isClosed = false;

	constructor(api: ExtensionAPI) {
		this.#api = api;
	}

	async start(
		{ command, timeout }: { command: string; timeout?: number },
		ctx: ExtensionContext,
	): Promise<AgentToolResult> {
		const prefix = this.#api.getSettings().shellCommandPrefix;
		const job = await this.#table.start(ctx.env, command, { prefix, timeoutMs: timeout ? timeout * 1000 : undefined });
		this.#showCount(ctx);
		job.done.then(() => this.#announce(job, ctx)).catch(() => {});
		const text = `Job ${job.id} has started. Its output goes to ${job.logPath}\nYou are told when it ends. To stop it, run just: kill %${job.id}`;
		return textResult(text, { job: job.id, logPath: job.logPath });
	}

	/** Answers `kill %1`, which a new shell could not. Undefined for any other command. */
	async kill(command: string): Promise<AgentToolResult | undefined> {
		const id = /^\s*kill(?: +-\w+)? +%(\d+)\s*$/.exec(command)?.[1];
		if (!id) return undefined;
		const job = this.#find(id);
		this.#killed.add(job);
		await this.#table.stop(job);
		return textResult(`Job ${id} ${job.ending}.`);
	}

	async command(args: string, ctx: ExtensionContext): Promise<void> {
		const { all, running } = this.#table;
		if (args) {
			const id = /^(?:stop|kill) +%?(\d+|all)$/i.exec(args)?.[1]?.toLowerCase();
			if (!id) throw new Error("Use /jobs, /jobs stop <number> or /jobs stop all.");
			await Promise.all((id === "all" ? running : [this.#find(id)]).map((job) => this.#table.stop(job)));
		}
		const lines = all.map((job) => `${job.id}. ${brief(job)} (${job.ending ?? "running"})\n   ${job.logPath}`);
		ctx.ui.notify(lines.join("\n") || "There are no background jobs.");
		if (args || !running.length) return;
		const options = running.map((job) => `Stop ${job.id}: ${brief(job)}`);
		const answer = await ctx.ui.select("Background jobs", ["Leave them running", ...options]);
		const chosen = running[options.indexOf(answer ?? "")];
		if (chosen) await this.#table.stop(chosen);
	}

	async close(): Promise<void> {
		this.#isClosed = true;
		await Promise.all(this.#table.running.map((job) => this.#table.stop(job)));
	}

	#find(id: string): Job {
		const job = this.#table.all.find((each) => each.id === Number(id));
		if (!job) throw new Error(`There is no job ${id}.`);
		return job;
	}

	#showCount(ctx: ExtensionContext): void {
		const { length } = this.#table.running;
		ctx.ui.setStatus("jobs", length ? `${length} ${length === 1 ? "job" : "jobs"}` : undefined);
	}

	/** During a run the model hears at its next turn. An idle agent is not woken, and hears with the next prompt. */
	#announce(job: Job, ctx: ExtensionContext): void {
		this.#showCount(ctx);
		if (this.#killed.has(job)) return;
		const ending = this.#isClosed ? "was stopped, as its session was closed" : job.ending;
		const content =
			`Job ${job.id} (${brief(job)}) ${ending}. Its log is ${job.logPath}\n${this.#isClosed ? "" : job.tail()}`.trim();
		const options = ctx.isIdle() || ctx.signal?.aborted ? { triggerTurn: false } : {};
		this.#api.sendMessage({ customType: "reins.job", content, display: true, details: { job: job.id } }, options);
	}
}
