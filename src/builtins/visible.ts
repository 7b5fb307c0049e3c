/** Spells out the characters that could hide or reorder text on a screen. Line ends and tabs stay. */
export const visible = (text: string): string =>
	text.replace(
		/(?![\n\t])[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu,
		(char) => `\\u{${char.codePointAt(0)?.toString(16)}}`,
	);
