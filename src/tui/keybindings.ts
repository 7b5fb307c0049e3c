import { type KeyId, matchesKey } from "./keys.ts";

/** The id of an action, such as `tui.input.submit`. */
export type Keybinding = string;
export interface KeybindingDefinition {
	defaultKeys: KeyId | KeyId[];
	description?: string;
}
export type KeybindingDefinitions = Record<Keybinding, KeybindingDefinition>;
export type KeybindingsConfig = Record<Keybinding, KeyId | KeyId[] | undefined>;

/** Each row is an action, its keys with spaces between them, and what it does. */
export function defineKeybindings(rows: [Keybinding, string, string][]): KeybindingDefinitions {
	return Object.fromEntries(
		rows.map(([id, keys, description]) => [id, { defaultKeys: keys ? keys.split(" ") : [], description }]),
	);
}

export const TUI_KEYBINDINGS = defineKeybindings([
	["tui.input.submit", "enter", "Send"],
	["tui.input.newLine", "shift+enter ctrl+j", "New line"],
	["tui.input.tab", "tab", "Complete, or unfold the paste at the cursor"],
	["tui.editor.cursorUp", "up", "Up; on the first row, an earlier input"],
	["tui.editor.cursorDown", "down", "Down; on the last row, a later input"],
	["tui.editor.historyPrevious", "", "An earlier input"],
	["tui.editor.historyNext", "", "A later input"],
	["tui.editor.cursorLeft", "left ctrl+b", "Left"],
	["tui.editor.cursorRight", "right ctrl+f", "Right"],
	["tui.editor.cursorWordLeft", "alt+left ctrl+left alt+b", "A word left"],
	["tui.editor.cursorWordRight", "alt+right ctrl+right alt+f", "A word right"],
	["tui.editor.cursorLineStart", "home ctrl+a", "Start of the line"],
	["tui.editor.cursorLineEnd", "end ctrl+e", "End of the line"],
	["tui.editor.jumpForward", "ctrl+]", "Forward to the character typed next"],
	["tui.editor.jumpBackward", "ctrl+alt+]", "Back to the character typed next"],
	["tui.editor.pageUp", "pageUp ctrl+pageUp", "A page up"],
	["tui.editor.pageDown", "pageDown ctrl+pageDown", "A page down"],
	["tui.editor.deleteCharBackward", "backspace shift+backspace", "Delete the character before"],
	["tui.editor.deleteCharForward", "delete shift+delete ctrl+d", "Delete the character after"],
	["tui.editor.deleteWordBackward", "ctrl+w alt+backspace", "Cut the word before"],
	["tui.editor.deleteWordForward", "alt+d alt+delete", "Cut the word after"],
	["tui.editor.deleteToLineStart", "ctrl+u", "Cut to the start of the line"],
	["tui.editor.deleteToLineEnd", "ctrl+k", "Cut to the end of the line"],
	["tui.editor.yank", "ctrl+y", "Insert what was cut last"],
	["tui.editor.yankPop", "alt+y", "Swap that for what was cut before"],
	["tui.editor.undo", "ctrl+-", "Undo"],
	["tui.select.up", "up", "The item above"],
	["tui.select.down", "down", "The item below"],
	["tui.select.pageUp", "pageUp", "A page up"],
	["tui.select.pageDown", "pageDown", "A page down"],
	["tui.select.confirm", "enter", "Choose"],
	["tui.select.cancel", "escape ctrl+c", "Cancel"],
]);

/** The keys of each action. A user's binding replaces the default; an empty list leaves the action without keys. */
export class KeybindingsManager {
	readonly definitions: KeybindingDefinitions;
	#user: KeybindingsConfig;

	constructor(definitions: KeybindingDefinitions, userBindings: KeybindingsConfig = {}) {
		this.definitions = definitions;
		this.#user = userBindings;
	}

	matches(data: string, action: Keybinding): boolean {
		return this.getKeys(action).some((key) => matchesKey(data, key));
	}

	/** The entry of `table` whose action this key stands for. */
	lookUp<T>(data: string, table: Record<Keybinding, T>): T | undefined {
		for (const action in table) if (this.matches(data, action)) return table[action];
		return undefined;
	}

	getKeys(action: Keybinding): KeyId[] {
		const keys = this.#user[action] ?? this.definitions[action]?.defaultKeys ?? [];
		return typeof keys === "string" ? [keys] : keys;
	}

	getDefinition(action: Keybinding): KeybindingDefinition | undefined {
		return this.definitions[action];
	}

	setUserBindings(userBindings: KeybindingsConfig): void {
		this.#user = userBindings;
	}
}

let current = new KeybindingsManager(TUI_KEYBINDINGS);

/** The bindings that all components follow. */
export function getKeybindings(): KeybindingsManager {
	return current;
}

export function setKeybindings(keybindings: KeybindingsManager): void {
	current = keybindings;
}
