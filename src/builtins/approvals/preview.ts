// What a call would do, as the user sees it before deciding.
import type { FileSystem } from "../../env/env.ts";
import { applyEdits, type Edit, planEdits } from "../../tools/edit-match.ts";
import { locate } from "../../tools/locate.ts";
import { MIB, truncateHead } from "../../tools/truncate.ts";
import { patchOf } from "../patch.ts";
import { visible } from "../visible.ts";
import type { Call } from "./judge.ts";

async function changeOf({ toolName, input }: Call, fs: FileSystem): Promise<string | undefined> {
	const path = String(input.path);
	const info = await locate(fs, path).catch(() => undefined);
	const read = info && info.size < 8 * MIB ? await fs.readTextFile(info.path) : undefined;
	const before = read?.ok ? read.value : undefined;
	if (toolName === "write" && typeof input.content === "string") {
		const exists = await fs.exists(path);
		if (!exists.ok || !exists.value) return patchOf("/dev/null", path, "", input.content);
		return patchOf(before === undefined ? `${path} (not shown)` : path, path, before ?? "", input.content);
	}
	if (before === undefined || !Array.isArray(input.edits)) return undefined;
	const plan = planEdits(before, input.edits as Edit[]);
	return plan.ok ? patchOf(path, path, before, applyEdits(before, plan.value)) : undefined;
}

export async function previewOf(call: Call, fs: FileSystem): Promise<string> {
	const { toolName, input } = call;
	// A command is never cut: its end may be the part that matters.
	if (toolName === "bash") return visible(String(input.command)) + (input.background ? "\n(in the background)" : "");
	if (toolName === "read") return visible(String(input.path));
	const change = toolName === "edit" || toolName === "write" ? await changeOf(call, fs) : undefined;
	const { content, truncated, totalLines, outputLines } = truncateHead(
		change ?? visible(JSON.stringify(input, null, 2)),
		{ maxLines: 400 },
	);
	return truncated ? `${content}\n[${totalLines - outputLines} more lines are not shown.]` : content;
}
