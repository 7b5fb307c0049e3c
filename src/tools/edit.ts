import { type AgentTool, type AgentToolResult, defineTool } from "../agent/tool.ts";
import { decodeUtf8 } from "../env/bytes.ts";
import { type FileInfo, type FileSystem, unwrap } from "../env/env.ts";
import type { EditToolDetails } from "./edit-diff.ts";
import type { Edit } from "./edit-match.ts";
import { changedSinceSeen, markWritten, withFileMutationQueue } from "./file-state.ts";
import { whyNotText } from "./file-type.ts";
import { locate } from "./locate.ts";
import { textResult, withNotes } from "./result.ts";
import { formatSize, MIB, truncateHead } from "./truncate.ts";

export interface EditToolOptions {
	/** Default: 64 MiB. */
	maxFileBytes?: number;
}

const parameters = {
	type: "object",
	properties: {
		path: { type: "string" },
		edits: {
			type: "array",
			minItems: 1,
			items: {
				type: "object",
				properties: { oldText: { type: "string" }, newText: { type: "string" } },
				required: ["oldText", "newText"],
			},
		},
	},
	required: ["path", "edits"],
} as const;

function parseIfJson(value: unknown): unknown {
	try {
		return typeof value === "string" ? JSON.parse(value) : value;
	} catch {
		return value;
	}
}

/** Models also send one edit with no list, the list as a JSON string, or the two texts at the top level. */
function prepareArguments({ oldText, newText, edits, ...rest }: Record<string, unknown>): unknown {
	const list = [parseIfJson(edits) ?? []].flat();
	return { ...rest, edits: (oldText ?? newText ?? null) === null ? list : [...list, { oldText, newText }] };
}

export function createEditTool(
	fs: FileSystem,
	{ maxFileBytes = 64 * MIB }: EditToolOptions = {},
): AgentTool<typeof parameters, EditToolDetails> {
	/** Only text that turns back into the very same bytes. */
	async function open({ path, size }: FileInfo, signal?: AbortSignal): Promise<string> {
		if (size > maxFileBytes)
			throw new Error(
				`${path} is ${formatSize(size)}; edit's limit is ${formatSize(maxFileBytes)} (limits.editMiB). Use sed in bash.`,
			);
		const bytes = unwrap(await fs.readBinaryFile(path, signal));
		const text = decodeUtf8(bytes, { keepBom: true });
		if (text !== undefined) return text;
		const problem = whyNotText(bytes) ?? "is not valid UTF-8, and an edit would damage it. Use sed or iconv in bash.";
		throw new Error(`${path} ${problem}`);
	}

	async function change(
		path: string,
		info: FileInfo,
		edits: Edit[],
		signal?: AbortSignal,
	): Promise<AgentToolResult<EditToolDetails>> {
		const [{ planEdits, applyEdits }, { describeEdit }] = await Promise.all([
			import("./edit-match.ts"),
			import("./edit-diff.ts"),
		]);
		const refusal = (reason: string): Error => new Error(`${path} was not changed. ${truncateHead(reason).content}`);
		const before = await open(info, signal);
		const plan = planEdits(before, edits);
		if (!plan.ok) throw refusal(plan.error);
		const after = applyEdits(before, plan.value);
		if (after === before) throw refusal("The new text is the same as the old.");
		if (!after.isWellFormed()) throw refusal("The edit would leave half a character.");
		unwrap(await fs.writeFile(info.path, after, signal));
		// An edit shows the model nothing of what someone else changed, so a later `write` still needs a read.
		const isStale = changedSinceSeen(fs, info);
		if (!isStale) await markWritten(fs, info.path);
		const text = `Made ${edits.length} ${edits.length === 1 ? "edit" : "edits"} in ${path}.`;
		const note = isStale && "The file has other changes since you last read it.";
		return textResult(withNotes(text, [note]), describeEdit(path, before, after, plan.value));
	}

	return defineTool({
		name: "edit",
		label: "edit",
		description:
			"Replace parts of a file. Each oldText must occur exactly once in the file as it is before the call, and edits must not overlap. All apply, or none.",
		parameters,
		prepareArguments,
		execute: (_id, { path, edits }, signal) =>
			withFileMutationQueue(fs, path, async (queued) => {
				const info = await locate(fs, path, signal);
				if (info.path === queued) return change(path, info, edits, signal);
				// The file was found under another spelling, which has a queue of its own.
				return withFileMutationQueue(fs, info.path, async () =>
					change(path, unwrap(await fs.fileInfo(info.path, signal)), edits, signal),
				);
			}),
	});
}
