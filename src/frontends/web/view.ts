// What a page shows of one session. It gets a snapshot and then changes, and the feed that sends them keeps
// its own copy up to date with the same function, so that the two cannot differ.
import type { ThinkingLevel } from "../../ai/model.ts";
import { tailOf } from "../../env/bytes.ts";
import type { ContextUsage } from "../../extensions/context.ts";
import type { BranchItem, BranchPage } from "../log-views.ts";
import type { UiDialog } from "../remote-ui.ts";

export interface Status {
	id: string;
	name?: string;
	model?: { provider: string; id: string };
	thinkingLevel: ThinkingLevel;
	thinkingLevels: ThinkingLevel[];
	activity: "idle" | "running" | "compacting";
	canResume: boolean;
	canUndo: boolean;
	steering: string[];
	followUp: string[];
	context?: ContextUsage;
	/** In US dollars, on all branches. */
	cost: number;
	isUntrusted?: boolean;
}

/** A block of the reply so far. The `text` of a call is the start of its arguments, as JSON. */
export interface LiveBlock {
	kind: "text" | "thinking" | "call";
	text: string;
	length: number;
	toolName?: string;
}

export interface Notice {
	level: "info" | "warning" | "error";
	text: string;
}

export type Dialog = UiDialog & { id: string };

export interface View extends BranchPage {
	status: Status;
	reply: LiveBlock[];
	/** The end of the output of each call that runs, by its id. */
	output: Record<string, string>;
	dialogs: Dialog[];
	/** Those since the user last sent something. */
	notices: Notice[];
	retry: string;
	/** What extensions show in the status line, and above the editor. */
	badges: Record<string, string>;
	widgets: Record<string, string>;
}

export type Change =
	| { type: "snapshot"; view: View }
	| { type: "set"; fields: Partial<View> }
	| { type: "append"; items: BranchItem[] }
	| { type: "block"; index: number; block: LiveBlock }
	| { type: "delta"; index: number; text: string }
	/** With `replace` the text stands for all the output so far. */
	| { type: "output"; id: string; text: string; replace?: boolean }
	/** For the editor. It is no part of the view. */
	| { type: "draft"; text: string };

/** The id under which the output of the user's own command is kept. */
export const USER_SHELL = "!";
export const MAX_OUTPUT_CHARS = 8000;
const MAX_ARGUMENT_CHARS = 500;

/** Changes `view` in place. A snapshot is not applied: it takes the view's place. */
export function applyChange(view: View, change: Change): void {
	switch (change.type) {
		case "set":
			return void Object.assign(view, change.fields);
		case "append":
			view.items = [...view.items, ...change.items];
			for (const { message } of change.items) {
				if (message.role === "assistant") view.reply = [];
				if (message.role === "toolResult") delete view.output[message.toolCallId];
			}
			return;
		case "block":
			view.reply[change.index] = { ...change.block };
			return;
		case "delta": {
			const block = view.reply[change.index];
			if (!block) return;
			if (block.kind !== "call" || block.length < MAX_ARGUMENT_CHARS) block.text += change.text;
			block.length += change.text.length;
			return;
		}
		case "output":
			view.output[change.id] = tailOf(
				(change.replace ? "" : outputOf(view, change.id) || "") + change.text,
				MAX_OUTPUT_CHARS,
			);
	}
}

/** Undefined unless the call is running. The model chooses the id, so it may be the name of a method. */
export const outputOf = ({ output }: View, id: string): string | undefined =>
	Object.hasOwn(output, id) ? output[id] : undefined;
