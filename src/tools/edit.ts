import { type AgentTool, defineTool } from "../agent/tool.ts";
import { decodeUtf8 } from "../env/bytes.ts";
import { type FileInfo, type FileSystem, unwrap } from "../env/env.ts";
import { messageOf } from "../env/file-errors.ts";
import type { EditToolDetails } from "./edit-diff.ts";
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
			throw new Error(`${path} is ${formatSize(size)}; edit's limit is ${formatSize(maxFileBytes)}. Use sed in bash.`);
		const bytes = unwrap(await fs.readBinaryFile(path, signal));
		const text = decodeUtf8(bytes, { keepBom: true });
		if (text !== undefined) return text;
		const problem = whyNotText(bytes) ?? "is not valid UTF-8, and an edit would damage it. Use sed or iconv in bash.";
		throw new Error(`${path} ${problem}`);
	}

	return defineTool({
		name: "edit",
		label: "edit",
		description:
			"Replace parts of a file. Each oldText must occur exactly once in the file as it is before the call, and edits must not overlap. All apply, or none.",
		parameters,
		prepareArguments,
		execute: (_id, { path, edits }, signal) =>
			withFileMutationQueue(fs, path, async () => {
				const [{ planEdits, applyEdits }, { describeEdit }] = await Promise.all([
					import("./edit-match.ts"),
					import("./edit-diff.ts"),
				]);
				const info = await locate(fs, path, signal);
				const before = await open(info, signal);
				let plan: ReturnType<typeof planEdits>;
				try {
					plan = planEdits(before, edits);
				} catch (error) {
					throw new Error(`${path} was not changed. ${truncateHead(messageOf(error)).content}`);
				}
				const after = applyEdits(before, plan);
				if (after === before) throw new Error(`${path} was not changed: the new text is the same as the old.`);
				if (!after.isWellFormed()) throw new Error(`${path} was not changed: the edit would leave half a character.`);
				unwrap(await fs.writeFile(info.path, after, signal));
				// An edit shows the model nothing of what someone else changed, so a later `write` still needs a read.
				const isStale = changedSinceSeen(fs, info);
				if (!isStale) await markWritten(fs, info.path);
				const text = `Made ${plan.length} ${plan.length === 1 ? "edit" : "edits"} in ${path}.`;
				const note = isStale && "The file has other changes since you last read it.";
				return textResult(withNotes(text, [note]), describeEdit(path, before, after, plan));
			}),
	});
}
