/** A test keeps it the same as in package.json, which a start should not have to read. */
export const VERSION = "0.1.0";
