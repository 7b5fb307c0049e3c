// What a terminal says of itself. None of it is a key.

export type Rgb = [red: number, green: number, blue: number];

export type TerminalReport =
	| { type: "background"; color: Rgb }
	/** The user switched between light and dark. */
	| { type: "appearance"; dark: boolean }
	| { type: "focus"; focused: boolean }
	/** The terminal has answered all that it will of the questions asked at the start. */
	| { type: "answered" }
	| { type: "other" };

export function parseReport(data: string): TerminalReport | undefined {
	if (data[0] !== "\x1b") return undefined;
	const channels = data.match(/^\x1b\]11;rgba?:([\da-f]+)\/([\da-f]+)\/([\da-f]+)/i)?.slice(1);
	if (channels) {
		const color = channels.map((hex) => Math.round((Number.parseInt(hex, 16) / (16 ** hex.length - 1)) * 255));
		return { type: "background", color: color as Rgb };
	}
	if (/^\x1b\[\?997;[12]n$/.test(data)) return { type: "appearance", dark: data.endsWith("1n") };
	if (data === "\x1b[I" || data === "\x1b[O") return { type: "focus", focused: data === "\x1b[I" };
	if (/^\x1b\[\?[\d;]*c$/.test(data)) return { type: "answered" };
	return /^\x1b(?:[\]P_].|\[[<>?M]|\[[\d;]*[tn]$)/.test(data) ? { type: "other" } : undefined;
}
