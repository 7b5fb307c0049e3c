import type { Style } from "../component.ts";
import { getKeybindings } from "../keybindings.ts";
import { Text } from "./text.ts";

export interface LoaderIndicatorOptions {
	/** Drawn as they are, without the spinner's colour. An empty list shows no indicator. */
	frames?: string[];
	intervalMs?: number;
}

export const SPINNER_FRAMES = [..."⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"];

/** A spinner and a message, below an empty row. It turns from the start, until `stop`. */
export class Loader extends Text {
	readonly #tui: { requestRender(): void };
	readonly #spinnerStyle: Style;
	readonly #messageStyle: Style;
	#message: string;
	#indicator: LoaderIndicatorOptions;
	#tick = 0;
	#timer: NodeJS.Timeout | undefined;

	constructor(
		tui: { requestRender(): void },
		spinnerStyle: Style,
		messageStyle: Style,
		message = "Loading…",
		indicator: LoaderIndicatorOptions = {},
	) {
		super("", 1, 0);
		this.#tui = tui;
		this.#spinnerStyle = spinnerStyle;
		this.#messageStyle = messageStyle;
		this.#message = message;
		this.#indicator = indicator;
		this.start();
	}

	start(): void {
		this.stop();
		this.#timer = setInterval(() => {
			this.#tick++;
			this.#update();
		}, this.#indicator.intervalMs ?? 100).unref();
		this.#update();
	}

	stop(): void {
		clearInterval(this.#timer);
		this.#timer = undefined;
	}

	setMessage(message: string): void {
		this.#message = message;
		this.#update();
	}

	setIndicator(indicator: LoaderIndicatorOptions = {}): void {
		this.#indicator = indicator;
		if (this.#timer) this.start();
	}

	override render(width: number): string[] {
		return ["", ...super.render(width)];
	}

	#update(): void {
		const { frames } = this.#indicator;
		const frame = frames
			? frames[this.#tick % frames.length]
			: this.#spinnerStyle(SPINNER_FRAMES[this.#tick % SPINNER_FRAMES.length] as string);
		this.setText(`${frame ? `${frame} ` : ""}${this.#messageStyle(this.#message)}`);
		this.#tui.requestRender();
	}
}

/** A loader that Escape aborts. */
export class CancellableLoader extends Loader {
	onAbort: (() => void) | undefined;
	readonly #controller = new AbortController();

	get signal(): AbortSignal {
		return this.#controller.signal;
	}

	get aborted(): boolean {
		return this.signal.aborted;
	}

	handleInput(data: string): void {
		if (!getKeybindings().matches(data, "tui.select.cancel")) return;
		this.#controller.abort();
		this.onAbort?.();
	}

	dispose(): void {
		this.stop();
	}
}
