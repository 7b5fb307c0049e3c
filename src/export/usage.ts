import type { Usage } from "../ai/messages.ts";
import type { SessionEntry } from "../log/entries.ts";

export interface Totals {
	input: number;
	output: number;
	cacheRead: number;
	cacheWrite: number;
	cost: number;
}

const amount = (value: unknown): number => (Number.isFinite(value) ? (value as number) : 0);

/** Replies, tools, summaries and `usage` entries may all have used a model. */
export function totalsOf(entries: readonly SessionEntry[]): Totals {
	const totals = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, cost: 0 };
	for (const entry of entries) {
		const usage = ((entry.type === "message" ? entry.message : entry) as { usage?: Usage } | undefined)?.usage;
		for (const key of ["input", "output", "cacheRead", "cacheWrite"] as const) totals[key] += amount(usage?.[key]);
		totals.cost += amount(usage?.cost?.total);
	}
	return totals;
}

const COUNT = new Intl.NumberFormat("en-US");

export const formatCount = (count: number): string => COUNT.format(amount(count));
export const formatCost = (dollars: number): string => `$${dollars.toFixed(dollars > 0 && dollars < 1 ? 4 : 2)}`;
