import { type AssistantMessage, type ErrorKind, emptyUsage } from "./messages.ts";
import type { Model } from "./model.ts";

export function messageOf(error: unknown): string {
	return error instanceof Error ? error.message : String(error);
}

export function emptyReply(model: Model): AssistantMessage {
	return {
		role: "assistant",
		content: [],
		api: model.api,
		provider: model.provider,
		model: model.id,
		usage: emptyUsage(),
		stopReason: "pending",
		timestamp: Date.now(),
	};
}

/** The reply that stands for a call which ended before the model said anything. */
export function failedReply(
	model: Model,
	why: { aborted?: boolean; message: string; kind?: ErrorKind },
): AssistantMessage {
	return {
		...emptyReply(model),
		stopReason: why.aborted ? "aborted" : "error",
		errorMessage: why.message,
		...(why.kind && { errorKind: why.kind }),
	};
}
