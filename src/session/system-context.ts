import type { StreamFunction } from "../ai/call.ts";
import { type Context, type Message, type Tool, textOf } from "../ai/messages.ts";
import type { SystemMessage } from "../extensions/events.ts";
import type { ExtensionRunner } from "../extensions/runner.ts";

/** System messages, replayed in order, give the prompt and the tools. */
export function contextFromTranscript(transcript: readonly (SystemMessage | Message)[]): Context {
	const system = transcript.filter((message) => message.role === "system");
	const sections = Object.assign({}, ...system.map((message) => message.sections));
	const tools = new Map<string, Tool>();
	for (const { toolsAdded = [], toolsRemoved = [] } of system) {
		for (const { name } of toolsRemoved) tools.delete(name);
		for (const tool of toolsAdded) tools.set(tool.name, tool);
	}
	return {
		systemPrompt: [...system.map(({ content }) => textOf(content)), ...Object.values(sections)]
			.filter(Boolean)
			.join("\n\n"),
		messages: transcript.filter((message) => message.role !== "system"),
		tools: [...tools.values()],
	};
}

export function transcriptOf({ systemPrompt = "", messages, tools }: Context): (SystemMessage | Message)[] {
	return [{ role: "system", content: systemPrompt, toolsAdded: tools, timestamp: 0 }, ...structuredClone(messages)];
}

/** Raises `context_with_system`, whose handlers see the prompt and the tools as the first message of the request. */
export function withSystemContextEvent(stream: StreamFunction, runner: () => ExtensionRunner): StreamFunction {
	return async (model, context, options) => {
		const messages = transcriptOf(context);
		const result = await runner().emit({ type: "context_with_system", messages }, options?.signal);
		return stream(model, contextFromTranscript(result?.messages ?? messages), options);
	};
}
