// The two protocols for inline images.

/** Marks a row that is written as it is. No text from outside can hold it, as it cannot be guessed. */
const MARK = `\x1b_image${Math.random()}\x07`;
const KITTY_CHUNK = 4096;

function kitty(base64: string, columns: number, rows: number): string {
	let output = "";
	for (let at = 0; at < base64.length; at += KITTY_CHUNK) {
		const first = at === 0 ? `a=T,f=100,q=2,C=1,c=${columns},r=${rows},` : "";
		output += `\x1b_G${first}m=${at + KITTY_CHUNK < base64.length ? 1 : 0};${base64.slice(at, at + KITTY_CHUNK)}\x1b\\`;
	}
	return output;
}

/** Empty rows make the room. The last one goes up, draws the image, and comes back. */
export function imageRows(protocol: "kitty" | "iterm2", bytes: Buffer, columns: number, rows: number): string[] {
	const base64 = bytes.toString("base64");
	const image =
		protocol === "kitty"
			? kitty(base64, columns, rows)
			: `\x1b]1337;File=inline=1;size=${bytes.length};width=${columns};height=${rows};doNotMoveCursor=1:${base64}\x07`;
	return [...Array(rows - 1).fill(""), `${MARK}\x1b7${rows > 1 ? `\x1b[${rows - 1}A` : ""}${image}\x1b8`];
}

export function isImageRow(row: string): boolean {
	return row.includes(MARK);
}

export function withoutImageMark(row: string): string {
	return row.replace(MARK, "");
}
