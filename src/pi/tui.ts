// pi-tui, but for the components that need a parser.
export * from "../tui/basics.ts";
export { decodePrintableKey as decodeKittyPrintable } from "../tui/keys.ts";
export { TUI as TuiMainScreen } from "../tui/tui.ts";
