// The vendors' SDKs are the authority. Each gets explicit credentials and a loopback address, so it looks for neither.
import { createHash, createHmac } from "node:crypto";
import Anthropic from "@anthropic-ai/sdk";
import { BedrockRuntimeClient, ConverseStreamCommand } from "@aws-sdk/client-bedrock-runtime";
import { GoogleGenAI } from "@google/genai";
import { Mistral } from "@mistralai/mistralai";
import { NodeHttpHandler } from "@smithy/node-http-handler";
import { SignatureV4 } from "@smithy/signature-v4";
import OpenAI, { AzureOpenAI } from "openai";
import { beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { modelOf, requestOf, setProxyVariables, user } from "../../../test/support/ai.mjs";
import { APIS, CALLS, serve, TEXT, THOUGHT, WIRE } from "../../../test/support/wire-streams.mjs";
import { completeSimple, textOf, toolCallsOf } from "../index.ts";
import { nodeHttp } from "../node/http.ts";

const apiKey = "key-1234";
const messages = [{ role: "user", content: "Hi" }];
const parsed = (id, name, json) => ({ id, name, arguments: JSON.parse(json) });
const counts = (prompt, cacheRead, output) => ({ prompt, cacheRead, output });
const joined = (items, pick) => items.map((item) => pick(item) ?? "").join("");

async function collect(stream) {
	const items = [];
	for await (const item of stream) items.push(item);
	return items;
}

async function readResponses(client, model) {
	const { output, output_text, usage } = await client.responses.stream({ model, input: "Hi" }).finalResponse();
	return {
		thought: joined(output, (item) => item.summary?.[0].text),
		text: output_text,
		calls: output.filter((item) => item.call_id).map((item) => parsed(item.call_id, item.name, item.arguments)),
		usage: counts(usage.input_tokens, usage.input_tokens_details.cached_tokens, usage.output_tokens),
	};
}

async function readGemini(settings, model) {
	const { models } = new GoogleGenAI({ apiKey, ...settings });
	const chunks = await collect(await models.generateContentStream({ model, contents: "Hi" }));
	const parts = chunks.flatMap((chunk) => chunk.candidates[0].content.parts);
	const usage = chunks.at(-1).usageMetadata;
	const output = usage.candidatesTokenCount + usage.thoughtsTokenCount;
	return {
		thought: joined(parts, (part) => (part.thought ? part.text : "")),
		text: joined(parts, (part) => (part.thought ? "" : part.text)),
		calls: chunks
			.flatMap((chunk) => chunk.functionCalls ?? [])
			.map(({ args, ...call }) => ({ ...call, arguments: args })),
		usage: counts(usage.promptTokenCount, usage.cachedContentTokenCount, output),
	};
}

const OFFICIAL = {
	async "openai-completions"(baseURL, model) {
		const client = new OpenAI({ apiKey, baseURL });
		const { choices, usage } = await client.chat.completions.stream({ model, messages }).finalChatCompletion();
		const { content, tool_calls, reasoning_content } = choices[0].message;
		return {
			thought: reasoning_content,
			text: content,
			calls: tool_calls.map((call) => parsed(call.id, call.function.name, call.function.arguments)),
			usage: counts(usage.prompt_tokens, usage.prompt_tokens_details.cached_tokens, usage.completion_tokens),
		};
	},
	"openai-responses": (baseURL, model) => readResponses(new OpenAI({ apiKey, baseURL }), model),
	"azure-openai-responses": (baseURL, model) =>
		readResponses(new AzureOpenAI({ apiKey, baseURL, apiVersion: "v1" }), model),
	async "anthropic-messages"(baseURL, model) {
		const client = new Anthropic({ apiKey, authToken: null, baseURL });
		const { content, usage } = await client.messages.stream({ model, messages, max_tokens: 99 }).finalMessage();
		const prompt = usage.input_tokens + usage.cache_read_input_tokens + usage.cache_creation_input_tokens;
		return {
			thought: joined(content, (block) => block.thinking),
			text: joined(content, (block) => block.text),
			calls: content.filter((block) => block.id).map(({ id, name, input }) => ({ id, name, arguments: input })),
			usage: counts(prompt, usage.cache_read_input_tokens, usage.output_tokens),
		};
	},
	"google-generative-ai": (baseUrl, model) =>
		readGemini({ vertexai: false, httpOptions: { baseUrl, apiVersion: "" } }, model),
	"google-vertex": (baseUrl, model) =>
		readGemini({ vertexai: true, httpOptions: { baseUrl, apiVersion: "v1" } }, model),
	async "bedrock-converse-stream"(endpoint, modelId) {
		const client = new BedrockRuntimeClient({
			endpoint,
			region: "us-east-1",
			defaultsMode: "standard",
			credentials: { accessKeyId: "id", secretAccessKey: "secret" },
			token: { token: apiKey },
			authSchemePreference: ["httpBearerAuth"],
			requestHandler: new NodeHttpHandler(),
		});
		const events = await collect((await client.send(new ConverseStreamCommand({ modelId, messages: [] }))).stream);
		const deltas = events.flatMap((event) => event.contentBlockDelta ?? []);
		const { usage } = events.at(-1).metadata;
		const prompt = usage.inputTokens + usage.cacheReadInputTokens + usage.cacheWriteInputTokens;
		const inputOf = (index) =>
			joined(deltas, (each) => (each.contentBlockIndex === index ? each.delta.toolUse.input : ""));
		return {
			thought: joined(deltas, ({ delta }) => delta.reasoningContent?.text),
			text: joined(deltas, ({ delta }) => delta.text),
			calls: events
				.flatMap((event) => event.contentBlockStart ?? [])
				.map(({ start: { toolUse }, contentBlockIndex }) =>
					parsed(toolUse.toolUseId, toolUse.name, inputOf(contentBlockIndex)),
				),
			usage: counts(prompt, usage.cacheReadInputTokens, usage.outputTokens),
		};
	},
	async "mistral-conversations"(serverURL, model) {
		const events = await collect(await new Mistral({ apiKey, serverURL }).chat.stream({ model, messages }));
		const deltas = events.map(({ data }) => data.choices[0].delta);
		const { usage } = events.at(-1).data;
		return {
			thought: joined(deltas, ({ content }) => content?.[0].thinking?.[0].text),
			text: joined(deltas, ({ content }) => (typeof content === "string" ? content : "")),
			calls: deltas
				.flatMap((delta) => delta.toolCalls ?? [])
				.map((call) => parsed(call.id, call.function.name, call.function.arguments)),
			usage: counts(usage.promptTokens, usage.prompt_tokens_details.cached_tokens, usage.completionTokens),
		};
	},
};

beforeAll(() => {
	setProxyVariables(vi.stubEnv);
	for (const name of Object.keys(process.env))
		if (/^(AWS|AZURE|GOOGLE|GEMINI|OPENAI|ANTHROPIC|MISTRAL)_/.test(name)) vi.stubEnv(name, undefined);
	vi.stubEnv("AWS_EC2_METADATA_DISABLED", "true");
	vi.stubEnv("HOME", "/nonexistent");
});

test.each(APIS)("%s: the official client and ours ask at one address, and read one stream alike", async (api) => {
	const { id, events } = WIRE[api];
	const server = await serve((response) => {
		const type = api.startsWith("bedrock") ? "application/vnd.amazon.eventstream" : "text/event-stream";
		response.writeHead(200, { "content-type": type });
		for (const event of events) response.write(event);
		response.end();
	});
	onTestFinished(server.close);

	const official = await OFFICIAL[api](server.url, id);
	// Anthropic's own host is spoken to in a newer version than its clones. The request still goes to our server.
	const baseUrl = api === "anthropic-messages" ? "https://api.anthropic.com" : server.url;
	const http = ({ url, ...request }) => nodeHttp({ ...request, url: server.url + url.slice(baseUrl.length) });
	const options = { apiKey, http, env: { AZURE_OPENAI_API_VERSION: api.startsWith("azure") ? "v1" : "" } };
	const reply = await completeSimple(modelOf(api, { id, baseUrl }), { messages: [user("Hi")] }, options);
	const { input, cacheRead, cacheWrite, output } = reply.usage;
	expect(reply.stopReason).toBe("toolUse");
	expect({
		thought: joined(reply.content, (block) => block.thinking),
		text: textOf(reply.content),
		calls: toolCallsOf(reply).map((call) => ({ id: call.id, name: call.name, arguments: call.arguments })),
		usage: counts(input + cacheRead + cacheWrite, cacheRead, output),
	}).toEqual(official);
	expect(official).toMatchObject({ thought: THOUGHT, text: TEXT, calls: CALLS, usage: counts(100, 60, 20) });

	const [theirs, ours] = server.requests.map(({ url, headers }) => ({
		url,
		keys: Object.entries(headers).filter(([, value]) => value.includes(apiKey)),
		version: headers["anthropic-version"],
	}));
	// Anthropic documents both headers. Its SDK sends a bearer token, and its clones know the other.
	expect(ours).toEqual(api === "anthropic-messages" ? { ...theirs, keys: [["x-api-key", apiKey]] } : theirs);
});

class Sha256 {
	constructor(key) {
		this.hash = key ? createHmac("sha256", key) : createHash("sha256");
	}
	update(data) {
		this.hash.update(data);
	}
	async digest() {
		return this.hash.digest();
	}
}

test.each([
	{ id: "us.anthropic.claude-sonnet-4-5-20250929-v1:0", baseUrl: "", region: "eu-west-1" },
	{
		id: "arn:aws:bedrock:us-west-2:1:application-inference-profile/a(b)",
		baseUrl: "",
		region: "us-west-2",
		sessionToken: "t/+=",
	},
	{ id: "amazon.nova-pro-v1:0", baseUrl: "http://gateway.invalid:8443/a b/?z=1&a=x y", region: "eu-west-1" },
])("SigV4 agrees with AWS's signer for $id", async ({ id, baseUrl, region, sessionToken }) => {
	const now = new Date("2026-03-04T05:06:07.890Z");
	vi.useFakeTimers({ now, toFake: ["Date"] });
	onTestFinished(() => void vi.useRealTimers());
	const env = {
		AWS_REGION: "eu-west-1",
		AWS_ACCESS_KEY_ID: "AKID",
		AWS_SECRET_ACCESS_KEY: "s/e+c",
		AWS_SESSION_TOKEN: sessionToken,
	};
	const context = { messages: [user("é漢😀")] };
	const ours = await requestOf(modelOf("bedrock-converse-stream", { id, baseUrl }), context, { env });

	const url = new URL(ours.url);
	const credentials = { accessKeyId: "AKID", secretAccessKey: "s/e+c", sessionToken };
	const signer = new SignatureV4({ service: "bedrock", region, credentials, sha256: Sha256, applyChecksum: false });
	const headers = { host: url.host, "content-type": "application/json" };
	const request = {
		method: "POST",
		path: url.pathname,
		query: Object.fromEntries(url.searchParams),
		headers,
		body: ours.body,
	};
	const theirs = await signer.sign(request, { signingDate: now });
	expect({ ...ours.headers, host: url.host }).toEqual(theirs.headers);
});
