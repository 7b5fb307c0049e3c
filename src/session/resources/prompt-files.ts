// SYSTEM.md and APPEND_SYSTEM.md, and what is given in their place.
import { existsSync } from "node:fs";
import { basename } from "node:path";
import { messageOf } from "../../ai/failure.ts";
import { resolveUserPath } from "../../config/folders.ts";
import { readUserFile } from "../../config/text-file.ts";
import { withLineFeeds } from "./context-files.ts";
import { isFolder, pathsIn } from "./locations.ts";

export interface GivenPrompts {
	/** Each is a text, or the path of a file that holds it. They take the place of SYSTEM.md and APPEND_SYSTEM.md. */
	systemPrompt?: string;
	appendSystemPrompt?: readonly string[];
}

/** Of `folders`, the first that has a file wins. A file that cannot be read is explained to `warn`. */
export function readPromptFiles(
	{ systemPrompt, appendSystemPrompt }: GivenPrompts,
	{ cwd, folders, warn }: { cwd: string; folders: string[]; warn: (message: string) => void },
): { systemPrompt: string | undefined; appendSystemPrompt: string } {
	const read = (path: string | undefined): string | undefined => {
		try {
			return (path && withLineFeeds(readUserFile(path) ?? "")) || undefined;
		} catch (error) {
			return void warn(`A prompt file was left out: ${messageOf(error)}`);
		}
	};
	const textOrFile = (given: string): string | undefined => {
		const path = resolveUserPath(given, cwd);
		return existsSync(path) && !isFolder(path) ? read(path) : given;
	};
	const candidates = folders.flatMap((folder) => pathsIn(folder));
	const named = (name: string): string | undefined =>
		read(candidates.find((path) => basename(path).toLowerCase() === name));
	return {
		systemPrompt: systemPrompt === undefined ? named("system.md") : textOrFile(systemPrompt),
		appendSystemPrompt: (appendSystemPrompt?.map(textOrFile) ?? [named("append_system.md")])
			.filter(Boolean)
			.join("\n\n"),
	};
}
