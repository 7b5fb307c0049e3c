// Turns one session's log and events into changes for the pages that follow it. It runs in the server and in a browser.
import type { AssistantMessageEvent } from "../../ai/call.ts";
import { textOf } from "../../ai/messages.ts";
import { tailOf } from "../../env/bytes.ts";
import type { SessionManager } from "../../log/session-manager.ts";
import type { AgentSessionEvent } from "../../session/events.ts";
import { type BranchItem, branchPage, itemOf, upFrom } from "../log-views.ts";
import {
	applyChange,
	type Change,
	MAX_OUTPUT_CHARS,
	type Notice,
	outputOf,
	type Status,
	USER_SHELL,
	type View,
} from "./view.ts";

/** It gets JSON, and must not wait for anything: the run calls it. */
export type Follower = (change: string) => void;

const MAX_NOTICES = 20;

export class Feed {
	/** Its `items` stay empty: the log has them. */
	readonly view: View;
	readonly #log: SessionManager;
	readonly #status: () => Status;
	readonly #followers: ReadonlySet<Follower>;
	#leafId: string | null;
	#statusTimer: ReturnType<typeof setTimeout> | undefined;
	#isClosed = false;

	/** The followers that there are already get a snapshot. */
	constructor(log: SessionManager, status: () => Status, followers: ReadonlySet<Follower>) {
		this.#log = log;
		this.#status = status;
		this.#followers = followers;
		this.#leafId = log.getLeafId();
		const nothing = { reply: [], output: {}, dialogs: [], notices: [], retry: "", badges: {}, widgets: {} };
		this.view = { items: [], hasEarlier: false, status: status(), ...nothing };
		for (const follower of followers) follower(this.snapshot());
	}

	/** Add the new follower after this call, and in the same tick: then it misses nothing and gets nothing twice. */
	snapshot(): string {
		this.refresh();
		return JSON.stringify({ type: "snapshot", view: { ...this.view, ...branchPage(this.#log) } });
	}

	send(change: Change): void {
		if (this.#isClosed) return;
		applyChange(this.view, change);
		this.view.items = [];
		this.#broadcast(change);
	}

	set(fields: Partial<View>): void {
		this.send({ type: "set", fields });
	}

	notify(text: string, level: Notice["level"] = "info"): void {
		this.set({ notices: [...this.view.notices, { level, text }].slice(-MAX_NOTICES) });
	}

	/** Sends what has changed with no event to tell of it, as after a command. */
	refresh(): void {
		if (this.#isClosed) return;
		this.#sendEntries();
		const status = this.#status();
		if (JSON.stringify(status) !== JSON.stringify(this.view.status)) this.set({ status });
	}

	take(event: AgentSessionEvent): void {
		if (event.type === "message_update") this.#sendDelta(event.assistantMessageEvent);
		else if (event.type === "bash_execution_update") this.send({ type: "output", id: USER_SHELL, text: event.delta });
		else if (event.type !== "tool_execution_start" && event.type !== "tool_execution_update") this.#note(event);
		else if (!event.parentToolCallId)
			this.#sendOutput(event.toolCallId, "partialResult" in event ? textOf(event.partialResult?.content ?? "") : "");
	}

	close(): void {
		this.#isClosed = true;
	}

	#note(event: AgentSessionEvent): void {
		this.#sendEntries();
		if (event.type === "warning") this.notify(event.message, "warning");
		else if (event.type === "compaction_end" && event.errorMessage) this.notify(event.errorMessage, "error");
		else if (event.type === "auto_retry_start" || event.type === "summarization_retry_scheduled")
			this.set({ retry: `Trying again, ${event.attempt} of ${event.maxAttempts}` });
		else if (event.type === "auto_retry_end" || event.type === "summarization_retry_finished") this.set({ retry: "" });
		else if (event.type === "agent_settled") this.set({ reply: [], retry: "" });
		else if (event.type === "message_end" && event.message.role === "assistant" && event.message.errorMessage) {
			// The failure may be that the log cannot be written.
			const logged = branchPage(this.#log, { limit: 1 }).items[0]?.message;
			if (logged?.timestamp !== event.message.timestamp) this.notify(event.message.errorMessage, "error");
		}
		// Events come in bursts, and the status reads the whole log.
		this.#statusTimer ??= setTimeout(() => {
			this.#statusTimer = undefined;
			this.refresh();
		});
	}

	#broadcast(change: Change): void {
		const json = this.#followers.size ? JSON.stringify(change) : "";
		for (const follower of this.#followers) follower(json);
	}

	#sendEntries(): void {
		const known = this.#leafId;
		this.#leafId = this.#log.getLeafId();
		if (known === this.#leafId || this.#isClosed) return;
		const items: BranchItem[] = [];
		let isAbove = known === null;
		for (const entry of upFrom(this.#log, this.#leafId)) {
			if (entry.id === known) {
				isAbove = true;
				break;
			}
			const item = itemOf(entry);
			if (item) items.push(item);
		}
		if (!isAbove) this.#broadcast({ type: "set", fields: branchPage(this.#log) });
		else if (items.length) this.send({ type: "append", items: items.reverse() });
	}

	#sendDelta(event: AssistantMessageEvent): void {
		if (!("contentIndex" in event)) return;
		const index = event.contentIndex;
		if ("delta" in event) this.send({ type: "delta", index, text: event.delta });
		const started = event.type.endsWith("_start") ? event.partial.content[index] : undefined;
		if (!started) return;
		const kind =
			started.type === "toolCall" ? ({ kind: "call", toolName: started.name } as const) : { kind: started.type };
		this.send({ type: "block", index, block: { ...kind, text: "", length: 0 } });
	}

	/** A tool reports all its output each time. */
	#sendOutput(id: string, all: string): void {
		const sent = outputOf(this.view, id);
		if (sent !== undefined && all.length <= MAX_OUTPUT_CHARS && all.startsWith(sent))
			this.send({ type: "output", id, text: all.slice(sent.length) });
		else this.send({ type: "output", id, text: tailOf(all, MAX_OUTPUT_CHARS), replace: true });
	}
}
