import type { ExecutionEnv, SearchQuery } from "../env.ts";
import { type Cases, create, fails, gives, same, value } from "./check.ts";

const ODD_NAMES = [
	"a b",
	"it's",
	'say "x"',
	"$(touch x)",
	"-rf",
	"*",
	"back\\slash",
	"new\nline\n",
	"é漢😀",
	"...",
	" ",
];

const goOn = (): boolean => true;

async function walked(env: ExecutionEnv, path = "."): Promise<string[]> {
	const files: string[] = [];
	await value(env.walkFiles(path, (file) => files.push(file) > 0));
	return files.sort();
}

async function found(env: ExecutionEnv, pattern: string, options: Partial<SearchQuery> = {}): Promise<string[]> {
	const lines: string[] = [];
	const query = { path: ".", pattern, ...options };
	await value(
		env.search(query, ({ path, line, text, isMatch }) => lines.push([path, line, text].join(isMatch ? ":" : "-")) > 0),
	);
	return lines;
}

export const FILE_CASES: Cases = {
	async "resolves paths against cwd"(env) {
		await gives(env.absolutePath("a/../b/./c"), `${env.cwd}/b/c`);
		await gives(env.canonicalPath("not/yet"), `${await value(env.canonicalPath("."))}/not/yet`);
		same((await value(env.absolutePath("~/x"))).includes("~"), false);
	},

	async "writes, replaces and appends, creating folders"(env) {
		await create(env, { "a/b/c": "a longer text" });
		await create(env, { "a/b/c": "é", empty: "" });
		await value(env.appendFile("a/b/c", "😀\r\n"));
		await value(env.appendFile("d/e", "new"));
		await gives(env.readTextFile("a/b/c"), "é😀\r\n");
		await gives(env.readTextFile("d/e"), "new");
		await gives(env.readTextFile("empty"), "");
		await gives(env.listDir("a/b"), [{ name: "c", kind: "file", isLink: false }]);
	},

	async "keeps every byte of a large file"(env) {
		const bytes = Uint8Array.from({ length: 700_000 }, (_, i) => (i * 7 + (i >> 9)) & 255);
		await create(env, { bytes });
		same([...(await value(env.readBinaryFile("bytes")))], [...bytes]);
		await fails(env.readTextFile("bytes"), "not_text");
		let visits = 0;
		await value(env.readChunks("bytes", () => ++visits < 0));
		same(visits, 1);
	},

	async "reads text as Windows saves it"(env) {
		await create(env, { file: "\uFEFFone\r\n\r\nthree\rstill\r\n", open: "a\nb" });
		await gives(env.readTextLines("file"), ["one", "", "three\rstill"]);
		await gives(env.readTextLines("file", { maxLines: 2 }), ["one", ""]);
		await gives(env.readTextLines("open"), ["a", "b"]);
		same((await value(env.readTextFile("file")))[0], "o");
	},

	async "takes any file name as it is"(env) {
		for (const name of ODD_NAMES) await create(env, { [`${name}/${name}`]: `text of ${name}` });
		for (const name of ODD_NAMES) await gives(env.readTextFile(`${name}/${name}`), `text of ${name}`);
		const sorted = ODD_NAMES.toSorted();
		await gives(
			env.listDir("."),
			sorted.map((name) => ({ name, kind: "directory" as const, isLink: false })),
		);
		same(await walked(env), sorted.map((name) => `${name}/${name}`).sort());
		same((await found(env, "text of")).length, ODD_NAMES.length);
	},

	async "describes a file, and notices a change"(env) {
		await create(env, { file: "é" });
		const before = await value(env.fileInfo("file"));
		same([before.kind, before.size, before.path], ["file", 2, await value(env.canonicalPath("file"))]);
		same((await value(env.fileInfo("file"))).version, before.version);
		await create(env, { file: "ab" });
		same((await value(env.fileInfo("file"))).version === before.version, false);
		await gives(env.exists("file"), true);
		await gives(env.exists("missing"), false);
		await gives(env.exists("file/below"), false);
	},

	async "creates and removes folders"(env) {
		await value(env.createDir("a/b"));
		await value(env.createDir("a/b"));
		await create(env, { "a/file": "", other: "" });
		await fails(env.remove("a"), "not_empty");
		await value(env.remove("a/b"));
		await value(env.remove("other"));
		await value(env.remove("a", { recursive: true }));
		await gives(env.listDir("."), []);
		const temporary = [await value(env.createTempDir()), await value(env.createTempDir())];
		for (const folder of temporary) await value(env.remove(folder));
	},

	async "names the cause of a failure"(env) {
		await create(env, { "folder/file": "" });
		await fails(env.readTextFile("missing"), "not_found");
		await fails(env.listDir("missing"), "not_found");
		await fails(env.remove("missing"), "not_found");
		await fails(env.walkFiles("missing", goOn), "not_found");
		await fails(env.search({ path: "missing", pattern: "x" }, goOn), "not_found");
		await fails(env.readTextFile("folder"), "is_directory");
		await fails(env.writeFile("folder", ""), "is_directory");
		await fails(env.appendFile("folder", ""), "is_directory");
		await fails(env.listDir("folder/file"), "not_directory");
		await fails(env.createDir("folder/file"), "not_directory");
		await fails(env.writeFile("folder/file/below", ""), "not_directory");
		await fails(env.readTextFile("a\0b"), "invalid");
		const broken = (): never => {
			throw new Error("A visitor failed.");
		};
		await fails(env.walkFiles(".", broken), "unknown");
	},

	async "does nothing once aborted"(env) {
		await create(env, { file: "old" });
		const signal = AbortSignal.abort();
		const calls = [
			env.readTextFile("file", signal),
			env.writeFile("file", "new", signal),
			env.appendFile("file", "new", signal),
			env.remove("file", {}, signal),
			env.listDir(".", signal),
			env.exists("file", signal),
			env.createDir("folder", signal),
			env.createTempDir(signal),
			env.exec("echo new >file", { signal }),
			env.walkFiles(".", goOn, signal),
			env.search({ path: ".", pattern: "x" }, goOn, signal),
		];
		for (const call of calls) await fails(call, "aborted");
		await gives(env.readTextFile("file"), "old");
	},

	async "serves many calls at once, and again after cleanup"(env) {
		await Promise.all(Array.from({ length: 25 }, (_, i) => value(env.writeFile(`many/${i}`, `${i}`))));
		await env.cleanup();
		await env.cleanup();
		same((await value(env.listDir("many"))).length, 25);
	},

	async "walks by the rules of .gitignore"(env) {
		const kept = [".hidden", "A.LOG", "keep.log", "src/build/x", "src/main", "src/top", "src/wanted.log"];
		const ignored = ["a.log", "build/deep/x", "top", "src/b.log", "src/local", ".git/config"];
		await create(env, Object.fromEntries([...kept, ...ignored].map((path) => [path, "word"])));
		await create(env, {
			".gitignore": "\uFEFF*.log\r\n# note\r\n\r\n!keep.log\r\nbuild/\r\n/top\r\n",
			"src/.gitignore": "local\n!wanted.log\n!build/",
		});
		same(await walked(env), [...kept, ".gitignore", "src/.gitignore"].sort());
		same(await walked(env, "src"), [".gitignore", "build/x", "main", "top", "wanted.log"]);
		same(await walked(env, "build"), ["deep/x"]);
		same((await found(env, "word")).length, kept.length);
		same(await found(env, "word", { path: "a.log" }), ["a.log:1:word"]);
	},

	async "applies .gitignore with no repository, and not from above one"(env) {
		await create(env, { ".gitignore": "*.txt", "plain/a.txt": "", "repo/a.txt": "", "repo/.git/HEAD": "" });
		same(await walked(env, "plain"), []);
		same(await walked(env, "repo"), ["a.txt"]);
	},

	async "searches lines"(env) {
		await create(env, { a: "\uFEFFone\r\nTwo (2)\r\nthree\rx\nfour\nfive\n-v", "b/c": "two\n", binary: "two\0" });
		same(await found(env, "two"), ["b/c:1:two"]);
		same(await found(env, "two", { ignoreCase: true }), ["a:2:Two (2)", "b/c:1:two"]);
		same(await found(env, "(?i)TWO", { include: (path) => path === "b/c" }), ["b/c:1:two"]);
		same(await found(env, "^one$|\\(\\d\\)$"), ["a:1:one", "a:2:Two (2)"]);
		same(await found(env, "o (", { literal: true }), ["a:2:Two (2)"]);
		same(await found(env, "-v"), ["a:6:-v"]);
		same(await found(env, "f(?=our)", { context: 1 }), ["a-3-three\rx", "a:4:four", "a-5-five"]);
		await fails(env.search({ path: ".", pattern: "(" }, goOn), "invalid");
		let visits = 0;
		await value(env.search({ path: ".", pattern: "o" }, () => ++visits < 0));
		same(visits, 1);
	},
};
