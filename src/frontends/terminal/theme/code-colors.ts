import type { ThemeColor } from "../../../extensions/theme.ts";
import { highlight, languageOf, loadLanguage } from "../../../tui/languages.ts";
import { NO_COLOR, theme } from "./theme.ts";

/** For each colour, the scopes of highlight.js that get it. */
const SCOPES: [ThemeColor, string][] = [
	["syntaxComment", "comment quote meta"],
	["syntaxKeyword", "keyword doctag name selector-tag bullet"],
	["syntaxFunction", "title section selector-id selector-class"],
	["syntaxVariable", "variable template-variable attr attribute subst"],
	["syntaxString", "string regexp link code"],
	["syntaxNumber", "number literal symbol"],
	["syntaxType", "type built_in"],
	["syntaxOperator", "operator"],
	["syntaxPunctuation", "punctuation"],
	["toolDiffAdded", "addition"],
	["toolDiffRemoved", "deletion"],
];
const COLOR_OF = new Map(SCOPES.flatMap(([color, scopes]) => scopes.split(" ").map((scope) => [scope, color])));
const ENTITIES: Record<string, string> = { "&amp;": "&", "&lt;": "<", "&gt;": ">", "&quot;": '"', "&#x27;": "'" };

const loaded = new Map<string, boolean>();
let whenLoaded: (() => void) | undefined;

/** Code that was drawn plain can now be drawn in colour. */
export function onGrammarLoaded(listener: () => void): void {
	whenLoaded = listener;
}

/** Takes a language or a path. False while its grammar loads, which this starts. */
export function canHighlight(name: string): boolean {
	const language = NO_COLOR ? undefined : languageOf(name);
	if (!language) return true;
	if (!loaded.has(language)) {
		loaded.set(language, false);
		// A grammar that fails to load, as after an update under a running process, leaves the code plain.
		const done = (): void => {
			loaded.set(language, true);
			whenLoaded?.();
		};
		loadLanguage(language).then(done, done);
	}
	return loaded.get(language) === true;
}

/** One string for each line. `name` is a language or a path. */
export function highlightCode(code: string, name = ""): string[] {
	const html = canHighlight(name) ? highlight(code, languageOf(name)) : undefined;
	if (html === undefined) return code.split("\n").map((line) => theme.fg("mdCodeBlock", line));
	const colors: ThemeColor[] = ["mdCodeBlock"];
	const styled = html.replace(/<span class="(?:hljs-)?([\w-]*)[^>]*>|<\/span>|[^<]+/g, (piece, scope?: string) => {
		const color = colors.at(-1) as ThemeColor;
		if (scope !== undefined) colors.push(COLOR_OF.get(scope) ?? color);
		else if (piece === "</span>") colors.pop();
		else {
			const text = piece.includes("&") ? piece.replace(/&[#\w]+;/g, (entity) => ENTITIES[entity] ?? entity) : piece;
			return text.replace(/[^\n]+/g, (line) => theme.fg(color, line));
		}
		return "";
	});
	return styled.split("\n");
}
