import type { ThinkingLevel } from "../ai/model.ts";

export type ThemeColor =
	| "accent"
	| "text"
	| "muted"
	| "dim"
	| "success"
	| "error"
	| "warning"
	| "bashMode"
	| `border${"" | "Accent" | "Muted"}`
	| "userMessageText"
	| "customMessageText"
	| "customMessageLabel"
	| "searchMatchText"
	| "scrollbarTrack"
	| "scrollbarThumb"
	| `tool${"Title" | "Output" | "DiffAdded" | "DiffRemoved" | "DiffContext"}`
	| `md${"Heading" | "Link" | "LinkUrl" | "Code" | "CodeBlock" | "CodeBlockBorder" | "Quote" | "QuoteBorder" | "Hr" | "ListBullet"}`
	| `syntax${"Comment" | "Keyword" | "Function" | "Variable" | "String" | "Number" | "Type" | "Operator" | "Punctuation"}`
	| `thinking${"Text" | Capitalize<ThinkingLevel>}`;

export type ThemeBg =
	`${"selected" | "searchMatch" | "userMessage" | "customMessage" | "toolPending" | "toolSuccess" | "toolError"}Bg`;

/** Styles text. Outside the terminal, it returns the text as it is. */
export interface Theme {
	readonly name?: string;
	fg(color: ThemeColor, text: string): string;
	bg(color: ThemeBg, text: string): string;
	bold(text: string): string;
	italic(text: string): string;
	underline(text: string): string;
	inverse(text: string): string;
	strikethrough(text: string): string;
	/** Several of the above at once. */
	style(text: string, style: ThemeStyle): string;
	/** The sequence that switches a colour on. */
	getFgAnsi(color: ThemeColor): string;
	getBgAnsi(color: ThemeBg): string;
}

export interface ThemeStyle
	extends Partial<Record<"bold" | "dim" | "italic" | "underline" | "inverse" | "strikethrough", boolean>> {
	fg?: ThemeColor;
	bg?: ThemeBg;
}
