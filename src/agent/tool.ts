import type { Static } from "typebox";
import type { ImageContent, TextContent, Tool, Usage } from "../ai/messages.ts";

export interface AgentToolResult<TDetails = unknown> {
	content: (TextContent | ImageContent)[];
	/** For frontends; never sent to the model. */
	details?: TDetails;
	isError?: boolean;
	/** Model work that the tool did itself. */
	usage?: Usage;
	/** The run ends after this turn if every result of the turn says so. */
	terminate?: boolean;
}

/** The arguments that a schema describes. Write a plain JSON Schema `as const`, or use TypeBox. */
export type ToolArguments<TParameters extends object> = [keyof TParameters] extends [never]
	? unknown
	: Static<TParameters>;

export interface AgentTool<TParameters extends object = object, TDetails = unknown> extends Tool<TParameters> {
	label?: string;
	/** Reshapes the model's arguments before they are validated. */
	prepareArguments?(args: Record<string, unknown>): unknown;
	/** One `sequential` tool makes all the calls of its reply run one after another. */
	executionMode?: "parallel" | "sequential";
	/** `safe`: a call that a crash left without a result may run again. Default: `never`. */
	replay?: "safe" | "never";
	/** A thrown error becomes an error result. `onUpdate` takes the whole result so far. */
	execute(
		toolCallId: string,
		args: ToolArguments<TParameters>,
		signal?: AbortSignal,
		onUpdate?: (partial: AgentToolResult<TDetails>) => void,
	): Promise<AgentToolResult<TDetails>>;
}

/** Gives `execute` the types of the schema. */
export function defineTool<const TParameters extends object, TDetails = unknown>(
	tool: AgentTool<TParameters, TDetails>,
): AgentTool<TParameters, TDetails> {
	return tool;
}
