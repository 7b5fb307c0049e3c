// Dialogs in a thread: a choice is a row of buttons, and a text is the next reply.
import type { KnownBlock } from "@slack/web-api";
import { deferred } from "../../agent/waiting.ts";
import type { DialogOptions, Dialogs } from "../../extensions/ui.ts";
import { newSessionId } from "../../log/ids.ts";
import { codeBlock, escapeText, splitMessage } from "./mrkdwn.ts";

const SECTION_LENGTH = 2900;
const MAX_SECTIONS = 40;
const LABEL_LENGTH = 75;
const BUTTONS_IN_A_ROW = 25;
const MAX_OPTIONS = 100;

interface Answer {
	value?: string;
	user?: string;
}

export interface DialogPlace {
	post(text: string, blocks: KnownBlock[]): Promise<string | undefined>;
	update(ts: string, text: string): Promise<void>;
}

function blocksOf(id: string, heading: string, body: string, labels: string[]): KnownBlock[] {
	// A button cannot show a long label, and nobody should agree to what they cannot read.
	const areShort = labels.every((label) => label.length <= LABEL_LENGTH);
	const numbered = labels.map((label, index) => `${index + 1}. ${label}`);
	const details = [body, areShort ? "" : numbered.join("\n")].filter(Boolean).join("\n\n");
	const parts = details ? splitMessage(codeBlock(details), SECTION_LENGTH) : [];
	const texts = [
		heading,
		...parts.slice(0, MAX_SECTIONS),
		...(parts.length > MAX_SECTIONS ? ["_The rest is too long to show._"] : []),
	];
	const buttons = (areShort ? labels : numbered).map((label, index) => ({
		type: "button" as const,
		action_id: `${id}:${index}`,
		text: { type: "plain_text" as const, text: label.slice(0, LABEL_LENGTH).toWellFormed() || " ", emoji: false },
	}));
	const rows = Array.from({ length: Math.ceil(buttons.length / BUTTONS_IN_A_ROW) }, (_, row) =>
		buttons.slice(row * BUTTONS_IN_A_ROW, (row + 1) * BUTTONS_IN_A_ROW),
	);
	return [
		...texts.map((text) => ({ type: "section" as const, text: { type: "mrkdwn" as const, text, verbatim: true } })),
		...rows.map((elements) => ({ type: "actions" as const, elements })),
	];
}

export class ThreadDialogs implements Omit<Dialogs, "notify"> {
	readonly #place: DialogPlace;
	readonly #open = new Map<string, { options: string[]; wantsText: boolean; settle(answer: Answer): void }>();

	constructor(place: DialogPlace) {
		this.#place = place;
	}

	readonly select: Dialogs["select"] = (title, options, dialog) =>
		this.#ask(title, options.slice(0, MAX_OPTIONS), dialog);
	readonly confirm: Dialogs["confirm"] = async (title, message, dialog) =>
		(await this.#ask(`${title}\n${message}`, ["Yes", "No"], dialog)) === "Yes";
	readonly input: Dialogs["input"] = (title, _placeholder, dialog) => this.#ask(title, undefined, dialog);
	readonly editor: Dialogs["editor"] = (title, prefill = "", dialog) =>
		this.#ask(`${title}\n${prefill}`, undefined, dialog);

	/** False if no open dialog has that button. */
	press(actionId: string, user: string): boolean {
		const [id = "", index] = actionId.split(":");
		const dialog = this.#open.get(id);
		dialog?.settle({ value: dialog.options[Number(index)], user });
		return dialog !== undefined;
	}

	/** False if no dialog waits for a text. */
	reply(value: string, user: string): boolean {
		const dialog = [...this.#open.values()].find(({ wantsText }) => wantsText);
		dialog?.settle({ value, user });
		return dialog !== undefined;
	}

	cancelAll(): void {
		for (const { settle } of this.#open.values()) settle({});
	}

	async #ask(text: string, options: string[] | undefined, { signal }: DialogOptions = {}): Promise<string | undefined> {
		const [id, answered] = [newSessionId(), deferred<Answer>()];
		const settle = (answer: Answer): void => {
			this.#open.delete(id);
			answered.resolve(answer);
		};
		this.#open.set(id, { options: options ?? [], wantsText: !options, settle });
		signal?.addEventListener("abort", () => settle({}));
		const [first = "", ...rest] = text.split("\n");
		const isShort = first.length <= 300;
		const title = `*${isShort ? escapeText(first) : "A question"}*`;
		const blocks = blocksOf(
			id,
			options ? title : `${title} Reply in this thread.`,
			(isShort ? rest.join("\n") : text).trim(),
			options ?? ["Skip"],
		);
		const ts = await this.#place.post(title, blocks);
		if (!ts) settle({});
		const { value, user } = await answered.promise;
		const outcome =
			options && value !== undefined
				? escapeText(value.slice(0, 300).toWellFormed())
				: value === undefined
					? "No answer"
					: "Answered";
		if (ts) void this.#place.update(ts, `${title} ${outcome}${user ? ` (<@${user}>)` : ""}`);
		return value;
	}
}
