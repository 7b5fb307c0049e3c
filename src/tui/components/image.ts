import { imageMeta } from "image-meta";
import { plainLine } from "../ansi.ts";
import { getCapabilities } from "../capabilities.ts";
import type { Component, Style } from "../component.ts";
import { imageRows } from "../image-rows.ts";
import { truncateToWidth } from "../width.ts";

export interface ImageTheme {
	fallbackColor: Style;
}

export interface ImageOptions {
	/** Default: 60. */
	maxWidthCells?: number;
	/** Default: 20. */
	maxHeightCells?: number;
	filename?: string;
}

/** A usual cell, in pixels. Only its shape matters, unless the image is small. */
const CELL = { width: 9, height: 18 };

function sizeOf(bytes: Uint8Array): { width?: number; height?: number } {
	try {
		return imageMeta(bytes);
	} catch {
		return {};
	}
}

/** An image where the terminal can show it, and elsewhere a line that describes it. */
export class Image implements Component {
	readonly render: (width: number) => readonly string[];

	constructor(base64: string, mimeType: string, theme: ImageTheme, options: ImageOptions = {}) {
		const bytes = Buffer.from(base64, "base64");
		const { width, height } = sizeOf(bytes);
		let drawn: { columns: number; rows: string[] } | undefined;
		this.render = (room) => {
			const protocol = getCapabilities().images;
			if (!protocol || !width || !height || (protocol === "kitty" && mimeType !== "image/png")) {
				const facts = [options.filename, mimeType, width && `${width}×${height}`].filter(Boolean).join(", ");
				return [theme.fallbackColor(truncateToWidth(`[image: ${plainLine(facts)}]`, room, "…"))];
			}
			const [across, down] = [width / CELL.width, height / CELL.height];
			const maxColumns = Math.min(room, options.maxWidthCells ?? 60);
			const scale = Math.min(1, maxColumns / across, (options.maxHeightCells ?? 20) / down);
			const [columns, rows] = [across, down].map((size) => Math.max(1, Math.round(size * scale))) as [number, number];
			if (drawn?.columns !== columns) drawn = { columns, rows: imageRows(protocol, bytes, columns, rows) };
			return drawn.rows;
		};
	}

	invalidate(): void {}
}
