import type { Cost, Usage } from "./messages.ts";
import type { Model, Prices } from "./model.ts";

/** Anthropic charges twice the input price for what it keeps for an hour. */
const HOUR_WRITE_FACTOR = 2;

/** Sets `usage.cost` and returns it. The highest tier that the whole input passes prices the whole request. */
export function calculateCost(model: Pick<Model, "cost">, usage: Usage): Cost {
	const promptTokens = usage.input + usage.cacheRead + usage.cacheWrite;
	const prices: Prices =
		model.cost.tiers
			?.filter((tier) => promptTokens > tier.inputTokensAbove)
			.sort((a, b) => b.inputTokensAbove - a.inputTokensAbove)[0] ?? model.cost;
	const forAnHour = usage.cacheWrite1h ?? 0;
	const input = (usage.input * prices.input) / 1e6;
	const output = (usage.output * prices.output) / 1e6;
	const cacheRead = (usage.cacheRead * prices.cacheRead) / 1e6;
	const cacheWrite =
		((usage.cacheWrite - forAnHour) * prices.cacheWrite + forAnHour * prices.input * HOUR_WRITE_FACTOR) / 1e6;
	usage.cost = { input, output, cacheRead, cacheWrite, total: input + output + cacheRead + cacheWrite };
	return usage.cost;
}
