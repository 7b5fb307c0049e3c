// What the page needs of whatever runs its sessions: `reins web`, or a harness in the same browser.
import { textOf } from "../../ai/messages.ts";
import { parseRecord } from "../../log/parse.ts";
import type { SessionCommand } from "../commands.ts";
import type { UiAnswer } from "../remote-ui.ts";
import type { Follower } from "./feed.ts";

export interface SessionRow {
	id: string;
	title: string;
	/** In milliseconds since 1970. */
	modified: number;
	/** `waiting`: a dialog is open. */
	state: "idle" | "running" | "waiting";
}

/** The server writes at least this often, so a longer silence is a dead connection. */
export const HEARTBEAT_MS = 10_000;
export const MAX_BODY_MIB = 32;

export type PageCommand = SessionCommand | ({ type: "extension_ui_response"; id: string } & UiAnswer);

/** An id that no session has is that of a new one. Each method rejects with a message for the user. */
export interface Backend {
	/** Last written first. With `query`, only the sessions that mention it. */
	list(query?: string): Promise<{ folder: string; sessions: SessionRow[] }>;
	/** Gives a snapshot and then changes. Settles when `signal` aborts or the connection is lost. */
	follow(id: string, follower: Follower, signal: AbortSignal): Promise<void>;
	send(id: string, command: PageCommand): Promise<unknown>;
	/** What to put in a sandboxed frame to show a file. */
	preview(id: string, path: string): Promise<{ src: string } | { srcdoc: string }>;
}

/** A test of one line of a log: whether it is a prompt, a reply or a name that holds `query`, in any letter case. */
export function mentioning(query: string): (line: string) => boolean {
	const words = query.toLowerCase();
	const inJson = JSON.stringify(words).slice(1, -1);
	return (line) => {
		const record = line.toLowerCase().includes(inJson) ? parseRecord(line) : undefined;
		const message = record?.type === "message" ? record.message : undefined;
		const said = message?.role === "user" || message?.role === "assistant" ? textOf(message.content) : "";
		return (record?.type === "session_info" ? (record.name ?? "") : said).toLowerCase().includes(words);
	};
}
