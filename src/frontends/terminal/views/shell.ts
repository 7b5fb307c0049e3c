import type { BashExecutionMessage } from "../../../log/messages.ts";
import { plainLine } from "../../../tui/ansi.ts";
import type { Block } from "../../../tui/scrollback.ts";
import { dotted, withVisibleControls } from "../format.ts";
import { dim, theme } from "../theme/theme.ts";
import { linesOf, outputRows } from "./output.ts";
import { bodyRows, headRows, markOf } from "./tool.ts";
import { look, padded, View } from "./view.ts";

type Outcome = Pick<BashExecutionMessage, "output" | "exitCode" | "cancelled" | "fullOutputPath">;

const KEPT_WHILE_RUNNING = 20_000;
const FOLDED_LINES = 20;

/** A command that the user ran with `!`. */
export class ShellView implements Block {
	readonly #view: View;
	#output = "";
	#outcome: Outcome | undefined;

	constructor(command: string, isPrivate: boolean, outcome?: Outcome) {
		this.#outcome = outcome;
		this.#view = new View((width) =>
			padded(width, (inner) => this.#draw(withVisibleControls(command), isPrivate, inner)),
		);
	}

	get live(): boolean {
		return !this.#outcome;
	}

	append(text: string): void {
		this.#output = (this.#output + text).slice(-KEPT_WHILE_RUNNING);
		this.invalidate();
	}

	finish(outcome: Outcome): void {
		this.#outcome = outcome;
		this.invalidate();
	}

	invalidate(): void {
		this.#view.invalidate();
	}

	render(width: number): string[] {
		return this.#view.render(width);
	}

	#draw(command: string, isPrivate: boolean, width: number): string[] {
		const { output = this.#output, exitCode, cancelled, fullOutputPath } = this.#outcome ?? {};
		const mark = markOf(this.live ? "running" : exitCode === 0 ? "done" : "failed");
		const ending = cancelled ? "stopped" : exitCode && `exit ${exitCode}`;
		const facts = dotted(ending && theme.fg("error", ending), isPrivate && dim("not sent"));
		const body = (inner: number): string[] => [
			...outputRows(linesOf(output), inner, look.expanded, { keep: "tail", count: FOLDED_LINES, wraps: true }),
			...(fullOutputPath ? [dim(`All of it is in ${plainLine(fullOutputPath)}`)] : []),
		];
		return [...headRows(mark, theme.fg("bashMode", "$"), command, facts, width), ...bodyRows(width, body)];
	}
}
