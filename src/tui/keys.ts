// Names for what a terminal sends when a key is pressed: legacy sequences, xterm's modifyOtherKeys and the Kitty protocol.

/** Such as `a`, `ctrl+shift+p` or `pageUp`. Modifiers may come in any order. */
export type KeyId = string;

/** In the order of their bits. */
const MODIFIERS = ["shift", "alt", "ctrl", "super"];
const [SHIFT, ALT, CTRL] = [1, 2, 4];
const ORDER_IN_NAMES = ["shift", "ctrl", "alt", "super"];

const BY_LETTER: Record<string, string> = {
	...{ A: "up", B: "down", C: "right", D: "left", E: "clear", F: "end", H: "home" },
	...{ M: "enter", P: "f1", Q: "f2", R: "f3", S: "f4" },
};
const BY_NUMBER: Record<string, string> = {
	...{ 1: "home", 2: "insert", 3: "delete", 4: "end", 5: "pageUp", 6: "pageDown", 7: "home", 8: "end" },
	...Object.fromEntries([11, 12, 13, 14, 15, 17, 18, 19, 20, 21, 23, 24].map((code, i) => [code, `f${i + 1}`])),
};
const KEYPAD = [
	..."0123456789./*-+",
	..."enter = , left right up down pageUp pageDown home end insert delete".split(" "),
];
const BY_CODE: Record<number, string> = {
	...{ 8: "backspace", 9: "tab", 13: "enter", 27: "escape", 32: "space", 127: "backspace" },
	...Object.fromEntries(KEYPAD.map((name, i) => [57399 + i, name])),
};
const SYMBOLS = {
	...{ backtick: "`", hyphen: "-", equals: "=", leftbracket: "[", rightbracket: "]", backslash: "\\", semicolon: ";" },
	...{ quote: "'", comma: ",", period: ".", slash: "/", exclamation: "!", at: "@", hash: "#", dollar: "$" },
	...{ percent: "%", caret: "^", ampersand: "&", asterisk: "*", leftparen: "(", rightparen: ")", underscore: "_" },
	...{ plus: "+", pipe: "|", tilde: "~", leftbrace: "{", rightbrace: "}", colon: ":", lessthan: "<" },
	...{ greaterthan: ">", question: "?" },
};
const NAMED = [
	...["escape", "esc", "enter", "return", "tab", "space", "backspace", "delete", "insert", "clear", "home", "end"],
	...["pageUp", "pageDown", "up", "down", "left", "right"],
	...["f1", "f2", "f3", "f4", "f5", "f6", "f7", "f8", "f9", "f10", "f11", "f12"],
] as const;
const COMBINATIONS = [
	...["ctrl", "shift", "alt", "super", "ctrlShift", "shiftCtrl", "ctrlAlt", "altCtrl", "shiftAlt", "altShift"],
	...["ctrlSuper", "superCtrl", "shiftSuper", "superShift", "altSuper", "superAlt", "ctrlShiftAlt", "ctrlShiftSuper"],
] as const;
/** Keys that a legacy terminal cannot tell from the one that `parseKey` names. */
const ALSO: Record<string, string> = { "\b": "ctrl+h", "\t": "ctrl+i", "\r": "ctrl+m", "\x1f": "ctrl+_" };

/** Builds key ids: `Key.escape`, `Key.ctrl("c")`. */
export const Key = {
	...SYMBOLS,
	...Object.fromEntries(NAMED.map((name) => [name, name])),
	...Object.fromEntries(
		COMBINATIONS.map((name) => [name, (key: string) => `${name.replace(/[A-Z]/g, "+$&").toLowerCase()}+${key}`]),
	),
} as Record<keyof typeof SYMBOLS | (typeof NAMED)[number], KeyId> &
	Record<(typeof COMBINATIONS)[number], (key: string) => KeyId>;

interface Press {
	key: string;
	modifiers: number;
	/** What the key types, if the sequence says so. */
	text?: string;
}

/** Not a control character, half a character, or one of the private codes that Kitty gives to other keys. */
const isCharacter = (code: number): boolean =>
	code <= 0x10ffff && !/[\p{Cc}\p{Cs}\ue000-\uf8ff]/u.test(String.fromCodePoint(code));

function fromCode(code: number, modifiers: number, shifted?: number, onUsLayout?: number): Press | undefined {
	const named = BY_CODE[code];
	if (named) return { key: named, modifiers, text: named === "space" ? " " : named.length === 1 ? named : undefined };
	if (!isCharacter(code) || (shifted && !isCharacter(shifted))) return undefined;
	const character = String.fromCodePoint(code);
	const withShift = shifted ? String.fromCodePoint(shifted) : character.toUpperCase();
	// On a Cyrillic layout, Ctrl+С is still Ctrl+C.
	const key = code > 127 && onUsLayout && onUsLayout < 127 ? String.fromCharCode(onUsLayout) : character.toLowerCase();
	return { key, modifiers, text: modifiers & SHIFT ? withShift : character };
}

