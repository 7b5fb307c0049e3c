// The part of pi-coding-agent that needs a YAML parser.
import { splitFrontMatter } from "../harness/resources/front-matter.ts";

export function parseFrontmatter(markdown: string): { frontmatter: Record<string, unknown>; body: string } {
	const { head, body } = splitFrontMatter(markdown);
	// Required, so that the library starts only when it is used: the caller cannot wait for an import.
	const { parse } = require("yaml") as typeof import("yaml");
	return { frontmatter: parse(head) ?? {}, body };
}

export const stripFrontmatter = (markdown: string): string => splitFrontMatter(markdown).body;
