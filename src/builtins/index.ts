import type { ExtensionFactory } from "../extensions/api.ts";

/** The features that are written as extensions, in the order of loading. `-builtin:name` in the settings switches one off. */
export const BUILTINS: Record<string, ExtensionFactory> = {};
