import { type SelectItem, SelectList, type SelectListTheme } from "../components/select-list.ts";
import type { TextBuffer } from "./text-buffer.ts";

export type AutocompleteItem = SelectItem;

export interface AutocompleteSuggestions {
	items: AutocompleteItem[];
	/** The text before the cursor that an item takes the place of. */
	prefix: string;
}

export interface AutocompleteProvider {
	/** A word that starts with one of these, or with `/` or `@`, asks for suggestions as it is typed. */
	triggerCharacters?: string[];
	/** `force` is set if the user asked with Tab. */
	getSuggestions(
		lines: string[],
		cursorLine: number,
		cursorCol: number,
		options: { signal: AbortSignal; force?: boolean },
	): Promise<AutocompleteSuggestions | null>;
	applyCompletion(
		lines: string[],
		cursorLine: number,
		cursorCol: number,
		item: AutocompleteItem,
		prefix: string,
	): { lines: string[]; cursorLine: number; cursorCol: number };
	shouldTriggerFileCompletion?(lines: string[], cursorLine: number, cursorCol: number): boolean;
}

export function positionOf(buffer: TextBuffer): [lines: string[], line: number, column: number] {
	const line = buffer.text.slice(0, buffer.cursor).split("\n").length - 1;
	return [buffer.text.split("\n"), line, buffer.cursor - buffer.lineStart];
}

/** The menu of suggestions below an editor. */
export class Completion {
	provider: AutocompleteProvider | undefined;
	maxVisible = 5;
	menu: SelectList | undefined;
	/** The user has moved in the menu. */
	browsed = false;
	readonly #buffer: TextBuffer;
	readonly #theme: SelectListTheme;
	readonly #changed: () => void;
	#prefix = "";
	#forced = false;
	#request: AbortController | undefined;
	/** Settles when the menu is the one for the present text. */
	#pending: Promise<void> | undefined;

	constructor(buffer: TextBuffer, theme: SelectListTheme, changed: () => void) {
		this.#buffer = buffer;
		this.#theme = theme;
		this.#changed = changed;
	}

	get pending(): Promise<void> | undefined {
		return this.#pending;
	}

	get prefix(): string {
		return this.#prefix;
	}

	close(): void {
		this.#request?.abort();
		this.menu = this.#pending = undefined;
		this.#forced = false;
	}

	/** Call after each edit. */
	follow(): void {
		const { text, cursor, lineStart } = this.#buffer;
		const line = text.slice(Math.max(lineStart, cursor - 500), cursor);
		const triggers = ["@", ...(this.provider?.triggerCharacters ?? [])];
		const word = line.match(/(?:@"[^"]*|\S*)$/)?.[0] ?? "";
		const triggered = (lineStart === 0 && text[0] === "/") || triggers.some((trigger) => word.startsWith(trigger));
		if (triggered || (this.#forced && word)) this.#ask(false);
		else this.close();
	}

	/** For Tab. A single suggestion is taken at once. */
	force(): void {
		if (this.provider?.shouldTriggerFileCompletion?.(...positionOf(this.#buffer)) === false) return;
		this.#forced = true;
		this.#ask(true);
	}

	accept(): void {
		const item = this.menu?.getSelectedItem();
		this.close();
		if (!item || !this.provider) return;
		const { lines, cursorLine, cursorCol } = this.provider.applyCompletion(
			...positionOf(this.#buffer),
			item,
			this.#prefix,
		);
		this.#buffer.replace(0, this.#buffer.text.length, lines.join("\n"));
		this.#buffer.cursor = lines.slice(0, cursorLine).reduce((sum, line) => sum + line.length + 1, cursorCol);
	}

	#ask(takeSingle: boolean): void {
		if (!this.provider) return;
		this.#request?.abort();
		this.#request = new AbortController();
		const { signal } = this.#request;
		const asked = this.provider.getSuggestions(...positionOf(this.#buffer), { signal, force: this.#forced });
		this.#pending = Promise.resolve(asked)
			.catch(() => null)
			.then((found) => {
				if (signal.aborted) return;
				this.#pending = undefined;
				this.browsed = false;
				this.#prefix = found?.prefix ?? "";
				this.menu = found?.items.length ? new SelectList(found.items, this.maxVisible, this.#theme) : undefined;
				if (takeSingle && found?.items.length === 1) this.accept();
				this.#changed();
			});
	}
}
