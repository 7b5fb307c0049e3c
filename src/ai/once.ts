/** Keeps what `load` gave. An `import()` resolves its path anew at each call, which a turn should not pay for. */
export function once<T>(load: () => Promise<T>): () => Promise<T> {
	let loaded: Promise<T> | undefined;
	return () => (loaded ??= load());
}
