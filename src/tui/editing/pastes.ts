const MARKER = /\[paste #\d+: \d+ (?:lines|characters)\]/g;
const LONGEST_MARKER = 50;
const MAX_LINES = 10;
const MAX_CHARACTERS = 1000;

/** Large pastes, each of which stands in the text as a marker. None is dropped, as undo or yank may bring one back. */
export class Pastes {
	readonly #byMarker = new Map<string, string>();

	/** The marker for a large text, or a small text as it is. */
	fold(text: string): string {
		const lines = text.trimEnd().split("\n").length;
		if (lines <= MAX_LINES && text.length <= MAX_CHARACTERS) return text;
		const size = lines > MAX_LINES ? `${lines} lines` : `${text.length} characters`;
		const marker = `[paste #${this.#byMarker.size + 1}: ${size}]`;
		this.#byMarker.set(marker, text);
		return marker;
	}

	unfold(text: string): string {
		return text.replace(MARKER, (marker) => this.#byMarker.get(marker) ?? marker);
	}

	/** The start and end of the marker that `index` is inside of. */
	around(text: string, index: number): [number, number] | undefined {
		const from = Math.max(0, index - LONGEST_MARKER);
		for (const match of text.slice(from, index + LONGEST_MARKER).matchAll(MARKER)) {
			const [start, end] = [from + match.index, from + match.index + match[0].length];
			if (start < index && index < end && this.#byMarker.has(match[0])) return [start, end];
		}
		return undefined;
	}
}
