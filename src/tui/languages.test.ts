import { expect, test } from "vitest";
import { highlight, languageOf, loadLanguage } from "./languages.ts";

test.each([
	["TS", "typescript"],
	['js title="a b"', "javascript"],
	["rust,ignore", "rust"],
	["my dir/main.test.PY", "python"],
	["ci/Dockerfile", "dockerfile"],
	["constructor", undefined],
	["notes.", undefined],
	["", undefined],
])("%j is %s", (name, language) => {
	expect(languageOf(name)).toBe(language);
});

test("highlights, escaped, once the language is loaded", async () => {
	expect(highlight("if a<b", "python")).toBeUndefined();
	await loadLanguage("python");
	expect(highlight("if a<b", "python")).toBe('<span class="hljs-keyword">if</span> a&lt;b');
	expect(highlight("x".repeat(5000), "python")).toBeUndefined();
});
