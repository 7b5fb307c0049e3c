import { type AgentTool, defineTool } from "../agent/tool.ts";
import { toBytes } from "../env/bytes.ts";
import { type FileSystem, unwrap } from "../env/env.ts";
import { changedSinceSeen, markWritten, withFileMutationQueue } from "./file-state.ts";
import { textResult } from "./result.ts";
import { formatSize } from "./truncate.ts";

const parameters = {
	type: "object",
	properties: { path: { type: "string" }, content: { type: "string" } },
	required: ["path", "content"],
} as const;

export function createWriteTool(fs: FileSystem): AgentTool<typeof parameters, never> {
	return defineTool({
		name: "write",
		label: "write",
		description: "Create a file, or replace all of its content. Missing folders are created.",
		parameters,
		execute: (_id, { path, content }, signal) =>
			withFileMutationQueue(fs, path, async () => {
				if (path.endsWith("/")) throw new Error(`${path} names a folder. Give the path of a file.`);
				const old = await fs.fileInfo(path, signal);
				if (old.ok && changedSinceSeen(fs, old.value))
					throw new Error(`${path} has changed since you last saw it, so nothing was written. Read it again first.`);
				const bytes = toBytes(content);
				unwrap(await fs.writeFile(path, bytes, signal));
				await markWritten(fs, path);
				return textResult<never>(`${old.ok ? "Replaced" : "Created"} ${path} (${formatSize(bytes.length)}).`);
			}),
	});
}
