/**
 * Waits for `work`, but no longer than `graceMs` past an abort that comes meanwhile; then gives undefined.
 * Code from outside may ignore its signal, and must not be able to hold a run for ever.
 */
export function unlessAborted<T>(
	work: Promise<T>,
	signal: AbortSignal | undefined,
	graceMs = 0,
): Promise<T | undefined> {
	if (!signal) return work;
	return new Promise((resolve, reject) => {
		let timer: ReturnType<typeof setTimeout> | undefined;
		const giveUp = (): void => {
			timer = setTimeout(() => resolve(undefined), graceMs);
		};
		signal.addEventListener("abort", giveUp, { once: true });
		work.then(resolve, reject).finally(() => {
			clearTimeout(timer);
			signal.removeEventListener("abort", giveUp);
		});
	});
}

/** Resolves after `ms`, or at once on abort. */
export function pause(ms: number, signal: AbortSignal): Promise<void> {
	return new Promise((resolve) => {
		const wake = (): void => {
			clearTimeout(timer);
			signal.removeEventListener("abort", wake);
			resolve();
		};
		const timer = setTimeout(wake, signal.aborted ? 0 : ms);
		signal.addEventListener("abort", wake);
	});
}

/** `Promise.withResolvers`, which Node 20 lacks. */
export function deferred<T = void>(): { promise: Promise<T>; resolve(value: T): void; reject(error: unknown): void } {
	let [resolve, reject] = [(_value: T): void => {}, (_error: unknown): void => {}];
	const promise = new Promise<T>((...settlers) => {
		[resolve, reject] = settlers;
	});
	return { promise, resolve, reject };
}
