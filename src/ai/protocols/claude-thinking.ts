import type { JsonObject } from "../json.ts";
import { type Call, flag } from "../protocol.ts";

const MIN_BUDGET = 1024;

/** The fields that set Claude's thinking, whoever serves it. Undefined while thinking is off. */
export function claudeThinking({ model, thinking, turns }: Call): JsonObject | undefined {
	if (!thinking?.on) return undefined;
	if (flag(model, "forceAdaptiveThinking")) {
		const effort = thinking.effort === "minimal" ? "low" : thinking.effort;
		return { thinking: { type: "adaptive", display: "summarized" }, output_config: { effort } };
	}
	// With a budget, a run of tool calls must have begun with thinking. One that another model began did not.
	const opening = turns[turns.findLastIndex((turn, i) => turn.role === "user" && turns[i - 1]?.role !== "results") + 1];
	const unthought = opening?.role === "assistant" && opening.content[0]?.type !== "thinking";
	if (thinking.budget < MIN_BUDGET || (unthought && /claude/i.test(model.id))) return undefined;
	return { thinking: { type: "enabled", budget_tokens: thinking.budget } };
}
