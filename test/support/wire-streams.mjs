// One reply in each protocol's stream format, written from the vendors' references: thinking, text and two calls.
import { once } from "node:events";
import { createServer } from "node:http";
import { EventStreamCodec } from "@smithy/eventstream-codec";
import { sse } from "./ai.mjs";

export const THOUGHT = "Look first.";
export const TEXT = "Voilà 😀";
export const CALLS = [
	{ name: "bash", arguments: { command: 'echo "é"' } },
	{ name: "read", arguments: { path: "a.txt", limit: 5 } },
];

const halves = (text) => [text.slice(0, 4), text.slice(4)];
const calls = CALLS.map(({ name, arguments: args }, i) => ({
	name,
	args,
	json: JSON.stringify(args),
	id: `abcdefgh${i}`,
}));

export const chatChunk = (delta, finish_reason = null, fields = {}) => ({
	id: "chat_1",
	object: "chat.completion.chunk",
	created: 1,
	model: "served",
	choices: [{ index: 0, delta, finish_reason }],
	...fields,
});
const chatUsage = {
	prompt_tokens: 100,
	completion_tokens: 20,
	total_tokens: 120,
	prompt_tokens_details: { cached_tokens: 60 },
};

const completions = [
	...sse(
		chatChunk({ role: "assistant", reasoning_content: THOUGHT }),
		...halves(TEXT).map((content) => chatChunk({ content })),
		...calls.flatMap(({ id, name, json }, index) => [
			chatChunk({ tool_calls: [{ index, id, type: "function", function: { name, arguments: "" } }] }),
			...halves(json).map((piece) => chatChunk({ tool_calls: [{ index, function: { arguments: piece } }] })),
		]),
		chatChunk({}, "tool_calls"),
		chatChunk({}, null, { choices: [], usage: chatUsage }),
	),
	"data: [DONE]\n\n",
];

const mistral = [
	...sse(
		chatChunk({
			role: "assistant",
			content: [{ type: "thinking", thinking: [{ type: "text", text: THOUGHT }], signature: "c2ln" }],
		}),
		...halves(TEXT).map((content) => chatChunk({ content })),
		chatChunk(
			{ tool_calls: calls.map(({ id, name, json }, index) => ({ id, index, function: { name, arguments: json } })) },
			"tool_calls",
			{ usage: chatUsage },
		),
	),
	"data: [DONE]\n\n",
];

function responses() {
	const summary = { type: "summary_text", text: THOUGHT };
	const part = { type: "output_text", text: TEXT, annotations: [] };
	const output = [
		{ type: "reasoning", id: "rs_1", summary: [summary], encrypted_content: "c2ln" },
		{ type: "message", id: "msg_1", role: "assistant", status: "completed", phase: "commentary", content: [part] },
		...calls.map(({ id, name, json }) => ({
			type: "function_call",
			id: `fc_${id}`,
			call_id: id,
			name,
			arguments: json,
		})),
	];
	const steps = {
		reasoning: () => [
			{ summary: [], encrypted_content: null },
			["reasoning_summary_part.added", { summary_index: 0, part: { ...summary, text: "" } }],
			...halves(THOUGHT).map((delta) => ["reasoning_summary_text.delta", { summary_index: 0, delta }]),
		],
		message: () => [
			{ content: [] },
			["content_part.added", { content_index: 0, part: { ...part, text: "" } }],
			...halves(TEXT).map((delta) => ["output_text.delta", { content_index: 0, delta }]),
		],
		function_call: (item) => [
			{ arguments: "" },
			...halves(item.arguments).map((delta) => ["function_call_arguments.delta", { delta }]),
			["function_call_arguments.done", { arguments: item.arguments }],
		],
	};
	const events = output.flatMap((item, output_index) => {
		const [empty, ...middle] = steps[item.type](item);
		return [["output_item.added", { item: { ...item, ...empty } }], ...middle, ["output_item.done", { item }]].map(
			([type, fields]) => ({ type: `response.${type}`, output_index, item_id: item.id, ...fields }),
		);
	});
	const response = { id: "resp_1", object: "response", model: "served", status: "in_progress", output: [] };
	const usage = {
		input_tokens: 100,
		input_tokens_details: { cached_tokens: 60 },
		output_tokens: 20,
		total_tokens: 120,
	};
	return sse({ type: "response.created", response }, ...events, {
		type: "response.completed",
		response: { ...response, status: "completed", output, usage },
	});
}

