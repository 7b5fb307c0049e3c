import { BaseExecutionEnv, type ShellRequest } from "./base-env.ts";
import { joinBytes, toBytes } from "./bytes.ts";
import { type DirEntry, ExecutionError, type FileInfo, type FileResult, type Visitor } from "./env.ts";
import { fileError } from "./file-errors.ts";
import { ancestorsOf, byName, nameOf, parentOf, resolvePath } from "./paths.ts";

export interface MemoryExecutionEnvOptions {
	/** Default: `/work`. It is also what `~` stands for. */
	cwd?: string;
	/** By path. */
	files?: Record<string, string | Uint8Array>;
	/** Stands in for a shell, and gives the exit code. With none, every command is an error. */
	shell?(request: ShellRequest): number | Promise<number>;
}

interface File {
	chunks: Uint8Array[];
	version: number;
}
type Folder = Map<string, File | Folder>;

/** Files in memory, for tests and browsers. It has no links, modes or processes. */
export class MemoryExecutionEnv extends BaseExecutionEnv {
	readonly cwd: string;
	protected readonly home: string;
	readonly #shell: MemoryExecutionEnvOptions["shell"];
	readonly #root: Folder = new Map();
	#clock = 0;

	constructor({ cwd = "/work", files = {}, shell }: MemoryExecutionEnvOptions = {}) {
		super();
		this.cwd = this.home = resolvePath("/", cwd);
		this.#shell = shell;
		this.#folder(this.cwd, true);
		for (const [path, content] of Object.entries(files)) this.#put(resolvePath(this.cwd, path), content, false);
	}

	#folder(path: string, create = false): Folder {
		let folder = this.#root;
		for (const name of path.split("/").filter(Boolean)) {
			if (create && !folder.has(name)) folder.set(name, new Map());
			const next = folder.get(name);
			if (!(next instanceof Map)) throw fileError(next ? "ENOTDIR" : "ENOENT", path);
			folder = next;
		}
		return folder;
	}

	#find(path: string): File | Folder {
		let node: File | Folder | undefined = this.#root;
		for (const step of [path, ...ancestorsOf(path)].reverse().slice(1)) {
			if (!(node instanceof Map)) throw fileError(node ? "ENOTDIR" : "ENOENT", path);
			node = node.get(nameOf(step));
		}
		if (!node) throw fileError("ENOENT", path);
		return node;
	}

	#put(path: string, content: string | Uint8Array, append: boolean): void {
		const folder = this.#folder(parentOf(path), true);
		const old = path === "/" ? folder : folder.get(nameOf(path));
		if (old instanceof Map) throw fileError("EISDIR", path);
		const chunks = [...((append && old?.chunks) || []), new Uint8Array(toBytes(content))];
		folder.set(nameOf(path), { chunks, version: ++this.#clock });
	}

	canonicalPath(path: string, signal?: AbortSignal): FileResult<string> {
		return this.absolutePath(path, signal);
	}

	fileInfo(given: string, signal?: AbortSignal): FileResult<FileInfo> {
		return this.attempt(given, signal, (path): FileInfo => {
			const node = this.#find(path);
			if (node instanceof Map) return { path, kind: "directory", size: 0, version: "" };
			const size = node.chunks.reduce((sum, chunk) => sum + chunk.length, 0);
			return { path, kind: "file", size, version: String(node.version) };
		});
	}

	readChunks(path: string, visit: Visitor<Uint8Array>, signal?: AbortSignal): FileResult<void> {
		return this.attempt(path, signal, (absolute) => {
			const node = this.#find(absolute);
			if (node instanceof Map) throw fileError("EISDIR", absolute);
			visit(joinBytes(node.chunks));
		});
	}

	writeFile(path: string, content: string | Uint8Array, signal?: AbortSignal): FileResult<void> {
		return this.attempt(path, signal, (absolute) => this.#put(absolute, content, false));
	}

	appendFile(path: string, content: string | Uint8Array, signal?: AbortSignal): FileResult<void> {
		return this.attempt(path, signal, (absolute) => this.#put(absolute, content, true));
	}

	listDir(path: string, signal?: AbortSignal): FileResult<DirEntry[]> {
		return this.attempt(path, signal, (absolute) =>
			[...this.#folder(absolute)]
				.map(([name, node]): DirEntry => ({ name, kind: node instanceof Map ? "directory" : "file", isLink: false }))
				.sort(byName),
		);
	}

	createDir(path: string, signal?: AbortSignal): FileResult<void> {
		return this.attempt(path, signal, (absolute) => void this.#folder(absolute, true));
	}

	remove(path: string, options: { recursive?: boolean } = {}, signal?: AbortSignal): FileResult<void> {
		return this.attempt(path, signal, (absolute) => {
			const node = this.#find(absolute);
			if (node instanceof Map && node.size && !options.recursive) throw fileError("ENOTEMPTY", absolute);
			if (!this.#folder(parentOf(absolute)).delete(nameOf(absolute))) throw fileError("EPERM", absolute);
		});
	}

	createTempDir(signal?: AbortSignal): FileResult<string> {
		return this.attempt(`/tmp/reins-${++this.#clock}`, signal, (path) => {
			this.#folder(path, true);
			return path;
		});
	}

	protected async run(request: ShellRequest): Promise<number> {
		if (!this.#shell)
			throw new ExecutionError(
				"spawn_failed",
				"This environment has no shell. Give MemoryExecutionEnv a shell option.",
			);
		// A handler cannot be killed, so one that ignores the signal is left behind, unheard.
		const { signal } = request;
		const stopped = new Promise<number>((resolve) => signal.addEventListener("abort", () => resolve(1)));
		const stdout = (text: string): unknown => signal.aborted || request.stdout(text);
		const stderr = (text: string): unknown => signal.aborted || request.stderr(text);
		return Promise.race([this.#shell({ ...request, stdout, stderr }), stopped]);
	}
}
