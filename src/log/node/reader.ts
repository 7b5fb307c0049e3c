import { statSync } from "node:fs";
import { basename } from "node:path";
import { messageOf } from "../../ai/failure.ts";
import { OWN, SESSION_VERSION, type SessionEntry, type SessionHeader } from "../entries.ts";
import { parseRecord, upgrade } from "../parse.ts";
import { type DeferredEntry, SessionError, type StoredSession } from "../storage.ts";
import { type Line, rangeReader, scanLines } from "./lines.ts";

/** How Pi and Reins begin a message entry. Such a line gives its place in the tree without being parsed. */
const PLAIN_MESSAGE =
	/^\{"type":"message","id":"([\w-]+)","parentId":(?:null|"([\w-]+)"),"timestamp":"[^"]*","message":/;
const PLACE = /"id":\s*"([\w-]+)",\s*"parentId":\s*(?:null|"([\w-]+)")/;
const HEAD_BYTES = 200;
const MAX_WARNINGS = 5;

interface Source {
	path: string;
	read(offset: number, length: number): string;
	reportDamage(lineNumber: number): void;
}

export const unreadablePart = (path: string, error: unknown): SessionError =>
	new SessionError("not_found", `Cannot read the earlier part of the session ${path}: ${messageOf(error)}`);

class UnreadLine implements DeferredEntry {
	readonly type = "message";
	readonly id: string;
	readonly parentId: string | null;
	readonly #source: Source;
	readonly #offset: number;
	readonly #length: number;
	readonly #number: number;

	constructor(source: Source, line: Line, id: string, parentId: string | null) {
		this.id = id;
		this.parentId = parentId;
		this.#source = source;
		this.#offset = line.offset;
		this.#length = line.end - line.start;
		this.#number = line.number;
	}

	read(): SessionEntry | undefined {
		let line: string;
		try {
			line = this.#source.read(this.#offset, this.#length);
		} catch (error) {
			throw unreadablePart(this.#source.path, error);
		}
		const record = parseRecord(line);
		if (record?.type === "message" && record.id === this.id) return record;
		this.#source.reportDamage(this.#number);
		return undefined;
	}
}

/** Fills in what is missing or damaged. Only version 1 has no number. */
function completeHeader(path: string, found?: Partial<SessionHeader>): SessionHeader {
	const { version = found ? 1 : SESSION_VERSION, id, timestamp, cwd } = found ?? {};
	return {
		type: "session",
		...found,
		version: Number.isInteger(version) && version > 0 ? version : SESSION_VERSION,
		id: typeof id === "string" ? id : basename(path, ".jsonl").replace(/^[\dTZ-]+_/, ""),
		timestamp: typeof timestamp === "string" ? timestamp : statSync(path).mtime.toISOString(),
		cwd: typeof cwd === "string" ? cwd : process.cwd(),
	};
}

/** Undefined if the first line is no header. */
export function readHeader(path: string): SessionHeader | undefined {
	let header: SessionHeader | undefined;
	scanLines(path, ({ bytes, start, end }) => {
		const text = bytes.toString("utf8", start, end);
		const record = parseRecord(text);
		if (record?.type === "session") header = completeHeader(path, record);
		return !text.trim();
	});
	return header;
}

export interface SessionFile extends Pick<StoredSession, "header" | "entries" | "warnings"> {
	/** `upgraded`: the file has an older version than what is returned. `empty`: it holds nothing at all. */
	state: "current" | "upgraded" | "empty";
}

/** Reads a session file; plain message lines are only indexed. A damaged line costs that line, and adds a warning. */
export function readSessionFile(path: string): SessionFile {
	const warnings: string[] = [];
	const reportDamage = (lineNumber: number, how = "damaged"): void => {
		if (warnings.length < MAX_WARNINGS)
			warnings.push(`Session ${path}: line ${lineNumber} is ${how}, and was left out.`);
		else if (warnings.length === MAX_WARNINGS) warnings.push(`Session ${path}: more lines are damaged.`);
	};
	const source = { path, read: rangeReader(path), reportDamage };
	const entries: SessionFile["entries"] = [];
	/** The parents that damaged lines still name, by their ids. */
	const lost = new Map<string, string | null>();
	let header: SessionHeader | undefined;

	const add = (entry: SessionEntry | DeferredEntry): void => {
		const { parentId } = entry;
		if (parentId && lost.has(parentId)) {
			const place = { id: parentId, parentId: lost.get(parentId) ?? null, timestamp: new Date(0).toISOString() };
			lost.delete(parentId);
			add({ type: "custom", ...place, customType: OWN.damaged });
		}
		entries.push(entry);
	};
	const size = statSync(path).size;
	scanLines(path, (line) => {
		const { bytes, start, end } = line;
		const head = bytes.toString("latin1", start, Math.min(end, start + HEAD_BYTES));
		// The last line is the one that a crash tears, and the next entry's parent, so it is always parsed.
		const looksWhole = bytes[bytes[end - 1] === 13 ? end - 2 : end - 1] === 125 && line.offset + end - start + 1 < size;
		const plain = looksWhole && !line.isOverLimit && header?.version === SESSION_VERSION && PLAIN_MESSAGE.exec(head);
		if (plain) return add(new UnreadLine(source, line, plain[1] as string, plain[2] ?? null));

		const text = bytes.toString("utf8", start, end);
		const record = line.isOverLimit ? undefined : parseRecord(text);
		if (record?.type === "session") header ??= completeHeader(path, record);
		else if (record && header?.version === 1) entries.push(record);
		else if (record && typeof record.id === "string") add({ ...record, parentId: record.parentId ?? null });
		else if (text.trim() || line.isOverLimit) {
			reportDamage(line.number, line.isOverLimit ? "over the limit of 64 MiB" : undefined);
			const place = PLACE.exec(head);
			if (place) lost.set(place[1] as string, place[2] ?? null);
		}
	});

	if (!header && !entries.length && !warnings.length)
		return { header: completeHeader(path), entries, warnings, state: "empty" };
	if (!header && !entries.some(({ type }) => type === "message")) {
		throw new SessionError("invalid", `${path} is not a session file: it has no session header and no messages.`);
	}
	header ??= completeHeader(path);
	if (header.version > SESSION_VERSION) {
		throw new SessionError("invalid", `${path} is a session of format ${header.version}. Update Reins to open it.`);
	}
	if (header.version === SESSION_VERSION) return { header, entries, warnings, state: "current" };
	return { ...upgrade(header, entries as SessionEntry[]), warnings, state: "upgraded" };
}
