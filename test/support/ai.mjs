// Builders for tests of model calls.
import { completeSimple, emptyUsage } from "../../src/ai/index.ts";

export const modelOf = (api, fields) => ({
	id: "test-model",
	name: "Test model",
	api,
	provider: "test",
	baseUrl: "http://model.invalid",
	reasoning: false,
	input: ["text", "image"],
	cost: { input: 1, output: 2, cacheRead: 0.1, cacheWrite: 1.25 },
	contextWindow: 200_000,
	maxTokens: 32_000,
	...fields,
});

export const text = (words) => ({ type: "text", text: words });
export const image = { type: "image", mimeType: "image/png", data: "aW1hZ2U=" };
export const toolCall = (id, args = {}, name = "bash") => ({ type: "toolCall", id, name, arguments: args });
export const user = (content) => ({ role: "user", content, timestamp: 1 });

export const replyOf = ({ api, provider, id }, content, stopReason = "stop") => ({
	role: "assistant",
	content,
	api,
	provider,
	model: id,
	usage: emptyUsage(),
	stopReason,
	timestamp: 1,
});

export const resultOf = (toolCallId, content = [text("ok")], isError = false) => ({
	role: "toolResult",
	toolCallId,
	toolName: "bash",
	content,
	isError,
	timestamp: 1,
});

export const bashTool = {
	name: "bash",
	description: "Runs a command.",
	parameters: { type: "object", properties: { command: { type: "string" } }, required: ["command"] },
};

export const sse = (...events) =>
	events.map((event) => `${event?.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`);

/** An `HttpClient` that opens no socket. It gives these answers in turn, and the last one from then on. */
export function cannedHttp(...answers) {
	const http = async (request) => {
		const answer = answers[Math.min(http.requests.length, answers.length - 1)] ?? [];
		http.requests.push({ ...request, json: JSON.parse(request.body) });
		const { status = 200, headers = {}, body } = Array.isArray(answer) ? { body: answer } : answer;
		const chunks = Array.isArray(body) ? body : [typeof body === "string" ? body : JSON.stringify(body)];
		return {
			status,
			headers,
			body: (async function* () {
				for (const chunk of chunks) yield Buffer.from(chunk);
			})(),
		};
	};
	http.requests = [];
	return http;
}

/** The request that a call sends: `url`, `headers`, `body`, and the body parsed as `json`. */
export async function requestOf(model, context = { messages: [user("Hi")] }, options = {}) {
	const http = cannedHttp();
	const reply = await completeSimple(model, context, { ...options, http });
	if (http.requests.length === 0) throw new Error(reply.errorMessage);
	return http.requests[0];
}

/** The message that a call makes of this answer. */
export function replyTo(answer, model = modelOf("openai-completions"), options = {}) {
	return completeSimple(model, { messages: [user("Hi")] }, { ...options, http: cannedHttp(answer) });
}

/** Sets the proxy variables to these values alone. `stubEnv` is Vitest's. */
export function setProxyVariables(stubEnv, values = {}) {
	for (const name of ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"]) {
		for (const spelling of [name, name.toLowerCase()]) stubEnv(spelling, values[spelling]);
	}
}
