// What an extension can ask of whichever frontend is attached.

export interface DialogOptions {
	/** Closes the dialog as if it were cancelled. */
	signal?: AbortSignal;
	/** The same, after this many milliseconds. */
	timeout?: number;
}

export interface Component {
	render(width: number): string[];
	dispose?(): void;
}

export interface Theme {
	fg(color: string, text: string): string;
	bg(color: string, text: string): string;
	bold(text: string): string;
	italic(text: string): string;
	underline(text: string): string;
	inverse(text: string): string;
	strikethrough(text: string): string;
}

type ComponentFactory = (...parts: never[]) => Component | Promise<Component>;

/** Every frontend that has a user answers these. A cancelled dialog gives undefined, or false. */
export interface Dialogs {
	select(title: string, options: string[], dialog?: DialogOptions): Promise<string | undefined>;
	confirm(title: string, message: string, dialog?: DialogOptions): Promise<boolean>;
	input(title: string, placeholder?: string, dialog?: DialogOptions): Promise<string | undefined>;
	editor(title: string, prefill?: string, dialog?: DialogOptions): Promise<string | undefined>;
	notify(message: string, type?: "info" | "warning" | "error"): void;
}

export interface ExtensionUIContext extends Dialogs {
	setStatus(key: string, text: string | undefined): void;
	/** Outside the terminal, only lines of text are shown. */
	setWidget(
		key: string,
		content: string[] | ComponentFactory | undefined,
		options?: { placement?: "aboveEditor" | "belowEditor" },
	): void;
	setTitle(title: string): void;
	setEditorText(text: string): void;
	pasteToEditor(text: string): void;

	// The rest need the terminal, and do nothing elsewhere.
	custom<T>(factory: ComponentFactory, options?: { signal?: AbortSignal; overlay?: boolean }): Promise<T>;
	getEditorText(): string;
	setHeader(factory: ComponentFactory | undefined): void;
	setFooter(factory: ComponentFactory | undefined): void;
	setWorkingMessage(message?: string): void;
	setWorkingVisible(visible: boolean): void;
	setWorkingIndicator(options?: { frames?: string[]; intervalMs?: number }): void;
	setHiddenThinkingLabel(label?: string): void;
	setEditorComponent(factory: ComponentFactory | undefined): void;
	getEditorComponent(): ComponentFactory | undefined;
	addAutocompleteProvider(factory: (current: never) => unknown): void;
	onTerminalInput(handler: (data: string) => { consume?: boolean; data?: string } | undefined): () => void;
	readonly theme: Theme;
	getAllThemes(): { name: string; path: string | undefined }[];
	getTheme(name: string): Theme | undefined;
	setTheme(theme: string | Theme): { success: boolean; error?: string };
	getToolsExpanded(): boolean;
	setToolsExpanded(expanded: boolean): void;
}

const nothing = (): undefined => undefined;
const cancelled = async (): Promise<undefined> => undefined;
const unstyled = (text: string): string => text;
const uncolored = (_color: string, text: string): string => text;

/** The safe answers, for when there is nobody to ask: no to every question. A frontend replaces what it can do. */
export const NO_UI: ExtensionUIContext = {
	select: cancelled,
	confirm: async () => false,
	input: cancelled,
	editor: cancelled,
	custom: cancelled as ExtensionUIContext["custom"],
	notify: nothing,
	setStatus: nothing,
	setWidget: nothing,
	setTitle: nothing,
	setEditorText: nothing,
	pasteToEditor: nothing,
	getEditorText: () => "",
	setHeader: nothing,
	setFooter: nothing,
	setWorkingMessage: nothing,
	setWorkingVisible: nothing,
	setWorkingIndicator: nothing,
	setHiddenThinkingLabel: nothing,
	setEditorComponent: nothing,
	getEditorComponent: nothing,
	addAutocompleteProvider: nothing,
	onTerminalInput: () => nothing,
	theme: {
		fg: uncolored,
		bg: uncolored,
		bold: unstyled,
		italic: unstyled,
		underline: unstyled,
		inverse: unstyled,
		strikethrough: unstyled,
	},
	getAllThemes: () => [],
	getTheme: nothing,
	setTheme: () => ({ success: false, error: "Themes need the terminal." }),
	getToolsExpanded: () => false,
	setToolsExpanded: nothing,
};
