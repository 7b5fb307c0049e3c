// Makes the picture of docs/web.md: the built command does a small task with a scripted model, in Chromium.
//
//   node scripts/screenshot-web.mjs
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { chromium } from "playwright-core";
import { createWorkspace } from "../test/support/launch.mjs";
import { requireProgram } from "../test/support/programs.mjs";
import { startScriptedModel } from "../test/support/scripted-model.mjs";
import { startWeb } from "../test/support/web.mjs";

const root = join(import.meta.dirname, "..");
const call = (name, args, more) => ({ calls: [{ name, args }], ...more });
const model = await startScriptedModel([
	{ text: "It has one function." },
	call("read", { path: "median.js" }, { thinking: "The code is short.", inputTokens: 2100 }),
	call(
		"edit",
		{ path: "median.js", edits: [{ oldText: "sort()", newText: "sort((a, b) => a - b)" }] },
		{ inputTokens: 3400 },
	),
	call(
		"bash",
		{ command: "npm test" },
		{ text: "`sort()` compared the numbers **as text**, so 10 came before 2.", inputTokens: 4200 },
	),
]);
const workspace = createWorkspace([process.execPath, join(root, "dist/cli.js")], model, {
	contextWindow: 32_000,
	settings: { toolApproval: "ask", permissions: { allow: ["edit(*.js)"] } },
});
const modelsFile = join(workspace.agentDir, "models.json");
const models = JSON.parse(readFileSync(modelsFile, "utf8"));
const cost = { input: 3, output: 15, cacheRead: 0, cacheWrite: 0 };
Object.assign(models.providers.local.models[0], { reasoning: true, cost });
writeFileSync(modelsFile, JSON.stringify(models));
cpSync(join(root, "demo/sample"), workspace.cwd, { recursive: true });

const web = await startWeb(workspace, ["--approve"]);
const browser = await chromium.launch({ executablePath: requireProgram("chromium") });
try {
	const page = await browser.newPage({ viewport: { width: 1400, height: 800 }, reducedMotion: "reduce" });
	async function say(words, awaited) {
		await page.locator(".welcome").waitFor();
		await page.getByRole("textbox", { name: "Message" }).fill(words);
		await page.keyboard.press("Enter");
		await page.getByText(awaited).waitFor();
	}
	await page.goto(await web.nextAddress());
	await say("Explain this package", "It has one function.");
	await page.getByRole("button", { name: "New session" }).click();
	await say("The median is wrong for some lists. Fix it.", "Needs you");
	await page.getByRole("button", { name: "Usage" }).click();
	await page.locator(".chart").waitFor();
	await page.screenshot({ path: join(root, "docs/web.png") });
} finally {
	await Promise.all([browser.close(), web.stop(), model.close()]);
	workspace.remove();
}
