// Builders for tests of model calls.
import { emptyUsage } from "../../src/ai/index.ts";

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
