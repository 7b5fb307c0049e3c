import { closeSync, fstatSync, openSync, readSync } from "node:fs";

export const MAX_LINE_BYTES = 64 * 1024 * 1024;
const FIRST_BUFFER_BYTES = 256 * 1024;

/** `bytes` is valid only during the visit. */
export interface Line {
	bytes: Buffer;
	start: number;
	end: number;
	/** Of `start`, in the file. */
	offset: number;
	number: number;
	/** `bytes` has only its first part. */
	isOverLimit?: boolean;
}

/** Visits the lines of a file of any size, in memory bounded by its longest line. `visit` may return false to stop. */
export function scanLines(path: string, visit: (line: Line) => unknown): void {
	const fd = openSync(path, "r");
	try {
		const { size } = fstatSync(fd);
		let buffer = Buffer.allocUnsafe(Math.min(size + 1, FIRST_BUFFER_BYTES));
		let [position, number, skipping] = [0, 0, false];
		while (position < size) {
			const bytes = buffer.subarray(0, readSync(fd, buffer, 0, buffer.length, position));
			const atEnd = bytes.length < buffer.length;
			const line = (start: number, end: number): Line => ({
				bytes,
				start,
				end,
				offset: position + start,
				number: ++number,
			});
			let start = 0;
			for (let end = bytes.indexOf(10); end >= 0; end = bytes.indexOf(10, start)) {
				if (!skipping && visit(line(start, end)) === false) return;
				skipping = false;
				start = end + 1;
			}
			if (atEnd) {
				if (start < bytes.length && !skipping) visit(line(start, bytes.length));
				return;
			}
			if (start > 0) position += start;
			else if (buffer.length <= MAX_LINE_BYTES)
				buffer = Buffer.allocUnsafe(Math.min(buffer.length * 4, MAX_LINE_BYTES + 1));
			else {
				if (!skipping && visit({ ...line(0, 1024), isOverLimit: true }) === false) return;
				skipping = true;
				position += bytes.length;
			}
		}
	} finally {
		closeSync(fd);
	}
}

export function readRange(fd: number, offset: number, length: number): string {
	const bytes = Buffer.allocUnsafe(length);
	return bytes.toString("utf8", 0, readSync(fd, bytes, 0, length, offset));
}

/** Reads that follow each other at once share a descriptor, which is closed after the last of them. */
export function rangeReader(path: string): (offset: number, length: number) => string {
	let fd: number | undefined;
	return (offset, length) => {
		if (fd === undefined) {
			fd = openSync(path, "r");
			queueMicrotask(() => {
				closeSync(fd as number);
				fd = undefined;
			});
		}
		return readRange(fd, offset, length);
	};
}
