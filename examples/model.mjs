// The model of the examples: any server that speaks OpenAI's Chat Completions, such as llama-server or Ollama.
const { MODEL_URL, MODEL_ID = "default", MODEL_KEY } = process.env;
if (!MODEL_URL) {
	console.error("Set MODEL_URL, such as http://localhost:11434/v1, and if needed MODEL_ID and MODEL_KEY.");
	process.exit(2);
}

/** @type {import("reins/ai").Model} */
export const model = {
	id: MODEL_ID,
	name: MODEL_ID,
	api: "openai-completions",
	provider: "example",
	baseUrl: MODEL_URL,
	reasoning: false,
	input: ["text"],
	cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 },
	contextWindow: 32_000,
	maxTokens: 4096,
};

export const streamOptions = { apiKey: MODEL_KEY };

/** A failure is a reply, not an exception. */
export function exitIfFailed({ errorMessage }) {
	if (!errorMessage) return;
	console.error(errorMessage);
	process.exit(1);
}
