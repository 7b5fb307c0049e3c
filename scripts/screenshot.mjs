// Makes the README's picture: the built command does a small task in a terminal emulator, with a scripted model,
// and Chromium paints the emulator's cells.
//
//   node scripts/screenshot.mjs [file.png] [--light]
import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { parseArgs } from "node:util";
import { chromium } from "playwright-core";
import { createWorkspace } from "../test/support/launch.mjs";
import { requireProgram } from "../test/support/programs.mjs";
import { startScriptedModel } from "../test/support/scripted-model.mjs";
import { startTerminal } from "../test/support/terminal.mjs";

const root = join(import.meta.dirname, "..");
const { values, positionals } = parseArgs({ options: { light: { type: "boolean" } }, allowPositionals: true });
const [path = join(root, "docs/terminal.png")] = positionals;
const [background, foreground] = values.light ? ["ffffff", "24292f"] : ["16181d", "dde1e7"];

const FILES = {
	"cart.mjs": "export function total(items) {\n  return items.reduce((sum, item) => sum + item.price, 0);\n}\n",
	"test.mjs": `import { total } from "./cart.mjs";
const sum = total([{ price: 5, count: 3 }]);
console.log(sum === 15 ? "ok: three of a kind" : \`FAIL three of a kind: expected 15, got \${sum}\`);
process.exitCode = sum === 15 ? 0 : 1;
`,
};
const test = { name: "bash", args: { command: "node test.mjs" } };
const edits = [{ oldText: "item.price", newText: "item.price * item.count" }];
const model = await startScriptedModel([
	{ text: "I'll run the test first.", calls: [test, { name: "read", args: { path: "cart.mjs" } }] },
	{ calls: [{ name: "edit", args: { path: "cart.mjs", edits } }] },
	{ calls: [test] },
	{
		text: "`total()` **ignored each item's count**. It multiplies now:\n\n```js\ntotal([{ price: 5, count: 3 }]); // 15\n```",
	},
]);
const workspace = createWorkspace([process.execPath, join(root, "dist/cli.js")], model, { contextWindow: 200_000 });
const { cwd } = workspace;
for (const [name, content] of Object.entries(FILES)) writeFileSync(join(cwd, name), content);
execFileSync("git", ["init", "-q", "-b", "main"], { cwd });
const env = { ...workspace.env, HOME: workspace.root, COLORTERM: "truecolor" };
const argv = workspace.argv(["--use-theme", "light/dark", "The cart's total is wrong. Find out why, and fix it."]);
const terminal = startTerminal(argv, {
	cwd,
	env,
	columns: 92,
	rows: 40,
	background: background.match(/../g).join("/"),
});

function paint(cell) {
	const hex = (color) => color.toString(16).padStart(6, "0");
	const colors = [
		cell.isFgRGB() ? hex(cell.getFgColor()) : foreground,
		cell.isBgRGB() ? hex(cell.getBgColor()) : background,
	];
	const [color, behind] = cell.isInverse() ? colors.reverse() : colors;
	const font = `${cell.isBold() ? "font-weight:bold;" : ""}${cell.isItalic() ? "font-style:italic" : ""}`;
	return `<span style="color:#${color};background:#${behind};${font}">&#${cell.getCode() || 32};</span>`;
}

try {
	await terminal.until(() => terminal.shows("Changed 1 file") && terminal.cellAt("// 15").isFgRGB());
	const { buffer, cols } = terminal.xterm;
	const rows = terminal
		.all()
		.split("\n")
		.map((_, y) => Array.from({ length: cols }, (_, x) => paint(buffer.active.getLine(y).getCell(x))).join(""));
	const browser = await chromium.launch({ executablePath: requireProgram("chromium") });
	const page = await browser.newPage({ deviceScaleFactor: 2 });
	await page.setContent(`<style>
		pre { display: inline-block; padding: 0 16px 16px; border-radius: 8px; background: #${background}; font: 15px/18px "DejaVu Sans Mono" }
		span { display: inline-block; width: 9px }
	</style><pre>\n${rows.join("\n")}</pre>`);
	mkdirSync(dirname(path), { recursive: true });
	await page.locator("pre").screenshot({ path, omitBackground: true });
	await browser.close();
} finally {
	terminal.submit("/quit");
	await terminal.see("restored");
	await model.close();
	workspace.remove();
}
