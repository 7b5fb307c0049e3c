// OpenAI Responses, also as Azure serves it. Nothing is stored on the server: each request holds the whole transcript.
import { isObject, type JsonObject, parseJson, toWireJson } from "../json.ts";
import type { AssistantMessage, ImageContent, TextContent } from "../messages.ts";
import { type Call, flag, isHostedAt, type Protocol, type WireRequest } from "../protocol.ts";
import type { Turn } from "../transcript.ts";
import { affinityHeaders, dataUrl, endpoint } from "./openai-shared.ts";
import { type ResponseEvent, readResponse } from "./responses-reader.ts";

const MIN_OUTPUT_TOKENS = 16;

export const responses: Protocol<ResponseEvent> = {
	rules: () => ({ callId: /^[\w-]{1,64}$/, imagesInResults: "all" }),
	request,
	reader: readResponse,
};

function request(call: Call): WireRequest {
	const { model, thinking, tools } = call;
	const { modelName, ...address } = endpoint(call, "/responses");
	const input = call.turns.flatMap(itemsOf);
	if (call.system) {
		const developer = model.reasoning && flag(model, "supportsDeveloperRole", isHostedAt(model, "api.openai.com"));
		input.unshift({ role: developer ? "developer" : "system", content: call.system });
	}
	const limited = call.maxTokens && flag(model, "supportsMaxOutputTokens", true);
	const cacheOptions = flag(model, "supportsExplicitPromptCacheMode");
	return {
		...address,
		headers: affinityHeaders(call, ["session-id", "x-client-request-id"]),
		body: {
			model: modelName,
			stream: true,
			store: false,
			max_output_tokens: limited ? Math.max(MIN_OUTPUT_TOKENS, call.maxTokens ?? 0) : undefined,
			temperature: flag(model, "supportsTemperature", !thinking?.on) ? call.options.temperature : undefined,
			reasoning: thinking?.effort ? { effort: thinking.effort, summary: thinking.on ? "auto" : undefined } : undefined,
			// Even with thinking off: a model that cannot stop thinking must get its reasoning back.
			include: thinking ? ["reasoning.encrypted_content"] : undefined,
			prompt_cache_key: model.compat?.promptCacheKeyMode === "disabled" ? undefined : call.cacheKey,
			prompt_cache_retention: call.cache === "long" && !cacheOptions ? "24h" : undefined,
			prompt_cache_options: call.cache === "long" && cacheOptions ? { ttl: "30m" } : undefined,
			...model.samplingParams,
			// Left out, `strict` is on, and then every optional parameter is required.
			tools: tools.length > 0 ? tools.map((tool) => ({ type: "function", ...tool, strict: false })) : undefined,
			input,
		},
	};
}

function itemsOf(turn: Turn): JsonObject[] {
	if (turn.role === "user") return [{ role: "user", content: turn.content.map(partOf) }];
	if (turn.role === "assistant") return assistantItems(turn.content);
	return turn.results.map(({ id, text, images }) => ({
		type: "function_call_output",
		call_id: id,
		output: images.length > 0 ? [{ type: "input_text", text }, ...images.map(partOf)] : text,
	}));
}

function partOf(block: TextContent | ImageContent): JsonObject {
	if (block.type === "text") return { type: "input_text", text: block.text };
	return { type: "input_image", image_url: dataUrl(block), detail: "auto" };
}

/** An item's id ties it to the reasoning before it, so ids go back only together with that reasoning. */
function assistantItems(content: AssistantMessage["content"]): JsonObject[] {
	let reasoned = false;
	return content.flatMap((block): JsonObject[] => {
		if (block.type === "thinking") {
			const item = parseJson(block.thinkingSignature ?? "");
			reasoned = isObject(item) && Boolean(item.encrypted_content || (item.content as unknown[] | undefined)?.length);
			return reasoned ? [{ summary: [], ...(item as JsonObject) }] : [];
		}
		if (block.type === "toolCall") {
			const id = reasoned ? block.thoughtSignature : undefined;
			return [
				{ type: "function_call", id, call_id: block.id, name: block.name, arguments: toWireJson(block.arguments) },
			];
		}
		const signature = parseJson(block.textSignature ?? "");
		const { id, phase } = isObject(signature) ? signature : ({} as JsonObject);
		const message = { type: "message", role: "assistant", phase };
		if (!reasoned || !id) return [{ ...message, content: block.text }];
		const part = { type: "output_text", text: block.text, annotations: [] };
		return [{ ...message, id, status: "completed", content: [part] }];
	});
}
