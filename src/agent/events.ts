import type { AssistantMessageEvent } from "../ai/call.ts";
import type { AssistantMessage, Message, ToolResultMessage } from "../ai/messages.ts";
import type { AgentToolResult } from "./tool.ts";

/** Add message roles by declaration merging: `interface CustomAgentMessages { note: NoteMessage }`. */
// biome-ignore lint/suspicious/noEmptyInterface: a type alias could not be merged into.
export interface CustomAgentMessages {}

export type AgentMessage = Message | CustomAgentMessages[keyof CustomAgentMessages];

interface OfToolCall {
	toolCallId: string;
	toolName: string;
	/** Set if another tool made this call. */
	parentToolCallId?: string;
}

export type AgentEvent =
	| { type: "agent_start" }
	| { type: "agent_end"; messages: AgentMessage[] }
	| { type: "turn_start" }
	| { type: "turn_end"; message: AssistantMessage; toolResults: ToolResultMessage[] }
	| { type: "message_start"; message: AgentMessage }
	| { type: "message_update"; message: AssistantMessage; assistantMessageEvent: AssistantMessageEvent }
	| { type: "message_end"; message: AgentMessage }
	| ({ type: "tool_execution_start"; args: unknown } & OfToolCall)
	| ({ type: "tool_execution_update"; args: unknown; partialResult: AgentToolResult } & OfToolCall)
	| ({ type: "tool_execution_end"; result: AgentToolResult; isError: boolean; durationMs?: number } & OfToolCall);

/** The loop waits for what this returns, so a slow listener slows the run instead of filling memory. */
export type Emit = (event: AgentEvent) => unknown;
