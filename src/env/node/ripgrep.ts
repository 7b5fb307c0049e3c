import { spawn } from "node:child_process";
import { FileError, type FileSystem, type SearchLine, type SearchQuery, unwrap, type Visitor } from "../env.ts";
import { fileError } from "../file-errors.ts";
import { nameOf, parentOf } from "../paths.ts";
import { foldersAbove, walk } from "../walk.ts";
import { followChild } from "./child-output.ts";

const COMMON = ["--no-config", "--no-messages", "--hidden", "--glob=!.git", "--sort=path", "--null"];
const LINES = ["--line-number", "--with-filename", "--no-heading", "--no-context-separator", "--crlf", "--engine=auto"];
const BOUNDED = ["--max-columns=4000", "--max-columns-preview"];
/** Such a line has no NUL, and so ends up in front of the next path. */
const BINARY_NOTICE = /^.*(?:binary file matches|stopped searching binary file).*\n/gm;

/** The package has no program for some platforms, and installs can leave it out. The plain scan serves there. */
const findProgram = (): Promise<string | undefined> =>
	import("@vscode/ripgrep").then(
		({ rgPath }) => rgPath,
		() => undefined,
	);

/** Gives each match of the sticky `record` in the output to `visit`. */
async function ripgrep(
	fs: FileSystem,
	cwd: string,
	[program, ...args]: [string, ...string[]],
	record: RegExp,
	visit: Visitor<RegExpExecArray>,
	signal?: AbortSignal,
): Promise<void> {
	// Inside a repository the flag would also apply the .gitignore files above its root.
	const { inGit } = await foldersAbove(fs, unwrap(await fs.canonicalPath(cwd, signal)));
	const flags = inGit ? COMMON : [...COMMON, "--no-require-git"];
	const child = spawn(program, [...flags, ...args], { cwd, signal, stdio: ["ignore", "pipe", "pipe"] });
	let pending = "";
	let complaint = "";
	const take = (text: string): void => {
		if (child.killed) return;
		pending += text;
		let used = 0;
		for (const match of pending.matchAll(record)) {
			used = match.index + match[0].length;
			if (visit(match) === false) return void child.kill();
		}
		pending = pending.slice(used);
	};
	const exitCode = await followChild(child, take, (text) => (complaint += text));
	// Unreadable files also give 2, but in silence.
	if (exitCode === 2 && /regex|pattern|literal/i.test(complaint))
		throw new FileError("invalid", complaint.replace(/^rg: /, "").trim(), cwd);
}

export async function walkFiles(
	fs: FileSystem,
	root: string,
	visit: Visitor<string>,
	signal?: AbortSignal,
): Promise<void> {
	const program = await findProgram();
	if (!program) return walk(fs, root, visit, signal);
	unwrap(await fs.listDir(root, signal));
	return ripgrep(fs, root, [program, "--files", "."], /\.\/([^\0]*)\0/gy, ([, path = ""]) => visit(path), signal);
}

export async function search(
	fs: FileSystem,
	query: SearchQuery,
	visit: Visitor<SearchLine>,
	signal?: AbortSignal,
): Promise<void> {
	const program = await findProgram();
	if (!program) return (await import("../scan.ts")).scan(fs, query, visit, signal);
	const { kind } = unwrap(await fs.fileInfo(query.path, signal));
	if (kind === "other") throw fileError("SPECIAL", query.path);
	const isFile = kind === "file";
	// So that a file or folder that cannot be read is an error, and not "no matches".
	unwrap<unknown>(await (isFile ? fs.readChunks(query.path, () => false, signal) : fs.listDir(query.path, signal)));
	const args = [...LINES, ...BOUNDED, `--context=${query.context ?? 0}`];
	if (query.literal) args.push("--fixed-strings");
	if (query.ignoreCase) args.push("--ignore-case");
	args.push("--regexp", query.pattern, isFile ? `./${nameOf(query.path)}` : ".");
	const report = ([, file = "", line, mark, text = ""]: RegExpExecArray): boolean | undefined => {
		const path = file.replace(BINARY_NOTICE, "").slice("./".length);
		if (!isFile && query.include?.(path) === false) return true;
		return visit({ path, line: Number(line), text: text.replace(/^\uFEFF|\r$/g, ""), isMatch: mark === ":" });
	};
	const cwd = isFile ? parentOf(query.path) : query.path;
	return ripgrep(fs, cwd, [program, ...args], /([^\0]*)\0(\d+)([:-])([^\n]*)\n/gy, report, signal);
}
