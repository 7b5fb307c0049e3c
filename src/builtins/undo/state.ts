// What is at one path, and how that is read from the disk.
import { createHash } from "node:crypto";
import fs from "node:fs";
import { codeOf } from "../../env/node/files.ts";

/** A path below the folder, one character for each byte, as names need not be UTF-8. */
export type Key = string;

export type State =
	| { kind: "none" }
	| { kind: "folder"; mode: number }
	| { kind: "link"; target: string }
	/** `at` is where the content starts in the blobs that the state is kept with. */
	| { kind: "file"; mode: number; hash: string; size: number; at: number }
	/** Its content is not kept. `stamp` tells whether it changed. */
	| { kind: "skipped"; why: "ignored" | "too large" | "unreadable" | "not a regular file"; stamp: string };

export type FileState = Extract<State, { kind: "file" }>;

export const NONE: State = { kind: "none" };

const isAscii = (text: string): boolean => !/[^ -~]/.test(text);
export const toKey = (path: string): Key => (isAscii(path) ? path : Buffer.from(path).toString("latin1"));
export const fromKey = (key: Key): string => (isAscii(key) ? key : Buffer.from(key, "latin1").toString());

export function diskPath(root: string, key: Key): string | Buffer {
	return isAscii(key) ? `${root}/${key}` : Buffer.from(`${toKey(root)}/${key}`, "latin1");
}

/** The folders above a key, outermost first. */
export function foldersOf(key: Key): Key[] {
	return [...key.matchAll(/\//g)].map(({ index }) => key.slice(0, index));
}

export const hashOf = (bytes: Uint8Array): string =>
	createHash("sha256").update(bytes).digest("base64url").slice(0, 22);

export const stampOf = ({ ino, size, mtimeMs, ctimeMs }: fs.Stats): string => `${ino} ${size} ${mtimeMs} ${ctimeMs}`;

export function isSame(a: State, b: State): boolean {
	if (a.kind === "file" && b.kind === "file") return a.hash === b.hash && a.mode === b.mode;
	if (a.kind === "folder" && b.kind === "folder") return a.mode === b.mode;
	if (a.kind === "link" && b.kind === "link") return a.target === b.target;
	if (a.kind === "skipped" && b.kind === "skipped") return a.stamp === b.stamp;
	return a.kind === b.kind;
}

export function statOf(path: string | Buffer): fs.Stats | undefined {
	try {
		return fs.lstatSync(path, { throwIfNoEntry: false });
	} catch (error) {
		if (codeOf(error) === "ENOTDIR") return undefined;
		throw error;
	}
}

/** Whether a key is reached without passing a link or a file. */
export const isReachable = (root: string, key: Key): boolean =>
	foldersOf(key).every((folder) => statOf(diskPath(root, folder))?.isDirectory());

/** `keep` stores a file's content and says where. */
export function readState(
	path: string | Buffer,
	stats: fs.Stats | undefined,
	maxFileBytes: number,
	keep: (bytes: Buffer, hash: string) => number,
): State {
	if (!stats) return NONE;
	const mode = stats.mode & 0o7777;
	if (stats.isDirectory()) return { kind: "folder", mode };
	const stamp = stampOf(stats);
	if (!stats.isFile() && !stats.isSymbolicLink()) return { kind: "skipped", why: "not a regular file", stamp };
	if (stats.isFile() && stats.size > maxFileBytes) return { kind: "skipped", why: "too large", stamp };
	let bytes: Buffer;
	try {
		if (stats.isSymbolicLink()) return { kind: "link", target: fs.readlinkSync(path, "latin1") };
		bytes = fs.readFileSync(path);
	} catch (error) {
		return codeOf(error) === "ENOENT" ? NONE : { kind: "skipped", why: "unreadable", stamp };
	}
	const hash = hashOf(bytes);
	return { kind: "file", mode, hash, size: bytes.length, at: keep(bytes, hash) };
}