function decodeLegacy(data: string): Press | undefined {
	const code = data.codePointAt(0) ?? 0;
	if (String.fromCodePoint(code) !== data) return undefined;
	if (BY_CODE[code]) return { key: BY_CODE[code], modifiers: 0 };
	if (code === 0 || code === 31) return { key: code ? "-" : "space", modifiers: CTRL };
	if (code < 32) return { key: String.fromCharCode(code + 64).toLowerCase(), modifiers: CTRL };
	return { key: data.toLowerCase(), modifiers: data === data.toLowerCase() ? 0 : SHIFT };
}

function decode(data: string): Press | undefined {
	if (data[0] !== "\x1b" || data.length === 1) return decodeLegacy(data);
	if (data === "\x1b[Z") return { key: "tab", modifiers: SHIFT };
	const [, parameters, final = ""] = data.match(/^\x1b[[O]([\d;:]*)([A-Z~u])$/) ?? [];
	if (parameters === undefined) {
		const press = data.length <= 8 ? decode(data.slice(1)) : undefined;
		return press && { key: press.key, modifiers: press.modifiers | ALT };
	}
	const [[code = 1, shifted, onUsLayout] = [], [state] = [], [other] = []] = parameters
		.split(";")
		.map((field) => field.split(":").map(Number));
	const modifiers = ((state || 1) - 1) & 15; // Higher bits are Caps Lock and Num Lock.
	if (final === "u") return fromCode(code, modifiers, shifted, onUsLayout);
	if (final === "~" && code === 27 && other) return fromCode(other, modifiers);
	const key = final === "~" ? BY_NUMBER[code] : BY_LETTER[final];
	return key ? { key, modifiers } : undefined;
}

function nameOf({ key, modifiers }: Press): KeyId {
	return [...ORDER_IN_NAMES.filter((name) => modifiers & (1 << MODIFIERS.indexOf(name))), key].join("+");
}

const normalised = new Map<KeyId, KeyId | undefined>();

/** The spelling that `parseKey` uses, or undefined if there is no such key. */
export function normaliseKey(id: KeyId): KeyId | undefined {
	if (!normalised.has(id)) {
		const words = id.toLowerCase().split(/\s*\+\s*(?=.)/);
		const last = (words.pop() as string).replace(/^esc$/, "escape").replace(/^return$/, "enter");
		const key = [...last].length === 1 ? last : NAMED.find((name) => name.toLowerCase() === last);
		const modifiers = words.reduce((bits, word) => bits | (1 << MODIFIERS.indexOf(word)), 0);
		normalised.set(id, key && words.every((word) => MODIFIERS.includes(word)) ? nameOf({ key, modifiers }) : undefined);
	}
	return normalised.get(id);
}

// One press is compared with dozens of bindings.
let latest: { data: string; id: KeyId | undefined } | undefined;

export function parseKey(data: string): KeyId | undefined {
	if (latest?.data !== data) {
		const press = data ? decode(data) : undefined;
		latest = { data, id: press && nameOf(press) };
	}
	return latest.id;
}

export function matchesKey(data: string, id: KeyId): boolean {
	const wanted = normaliseKey(id);
	return wanted !== undefined && (parseKey(data) === wanted || ALSO[data] === wanted);
}

export function isKeyRelease(data: string): boolean {
	return /^\x1b\[[\d:]*;\d*:3[\d;:]*[A-Z~u]$/.test(data);
}

export function isKeyRepeat(data: string): boolean {
	return /^\x1b\[[\d:]*;\d*:2[\d;:]*[A-Z~u]$/.test(data);
}

/** The character that a Kitty or modifyOtherKeys sequence types. */
export function decodePrintableKey(data: string): string | undefined {
	const press = data.startsWith("\x1b[") ? decode(data) : undefined;
	return press && (press.modifiers & ~SHIFT) === 0 ? press.text : undefined;
}

/** What a key types, however it was sent. */
export function typedText(data: string): string | undefined {
	return /^[^\0-\x1f\x7f-\x9f]+$/.test(data) ? data : decodePrintableKey(data);
}

export const PASTE_START = "\x1b[200~";
export const PASTE_END = "\x1b[201~";

/** A paste reaches `handleInput` whole, between its brackets. */
export function pastedText(data: string): string | undefined {
	return data.startsWith(PASTE_START) ? data.slice(PASTE_START.length, -PASTE_END.length) : undefined;
}
