export * from "./basics.ts";
export { Image, type ImageOptions, type ImageTheme } from "./components/image.ts";
export { type DefaultTextStyle, Markdown } from "./markdown/markdown.ts";
export type { MarkdownTheme } from "./markdown/theme.ts";
