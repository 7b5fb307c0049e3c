// Stops a run that has used its turns or its money, or that goes round in circles.
import { type ToolResultMessage, textOf, toolCallsOf } from "../ai/messages.ts";
import { ConfigError } from "../config/errors.ts";
import type { ExtensionAPI } from "../extensions/api.ts";
import type { ExtensionContext } from "../extensions/context.ts";
import type { SessionEntry } from "../log/entries.ts";

/** Tells that usage was logged in the middle of a turn. The data is the `ctx`. */
export const SPENT_CHANNEL = "reins:spent";
const WARN_AT = 5;
const STOP_AT = 10;

function numberFlag(api: ExtensionAPI, name: string, form: RegExp, what: string): number | undefined {
	const given = api.getFlag(name);
	if (given === undefined) return undefined;
	const value = form.test(String(given)) ? Number(String(given).replace("$", "")) : 0;
	if (!(value > 0)) throw new ConfigError(`--${name} must be ${what}, not "${given}".`);
	return value;
}

function costOf(entry: SessionEntry): number {
	const holder = entry.type === "message" ? entry.message : entry;
	return ("usage" in holder && holder.usage?.cost?.total) || 0;
}

export function limits(api: ExtensionAPI): void {
	let [maxTurns, maxCost, turns, spent] = [Infinity, Infinity, 0, 0];
	let counted: string | null = null;
	const failures = new Map<string, { error: string; count: number }>();

	function stop(ctx: ExtensionContext, why: string): void {
		if (!ctx.signal?.aborted) ctx.abort({ exitStatus: 3, reason: `Stopped: ${why}. The session can be continued.` });
	}

	function checkCost(ctx: ExtensionContext): void {
		if (maxCost === Infinity) return;
		const log = ctx.sessionManager;
		for (let entry = log.getLeafEntry(); entry && entry.id !== counted; entry = log.getEntry(entry.parentId ?? ""))
			spent += costOf(entry);
		counted = log.getLeafId();
		if (spent >= maxCost) stop(ctx, `$${Number(spent.toFixed(4))} is spent, and the limit is $${maxCost} (--max-cost)`);
	}

	function check(ctx: ExtensionContext): void {
		checkCost(ctx);
		if (turns >= maxTurns)
			stop(ctx, `the limit of ${maxTurns} ${maxTurns === 1 ? "turn" : "turns"} is reached (--max-turns)`);
	}

	/** How often this call has now failed in this way. A change to a file is a fresh start for every call. */
	function countFailure(call: string, result: ToolResultMessage): number {
		if (!result.isError) {
			if (result.toolName === "edit" || result.toolName === "write") failures.clear();
			failures.delete(call);
			return 0;
		}
		const error = textOf(result.content).replace(/[\d.]+ ?m?s\b|\d\d:\d\d:\d\d|reins-\w{6}/g, "");
		const last = failures.get(call);
		const count = last?.error === error ? last.count + 1 : 1;
		failures.set(call, { error, count });
		return count;
	}

	api.registerFlag("max-turns", {
		type: "string",
		description: "Stop a run after this many replies, with exit status 3",
	});
	api.registerFlag("max-cost", {
		type: "string",
		description: "Stop when this many US dollars are spent, with exit status 3",
	});
	api.on("session_start", (_event, ctx) => {
		const settings = api.getSettings().limits;
		maxTurns = numberFlag(api, "max-turns", /^\d+$/, "a whole number from 1") ?? (settings?.maxTurns || Infinity);
		maxCost =
			numberFlag(api, "max-cost", /^\$?\d*\.?\d+$/, "an amount such as 0.50") ?? (settings?.maxCost || Infinity);
		counted = ctx.sessionManager.getLeafId();
		const { model } = ctx;
		if (maxCost < Infinity && model && !ctx.isChild && !model.cost.input && !model.cost.output)
			ctx.ui.notify(
				`${model.id} has no known price, so the cost limit will not count it. Set "cost" in models.json.`,
				"warning",
			);
	});
	api.on("session_tree", ({ newLeafId }) => {
		counted = newLeafId;
	});
	api.on("turn_start", (_event, ctx) => check(ctx));
	api.events.on(SPENT_CHANNEL, (ctx) => checkCost(ctx as ExtensionContext));
	api.on("turn_end", ({ message, toolResults }, ctx) => {
		if (message.stopReason !== "error") turns++;
		for (const result of failures.size || toolResults.some(({ isError }) => isError) ? toolResults : []) {
			const call = toolCallsOf(message).find(({ id }) => id === result.toolCallId);
			const count = countFailure(JSON.stringify([call?.name, call?.arguments]), result);
			const what = `the same ${result.toolName} call has failed in the same way ${count} times`;
			if (count >= STOP_AT) stop(ctx, what);
			if (count === WARN_AT) {
				const content = `Note: ${what}. Try something else, or say what is in the way. At ${STOP_AT} times the run is stopped.`;
				api.sendMessage({ customType: "reins.loop", content, display: true }, { triggerTurn: false });
			}
		}
		// A run that is ending by itself has broken no limit.
		if (toolResults.some(({ terminate }) => !terminate)) check(ctx);
	});
	api.on("agent_settled", ({ aborted }) => {
		turns = 0;
		failures.clear();
		if (aborted && spent >= maxCost) spent = 0;
	});
}
