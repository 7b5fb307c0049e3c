const TOKEN = /\\.|\[(?:\\.|[^\]\\])*\]|\{\d+,?\d*\}|./gs;
/** Escapes that run on for more than one character. */
const LONG_ESCAPE = /\\[xupPkc\d]/;

/**
 * ASCII strings of which every match of a regular expression holds at least one, or undefined if
 * there are none to be sure of. A plain `grep -F` can then rule files out, whatever its own dialect.
 */
export function requiredTexts(pattern: string, literal = false): string[] | undefined {
	if (!literal && LONG_ESCAPE.test(pattern)) return undefined;
	const tokens = literal ? [...pattern] : (pattern.match(TOKEN) ?? []);
	const longest = [""];
	let run = "";
	let depth = 0;
	for (const [i, token] of tokens.entries()) {
		const isPlain = literal ? /^[ -~]$/.test(token) : /^(?![\\^$.*+?()[\]{}|])[ -~]$|^\\(?![A-Za-z])[ -~]$/.test(token);
		const isOptional = !literal && /^[*?{]/.test(tokens[i + 1] ?? "");
		run = isPlain && !isOptional && depth === 0 ? run + token.slice(-1) : "";
		if (run.length > (longest[0] ?? "").length) longest[0] = run;
		if (literal) continue;
		if (token === "(") depth++;
		if (token === ")") depth--;
		if (token === "|" && depth === 0) longest.unshift("");
	}
	return longest.includes("") ? undefined : longest;
}
