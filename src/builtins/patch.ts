import { createTwoFilesPatch, FILE_HEADERS_ONLY } from "diff";
import { visible } from "./visible.ts";

/** A unified diff to show to the user. */
export function patchOf(oldName: string, newName: string, before: string, after: string): string {
	const options = { context: 3, maxEditLength: 2000, headerOptions: FILE_HEADERS_ONLY };
	const patch = createTwoFilesPatch(oldName, newName, before, after, undefined, undefined, options);
	const signed = (sign: string, text: string): string =>
		text.replace(/[^\n]*\n|[^\n]+/g, (line) => `${sign}${line.replace(/\n?$/, "\n")}`);
	// Past the limit the search for the shortest diff takes seconds.
	const text = patch ?? `--- ${oldName}\n+++ ${newName}\n${signed("-", before)}${signed("+", after)}`;
	return visible(text.replaceAll("\r\n", "\n").replace(/\n$/, ""));
}
