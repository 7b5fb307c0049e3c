// Extensions see the system prompt and the tools as system messages in the transcript. Reins keeps them beside it.
import { type Context, type Message, type Tool, textOf } from "../ai/messages.ts";

/** The system prompt and the tools, as the first message of `context_with_system`. */
export interface SystemMessage {
	role: "system";
	content: string | { type: "text"; text: string }[];
	sections?: Record<string, string | null>;
	toolsAdded?: readonly Tool[];
	toolsRemoved?: readonly { name: string }[];
	timestamp: number;
}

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

/** Takes a context in either form. */
export function plainContext(context: Context): Context {
	return context.messages.some(({ role }) => (role as string) === "system")
		? contextFromTranscript(context.messages)
		: context;
}

/** Both forms at once: the fields stay, and a system message comes first. */
export function withSystemMessage(context: Context): Context {
	const { systemPrompt = "", messages, tools } = plainContext(context);
	const system: SystemMessage = { role: "system", content: systemPrompt, toolsAdded: tools, timestamp: 0 };
	return { systemPrompt, tools, messages: [system as unknown as Message, ...messages] };
}
