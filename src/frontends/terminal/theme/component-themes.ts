// The theme in use, in the shapes that the components of `reins/tui` take.
import type { EditorTheme } from "../../../tui/components/editor.ts";
import type { SelectListTheme } from "../../../tui/components/select-list.ts";
import type { SettingsListTheme } from "../../../tui/components/settings-list.ts";
import type { MarkdownTheme } from "../../../tui/markdown/theme.ts";
import { canHighlight, highlightCode } from "./code-colors.ts";
import { accent, dim, inColor, muted, NO_COLOR, theme } from "./theme.ts";

export function getMarkdownTheme(): MarkdownTheme {
	const { bold, italic, strikethrough, underline } = theme;
	return {
		heading: inColor("mdHeading"),
		link: inColor("mdLink"),
		linkUrl: inColor("mdLinkUrl"),
		code: NO_COLOR ? (text) => `\`${text}\`` : inColor("mdCode"),
		codeBlock: inColor("mdCodeBlock"),
		codeBlockBorder: inColor("mdCodeBlockBorder"),
		quote: inColor("mdQuote"),
		quoteBorder: inColor("mdQuoteBorder"),
		hr: inColor("mdHr"),
		listBullet: inColor("mdListBullet"),
		...{ bold, italic, strikethrough, underline, highlightCode, canHighlight },
	};
}

export function getSelectListTheme(): SelectListTheme {
	const selected = (text: string): string => accent(theme.bold(text));
	return { selectedPrefix: accent, selectedText: selected, description: muted, scrollInfo: dim, noMatch: muted };
}

export function getEditorTheme(): EditorTheme {
	return { borderColor: inColor("borderMuted"), selectList: getSelectListTheme() };
}

export function getSettingsListTheme(): SettingsListTheme {
	return {
		label: (text, selected) => (selected ? accent(theme.bold(text)) : text),
		value: (text, selected) => (selected ? accent(text) : muted(text)),
		description: muted,
		cursor: accent("→ "),
		hint: dim,
	};
}
