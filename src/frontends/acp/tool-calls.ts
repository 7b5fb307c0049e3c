// A tool call as an editor shows it: a title, a kind, the place that it touches, and a diff or its output.
import type { ToolCall, ToolCallContent, ToolCallUpdate, ToolKind } from "@agentclientprotocol/sdk";
import type { AgentToolResult } from "../../agent/tool.ts";
import { visible } from "../../builtins/visible.ts";
import { resolveUserPath } from "../../config/folders.ts";
import { isJsonObject, type JsonObject } from "../../config/json-file.ts";
import { headOf } from "../../env/bytes.ts";
import type { AgentSession } from "../../session/agent-session.ts";
import { applyEdits, type Edit, planEdits } from "../../tools/edit-match.ts";
import { MIB } from "../../tools/truncate.ts";

const KINDS = new Map<string, ToolKind>([
	["read", "read"],
	["ls", "read"],
	["grep", "search"],
	["find", "search"],
	["edit", "edit"],
	["write", "edit"],
	["bash", "execute"],
	["todo", "think"],
	["mcp_search", "search"],
]);
/** For a larger file, only the edited parts are shown. */
const MAX_DIFF_BYTES = MIB;

/** Editors draw text as Markdown. In a fence that it cannot close, it stays text. */
export function fenced(text: string): string {
	const longest = (text.match(/`{3,}/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
	const fence = "`".repeat(longest + 1);
	return `${fence}\n${text.replace(/\n$/, "")}\n${fence}`;
}

export const plainContent = (text: string): ToolCallContent => ({
	type: "content",
	content: { type: "text", text: fenced(text) },
});

export const outputOf = ({ content }: AgentToolResult): ToolCallContent[] =>
	content.map((block) => (block.type === "text" ? plainContent(block.text) : { type: "content", content: block }));

export class ShownCall {
	readonly #session: AgentSession;
	readonly #id: string;
	readonly #name: string;
	readonly #args: JsonObject;
	readonly #path: string | undefined;
	diffs: ToolCallContent[] = [];

	constructor(session: AgentSession, id: string, name: string, given: unknown) {
		this.#session = session;
		this.#id = id;
		this.#name = name;
		const args = isJsonObject(given) ? given : {};
		const prepare = name === "edit" ? session.getToolDefinition(name)?.prepareArguments : undefined;
		this.#args = (prepare?.(args) ?? args) as JsonObject;
		const { path, content } = this.#args;
		if (typeof path !== "string" || !KINDS.has(name)) return;
		const full = resolveUserPath(path, session.services.env.cwd);
		this.#path = full;
		this.diffs =
			name === "write" && typeof content === "string"
				? [{ type: "diff", path: full, oldText: null, newText: content }]
				: this.#edits.map(({ oldText, newText }) => ({ type: "diff", path: full, oldText, newText }));
	}

	get #edits(): Edit[] {
		const { edits } = this.#args;
		const isEdit = (each: Edit): boolean => typeof each?.oldText === "string" && typeof each.newText === "string";
		return this.#name === "edit" && Array.isArray(edits) ? edits.filter(isEdit) : [];
	}

	/** Before the call runs: compares with the file as it is, so that the editor has context and true line numbers. */
	async readFile(): Promise<void> {
		const [path, { env }] = [this.#path, this.#session.services];
		const info = path && this.diffs.length ? await env.fileInfo(path) : undefined;
		if (!path || !info?.ok || info.value.kind !== "file") return;
		const read = info.value.size <= MAX_DIFF_BYTES ? await env.readTextFile(path) : undefined;
		const isWrite = this.#name === "write";
		if (!read?.ok) {
			// It must not pass for a new file.
			if (isWrite) this.diffs.unshift(plainContent(`This replaces all of ${path}, which cannot be shown.`));
			return;
		}
		const plan = isWrite ? undefined : planEdits(read.value, this.#edits);
		if (plan && !plan.ok) return;
		const newText = plan ? applyEdits(read.value, plan.value) : String(this.#args.content);
		this.diffs = [{ type: "diff", path, oldText: read.value, newText }];
	}

	get start(): ToolCall {
		const [name, args, path] = [this.#name, this.#args, this.#path];
		const subject = [args.pattern, args.path, args.query, args.uri, args.description].find(
			(each) => typeof each === "string",
		);
		const own = name === "bash" ? args.command : name === "mcp_call" ? args.tool : undefined;
		const label = this.#session.getToolDefinition(name)?.label ?? name;
		const line =
			name === "read" && Number.isSafeInteger(args.offset) && Number(args.offset) > 0 ? Number(args.offset) : undefined;
		return {
			toolCallId: this.#id,
			name,
			// A command is never cut: its end may be the part that matters.
			title: visible(typeof own === "string" ? own : `${label} ${headOf(subject ?? "", 200)}`.trim()),
			kind: KINDS.get(name) ?? "other",
			status: "in_progress",
			content: this.diffs,
			locations: path ? [{ path, line }] : [],
			rawInput: args,
		};
	}

	end(result: AgentToolResult, isError: boolean): ToolCallUpdate {
		const line = (result.details as { firstChangedLine?: number } | undefined)?.firstChangedLine;
		// What follows the first line of an edit's result, such as a compiler's complaint, is worth showing.
		const hasNotes =
			result.content.length > 1 || result.content.some((block) => block.type === "text" && block.text.includes("\n"));
		const diffs = isError ? [] : this.diffs;
		return {
			toolCallId: this.#id,
			status: isError ? "failed" : "completed",
			content: [...diffs, ...(diffs.length && !hasNotes ? [] : outputOf(result))],
			...(line && this.#path && { locations: [{ path: this.#path, line }] }),
		};
	}
}