function anthropic() {
	const blocks = [
		[
			{ type: "thinking", thinking: "", signature: "" },
			...halves(THOUGHT).map((thinking) => ({ type: "thinking_delta", thinking })),
			{ type: "signature_delta", signature: "c2ln" },
		],
		[{ type: "text", text: "" }, ...halves(TEXT).map((text) => ({ type: "text_delta", text }))],
		...calls.map(({ id, name, json }) => [
			{ type: "tool_use", id, name, input: {} },
			...halves(json).map((partial_json) => ({ type: "input_json_delta", partial_json })),
		]),
	];
	const usage = { input_tokens: 30, cache_read_input_tokens: 60, cache_creation_input_tokens: 10, output_tokens: 1 };
	return sse(
		{
			type: "message_start",
			message: { id: "m", type: "message", role: "assistant", model: "served", content: [], usage },
		},
		{ type: "ping" },
		...blocks.flatMap(([content_block, ...deltas], index) => [
			{ type: "content_block_start", index, content_block },
			...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
			{ type: "content_block_stop", index },
		]),
		{ type: "message_delta", delta: { stop_reason: "tool_use" }, usage: { output_tokens: 20 } },
		{ type: "message_stop" },
	);
}

export const geminiChunk = (parts, finishReason, fields) => ({
	candidates: [{ content: { role: "model", parts }, finishReason }],
	...fields,
});
const gemini = sse(
	geminiChunk([{ text: THOUGHT, thought: true }]),
	...halves(TEXT).map((text) => geminiChunk([{ text }])),
	geminiChunk(
		calls.map(({ id, name, args }, i) => ({
			functionCall: { id, name, args },
			thoughtSignature: i ? undefined : "c2ln",
		})),
		"STOP",
		{
			usageMetadata: {
				promptTokenCount: 100,
				cachedContentTokenCount: 60,
				candidatesTokenCount: 15,
				thoughtsTokenCount: 5,
			},
		},
	),
).map((event) => event.replaceAll("\n", "\r\n"));

const codec = new EventStreamCodec(
	(bytes) => Buffer.from(bytes).toString(),
	(text) => Buffer.from(text),
);

/** A frame of Bedrock's stream, made by AWS's own encoder. */
export function awsFrame(name, payload, kind = "event") {
	const text = (value) => ({ type: "string", value });
	const headers = {
		":date": { type: "timestamp", value: new Date(0) },
		":message-type": text(kind),
		[`:${kind}-type`]: text(name),
		":content-type": text("application/json"),
	};
	return Buffer.from(codec.encode({ headers, body: Buffer.from(JSON.stringify(payload)) }));
}

function bedrock() {
	const blocks = [
		[undefined, { reasoningContent: { text: THOUGHT } }, { reasoningContent: { signature: "c2ln" } }],
		[undefined, ...halves(TEXT).map((text) => ({ text }))],
		...calls.map(({ id, name, json }) => [
			{ toolUse: { toolUseId: id, name } },
			...halves(json).map((input) => ({ toolUse: { input } })),
		]),
	];
	const usage = {
		inputTokens: 30,
		cacheReadInputTokens: 60,
		cacheWriteInputTokens: 10,
		outputTokens: 20,
		totalTokens: 120,
	};
	return [
		awsFrame("messageStart", { role: "assistant" }),
		...blocks.flatMap(([start, ...deltas], contentBlockIndex) => [
			...(start ? [awsFrame("contentBlockStart", { contentBlockIndex, start })] : []),
			...deltas.map((delta) => awsFrame("contentBlockDelta", { contentBlockIndex, delta })),
			awsFrame("contentBlockStop", { contentBlockIndex }),
		]),
		awsFrame("messageStop", { stopReason: "tool_use" }),
		awsFrame("metadata", { usage, metrics: { latencyMs: 1 } }),
	];
}

/** For each protocol: the events of the reply, and the id of a model that is typical of it. */
export const WIRE = {
	"openai-completions": { id: "gpt-5", events: completions },
	"openai-responses": { id: "gpt-5", events: responses() },
	"azure-openai-responses": { id: "gpt-5", events: responses() },
	"anthropic-messages": { id: "claude-sonnet-4-5", events: anthropic() },
	"google-generative-ai": { id: "gemini-3-pro", events: gemini },
	"google-vertex": { id: "gemini-3-pro", events: gemini },
	"bedrock-converse-stream": { id: "us.anthropic.claude-sonnet-4-5-20250929-v1:0", events: bedrock() },
	"mistral-conversations": { id: "mistral-medium-latest", events: mistral },
};
export const APIS = Object.keys(WIRE);

/** Puts a server on a loopback port. `requests` holds each request with its body. */
export async function serve(answer, server = createServer()) {
	const requests = [];
	const sockets = [];
	server.on("connection", (socket) => sockets.push(socket));
	server.on("request", async (request, response) => {
		const body = Buffer.concat(await request.toArray()).toString();
		requests.push({ url: request.url, headers: request.headers, body });
		answer(response, request);
	});
	await once(server.listen(0, "127.0.0.1"), "listening");
	const { port } = server.address();
	const close = () => {
		for (const socket of sockets) socket.destroy();
		return new Promise((done) => server.close(done));
	};
	return { url: `http://127.0.0.1:${port}`, port, requests, sockets, close };
}
