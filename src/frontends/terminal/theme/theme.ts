import type { ThinkingLevel } from "../../../ai/model.ts";
import type { ThemeBg, ThemeColor, Theme as ThemeOfExtensions, ThemeStyle } from "../../../extensions/theme.ts";
import { getCapabilities } from "../../../tui/capabilities.ts";
import type { Style } from "../../../tui/component.ts";
import type { Rgb } from "../../../tui/reports.ts";
import { type Color, type Palette, systemPalette } from "./palettes.ts";

export const NO_COLOR = !!process.env.NO_COLOR;
const CUBE = [0, 95, 135, 175, 215, 255];

/** The nearest of the 256 colours, from the cube or the greys. */
function nearestIndex(color: Rgb): number {
	const [r = 0, g = 0, b = 0] = color.map((value) =>
		value < 48 ? 0 : value < 115 ? 1 : Math.floor((value - 35) / 40),
	);
	const grey = Math.max(0, Math.min(23, Math.round(((color[0] + color[1] + color[2]) / 3 - 8) / 10)));
	const distance = (other: (number | undefined)[]): number =>
		Math.hypot(...color.map((value, i) => value - (other[i] ?? 0)));
	const inCube = distance([CUBE[r], CUBE[g], CUBE[b]]) < distance(Array(3).fill(8 + 10 * grey));
	return inCube ? 16 + 36 * r + 6 * g + b : 232 + grey;
}

const nearest = new WeakMap<Rgb, number>();

/** `base` is 30 for text and 40 for a background. */
function sequenceOf(color: Color | undefined, base: number): string {
	if (color === undefined || color === "" || NO_COLOR) return "";
	if (color === "faint") return "\x1b[2m";
	if (typeof color === "object" && getCapabilities().trueColor) return `\x1b[${base + 8};2;${color.join(";")}m`;
	if (typeof color === "object" && !nearest.has(color)) nearest.set(color, nearestIndex(color));
	const index = typeof color === "object" ? (nearest.get(color) as number) : color;
	return `\x1b[${index < 8 ? base + index : index < 16 ? base + 52 + index : `${base + 8};5;${index}`}m`;
}

/** The style goes on after an inner one of the same kind has ended. */
function styled(start: string, endCode: number, text: string): string {
	const end = `\x1b[${endCode}m`;
	return start && text ? start + String(text).replaceAll(end, end + start) + end : text;
}

export class Theme implements ThemeOfExtensions {
	name: string;
	sourcePath: string | undefined;
	palette: Palette;

	constructor(name: string, palette: Palette, sourcePath?: string) {
		this.name = name;
		this.palette = palette;
		this.sourcePath = sourcePath;
	}

	fg(color: ThemeColor, text: string): string {
		return styled(this.getFgAnsi(color), this.palette[color] === "faint" ? 22 : 39, text);
	}

	bg(color: ThemeBg, text: string): string {
		return styled(this.getBgAnsi(color), 49, text);
	}

	readonly bold: Style = (text) => styled("\x1b[1m", 22, text);
	readonly italic: Style = (text) => styled("\x1b[3m", 23, text);
	readonly underline: Style = (text) => styled("\x1b[4m", 24, text);
	readonly inverse: Style = (text) => styled("\x1b[7m", 27, text);
	readonly strikethrough: Style = (text) => styled("\x1b[9m", 29, text);

	style(text: string, { fg, bg, dim, ...attributes }: ThemeStyle): string {
		const names = (["bold", "italic", "underline", "inverse", "strikethrough"] as const).filter(
			(name) => attributes[name],
		);
		const marked = names.reduce((inner, name) => this[name](inner), dim ? styled("\x1b[2m", 22, text) : text);
		const colored = fg ? this.fg(fg, marked) : marked;
		return bg ? this.bg(bg, colored) : colored;
	}

	getColorMode(): "truecolor" | "256color" {
		return getCapabilities().trueColor ? "truecolor" : "256color";
	}

	getFgAnsi(color: ThemeColor): string {
		return sequenceOf(this.palette[color], 30);
	}

	getBgAnsi(color: ThemeBg): string {
		return sequenceOf(this.palette[color], 40);
	}

	getThinkingBorderColor(level: ThinkingLevel): Style {
		return (text) => this.fg(`thinking${level[0]?.toUpperCase()}${level.slice(1)}` as ThemeColor, text);
	}

	getBashModeBorderColor(): Style {
		return (text) => this.fg("bashMode", text);
	}
}

/** The theme in use. It stays the same object when another is chosen, so whoever holds it is never out of date. */
export const theme = new Theme("system", systemPalette(undefined));

export const inColor =
	(color: ThemeColor): Style =>
	(text) =>
		theme.fg(color, text);
export const dim = inColor("dim");
export const muted = inColor("muted");
export const accent = inColor("accent");
