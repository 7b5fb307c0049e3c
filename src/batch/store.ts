// A bare repository of the batch's own. It holds the commits that tasks start from and the snapshots of their
// workspaces, so the user's repository is only ever read, and nothing that a model does to its `.git` matters.
import { execFile } from "node:child_process";
import { copyFileSync, existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const SETTINGS = [
	"core.hooksPath=/dev/null",
	"core.fsmonitor=false",
	"gc.auto=0",
	"maintenance.auto=false",
	"commit.gpgsign=false",
	"push.gpgsign=false",
];
const AUTHOR = {
	GIT_AUTHOR_NAME: "Reins",
	GIT_AUTHOR_EMAIL: "reins@localhost",
	GIT_COMMITTER_NAME: "Reins",
	GIT_COMMITTER_EMAIL: "reins@localhost",
};
const PLACES = /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY|NAMESPACE|PREFIX)$/;
const TIMEOUT_MS = 30 * 60_000;

/** A folder, and the index by which the store knows what changed in it. */
export interface Folder {
	path: string;
	index: string;
}

interface GitOptions {
	cwd?: string;
	input?: string;
	variables?: Record<string, string>;
}

/** Rejects with what git said, less any password in an address. */
export function git(args: string[], { cwd, input, variables }: GitOptions = {}): Promise<string> {
	const inherited = Object.entries(process.env).filter(([name]) => !PLACES.test(name));
	const env = { ...Object.fromEntries(inherited), ...AUTHOR, GIT_TERMINAL_PROMPT: "0", ...variables };
	return new Promise((resolve, reject) => {
		const words = [...SETTINGS.flatMap((setting) => ["-c", setting]), ...args];
		const child = execFile(
			"git",
			words,
			{ cwd, env, maxBuffer: 2 ** 30, timeout: TIMEOUT_MS },
			(error, stdout, stderr) => {
				if (!error) return resolve(stdout.trimEnd());
				reject(
					new Error(
						`git ${args[0]}: ${(stderr.trim() || String(error.code ?? error.signal)).replace(/\/\/[^/@\s]+@/g, "//")}`,
					),
				);
			},
		);
		child.stdin?.on("error", () => {}).end(input);
	});
}

export class Store {
	readonly path: string;

	private constructor(path: string) {
		this.path = path;
	}

	static async open(path: string): Promise<Store> {
		await git(["init", "--quiet", "--bare", "--template=", path]);
		return new Store(path);
	}

	git(args: string[], { folder, input }: { folder?: Folder; input?: string } = {}): Promise<string> {
		const variables = {
			GIT_DIR: this.path,
			...(folder && { GIT_WORK_TREE: folder.path, GIT_INDEX_FILE: folder.index }),
		};
		// A process that was killed leaves its lock.
		if (folder) rmSync(`${folder.index}.lock`, { force: true });
		return git(args, { cwd: folder?.path, input, variables });
	}

	async fetch(remote: string, ...refspecs: string[]): Promise<void> {
		await this.git([
			"fetch",
			"--quiet",
			"--no-tags",
			"--no-write-fetch-head",
			"--update-shallow",
			"--",
			remote,
			...refspecs,
		]);
	}

	/** Makes the folder's files those of a tree. Files that git ignores stay. */
	async restore(folder: Folder, tree: string): Promise<void> {
		mkdirSync(folder.path, { recursive: true });
		await this.git(["read-tree", "--reset", "-u", tree], { folder });
	}

	/** A fresh clone at a commit, with its history and no remote to push to. */
	async checkOut(folder: Folder, commit: string): Promise<void> {
		for (const path of [folder.path, folder.index]) rmSync(path, { recursive: true, force: true });
		const own = join(folder.path, ".git");
		await git(["init", "--quiet", "--template=", folder.path]);
		await this.restore(folder, commit);
		writeFileSync(join(own, "objects", "info", "alternates"), `${join(this.path, "objects")}\n`);
		writeFileSync(join(own, "HEAD"), `${commit}\n`);
		copyFileSync(folder.index, join(own, "index"));
		if (existsSync(join(this.path, "shallow"))) copyFileSync(join(this.path, "shallow"), join(own, "shallow"));
	}

	/** The folder as a tree, without what git ignores. */
	async snapshot(folder: Folder, ...more: string[]): Promise<string> {
		await this.git(["add", "--all", "--ignore-errors", ...more], { folder }).catch((error: Error) => {
			// A repository inside it that has no commit cannot be added. All else was.
			if (!/does not have a commit checked out/.test(error.message)) throw error;
		});
		return this.git(["write-tree"], { folder });
	}

	async savePatch(from: string, to: string, path: string): Promise<void> {
		await this.git(["diff-tree", "-r", "--patch", "--binary", `--output=${path}`, from, to]);
	}
}
