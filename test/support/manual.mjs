// The project's Markdown pages, as their reader meets them.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { marked } from "marked";

export const ROOT = join(import.meta.dirname, "../..");
export const DOCS = readdirSync(join(ROOT, "docs")).filter((name) => name.endsWith(".md"));

/** The tokens of these types in a page, at any depth. `path` counts from the project's root. */
export function tokensOf(path, ...types) {
	const found = [];
	marked.walkTokens(marked.lexer(readFileSync(join(ROOT, path), "utf8")), (token) => {
		if (types.includes(token.type)) found.push(token);
	});
	return found;
}

/** The anchors that GitHub gives to a page's headings. */
export const anchorsOf = (path) =>
	tokensOf(path, "heading").map(({ text }) =>
		text
			.toLowerCase()
			.replace(/[^\w -]/g, "")
			.replaceAll(" ", "-"),
	);

/** The texts of the code blocks in docs/, by names such as "mcp.md jsonc 1": page, language, and which of those. */
export const SAMPLES = Object.fromEntries(
	DOCS.flatMap((page) => {
		const counts = {};
		return tokensOf(`docs/${page}`, "code").map(({ lang, text }) => {
			counts[lang] = (counts[lang] ?? 0) + 1;
			return [`${page} ${lang} ${counts[lang]}`, text];
		});
	}),
);
