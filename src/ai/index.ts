export type * from "./call.ts";
export * from "./messages.ts";
export * from "./model.ts";
