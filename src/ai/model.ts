export const THINKING_LEVELS = ["off", "minimal", "low", "medium", "high", "xhigh", "max"] as const;
export type ThinkingLevel = (typeof THINKING_LEVELS)[number];

/** US dollars per million tokens. */
export interface Prices {
	input: number;
	output: number;
	cacheRead: number;
	cacheWrite: number;
}

export interface Model {
	id: string;
	name: string;
	/** The wire protocol, such as `anthropic-messages`. */
	api: string;
	provider: string;
	baseUrl: string;
	reasoning: boolean;
	/** The provider's own value for a level, or null if the model lacks it. `xhigh` and `max` need an entry. */
	thinkingLevelMap?: Partial<Record<ThinkingLevel, string | null>>;
	input: ("text" | "image")[];
	cost: Prices & { tiers?: (Prices & { inputTokensAbove: number })[] };
	contextWindow: number;
	maxTokens: number;
	headers?: Record<string, string>;
	/** Extra fields of the request body. */
	samplingParams?: Record<string, unknown>;
	/** Quirks of the server, as `models.json` names them. */
	compat?: Record<string, unknown>;
}

export function getSupportedThinkingLevels(model: Model): ThinkingLevel[] {
	if (!model.reasoning) return ["off"];
	return THINKING_LEVELS.filter((level) => {
		const mapped = model.thinkingLevelMap?.[level];
		return mapped !== null && (mapped !== undefined || (level !== "xhigh" && level !== "max"));
	});
}

/** The level itself if the model has it, else the next one above, else the highest. */
export function clampThinkingLevel(model: Model, level: ThinkingLevel): ThinkingLevel {
	const supported = getSupportedThinkingLevels(model);
	const rank = THINKING_LEVELS.indexOf(level);
	return supported.find((each) => THINKING_LEVELS.indexOf(each) >= rank) ?? supported.at(-1) ?? "off";
}
