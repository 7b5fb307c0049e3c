import { messageOf } from "../ai/failure.ts";
import type { AssistantMessage, ToolCall, ToolResultMessage } from "../ai/messages.ts";
import { validateArguments } from "./arguments.ts";
import type { AgentContext, ToolCallRequest, ToolSlots } from "./config.ts";
import type { Emit } from "./events.ts";
import type { AgentTool, AgentToolResult } from "./tool.ts";
import { ABORT_GRACE_MS, unlessAborted } from "./waiting.ts";

const NOT_STARTED = "The run was aborted before this call started.";
const OUTPUT_LIMIT =
	"The call did not run: your reply reached the output limit, so its arguments may be cut short. Send it again, in smaller parts.";

export interface ToolBatch {
	reply: AssistantMessage;
	context: AgentContext;
	slots: ToolSlots;
	emit: Emit;
	signal?: AbortSignal;
	/** Gives the reason why a call must not run, if there is one. */
	refuse?(call: ToolCall, tool: AgentTool | undefined): string | undefined;
}

type Outcome = AgentToolResult & { durationMs?: number };
type Cleared = { tool: AgentTool; request: ToolCallRequest };

const failure = (text: string): Outcome => ({ content: [{ type: "text", text }], isError: true });
const named = ({ id, name }: ToolCall): { toolCallId: string; toolName: string } => ({
	toolCallId: id,
	toolName: name,
});
const toolFor = (call: ToolCall, { tools }: AgentContext): AgentTool | undefined =>
	tools?.find(({ name }) => name === call.name);

function isResultContent(content: AgentToolResult["content"]): boolean {
	const fieldsOf = (block: (typeof content)[number] | undefined): unknown[] =>
		block?.type === "image" ? [block.data, block.mimeType] : [block?.type === "text" && block.text];
	return Array.isArray(content) && content.flatMap(fieldsOf).every((field) => typeof field === "string");
}

/** Messages are plain JSON. Details that cannot be, such as a circular object, must not cost the result. */
function asJson(details: unknown): unknown {
	try {
		return details === undefined ? undefined : JSON.parse(JSON.stringify(details));
	} catch {
		return undefined;
	}
}

/** Decides whether a call may run. If not, the answer is its result. */
async function clear(call: ToolCall, { reply, context, slots, signal, refuse }: ToolBatch): Promise<Cleared | Outcome> {
	const tool = toolFor(call, context);
	const refusal = reply.stopReason === "length" ? OUTPUT_LIMIT : refuse?.(call, tool);
	if (refusal) return failure(refusal);
	if (signal?.aborted) return failure(NOT_STARTED);
	if (!tool) {
		const names = context.tools?.map(({ name }) => name).join(", ");
		return failure(`There is no tool named "${call.name}". Your tools: ${names || "none"}.`);
	}
	try {
		const request = { assistantMessage: reply, toolCall: call, args: await validateArguments(tool, call), context };
		const verdict = await slots.beforeToolCall?.(request, signal);
		if (!verdict?.block) return { tool, request };
		return { ...failure(verdict.reason || "The call was blocked."), terminate: verdict.terminate };
	} catch (error) {
		return failure(messageOf(error));
	}
}

async function execute({ tool, request }: Cleared, { slots, emit, signal }: ToolBatch): Promise<Outcome> {
	if (signal?.aborted) return failure(NOT_STARTED);
	const { toolCall, args } = request;
	let running = true;
	let updates: Promise<unknown> = Promise.resolve();
	const onUpdate = (partialResult: AgentToolResult): void => {
		if (!running) return;
		const event = { type: "tool_execution_update", ...named(toolCall), args, partialResult } as const;
		// Progress that could not be shown must not cost the result.
		updates = updates.then(() => emit(event)).catch(() => {});
	};
	const startedAt = performance.now();
	let result: AgentToolResult;
	try {
		// A signal of its own, so that the listeners of many calls do not look like a leak to Node.
		const work = Promise.resolve(tool.execute(toolCall.id, args, signal && AbortSignal.any([signal]), onUpdate));
		const returned = await unlessAborted(work, signal, ABORT_GRACE_MS);
		if (returned && isResultContent(returned.content)) result = returned;
		else if (signal?.aborted)
			result = failure("The run was aborted and the tool did not stop. Its outcome is unknown.");
		else result = failure(`${tool.name} ran, but returned no "content" list of text and image blocks.`);
	} catch (error) {
		result = failure(messageOf(error));
	}
	const durationMs = Math.round(performance.now() - startedAt);
	running = false;
	await updates;
	try {
		const patch = await slots.afterToolCall?.({ ...request, result, isError: result.isError === true }, signal);
		if (patch?.content !== undefined && !isResultContent(patch.content))
			throw new Error('"content" must be a list of text and image blocks.');
		return { ...result, ...definedFields(patch ?? {}), durationMs };
	} catch (error) {
		return { ...failure(`${tool.name} ran, but its result could not be handled: ${messageOf(error)}`), durationMs };
	}
}

async function finish(call: ToolCall, outcome: Outcome, { slots, emit }: ToolBatch): Promise<ToolResultMessage> {
	const { isError = false, durationMs, ...result } = outcome;
	const { content, details, usage, terminate } = result;
	const message: ToolResultMessage = {
		role: "toolResult",
		...named(call),
		content,
		isError,
		...definedFields({ details: asJson(details), usage, terminate, durationMs }),
		timestamp: Date.now(),
	};
	slots.saveToolResult?.(message);
	await emit({ type: "tool_execution_end", ...named(call), result, isError, durationMs });
	return message;
}

export function definedFields<T extends object>(fields: T): Partial<T> {
	return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined)) as Partial<T>;
}

/**
 * Gives every call exactly one result, in call order. Calls are cleared one at a time, since that may
 * ask the user, and then start together.
 */
export async function runToolBatch(calls: readonly ToolCall[], batch: ToolBatch): Promise<ToolResultMessage[]> {
	const oneByOne = calls.some((call) => toolFor(call, batch.context)?.executionMode === "sequential");
	const results: ToolResultMessage[] = [];
	for (const group of oneByOne ? calls.map((call) => [call]) : [calls]) {
		const starts: (() => Promise<ToolResultMessage>)[] = [];
		for (const call of group) {
			await batch.emit({ type: "tool_execution_start", ...named(call), args: call.arguments });
			const cleared = await clear(call, batch);
			starts.push(async () => finish(call, "tool" in cleared ? await execute(cleared, batch) : cleared, batch));
		}
		// If one result cannot be saved, the other tools still end before the failure is raised.
		for (const settled of await Promise.allSettled(starts.map((start) => start()))) {
			if (settled.status === "rejected") throw settled.reason;
			results.push(settled.value);
		}
	}
	return results;
}
