// A terminal emulator for tests: xterm.js, which is what VS Code runs, without a window.
import unicode11 from "@xterm/addon-unicode11";
import headless from "@xterm/headless";

export function createEmulator(columns, rows) {
	const xterm = new headless.Terminal({ cols: columns, rows, scrollback: 50_000, allowProposedApi: true });
	xterm.loadAddon(new unicode11.Unicode11Addon());
	xterm.unicode.activeVersion = "11";
	const linesFrom = (first) => {
		const buffer = xterm.buffer.active;
		return Array.from({ length: buffer.length - first }, (_, i) => buffer.getLine(first + i));
	};
	const textOf = (lines) =>
		lines
			.map((line) => line.translateToString(true).trimEnd())
			.join("\n")
			.trimEnd();
	const styleOf = (cell) => [cell.getChars() || " ", cell.getFgColor(), cell.getBgColor(), !!cell.isBold()].join();
	return {
		xterm,
		/** Resolves when all that was written has been drawn. */
		drawn: () => new Promise((done) => xterm.write("", done)),
		screen: () => textOf(linesFrom(xterm.buffer.active.baseY)),
		/** The scrollback and the screen. */
		all: () => textOf(linesFrom(0)),
		/** Each cell of `all`, with its colours. */
		cells() {
			const lines = linesFrom(0).slice(0, this.all().split("\n").length);
			return lines.map((line) => Array.from({ length: xterm.cols }, (_, x) => styleOf(line.getCell(x))).join("|"));
		},
		/** The first cell of the last place where `text` stands. */
		cellAt(text) {
			const line = linesFrom(0).findLast((candidate) => candidate.translateToString().includes(text));
			return line?.getCell(line.translateToString().indexOf(text));
		},
		cursor: () => ({
			row: xterm.buffer.active.baseY + xterm.buffer.active.cursorY,
			column: xterm.buffer.active.cursorX,
		}),
	};
}

/** An emulator that a TUI can draw on. */
export function createTestTerminal(columns = 40, rows = 10) {
	const emulator = createEmulator(columns, rows);
	const terminal = {
		...emulator,
		columns,
		rows,
		reflow: "xterm.js",
		output: "",
		start(onInput, onResize) {
			Object.assign(terminal, { press: onInput, onResize });
		},
		stop() {},
		setTitle() {},
		write(data) {
			terminal.output += data;
			emulator.xterm.write(data);
		},
		async resize(newColumns, newRows) {
			await emulator.drawn();
			emulator.xterm.resize(newColumns, newRows);
			Object.assign(terminal, { columns: newColumns, rows: newRows });
			terminal.onResize();
		},
	};
	return terminal;
}
