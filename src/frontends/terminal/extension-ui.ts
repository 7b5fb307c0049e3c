import type { ComponentFactory, DisposableComponent, ExtensionUIContext } from "../../extensions/ui.ts";
import { type Component, Container } from "../../tui/component.ts";
import { Text } from "../../tui/components/text.ts";
import type { App } from "./app-state.ts";
import { keybindings } from "./keybindings.ts";
import { type Theme, theme } from "./theme/theme.ts";
import { look } from "./views/view.ts";

const MAX_WIDGET_LINES = 10;

/** Components by key. One that is replaced or removed is disposed of. */
class Slots extends Container {
	readonly #byKey = new Map<string, DisposableComponent>();

	set(key: string, component: DisposableComponent | undefined): void {
		const old = this.#byKey.get(key);
		if (component) this.#byKey.set(key, component);
		else this.#byKey.delete(key);
		this.children = [...this.#byKey.values()];
		if (old !== component) old?.dispose?.();
	}

	override clear(): void {
		for (const key of this.#byKey.keys()) {
			try {
				this.set(key, undefined);
			} catch {
				// Its extension is gone, and its `ctx` with it.
			}
		}
	}
}

/** `ctx.ui`, and the places on the screen that it fills. */
export class ExtensionUI {
	readonly header = new Slots();
	readonly above = new Slots();
	readonly below = new Slots();
	readonly footer = new Slots();
	/** Set while an extension has a title of its own up. */
	hasTitle = false;
	onHeaderChange: (() => void) | undefined;
	readonly context: ExtensionUIContext;
	readonly #app: App;
	readonly #listeners: (() => void)[] = [];

	constructor(app: App) {
		this.#app = app;
		const { stage, editor, activity } = app;
		const { tui, themes } = stage;
		const create = (factory: ComponentFactory | undefined): DisposableComponent | undefined => factory?.(tui, theme);
		/** Draws a frame after the call. */
		const drawing =
			<TArguments extends unknown[]>(change: (...args: TArguments) => unknown) =>
			(...args: TArguments): void => {
				change(...args);
				tui.requestRender();
			};
		this.context = {
			...stage.dialogs,
			theme,
			custom: (factory, { overlay, overlayOptions, onHandle, ...options } = {}) => {
				const mountOverlay = (component: Component & { width?: number }): (() => void) => {
					const placement = typeof overlayOptions === "function" ? overlayOptions() : overlayOptions;
					const handle = tui.showOverlay(component, placement ?? { width: component.width });
					onHandle?.(handle);
					return handle.hide;
				};
				return stage.host.show<unknown>(
					(done) => factory(tui, theme, keybindings, done),
					options,
					overlay ? mountOverlay : undefined,
				) as Promise<never>;
			},
			setStatus: drawing((key, text) => {
				if (text) app.footer.statuses.set(key, String(text));
				else app.footer.statuses.delete(key);
				app.footer.invalidate();
			}),
			setWidget: drawing((key, content, options) => {
				const widget = Array.isArray(content)
					? new Text(content.slice(0, MAX_WIDGET_LINES).join("\n"), 1, 0)
					: create(content);
				const isBelow = options?.placement === "belowEditor";
				this.above.set(key, isBelow ? undefined : widget);
				this.below.set(key, isBelow ? widget : undefined);
			}),
			setHeader: drawing((factory) => {
				this.header.set("", create(factory));
				this.onHeaderChange?.();
			}),
			setFooter: drawing((factory) => this.footer.set("", factory?.(tui, theme, app.footer))),
			setTitle: (title) => {
				this.hasTitle = true;
				tui.terminal.setTitle(title);
			},
			setWorkingMessage: drawing((message) => Object.assign(activity.custom, { message })),
			setWorkingVisible: drawing((visible) => Object.assign(activity.custom, { hidden: !visible })),
			setWorkingIndicator: drawing((indicator) => Object.assign(activity.custom, { indicator })),
			setHiddenThinkingLabel: drawing((thinkingLabel) => Object.assign(look, { thinkingLabel })),
			getEditorText: () => editor.text,
			setEditorText: (text) => void Object.assign(editor, { text }),
			pasteToEditor: (text) => editor.paste(text),
			getEditorComponent: () => editor.factory,
			setEditorComponent: drawing((factory) => editor.use(factory)),
			addAutocompleteProvider: (wrap) => editor.wrapProvider(wrap),
			onTerminalInput: (listener) => {
				const remove = tui.addInputListener(listener);
				this.#listeners.push(remove);
				return remove;
			},
			getAllThemes: () => themes.all.map(({ name, sourcePath }) => ({ name, path: sourcePath })),
			getTheme: (name) => themes.find(name),
			setTheme: (choice) => {
				const error =
					typeof choice === "string" || "palette" in choice
						? themes.choose(choice as string | Theme)
						: "Give a name, or a theme from getTheme.";
				// What is in the scrollback keeps its colours: an extension may do this at any moment.
				tui.invalidate();
				tui.requestRender();
				return { success: !error, error };
			},
			getToolsExpanded: () => look.expanded,
			setToolsExpanded: (expanded) => {
				if (expanded === look.expanded) return;
				look.expanded = expanded;
				app.redraw();
			},
		};
	}

	/** Takes down all that extensions have put up. */
	reset(): void {
		const { stage, editor, activity, footer } = this.#app;
		for (const slots of [this.header, this.above, this.below, this.footer]) slots.clear();
		for (const remove of this.#listeners.splice(0)) remove();
		while (stage.tui.hasOverlay()) stage.tui.hideOverlay();
		this.hasTitle = false;
		activity.custom = {};
		look.thinkingLabel = undefined;
		footer.reset();
		editor.reset();
	}
}
