// A chat's hold on one session: the view, kept up to date through any loss of the connection, and its commands.
import { messageOf } from "../../../ai/failure.ts";
import type { CommandArguments, CommandData, CommandName } from "../../commands.ts";
import type { UiAnswer } from "../../remote-ui.ts";
import type { Backend, PageCommand } from "../backend.ts";
import { applyChange, type Change, type View } from "../view.ts";

const MAX_WAIT_MS = 5000;
/** A reply is drawn at most this often, however fast it comes. */
const FRAME_MS = 40;

/** Raises `change`, and `draft` with text for the editor. */
export class Link extends EventTarget {
	readonly backend: Backend;
	/** A fork changes it. */
	id: string;
	view: View | undefined;
	/** Why the view is not being kept up to date. */
	outage = "";
	/** Why the last command failed. */
	error = "";
	#following: AbortController | undefined;
	#frame: ReturnType<typeof setTimeout> | undefined;

	constructor(backend: Backend, id: string) {
		super();
		this.backend = backend;
		this.id = id;
		document.addEventListener("visibilitychange", this.#connect);
		this.#connect();
	}

	get isIdle(): boolean {
		return this.view?.status.activity === "idle";
	}

	close(): void {
		document.removeEventListener("visibilitychange", this.#connect);
		this.#following?.abort();
	}

	/** A failure is shown, and gives undefined. */
	async send<TName extends CommandName>(
		type: TName,
		args?: CommandArguments<TName>,
	): Promise<{ data: CommandData<TName> } | undefined> {
		return this.#send({ type, ...args } as PageCommand) as Promise<{ data: CommandData<TName> } | undefined>;
	}

	answer(id: string, answer: UiAnswer): void {
		void this.#send({ type: "extension_ui_response", id, ...answer });
	}

	offerDraft(text: string | undefined): void {
		if (text) this.dispatchEvent(new CustomEvent("draft", { detail: text }));
	}

	showError(message: string): void {
		this.error = message;
		this.#changed();
	}

	async fork(entryId: string): Promise<void> {
		this.offerDraft((await this.send("fork", { entryId }))?.data.text);
	}

	async goTo(targetId: string): Promise<void> {
		this.offerDraft((await this.send("navigate_tree", { targetId }))?.data.editorText);
	}

	async loadEarlier(beforeChange: () => void): Promise<void> {
		const before = this.view?.items[0]?.id;
		const page = (await this.send("get_branch", { before }))?.data;
		beforeChange();
		if (!page || !this.view || this.view.items[0]?.id !== before) return;
		Object.assign(this.view, { items: [...page.items, ...this.view.items], hasEarlier: page.hasEarlier });
		this.#changed();
	}

	async #send(command: PageCommand): Promise<{ data: unknown } | undefined> {
		if (this.error && !command.type.startsWith("get_")) this.showError("");
		try {
			return { data: await this.backend.send(this.id, command) };
		} catch (error) {
			this.showError(messageOf(error));
		}
	}

	/** A hidden tab lets go: a browser has only six connections to a server, for all its tabs. */
	readonly #connect = (): void => {
		this.#following?.abort();
		this.#following = new AbortController();
		if (!document.hidden) void this.#follow(this.#following.signal);
	};

	async #follow(signal: AbortSignal): Promise<void> {
		let waitMs = 250;
		const take = (json: string): void => {
			waitMs = 250;
			if (!signal.aborted) this.#take(JSON.parse(json));
		};
		while (!signal.aborted) {
			const outage = await this.backend.follow(this.id, take, signal).then(() => "Connecting again…", messageOf);
			if (signal.aborted) return;
			this.outage = outage;
			this.#changed();
			await new Promise((resolve) => setTimeout(resolve, waitMs));
			waitMs = Math.min(2 * waitMs, MAX_WAIT_MS);
		}
	}

	#take(change: Change): void {
		if (change.type === "draft") this.offerDraft(change.text);
		else if (change.type === "snapshot") this.#replaceView(change.view);
		else if (this.view) applyChange(this.view, change);
		if (change.type === "delta" || change.type === "output") this.#frame ??= setTimeout(this.#changed, FRAME_MS);
		else this.#changed();
	}

	/** The earlier messages that the user has scrolled to stay. */
	#replaceView(view: View): void {
		const old = view.status.id === this.id ? this.view : undefined;
		const overlap = old?.items.findIndex(({ id }) => id === view.items[0]?.id) ?? -1;
		if (old && overlap > 0)
			Object.assign(view, { items: [...old.items.slice(0, overlap), ...view.items], hasEarlier: old.hasEarlier });
		Object.assign(this, { view, id: view.status.id, outage: "" });
	}

	readonly #changed = (): void => {
		clearTimeout(this.#frame);
		this.#frame = undefined;
		this.dispatchEvent(new Event("change"));
	};
}
