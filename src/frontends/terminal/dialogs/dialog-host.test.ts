import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { createTestTerminal } from "../../../../test/support/emulator.mjs";
import { Input, TUI } from "../../../tui/index.ts";
import { DialogHost } from "./dialog-host.ts";
import { Questions } from "./questions.ts";

let terminal;
let tui;
let editor;
let ask;
let answers;
const confirm = (title) => ask.confirm(title, "", { unasked: true }).then((answer) => answers.push([title, answer]));
const wait = (ms) => vi.advanceTimersByTimeAsync(ms);

beforeEach(() => {
	vi.useFakeTimers();
	terminal = createTestTerminal(60, 20);
	tui = new TUI(terminal);
	const host = new DialogHost(tui, () => {});
	[editor, answers] = [new Input(), []];
	host.setEditor(editor);
	tui.addChild(host);
	tui.start();
	ask = new Questions({ tui, host });
});

afterEach(() => {
	tui.stop();
	vi.useRealTimers();
});

test("a question takes no key until it has been on the screen for a moment", async () => {
	confirm("first");
	confirm("second");
	terminal.press("\r");
	await wait(200);
	terminal.press("\r");
	await wait(200);
	expect(answers).toEqual([]);
	terminal.press("\r");
	terminal.press("\r");
	await wait(400);
	expect(answers).toEqual([["first", true]]);
	terminal.press("\x1b");
	await wait(0);
	expect(answers.at(-1)).toEqual(["second", false]);
});

test("a sentence that a question interrupts goes on in the editor, and its Enter answers nothing", async () => {
	for (const [index, key] of [..."yes, and one more thing\r"].entries()) {
		if (index === 2) confirm("risky");
		terminal.press(key);
		await wait(120);
	}
	expect([editor.getValue(), answers]).toEqual(["yes, and one more thing", []]);
});

test("a dialog that the user opened takes keys at once, and comes back after a question", async () => {
	const typed = ask.input("Name");
	terminal.press("a");
	confirm("meanwhile");
	await wait(400);
	for (const key of "\rb\r") terminal.press(key);
	await wait(0);
	expect([await typed, answers]).toEqual(["ab", [["meanwhile", true]]]);
});
