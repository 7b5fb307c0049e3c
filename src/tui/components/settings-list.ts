import type { Component, Style } from "../component.ts";
import { fuzzyFilter } from "../fuzzy.ts";
import { getKeybindings } from "../keybindings.ts";
import { truncateToWidth, visibleWidth } from "../width.ts";
import { wrapTextWithAnsi } from "../wrap.ts";
import { Input } from "./input.ts";
import { movedIndex, windowStart } from "./select-list.ts";

export interface SettingItem {
	id: string;
	label: string;
	description?: string;
	currentValue: string;
	/** Enter steps through these. */
	values?: string[];
	/** Enter opens this in place of the list, until it calls `done`. */
	submenu?: (currentValue: string, done: (selectedValue?: string) => void) => Component;
}

export interface SettingsListTheme {
	label: (text: string, selected: boolean) => string;
	value: (text: string, selected: boolean) => string;
	description: Style;
	cursor: string;
	hint: Style;
}

export class SettingsList implements Component {
	readonly #all: SettingItem[];
	readonly #maxVisible: number;
	readonly #theme: SettingsListTheme;
	readonly #onChange: (id: string, value: string) => void;
	readonly #onCancel: () => void;
	readonly #search: Input | undefined;
	#items: SettingItem[];
	#index = 0;
	#submenu: Component | undefined;

	constructor(
		items: SettingItem[],
		maxVisible: number,
		theme: SettingsListTheme,
		onChange: (id: string, value: string) => void,
		onCancel: () => void,
		options: { enableSearch?: boolean } = {},
	) {
		this.#all = this.#items = items;
		this.#maxVisible = maxVisible;
		this.#theme = theme;
		this.#onChange = onChange;
		this.#onCancel = onCancel;
		if (options.enableSearch) {
			this.#search = new Input({ placeholder: "Type to search", placeholderStyle: theme.hint });
			this.#search.focused = true;
		}
	}

	updateValue(id: string, value: string): void {
		for (const item of this.#all) if (item.id === id) item.currentValue = value;
	}

	selectItem(id: string): void {
		this.#index = Math.max(
			0,
			this.#items.findIndex((item) => item.id === id),
		);
	}

	invalidate(): void {
		this.#submenu?.invalidate?.();
	}

	handleInput(data: string): void {
		const keys = getKeybindings();
		const moved = movedIndex(data, this.#index, this.#items.length, this.#maxVisible);
		if (this.#submenu) this.#submenu.handleInput?.(data);
		else if (moved !== undefined) this.#index = moved;
		else if (keys.matches(data, "tui.select.cancel")) this.#onCancel();
		else if (keys.matches(data, "tui.select.confirm") || (data === " " && !this.#search?.getValue())) this.#change();
		else if (this.#search) {
			this.#search.handleInput(data);
			this.#items = fuzzyFilter(this.#all, this.#search.getValue(), (item) => item.label);
			this.#index = 0;
		}
	}

	#change(): void {
		const item = this.#items[this.#index];
		if (!item) return;
		const set = (value?: string): void => {
			this.#submenu = undefined;
			if (value === undefined) return;
			item.currentValue = value;
			this.#onChange(item.id, value);
		};
		if (item.submenu) this.#submenu = item.submenu(item.currentValue, set);
		else set(item.values?.[(item.values.indexOf(item.currentValue) + 1) % item.values.length]);
	}

	render(width: number): readonly string[] {
		if (this.#submenu) return this.#submenu.render(width);
		const theme = this.#theme;
		const count = this.#items.length;
		const start = windowStart(this.#index, count, this.#maxVisible);
		const column = Math.min(Math.floor(width * 0.6), Math.max(...this.#all.map((item) => visibleWidth(item.label))));
		const rows = this.#items.slice(start, start + this.#maxVisible).map((item, offset) => {
			const selected = start + offset === this.#index;
			const label = theme.label(truncateToWidth(item.label, column, "…", true), selected);
			const prefix = selected ? theme.cursor : " ".repeat(visibleWidth(theme.cursor));
			return truncateToWidth(`${prefix}${label}  ${theme.value(item.currentValue, selected)}`, width, "…");
		});
		if (count === 0) rows.push(theme.hint("  Nothing matches"));
		if (count > this.#maxVisible) rows.push(theme.hint(`  (${this.#index + 1}/${count})`));
		const description = this.#items[this.#index]?.description;
		if (description)
			rows.push("", ...wrapTextWithAnsi(description, width - 2).map((row) => theme.description(`  ${row}`)));
		const [change, close] = ["tui.select.confirm", "tui.select.cancel"].map((id) => getKeybindings().getKeys(id)[0]);
		return [
			...(this.#search?.render(width) ?? []),
			...rows,
			"",
			theme.hint(`  ${change} change · ${close?.replace("escape", "esc")} close`),
		];
	}
}
