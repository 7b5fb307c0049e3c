// Escape sequences: finding them, removing them, and carrying styles over a line break.

/** A control sequence, a string such as a link or an image, or a short escape. */
export const ESCAPE = /\x1b\[[0-?]*[ -/]*[@-~]|\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)|\x1b[ -/]*[0-~]/g;
/** The sequences that a line may hold: colours and attributes, and links. */
const STYLE = /^(?:\x1b\[[\d;:]*m|\x1b\]8;[^\0-\x1f\x7f-\x9f]*(?:\x07|\x1b\\))$/;
/** Control characters but for tab and line feed, and the marks that reorder text. */
const CONTROL = /[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;
export const RESET = "\x1b[0m";
const LINK_END = "\x1b]8;;\x07";

export function stripTerminalSequences(text: string): string {
	return text.includes("\x1b") ? text.replace(ESCAPE, "") : text;
}

/** Makes text from outside safe to draw: it keeps its tabs and line breaks, and can do nothing but show. */
export function plainText(text: string): string {
	return stripTerminalSequences(text).replace(/\r\n?/g, "\n").replace(CONTROL, "");
}

/** As `plainText`, on one line. */
export function plainLine(text: string): string {
	return plainText(text)
		.replace(/[\n\t]+/g, " ")
		.trim();
}

/** Keeps styles and links, and drops whatever else a terminal would obey. */
export function styledText(text: string): string {
	return text.replace(STYLE_OR_CONTROL, (found) => (STYLE.test(found) ? found : ""));
}
const STYLE_OR_CONTROL = new RegExp(`${ESCAPE.source}|${CONTROL.source}`, "g");

export function hyperlink(text: string, url: string): string {
	return `\x1b]8;;${plainLine(url).replaceAll(" ", "%20")}\x07${text}${LINK_END}`;
}

/** The code that ends the attribute or colour which `code` starts. */
function endOf(code: number): number {
	if (code <= 2) return 22;
	if (code <= 9) return 20 + code;
	if (code === 58) return 59;
	return (code >= 40 && code <= 48) || code >= 100 ? 49 : 39;
}

/** The styles that are open at some point of a text. */
class OpenStyles {
	/** By the sequence that ends each. */
	readonly #open = new Map<string, string>();

	read(text: string): void {
		for (const [sequence] of text.matchAll(ESCAPE)) {
			if (!STYLE.test(sequence)) continue;
			if (sequence[1] === "[") this.#readCodes(sequence.slice(2, -1).split(";"));
			else if (/^\x1b\]8;[^;]*;[\x07\x1b]/.test(sequence)) this.#open.delete(LINK_END);
			else this.#open.set(LINK_END, sequence);
		}
	}

	#readCodes(codes: string[]): void {
		while (codes.length > 0) {
			const code = Number.parseInt(codes[0] || "0", 10);
			const extended = /^[345]8$/.test(codes[0] ?? "");
			const start = `\x1b[${codes.splice(0, extended ? (codes[1] === "5" ? 3 : 5) : 1).join(";")}m`;
			if (code === 0) {
				for (const end of this.#open.keys()) if (end !== LINK_END) this.#open.delete(end);
			} else if ((code >= 22 && code <= 29) || code === 39 || code === 49 || code === 59) this.#open.delete(start);
			else this.#open.set(`\x1b[${endOf(code)}m`, start);
		}
	}

	get starts(): string {
		return [...this.#open.values()].join("");
	}

	get ends(): string {
		return [...this.#open.keys()].join("");
	}
}

/** Makes each line stand alone: a style that is open at a line's end is closed there and opened on the next. */
export function carryStyles(lines: string[]): string[] {
	const styles = new OpenStyles();
	return lines.map((line) => {
		const { starts } = styles;
		if (line.includes("\x1b")) styles.read(line);
		return starts + line + styles.ends;
	});
}
