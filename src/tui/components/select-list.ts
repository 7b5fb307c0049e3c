import type { Component, Style } from "../component.ts";
import { fuzzyFilter } from "../fuzzy.ts";
import { getKeybindings } from "../keybindings.ts";
import { truncateToWidth, visibleWidth } from "../width.ts";

export interface SelectItem {
	value: string;
	label: string;
	description?: string;
}

export interface SelectListTheme {
	selectedPrefix: Style;
	selectedText: Style;
	description: Style;
	scrollInfo: Style;
	noMatch: Style;
}

export interface SelectListLayoutOptions {
	minPrimaryColumnWidth?: number;
	maxPrimaryColumnWidth?: number;
}

/** Where a key moves the selection of a list, if it does. Steps go round; pages stop at the ends. */
export function movedIndex(data: string, index: number, count: number, page: number): number | undefined {
	if (count === 0) return undefined;
	return getKeybindings().lookUp(data, {
		"tui.select.up": (index + count - 1) % count,
		"tui.select.down": (index + 1) % count,
		"tui.select.pageUp": Math.max(0, index - page),
		"tui.select.pageDown": Math.min(count - 1, index + page),
	});
}

/** The first of `size` items to show so that `index` is near their middle. */
export function windowStart(index: number, count: number, size: number): number {
	return Math.max(0, Math.min(index - Math.floor(size / 2), count - size));
}

export class SelectList<TItem extends SelectItem = SelectItem> implements Component {
	onSelect?: (item: TItem) => void;
	onCancel?: () => void;
	onSelectionChange?: (item: TItem) => void;
	maxVisible: number;
	readonly #all: TItem[];
	readonly #theme: SelectListTheme;
	readonly #layout: SelectListLayoutOptions;
	#items: TItem[];
	#index = 0;

	constructor(items: TItem[], maxVisible: number, theme: SelectListTheme, layout: SelectListLayoutOptions = {}) {
		this.#all = this.#items = items;
		this.maxVisible = maxVisible;
		this.#theme = theme;
		this.#layout = layout;
	}

	setFilter(filter: string): void {
		this.#items = fuzzyFilter(this.#all, filter, (item) => item.label || item.value);
		this.#index = 0;
	}

	setSelectedIndex(index: number): void {
		this.#index = Math.max(0, Math.min(index, this.#items.length - 1));
	}

	getSelectedItem(): TItem | null {
		return this.#items[this.#index] ?? null;
	}

	invalidate(): void {}

	handleInput(data: string): void {
		const keys = getKeybindings();
		const moved = movedIndex(data, this.#index, this.#items.length, this.maxVisible);
		this.#index = moved ?? this.#index;
		const item = this.getSelectedItem();
		if (keys.matches(data, "tui.select.cancel")) this.onCancel?.();
		else if (item && moved !== undefined) this.onSelectionChange?.(item);
		else if (item && keys.matches(data, "tui.select.confirm")) this.onSelect?.(item);
	}

	render(width: number): string[] {
		const theme = this.#theme;
		const count = this.#items.length;
		if (count === 0) return [theme.noMatch("  Nothing matches")];
		const start = windowStart(this.#index, count, this.maxVisible);
		const shown = this.#items.slice(start, start + this.maxVisible);
		const labelOf = (item: TItem): string => (item.label || item.value).replace(/\s*\n\s*/g, " ");
		const widest = (texts: string[]): number => Math.max(...texts.map(visibleWidth));
		// Descriptions get what the labels leave, and at least a third of a wide row if they need it.
		const reserved = width < 60 ? 0 : Math.min(widest(shown.map((item) => item.description ?? "")), width / 3);
		const { minPrimaryColumnWidth: least = 1, maxPrimaryColumnWidth: most = width - 4 - Math.ceil(reserved) } =
			this.#layout;
		// Short lists are measured whole, so that the columns stay still while they scroll.
		const column = Math.max(least, Math.min(most, widest((count <= 200 ? this.#items : shown).map(labelOf))));
		const room = width - column - 4;

		const rows = shown.map((item, offset) => {
			const description = room >= 8 ? item.description?.replace(/\s*\n\s*/g, " ") : undefined;
			const label = truncateToWidth(labelOf(item), description ? column : width - 2, "…", !!description);
			const selected = start + offset === this.#index;
			const first = selected ? theme.selectedPrefix("→ ") + theme.selectedText(label) : `  ${label}`;
			return description ? `${first}  ${theme.description(truncateToWidth(description, room, "…"))}` : first;
		});
		if (count > shown.length) rows.push(theme.scrollInfo(`  (${this.#index + 1}/${count})`));
		return rows;
	}
}
