import { Lexer, type MarkedToken, type Token } from "marked";
import { hyperlink } from "../ansi.ts";
import { getCapabilities } from "../capabilities.ts";
import type { MarkdownTheme } from "./theme.ts";

const MAY_HOLD_MARKUP = /[*_`~[<\\&]|:\/\//;
const ENTITIES: Record<string, string> = { amp: "&", lt: "<", gt: ">", quot: '"', "#39": "'", nbsp: "\u00a0" };

function renderLink(label: string, url: string, isBare: boolean, theme: MarkdownTheme): string {
	const styled = theme.link(theme.underline(label));
	// The address always shows: a label alone could pass for another place.
	const shown = isBare ? styled : `${styled} ${theme.linkUrl(`(${url})`)}`;
	return getCapabilities().hyperlinks && /^(https?|mailto):/i.test(url) ? hyperlink(shown, url) : shown;
}

function renderTokens(tokens: Token[], theme: MarkdownTheme): string {
	const render = (token: MarkedToken): string => {
		switch (token.type) {
			case "strong":
				return theme.bold(renderTokens(token.tokens, theme));
			case "em":
				return theme.italic(renderTokens(token.tokens, theme));
			case "del":
				// One tilde on each side is more often "about" or a home folder.
				return token.raw.startsWith("~~") ? theme.strikethrough(renderTokens(token.tokens, theme)) : token.raw;
			case "codespan":
				return theme.code(token.text);
			case "link":
				return renderLink(
					renderTokens(token.tokens, theme),
					token.href,
					!token.raw.startsWith("[") || token.text === token.href,
					theme,
				);
			case "image":
				return renderLink(token.text || "image", token.href, false, theme);
			case "br":
				return "\n";
			case "escape":
				return token.text;
			case "html":
				return /^<br\s*\/?>$/i.test(token.raw) ? "\n" : token.raw;
			default:
				return token.raw.replace(/&(amp|lt|gt|quot|#39|nbsp);/g, (_, name: string) => ENTITIES[name] as string);
		}
	};
	return (tokens as MarkedToken[]).map(render).join("");
}

/** Emphasis, code and links. The text must hold no escape sequence. */
export function renderInline(text: string, theme: MarkdownTheme): string {
	return MAY_HOLD_MARKUP.test(text) ? renderTokens(Lexer.lexInline(text), theme) : text;
}
