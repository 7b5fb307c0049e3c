/** HTML that is safe as it stands. Any other value that is put in a page is escaped. */
export class Markup {
	readonly source: string;

	constructor(source: string) {
		this.source = source;
	}
}

export const escapeHtml = (text: string): string => text.replace(/[&<>"']/g, (char) => `&#${char.charCodeAt(0)};`);

function sourceOf(value: unknown): string {
	if (value instanceof Markup) return value.source;
	if (Array.isArray(value)) return value.map(sourceOf).join("");
	return typeof value === "string" || typeof value === "number" ? escapeHtml(String(value)) : "";
}

/** Takes markup, text, numbers and lists of them. Anything else, such as `false`, leaves nothing. */
export function html(parts: TemplateStringsArray, ...values: unknown[]): Markup {
	return new Markup(parts.map((part, i) => part + sourceOf(values[i])).join(""));
}
