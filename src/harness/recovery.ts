// Whether a run was cut off is read from the transcript alone, so it holds for Pi's sessions too.
import { isFailure } from "../agent/loop.ts";
import type { AgentTool } from "../agent/tool.ts";
import { type ToolCall, type ToolResultMessage, toolCallsOf } from "../ai/messages.ts";
import type { QueuedInput } from "../log/annotations.ts";
import { type CustomEntry, messageIn, OWN, type SessionEntry } from "../log/entries.ts";
import type { SessionManager } from "../log/session-manager.ts";

/** Only tools that are safe to repeat run again. Any other may have done its work just before the crash. */
export function refuseUnsafe(_call: ToolCall, tool: AgentTool | undefined): string | undefined {
	if (tool?.replay === "safe") return undefined;
	return "This call was interrupted, outcome unknown: it may have run in full, in part or not at all. Check before you repeat it.";
}

function wasQueuedForReply(log: SessionManager, entry: SessionEntry): boolean {
	const queued =
		"delivers" in entry && entry.delivers ? (log.getEntry(entry.delivers) as CustomEntry<QueuedInput>) : undefined;
	return queued?.data?.kind === "steer" || queued?.data?.kind === "followUp";
}

/** Whether the branch ends in something that the model has yet to answer. */
export function awaitsReply(log: SessionManager): boolean {
	const results: ToolResultMessage[] = [];
	const seen = new Set<SessionEntry>();
	for (let entry = log.getLeafEntry(); entry && !seen.has(entry); entry = log.getEntry(entry.parentId ?? "")) {
		seen.add(entry);
		const movedHere = entry.type === "branch_summary" || (entry.type === "custom" && entry.customType === OWN.move);
		if (movedHere) return false;
		const message = messageIn(entry);
		if (message?.role === "user" || wasQueuedForReply(log, entry)) return true;
		if (message?.role === "toolResult") results.push(message);
		if (message?.role !== "assistant") continue;
		return isFailure(message) || toolCallsOf(message).length > results.filter(({ terminate }) => terminate).length;
	}
	return false;
}
