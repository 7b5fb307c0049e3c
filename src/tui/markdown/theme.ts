import type { Style } from "../component.ts";

export interface MarkdownTheme {
	heading: Style;
	link: Style;
	linkUrl: Style;
	code: Style;
	codeBlock: Style;
	codeBlockBorder: Style;
	quote: Style;
	quoteBorder: Style;
	hr: Style;
	listBullet: Style;
	bold: Style;
	italic: Style;
	strikethrough: Style;
	underline: Style;
	/** One string for each line of the code. */
	highlightCode?: (code: string, lang?: string) => string[];
	/** False while a grammar loads. Code in that language does not count as finished until then. */
	canHighlight?: (lang: string) => boolean;
	/** Default: two spaces. */
	codeBlockIndent?: string;
}
