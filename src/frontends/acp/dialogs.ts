// `ctx.ui` in an editor. An approval is a permission request on its call. Any other dialog is a form if the editor
// has forms; if not, a choice is a permission request on a call of its own, and text cannot be asked for.
import type { ElicitationPropertySchema, PermissionOptionKind, ToolCallUpdate } from "@agentclientprotocol/sdk";
import { unlessAborted } from "../../agent/waiting.ts";
import { type DialogOptions, type ExtensionUIContext, NO_UI } from "../../extensions/ui.ts";
import { newSessionId } from "../../log/ids.ts";
import { plainContent } from "./tool-calls.ts";
import type { View } from "./view.ts";

type Choice = { name: string; kind: PermissionOptionKind };

/** `cancelled` gives the signal that fires when the user stops the turn. */
export function dialogsFor(view: View, cancelled: () => AbortSignal): ExtensionUIContext {
	const { client, sessionId } = view;
	const hasForms = Boolean(view.capabilities.elicitation?.form);

	/** Undefined if it is withdrawn, or the editor fails: either way nothing was agreed to. */
	async function ask<T>(
		send: (options: { cancellationSignal: AbortSignal }) => Promise<T>,
		{ signal }: DialogOptions,
	): Promise<T | undefined> {
		const cancellationSignal = AbortSignal.any([cancelled(), ...(signal ? [signal] : [])]);
		if (cancellationSignal.aborted) return undefined;
		return unlessAborted(send({ cancellationSignal }), cancellationSignal).catch(() => undefined);
	}

	async function form(
		message: string,
		answer: ElicitationPropertySchema,
		dialog: DialogOptions,
	): Promise<string | undefined> {
		const requestedSchema = {
			type: "object" as const,
			properties: { answer },
			required: "enum" in answer ? ["answer"] : [],
		};
		const request = { mode: "form" as const, sessionId, message, requestedSchema };
		const response = await ask((options) => client.request("elicitation/create", request, options), dialog);
		if (response?.action !== "accept") return undefined;
		return String((response.content as { answer?: unknown } | undefined)?.answer ?? "");
	}

	/** Gives the index of the choice, or -1. */
	async function permission(question: string, choices: Choice[], dialog: DialogOptions): Promise<number> {
		const asked = dialog.approval?.toolCallId ?? "";
		// The id of a call that a tool makes begins with that tool's.
		const [toolCallId = `question-${newSessionId()}`, call] =
			[...view.calls].find(([id]) => asked === id || asked.startsWith(`${id}/`)) ?? [];
		const [title = "", ...rest] = question.split("\n");
		const details = rest.join("\n").trim();
		const content = call?.diffs.length ? call.diffs : details ? [plainContent(details)] : [];
		const toolCall = {
			...(call?.start ?? { toolCallId, title, kind: "other" as const }),
			status: "pending" as const,
			content,
		};
		const update = (change: Omit<ToolCallUpdate, "toolCallId">): unknown =>
			view.send({ sessionUpdate: "tool_call_update", toolCallId, ...change });
		if (!call) view.send({ sessionUpdate: "tool_call", ...toolCall });

		const options = choices.map((choice, index) => ({ ...choice, optionId: String(index) }));
		const response = await ask(
			(how) => client.request("session/request_permission", { sessionId, toolCall, options }, how),
			dialog,
		);
		const index = options.findIndex(
			({ optionId }) => response?.outcome.outcome === "selected" && response.outcome.optionId === optionId,
		);
		const isAllowed = choices[index]?.kind.startsWith("allow");
		if (!call) update({ status: isAllowed ? "completed" : "failed" });
		else if (isAllowed) update({ status: "in_progress", content: call.diffs });
		return index;
	}

	async function select(title: string, options: string[], dialog: DialogOptions = {}): Promise<string | undefined> {
		const kinds = dialog.approval?.kinds;
		if (!kinds && hasForms) {
			const answer = await form(title, { type: "string", title: "Choice", enum: options }, dialog);
			return options.find((option) => option === answer);
		}
		const choices = options.map((name, index): Choice => {
			const kind = kinds?.[index] ?? "allow_once";
			return { kind, name: kind === "reject_once" && !hasForms ? "No" : name };
		});
		return options[
			await permission(title, kinds ? choices : [...choices, { name: "Cancel", kind: "reject_once" }], dialog)
		];
	}

	async function text(
		title: string,
		field: { description?: string; default?: string },
		dialog: DialogOptions = {},
	): Promise<string | undefined> {
		if (hasForms) return form(title, { type: "string", title: "Answer", ...field }, dialog);
		if (!dialog.approval) view.notify(`${title} (This editor has no field for the answer.)`);
		return undefined;
	}

	const yesOrNo: Choice[] = [
		{ name: "Yes", kind: "allow_once" },
		{ name: "No", kind: "reject_once" },
	];
	return {
		...NO_UI,
		select,
		confirm: async (title, message, dialog = {}) => (await permission(`${title}\n${message}`, yesOrNo, dialog)) === 0,
		input: (title, placeholder, dialog) => text(title, { description: placeholder }, dialog),
		editor: (title, prefill, dialog) => text(title, { default: prefill }, dialog),
		notify: (message, type) => view.notify(message, type),
	};
}
