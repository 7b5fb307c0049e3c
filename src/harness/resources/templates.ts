// Prompt templates: Markdown files with places for arguments.
import type { FileSystem } from "../../env/env.ts";
import { parseFrontMatter } from "./front-matter.ts";
import type { Loaded, PromptTemplate } from "./types.ts";

/** `path` is a Markdown file, or a folder of them. */
export async function loadPromptTemplates(files: FileSystem, path: string): Promise<Loaded<PromptTemplate>> {
	const loaded: Loaded<PromptTemplate> = { items: [], warnings: [] };
	const isMarkdown = (name: string): boolean => /\.md$/i.test(name);
	let paths = [path];
	if (!isMarkdown(path)) {
		const listing = await files.listDir(path);
		if (!listing.ok) return { items: [], warnings: [`Prompt templates were left out: ${listing.error.message}`] };
		paths = listing.value.flatMap(({ name, kind }) =>
			kind === "file" && isMarkdown(name) && !name.startsWith(".") ? [`${path}/${name}`] : [],
		);
	}
	for (const filePath of paths) {
		const text = await files.readTextFile(filePath);
		if (!text.ok) {
			loaded.warnings.push(`A prompt template was left out: ${text.error.message}`);
			continue;
		}
		const { fields, body } = await parseFrontMatter(text.value);
		const name = filePath.replace(/^.*[\\/]|\.md$/gi, "").replace(/\s+/g, "-");
		const description = fields.description || body.split("\n", 1)[0]?.slice(0, 80).toWellFormed();
		loaded.items.push({ name, description, argumentHint: fields["argument-hint"], content: body, filePath });
	}
	return loaded;
}

/** Splits at white space. A quote counts only at the start of an argument, and if it is closed. */
export function splitArguments(text: string): string[] {
	return [...text.matchAll(/(["'])((?:\\\1|(?!\1).)*)\1(?=\s|$)|\S+/gs)].map(([whole, quote, inside]) =>
		quote ? (inside ?? "").replaceAll(`\\${quote}`, quote) : whole,
	);
}

const PLACE = /\$(\d+|@|ARGUMENTS\b)|\$\{(\d+|@|ARGUMENTS)(?::-([^}]*)|:(\d+)(?::(\d+))?)?\}/g;

/** Fills in one pass, so an argument that looks like a place stays text. With no place for them, arguments follow. */
export function expandTemplate(content: string, args: readonly string[]): string {
	if (content.search(PLACE) < 0) return args.length ? `${content}\n\n${args.join(" ")}` : content;
	return content.replace(PLACE, (_whole, bare?: string, braced?: string, fallback = "", from = "1", count?: string) => {
		const position = Number(bare ?? braced);
		const start = Math.max(Number(from) - 1, 0);
		const value = Number.isNaN(position)
			? args.slice(start, count ? start + Number(count) : undefined).join(" ")
			: args[position - 1];
		return value || fallback;
	});
}
