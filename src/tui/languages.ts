// Syntax highlighting that loads only the grammars in use: all of them together take over 100 ms.
import type { HLJSApi, LanguageFn } from "highlight.js";

/** For each language, its other names and file extensions, and its grammar. */
const LANGUAGES: Record<string, [string, () => Promise<{ default: LanguageFn }>]> = {
	bash: ["sh zsh shell shellscript bashrc zshrc", () => import("highlight.js/lib/languages/bash")],
	c: ["h", () => import("highlight.js/lib/languages/c")],
	cpp: ["c++ cc cxx hpp hh cu", () => import("highlight.js/lib/languages/cpp")],
	csharp: ["cs c#", () => import("highlight.js/lib/languages/csharp")],
	css: ["", () => import("highlight.js/lib/languages/css")],
	dart: ["", () => import("highlight.js/lib/languages/dart")],
	diff: ["patch", () => import("highlight.js/lib/languages/diff")],
	dockerfile: ["docker containerfile", () => import("highlight.js/lib/languages/dockerfile")],
	elixir: ["ex exs", () => import("highlight.js/lib/languages/elixir")],
	go: ["golang", () => import("highlight.js/lib/languages/go")],
	graphql: ["gql", () => import("highlight.js/lib/languages/graphql")],
	haskell: ["hs", () => import("highlight.js/lib/languages/haskell")],
	ini: ["toml cfg", () => import("highlight.js/lib/languages/ini")],
	java: ["", () => import("highlight.js/lib/languages/java")],
	javascript: ["js jsx mjs cjs", () => import("highlight.js/lib/languages/javascript")],
	json: ["jsonc jsonl json5", () => import("highlight.js/lib/languages/json")],
	kotlin: ["kt kts", () => import("highlight.js/lib/languages/kotlin")],
	lua: ["", () => import("highlight.js/lib/languages/lua")],
	makefile: ["make mk", () => import("highlight.js/lib/languages/makefile")],
	markdown: ["md mdx", () => import("highlight.js/lib/languages/markdown")],
	nix: ["", () => import("highlight.js/lib/languages/nix")],
	perl: ["pl pm", () => import("highlight.js/lib/languages/perl")],
	php: ["", () => import("highlight.js/lib/languages/php")],
	powershell: ["ps1 pwsh", () => import("highlight.js/lib/languages/powershell")],
	protobuf: ["proto", () => import("highlight.js/lib/languages/protobuf")],
	python: ["py pyi", () => import("highlight.js/lib/languages/python")],
	r: ["", () => import("highlight.js/lib/languages/r")],
	ruby: ["rb gemfile rakefile", () => import("highlight.js/lib/languages/ruby")],
	rust: ["rs", () => import("highlight.js/lib/languages/rust")],
	scala: ["", () => import("highlight.js/lib/languages/scala")],
	scss: ["", () => import("highlight.js/lib/languages/scss")],
	sql: ["", () => import("highlight.js/lib/languages/sql")],
	swift: ["", () => import("highlight.js/lib/languages/swift")],
	typescript: ["ts tsx mts cts", () => import("highlight.js/lib/languages/typescript")],
	xml: ["html htm svg vue svelte", () => import("highlight.js/lib/languages/xml")],
	yaml: ["yml", () => import("highlight.js/lib/languages/yaml")],
};

const BY_ANY_NAME = new Map(
	Object.entries(LANGUAGES).flatMap(([name, [others]]) => [name, ...others.split(" ")].map((word) => [word, name])),
);

/** Highlighting runs on the main thread, and some grammars are slow on long lines. */
const MAX_CHARS = 100_000;
const MAX_LINE_CHARS = 2000;

let engine: HLJSApi | undefined;

/** Takes a path, or the words after a code fence. */
export function languageOf(nameOrPath: string): string | undefined {
	const named = (word = ""): string | undefined => (word ? BY_ANY_NAME.get(word) : undefined);
	const text = nameOrPath.trim().toLowerCase();
	return named(text.split(/[./\\]/).at(-1)) ?? named(text.split(/[\s,{:]/)[0]);
}

/** Takes what `languageOf` gives. */
export async function loadLanguage(language: string | undefined): Promise<void> {
	if (!language || !Object.hasOwn(LANGUAGES, language) || engine?.getLanguage(language)) return;
	const [core, grammar] = await Promise.all([import("highlight.js/lib/core"), LANGUAGES[language]?.[1]()]);
	engine = core.default;
	if (grammar) engine.registerLanguage(language, grammar.default);
}

/** Escaped HTML with `hljs-` classes. Undefined if the language is not loaded, or the code is too large. */
export function highlight(code: string, language: string | undefined): string | undefined {
	if (!language || !engine?.getLanguage(language) || code.length > MAX_CHARS) return undefined;
	if (code.split("\n").some((line) => line.length > MAX_LINE_CHARS)) return undefined;
	return engine.highlight(code, { language, ignoreIllegals: true }).value;
}
