/** Tells what a checkpoint found changed, before the run counts as settled. The data is a list of `ChangedFile`. */
export const CHANGED_CHANNEL = "reins:changed";

export interface ChangedFile {
	/** From the working folder. */
	path: string;
	how: "new" | "deleted" | "changed";
}
